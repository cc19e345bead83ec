"""Sculpted shapes, each animated alone on a rig stripped of its other keys and of every name."""

import re

import bpy
import pytest
from support.rigs import load_rig

from face_dynamics.core.action_units import UNITS
from face_dynamics.core.analysis.units import NUMBERS
from face_dynamics.core.channel_names import channel_of
from face_dynamics.core.channels import INDEX
from face_dynamics.face_dynamics_addon import analyzing
from face_dynamics.face_dynamics_addon.scene.character import character_meshes, key_names
from face_dynamics.face_dynamics_addon.scene.mesh import shape_keys

LISTED = {1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 16, 17, 18, 20, 22, 23, 24, 26, 28, 45}
HOLD = {1: 0, 4: 0, 10: 1, 22: 1}
PEAK = 18


def facs_units(name):
    match = re.match(r"AU_(\d+)", name)
    return {int(match[1])} & LISTED if match else set()


def arkit_units(name):
    return {number for number in LISTED if INDEX.get(channel_of(name)) in UNITS[number].columns()}


@pytest.mark.parametrize(("rig", "units_of"), [("rocketbox", facs_units), ("facecap_avatar", arkit_units)])
def test_a_sculpted_unit_is_among_the_two_strongest_found(registered, shared, rig, units_of, record_property):
    face, scene = load_rig(shared, rig).face, bpy.context.scene
    scene.frame_start, scene.frame_end = 1, max(HOLD)
    sculpts = {name: shape_keys.read_offsets(face, name) for name in key_names(face) if units_of(name)}
    bpy.data.batch_remove([*character_meshes(face), *bpy.data.actions])
    face.shape_key_clear()
    shape_keys.write_key(face, "Key", 0 * next(iter(sculpts.values())), (0, 1))
    block = shape_keys.key_block(face, "Key")
    for frame, block.value in HOLD.items():
        block.keyframe_insert("value", frame=frame)

    misses = {}
    for name, offsets in sculpts.items():
        shape_keys.write_key(face, "Key", offsets, (0, 1))
        bpy.ops.face_dynamics.analyze()
        units = analyzing.read_analysis(face, scene).units
        levels = {number: units.intensity_of(number)[PEAK - 1] for number in NUMBERS}
        # A tie goes against the sculpt, and a unit that was not found cannot count.
        ranked = sorted((n for n in NUMBERS if levels[n] > 0), key=lambda n: (-levels[n], n in units_of(name)))
        if not units_of(name) & set(ranked[:2]):
            misses[name] = {number: round(float(levels[number]), 1) for number in ranked[:3]}
    record_property("misses", str(misses))
    print(f"{rig}: {len(sculpts) - len(misses)} of {len(sculpts)}; missed {misses}")
    assert len(misses) / len(sculpts) <= 0.3, misses
