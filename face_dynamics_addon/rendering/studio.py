"""A portrait studio for any face: a camera that frames it, lights that suit any size, a backdrop and captions."""

import math
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Collection, Object, Scene
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Matrix, Vector

from ...core.arrays import Floats
from ..scene.animation import actions
from ..scene.animation.stepping import graph_of
from ..scene.clock import time_stretch
from ..scene.node_trees import new_material, shader_of

LENS, SENSOR_HEIGHT = 70.0, 24.0  # millimetres
SUN_ANGLE = math.radians(10)  # softer shadows need more samples
MARGIN = 1.08  # the picture's size, over that of what it frames
BACKDROP = (0.035, 0.041, 0.053, 1.0)
CAPTION_COLOUR = (0.8, 0.82, 0.86, 1.0)
LEGEND_DEPTH = 0.7  # of the way from the camera to the head
LEGEND_SIZE, LEGEND_WIDTH = 0.45, 0.42  # over the picture's shorter side; with its labels, over that size

_FAINTEST_GLOW = 0.1  # twice the radiance of Blender's default world
_EMITTERS = {  # each shader's inputs for the colour and the strength of its light
    "BACKGROUND": ("Color", "Strength"),
    "EMISSION": ("Color", "Strength"),
    "BSDF_PRINCIPLED": ("Emission Color", "Emission Strength"),
}

# Name, direction towards the light (+X is the right of the picture, -Y the camera), strength, colour, and
# whether it casts shadows. They are suns, which light a head of any size and in any place alike.
LIGHTS = (
    ("Key", (-0.6, -1.0, 0.45), 3.0, (1.0, 0.97, 0.93), True),
    ("Fill", (0.7, -1.0, -0.1), 1.0, (0.88, 0.93, 1.0), False),
)


def set_up_studio(scene: Scene, points: Floats) -> None:
    """Give the scene a new camera, lights and world, framing world points (N, 3) of a face that looks along -Y."""
    add_camera(scene, points, Matrix.Identity(3))
    add_lights(scene, points, Matrix.Identity(3))
    add_backdrop(scene)


def add_camera(scene: Scene, points: Floats, facing: Matrix) -> None:
    """Give the scene a camera that the points fill from the front."""
    seen = points @ np.array(facing)
    low, high = seen.min(axis=0), seen.max(axis=0)
    centre = facing @ Vector((low + high) / 2)
    across, behind, up = (seen - (low + high) / 2).T
    reach = np.maximum(np.abs(up), np.abs(across) * scene.render.resolution_y / scene.render.resolution_x)
    distance = float(np.max(MARGIN * reach * LENS / (SENSOR_HEIGHT / 2) - behind))

    camera = bpy.data.cameras.new("Portrait")
    camera.lens, camera.sensor_fit, camera.sensor_height = LENS, "VERTICAL", SENSOR_HEIGHT
    camera.clip_start, camera.clip_end, camera.display_size = distance / 100, distance * 100, distance / 10
    scene.camera = _aim(scene, camera, centre, Vector((0, -distance, 0)), facing)


def add_lights(scene: Scene, points: Floats, facing: Matrix) -> None:
    """Add suns, standing clear of the points."""
    centre, distance = Vector(points.mean(axis=0)), float(np.linalg.norm(np.ptp(points, axis=0)))
    for name, direction, strength, colour, shadows in LIGHTS:
        sun = cast(bpy.types.SunLight, bpy.data.lights.new(name, "SUN"))
        sun.energy, sun.color, sun.angle, sun.use_shadow = strength, colour, SUN_ANGLE, shadows
        _aim(scene, sun, centre, Vector(direction) * distance, facing)


def add_backdrop(scene: Scene) -> None:
    """Give the scene a dark, plain world."""
    scene.world = bpy.data.worlds.new("Backdrop")
    scene.world.color = BACKDROP[:3]
    cast(Any, scene.world).cycles.sampling_method = "NONE"  # too dim to be worth the samples
    shader_of(scene.world, "BACKGROUND").inputs["Color"].default_value = BACKDROP


def light_at(scene: Scene, place: Floats) -> float:
    """Roughly how strong a sun would match the scene's lamps at a world place. A textured world counts as 1."""
    scene.view_layers[0].update()
    graph = graph_of(scene)
    lamps = [(obj, obj.matrix_world) for obj in scene.objects if obj.type == "LIGHT"]
    instances = (each for each in graph.object_instances if each.is_instance and each.object.type == "LIGHT")
    lamps += [(cast(Object, each.object.original), each.matrix_world.copy()) for each in instances]
    tree = scene.world and scene.world.node_tree
    total = 1.0 if tree and any(node.type.startswith(("TEX_", "GROUP")) for node in tree.nodes) else 0.0
    for obj, matrix in lamps:
        light, sphere = cast(Any, obj.data), 4 * math.pi * (matrix.translation - Vector(place.tolist())).length_squared
        total += 0 if obj.hide_render else abs(light.energy) / (1 if light.type == "SUN" else max(sphere, 1e-12))
    return total


