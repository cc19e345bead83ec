"""The sliders and poses that are sampled for a character are the ones that Blender plays."""

import bpy
import numpy as np
import pytest

from face_dynamics.face_dynamics_addon.scene import actions, layers, source
from face_dynamics.face_dynamics_addon.scene.keys import driver_of


def halve(curve):
    curve.driver.type, curve.driver.expression = "SCRIPTED", f"{curve.driver.variables[0].name} * 0.5"


CHANGES = {
    "a plain copy": lambda key, curve: None,
    "a narrower range": lambda key, curve: setattr(key, "slider_max", 0.4),
    "a muted driver": lambda key, curve: setattr(curve, "mute", True),
    "an expression": lambda key, curve: halve(curve),
    "a modifier": lambda key, curve: curve.modifiers.new("NOISE"),
}


@pytest.fixture
def teeth(face, scene):
    jaw = face.data.shape_keys.key_blocks["jawOpen"]
    for frame, jaw.value in ((1, 0), (6, 1)):
        jaw.keyframe_insert("value", frame=frame)
    scene.frame_end = 8
    return bpy.data.objects["Teeth"]


@pytest.mark.parametrize("change", CHANGES)
def test_a_driven_mesh_is_sampled_as_blender_plays_it(change, face, teeth, scene):
    CHANGES[change](teeth.data.shape_keys.key_blocks["jawOpen"], driver_of(teeth, "jawOpen"))
    teeth.data.shape_keys.update_tag()
    sampled = source.sample_shot(scene, face, {}, [teeth])[1][teeth]
    for frame, row in enumerate(sampled, 1):
        scene.frame_set(frame)
        played = teeth.data.shape_keys.evaluated_get(bpy.context.evaluated_depsgraph_get()).key_blocks[1:]
        np.testing.assert_allclose(row, [key.value for key in played], atol=1e-6)


def in_a_strip(keys, scene):
    layers.push_down(keys, (1, 8))


def stretch(keys, scene):
    scene.render.frame_map_new = 150


def each_curve(change):
    return lambda keys, scene: [change(curve) for curve in actions.curves(actions.playing(keys))]


FACE_CHANGES = {
    "eased keys": lambda keys, scene: None,
    "straight lines": each_curve(lambda curve: setattr(curve.keyframe_points[0], "interpolation", "LINEAR")),
    "steps": each_curve(lambda curve: setattr(curve.keyframe_points[0], "interpolation", "CONSTANT")),
    "a muted curve": each_curve(lambda curve: setattr(curve, "mute", True)),
    "noise past the range": each_curve(lambda curve: curve.modifiers.new("NOISE")),
    "time stretching": stretch,
    "a strip": in_a_strip,
}


@pytest.mark.parametrize("change", FACE_CHANGES)
def test_the_face_and_its_pose_are_sampled_between_frames_as_blender_plays_them(change, face, teeth, scene):
    for frame, face.rotation_euler.z in ((1, 0), (7, 1)):
        face.keyframe_insert("rotation_euler", frame=frame)
    FACE_CHANGES[change](face.data.shape_keys, scene)
    before = len(bpy.data.objects), len(bpy.data.meshes)
    shot = source.sample_shot(scene, face, {}, [])[0]
    assert (len(bpy.data.objects), len(bpy.data.meshes)) == before
    for sample in range(shot.last + 1):
        scene.frame_set(1 + sample // shot.stride, subframe=sample % shot.stride / shot.stride)
        played = face.data.shape_keys.evaluated_get(bpy.context.evaluated_depsgraph_get()).key_blocks[1:]
        np.testing.assert_allclose(shot.values[sample], [key.value for key in played], atol=1e-5)
        np.testing.assert_allclose(shot.poses[sample], np.array(face.matrix_world)[:3], atol=1e-5)
