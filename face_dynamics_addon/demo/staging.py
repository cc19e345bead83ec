"""The demo's scene: two sample heads side by side, and others in close-up, each with a camera."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Object, Scene
from mathutils import Matrix, Vector

from ...core.files import atomic_path
from ..rendering.studio import add_camera, add_caption, set_up_studio
from ..sample_head import add_sample_head
from ..scene.console import quietly

SPACING = 0.2  # metres between two heads in one picture
PAIR = np.array([(-0.176, -0.06, -0.026), (0.176, -0.06, 0.208)])  # corners of what holds two faces and captions
CLOSE_UP = np.array([(-0.06, -0.07, 0.045), (0.13, -0.07, 0.205)])  # the same for one face and a prop
CAPTION_SIZE = 0.018


def new_scene(frames: range, fps: int) -> Scene:
    """Close the open file, and start an empty one."""
    with quietly("start a new file"):
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    scene = bpy.context.scene
    assert scene
    scene.frame_start, scene.frame_end, scene.render.fps = frames[0], frames[-1], fps
    return scene


def add_pair(scene: Scene, names: Sequence[str]) -> list[Object]:
    """Light the scene, and add a captioned row of sample heads that it opens on. Returns their faces."""
    set_up_studio(scene, PAIR)
    _cut_to_camera(scene, " and ".join(names), scene.frame_start)
    faces = []
    for index, name in enumerate(names):
        x = SPACING * (index - (len(names) - 1) / 2)
        faces.append(_add_head(name, x, math.atan(x / scene.camera.location.y)))  # each is seen from the front
        add_caption(scene, name, Vector((x, PAIR[0, 1], -0.029)), CAPTION_SIZE)
    return faces


def add_close_up(scene: Scene, name: str, x: float, frame: int) -> Object:
    """Add a captioned sample head at a place along X, which the film cuts to at a frame. Returns its face."""
    add_camera(scene, CLOSE_UP + np.array([x, 0, 0]), Matrix.Identity(3))
    _cut_to_camera(scene, name, frame)
    add_caption(scene, name, Vector((x - 0.065, -0.1, 0.052)), 0.7 * CAPTION_SIZE)
    return _add_head(name, x, 0)


def _add_head(name: str, x: float, turn: float) -> Object:
    face = add_sample_head(bpy.context)
    face.name, face.parent.name, face.users_collection[0].name = f"{name} Face", f"{name} Rig", name
    face.parent.location.x, face.parent.rotation_euler.z = x, turn
    bpy.context.view_layer.update()
    return face


def _cut_to_camera(scene: Scene, name: str, frame: int) -> None:
    scene.timeline_markers.new(name, frame=frame).camera = scene.camera


def save_scene(scene: Scene, path: Path) -> None:
    """Save the file so that it opens on the first frame, looking through the camera at heads in colour."""
    scene.frame_set(scene.frame_start)
    for area in (area for screen in bpy.data.screens for area in screen.areas if area.type == "VIEW_3D"):
        view = cast(Any, area.spaces.active)
        view.region_3d.view_perspective, view.region_3d.view_camera_zoom = "CAMERA", 20
        view.region_3d.view_location, view.region_3d.view_distance = PAIR.mean(axis=0), 1
        view.shading.color_type = "VERTEX"
    with atomic_path(path) as scratch, quietly(f"save {path}"):
        bpy.ops.wm.save_as_mainfile(filepath=str(scratch), copy=True, compress=True)