def glows(scene: Scene) -> bool:
    """Whether a plain world, or a material that renders, gives off enough light to be what lights the scene."""
    materials = {slot.material for obj in scene.objects if not obj.hide_render for slot in obj.material_slots}
    trees = [owner.node_tree for owner in (scene.world, *materials) if owner and owner.node_tree]
    for node in (node for tree in trees for node in tree.nodes if node.type in _EMITTERS):
        colour, strength = (cast(Any, node.inputs[name]) for name in _EMITTERS[node.type])
        if (1 if colour.is_linked else max(colour.default_value[:3])) * strength.default_value >= _FAINTEST_GLOW:
            return True
    return False


def switch_off_lights(scene: Scene) -> None:
    """Hide the lamps from renders. Even one too dim to show takes its share of the samples."""
    for obj in scene.objects:
        if obj.type == "LIGHT":
            obj.hide_render = True


def camera_sees(scene: Scene, place: Floats) -> bool:
    """Whether a world place is in the picture."""
    if not scene.camera or not isinstance(lens := scene.camera.data, bpy.types.Camera):
        return False
    x, y, depth = world_to_camera_view(scene, scene.camera, Vector(place.tolist()))[:]
    return 0 < x < 1 and 0 < y < 1 and lens.clip_start < depth < lens.clip_end


def key_camera_path(scene: Scene, frames: range, translations: Floats) -> None:
    """Key the scene's camera to stand away from its present place by a world shift (F, 3) at each frame."""
    camera = cast(Object, scene.camera)
    bag = actions.new_bag(camera, camera.name)
    keyed = np.array(frames) * time_stretch(scene)
    for axis, values in enumerate((translations + np.array(camera.location)).T):
        actions.write_dense_curve(bag, "location", keyed, values, index=axis)
    actions.play(camera, bag)


def pin_legend(scene: Scene, collection: Collection) -> None:
    """Hold a heat map's legend at the right edge of the picture, whatever the camera sees."""
    legend, camera = next(obj for obj in collection.objects if obj.children), scene.camera
    lens = cast(bpy.types.Camera, camera.data)
    scene.view_layers[0].update()
    depth = max(LEGEND_DEPTH * (legend.location - camera.matrix_world.translation).length, 2 * lens.clip_start)
    depth /= camera.matrix_world.median_scale
    corners = np.array(lens.view_frame(scene=scene))
    corners[:, :2] *= 1 if lens.type == "ORTHO" else depth / -corners[0, 2]
    scale = LEGEND_SIZE * np.ptp(corners[:, :2], axis=0).min()
    legend.parent, legend.rotation_euler, legend.scale = camera, (0, 0, 0), (scale,) * 3
    legend.location = corners[:, 0].max() - LEGEND_WIDTH * scale, corners[:, 1].min() + 0.55 * scale, -depth


def add_caption(scene: Scene, text: str, location: Vector, size: float) -> None:
    """Add a line of text, centred on a world location and turned to the scene's camera. It casts no shadow."""
    curve = cast(bpy.types.TextCurve, bpy.data.curves.new(text, "FONT"))
    curve.body, curve.size, curve.align_x = text, size, "CENTER"
    unlit = {"Base Color": (0, 0, 0, 1), "Specular IOR Level": 0, "Emission Strength": 1}
    material, _ = new_material("Caption", CAPTION_COLOUR, unlit | {"Emission Color": CAPTION_COLOUR})
    material.cycles.emission_sampling = "NONE"
    curve.materials.append(material)
    caption = bpy.data.objects.new(f"Caption {text}", curve)
    caption.location, caption.rotation_euler = location, scene.camera.rotation_euler
    caption.visible_shadow = caption.visible_diffuse = caption.visible_glossy = False
    scene.collection.objects.link(caption)


def _aim(scene: Scene, data: bpy.types.ID, target: Vector, offset: Vector, facing: Matrix) -> Object:
    obj = bpy.data.objects.new(data.name, data)
    obj.location = target + facing @ offset
    obj.rotation_euler = (facing @ offset.to_track_quat("Z", "Y").to_matrix()).to_euler()
    scene.collection.objects.link(obj)
    return obj
