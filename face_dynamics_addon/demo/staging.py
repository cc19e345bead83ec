"""The demo's scene: two sample heads side by side, with the same keyframes."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Object, Scene
from mathutils import Vector

from ...core.files import atomic_path
from ..rendering.studio import add_caption, set_up_studio
from ..sample_head import add_sample_head
from ..scene.animation.actions import value_path
from ..scene.character import mesh_of
from ..scene.console import quietly

SPACING = 0.225  # metres between the heads
FRAMED = np.array([(-0.2, -0.06, -0.036), (0.2, -0.06, 0.272)])  # corners of what holds heads and captions
CAPTION_HEIGHT, CAPTION_SIZE = -0.04, 0.02
NECK_SHARE = 0.3  # of each turn of the head

Keyframes = Mapping[int, float]


def new_scene(frames: range, fps: int) -> Scene:
    """Close the open file, and start an empty one."""
    with quietly("start a new file"):
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    scene = bpy.context.scene
    assert scene
    scene.frame_start, scene.frame_end, scene.render.fps = frames[0], frames[-1], fps
    return scene


def add_heads(scene: Scene, names: Sequence[str]) -> list[Object]:
    """Add a lit and captioned row of sample heads, and return their faces. The last one is active."""
    set_up_studio(scene, FRAMED)
    faces = []
    for index, name in enumerate(names):
        face = add_sample_head(bpy.context)
        face.name, face.parent.name, face.users_collection[0].name = f"{name} Face", f"{name} Rig", name
        face.parent.location.x = x = SPACING * (index - (len(names) - 1) / 2)
        face.parent.rotation_euler.z = math.atan(x / scene.camera.location.y)  # each is seen from the front
        add_caption(scene, name, Vector((x, FRAMED[0, 1], CAPTION_HEIGHT)), CAPTION_SIZE)
        faces.append(face)
    bpy.context.view_layer.update()
    return faces


def key_sliders(face: Object, sliders: Mapping[str, Keyframes]) -> None:
    """Key the face's shape keys as an animator would, with Blender's default easing."""
    keys = mesh_of(face).shape_keys
    for name, keyframes in sliders.items():
        for frame, value in keyframes.items():
            keys.key_blocks[name].value = value
            keys.keyframe_insert(value_path(name), frame=frame)


def key_head(face: Object, angles: Mapping[int, tuple[float, float, float]]) -> None:
    """Key the neck and head bones, from each frame's nod, turn and tilt in degrees."""
    for name, share in (("neck", NECK_SHARE), ("head", 1 - NECK_SHARE)):
        bone = face.parent.pose.bones[name]
        bone.rotation_mode = "XYZ"
        for frame, degrees in angles.items():
            bone.rotation_euler = [share * math.radians(angle) for angle in degrees]
            bone.keyframe_insert("rotation_euler", frame=frame)


def save_scene(scene: Scene, path: Path) -> None:
    """Save the file so that it opens on the first frame, looking through the camera at heads in colour."""
    scene.frame_set(scene.frame_start)
    for area in (area for screen in bpy.data.screens for area in screen.areas if area.type == "VIEW_3D"):
        view = cast(Any, area.spaces.active)
        view.region_3d.view_perspective, view.region_3d.view_camera_zoom = "CAMERA", 20
        view.region_3d.view_location, view.region_3d.view_distance = FRAMED.mean(axis=0), 1
        view.shading.color_type = "VERTEX"
    with atomic_path(path) as scratch, quietly(f"save {path}"):
        bpy.ops.wm.save_as_mainfile(filepath=str(scratch), copy=True, compress=True)
