"""Example scenes: a sample head with a prop and keyframes, ready for Simulate.

Places are in metres, in the space of the head's rig. Times are as in `keyframes`.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, cast

import bpy
from bpy.types import Context, Object
from mathutils import Matrix, Vector

from ..properties.tissue import tissue_settings
from ..sample_head import add_sample_head, lift_above_meshes
from ..scene.character import key_names
from ..scene.clock import frame_rate
from .hand import add_hand
from .keyframes import Timeline, both_sides, key_head, key_sliders

LENGTH = 36
"""Of each example."""
ROOM = 0.8
"""Metres between an example and any other face, which its prop must not reach."""

_PIVOT = Vector((0, 0.026, 0))  # on the axis about which the head turns


def add_example(context: Context, name: str) -> Object:
    """Add "POKE", "SLAP" or "WIND" at the 3D cursor, or beside the faces that are there. Returns its face.

    Its keyframes begin at the scene's first frame. No setting of the scene changes.
    """
    scene = context.scene
    assert scene
    others = [obj.matrix_world.translation for obj in scene.objects if obj.type == "MESH" and key_names(obj)]
    face = add_sample_head(context)
    while any((face.parent.location - place).xy.length < 0.99 * ROOM for place in others):
        face.parent.location.x += ROOM
    lift_above_meshes(context, face)
    perform(face, name, Timeline(scene.frame_start, frame_rate(scene)))
    scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)
    return face


def perform(face: Object, name: str, timing: Timeline) -> None:
    """Give a new sample head the prop and the keyframes of an example."""
    face.users_collection[0].name = name.title()
    _EXAMPLES[name](face, timing)


def _poke(face: Object, timing: Timeline) -> None:
    """A finger presses the cheek, pushes it up and round, and lets go."""
    glance = {1: 0, 4: 0.8, 25: 0.8, 29: 0}
    sliders = both_sides(eyeBlink={27: 0, 29: 1, 32: 0}, eyeLookDown={1: 0, 4: 0.3, 25: 0.3, 29: 0})
    sliders |= {"eyeLookOutLeft": glance, "eyeLookInRight": glance, "browOuterUpRight": {8: 0, 12: 0.8, 26: 0.8, 31: 0}}
    key_sliders(face, sliders, timing)
    cheek, inward = Vector((0.048, -0.085, 0.103)), Vector((-0.86, 0.48, 0.17))
    path = {
        0: cheek - 0.07 * inward,
        9: cheek + 0.011 * inward,
        12: cheek + 0.012 * inward,
        17: cheek + 0.011 * inward + Vector((-0.004, -0.006, 0.005)),
        23: cheek + 0.012 * inward + Vector((0.001, 0.003, -0.002)),
        25: cheek + 0.012 * inward,
        28: cheek - 0.045 * inward,
        35: cheek - 0.07 * inward,
    }
    aim = _aim(inward, Vector((0, -0.45, 1)))
    _key_prop(
        face,
        add_hand(face.users_collection[0], pointing=True),
        {time: Matrix.Translation(place[:]) @ aim for time, place in path.items()},
        timing,
    )


def _slap(face: Object, timing: Timeline) -> None:
    """An open hand strikes the cheek and knocks the head round, five times slower than life."""
    settings = tissue_settings(face)
    settings.time_scale, settings.inertia = 0.2, 1
    wince = both_sides(eyeBlink={4: 0, 10: 1, 30: 1, 35: 0.5}, browDown={5: 0, 13: 0.7, 35: 0.4})
    key_sliders(face, wince | {"jawOpen": {0: 0.05, 10: 0.08, 20: 0.22, 35: 0.15}}, timing)
    turns = {0: 20, 9: 20, 12: 17, 16: 7, 21: -7, 28: -16, 35: -10}
    key_head(face, {time: (0, turn, 0) for time, turn in turns.items()}, timing)
    cheek, outward = Vector((0.055, -0.07, 0.1)), Vector((0.91, -0.3, -0.28))
    # How far the hand is from the cheek, and how far it has slid towards the mouth.
    gaps = {
        0: (0.11, -0.02),
        9: (-0.001, -0.004),
        12: (-0.008, 0.004),
        16: (-0.011, 0.008),
        21: (-0.008, 0.006),
        28: (0.05, -0.01),
        35: (0.1, -0.03),
    }
    forward, aim = Vector((-0.44, -0.9, 0)), _aim(Vector((0.37, 0.35, 0.84)), outward)
    path = {
        time: Matrix.Translation(_PIVOT[:])
        @ Matrix.Rotation(math.radians(max(turns[time], 10)), 4, "Z")
        @ Matrix.Translation((cheek + gap * outward + slid * forward - _PIVOT)[:])
        @ aim
        for time, (gap, slid) in gaps.items()
    }
    _key_prop(face, add_hand(face.users_collection[0], pointing=False), path, timing)


def _wind(face: Object, timing: Timeline) -> None:
    """A wind with a steep falloff comes closer, so that a breeze grows to a gale, and the head turns in it."""
    squint = both_sides(eyeBlink={2: 0, 9: 0.35}, eyeSquint={2: 0, 9: 0.5}, browDown={2: 0, 9: 0.5})
    key_sliders(face, squint | {"jawOpen": {4: 0, 12: 0.22}}, timing)
    key_head(face, {2: (0, 0, 0), 12: (-6, -8, 0), 35: (-6, 12, 0)}, timing)
    fan, wind = (bpy.data.objects.new(name, None) for name in ("Fan", "Wind"))
    wind.parent, fan.empty_display_size = fan, 0.05  # Blender 4 prints errors about a field that is itself keyed.
    for obj in (fan, wind):
        face.users_collection[0].objects.link(obj)
    with bpy.context.temp_override(object=wind, active_object=wind):
        bpy.ops.object.forcefield_toggle()
    field = cast(Any, wind.field)
    field.type, field.shape, field.falloff_type, field.z_direction = "WIND", "PLANE", "TUBE", "POSITIVE"
    field.strength, field.falloff_power = 1000, 10
    field.use_max_distance, field.distance_max, field.use_radial_max, field.radial_max = True, 0.9, True, 0.2
    wind.empty_display_type, wind.empty_display_size = "SINGLE_ARROW", 0.05
    aim = Matrix.Translation((0, -0.1, 0.1)) @ Matrix.Rotation(math.radians(-75), 4, "X")
    _key_prop(
        face, fan, {time: aim @ Matrix.Translation((0, 0, -gap)) for time, gap in ((0, 0.95), (10, 0.07))}, timing
    )


_EXAMPLES: dict[str, Callable[[Object, Timeline], None]] = {"POKE": _poke, "SLAP": _slap, "WIND": _wind}


def _aim(fingers: Vector, back: Vector) -> Matrix:
    """The rotation (4 x 4) of a hand whose fingers point one way, with its back turned as nearly as can be another."""
    across = cast(Vector, fingers.cross(back))
    return Matrix([axis.normalized()[:] for axis in (across, fingers, across.cross(fingers))]).transposed().to_4x4()


def _key_prop(face: Object, prop: Object, path: Mapping[int, Matrix], timing: Timeline) -> None:
    for time, matrix in path.items():
        placed = face.parent.matrix_world @ matrix
        prop.location, prop.rotation_euler = placed.translation, placed.to_euler("XYZ", prop.rotation_euler)
        for channel in ("location", "rotation_euler"):
            prop.keyframe_insert(channel, frame=timing.frame(time))
