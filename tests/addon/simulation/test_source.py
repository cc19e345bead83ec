"""The sliders and poses that are sampled for a character are the ones that Blender plays."""

import bpy
import numpy as np
import pytest

from face_dynamics.face_dynamics_addon.face.face import Face
from face_dynamics.face_dynamics_addon.scene.animation import actions, nla
from face_dynamics.face_dynamics_addon.scene.animation.playback import Playback
from face_dynamics.face_dynamics_addon.scene.character import key_names
from face_dynamics.face_dynamics_addon.scene.mesh.shape_keys import driver_of
from face_dynamics.face_dynamics_addon.simulation import source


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
    sampled = source.sample_source(Face(face), scene, [teeth]).sliders[teeth]
    for frame, row in enumerate(sampled, 1):
        scene.frame_set(frame)
        played = teeth.data.shape_keys.evaluated_get(bpy.context.evaluated_depsgraph_get()).key_blocks[1:]
        np.testing.assert_allclose(row, [key.value for key in played], atol=1e-6)


def in_a_strip(keys, scene):
    nla.push_down(keys, (1, 8))


def stretch(keys, scene):
    scene.render.frame_map_new = 150


def each_curve(change):
    return lambda keys, scene: [change(curve) for curve in actions.curves(actions.playing(keys))]


def mute_a_group(keys, scene):
    curve = actions.write_curve(actions.playing(keys), actions.value_path("jawOpen"), [1, 6], [0, 1], group="Jaw")
    curve.group.mute = True


def drive_the_object(keys, scene):
    face = bpy.context.object
    driver = face.driver_add("location", 0).driver
    driver.type = "SUM"
    target = driver.variables.new().targets[0]
    target.id, target.data_path = face, 'data.shape_keys.key_blocks["jawOpen"].value'


FACE_CHANGES = {
    "eased keys": lambda keys, scene: None,
    "straight lines": each_curve(lambda curve: setattr(curve.keyframe_points[0], "interpolation", "LINEAR")),
    "steps": each_curve(lambda curve: setattr(curve.keyframe_points[0], "interpolation", "CONSTANT")),
    "a muted curve": each_curve(lambda curve: setattr(curve, "mute", True)),
    "noise past the range": each_curve(lambda curve: curve.modifiers.new("NOISE")),
    "time stretching": stretch,
    "a strip": in_a_strip,
    "a muted group": mute_a_group,
    "a key by its index": each_curve(lambda curve: setattr(curve, "data_path", "key_blocks[1].value")),
    "a driver that reads the mesh": drive_the_object,
}


@pytest.mark.slow
@pytest.mark.parametrize("change", FACE_CHANGES)
def test_the_face_and_its_pose_are_sampled_between_frames_as_blender_plays_them(change, face, teeth, scene):
    for frame, face.rotation_euler.z in ((1, 0), (7, 1)):
        face.keyframe_insert("rotation_euler", frame=frame)
    FACE_CHANGES[change](face.data.shape_keys, scene)
    before = len(bpy.data.objects), len(bpy.data.meshes)
    shot = source.sample_face(Face(face), scene)
    assert (len(bpy.data.objects), len(bpy.data.meshes)) == before
    for sample in range(shot.last + 1):
        scene.frame_set(1 + sample // shot.stride, subframe=sample % shot.stride / shot.stride)
        played = face.data.shape_keys.evaluated_get(bpy.context.evaluated_depsgraph_get()).key_blocks[1:]
        np.testing.assert_allclose(shot.values[sample], [key.value for key in played], atol=1e-5)
        np.testing.assert_allclose(shot.poses[sample], np.array(face.matrix_world)[:3], atol=1e-5)


def test_a_slider_opens_as_far_as_its_animated_range_lets_it(face, teeth, scene):
    jaw = face.data.shape_keys.key_blocks["jawOpen"]
    for frame, jaw.slider_max in ((1, 0.2), (3, 1)):
        jaw.keyframe_insert("slider_max", frame=frame)
    scene.frame_set(1)
    assert source.sample_face(Face(face), scene).values.max() == pytest.approx(1)


def test_sampling_keeps_the_cache_of_rigid_bodies(face, scene):
    bpy.ops.rigidbody.object_add(type="PASSIVE")
    for frame in range(1, 5):
        scene.frame_set(frame)
    source.sample_face(Face(face), scene)
    assert not scene.rigidbody_world.point_cache.is_outdated


def test_sampling_adds_no_user_to_the_objects_own_material(face, scene):
    slot = face.material_slots[0]
    slot.link, slot.material = "OBJECT", bpy.data.materials.new("Own")
    source.sample_face(Face(face), scene)
    assert slot.material.users == 1


def read_the_scene(curve, scene, path, variable_type="SINGLE_PROP"):
    curve.driver.type, curve.driver.expression = "SCRIPTED", "var / 10"
    variable = curve.driver.variables.new()
    variable.type = variable_type
    target = variable.targets[0]
    if variable_type == "SINGLE_PROP":
        target.id_type, target.id = "SCENE", scene
    target.data_path = path


def key_a_mood(scene):
    for frame, scene["mood"] in ((1, 0.0), (7, 9.0)):
        scene.keyframe_insert('["mood"]', frame=frame)


@pytest.mark.parametrize(
    ("path", "variable_type"),
    [('["mood"]', "SINGLE_PROP"), ('["mood"]', "CONTEXT_PROP"), ("frame_current", "SINGLE_PROP")],
)
def test_drivers_that_read_the_scene_are_sampled_as_blender_plays_them(path, variable_type, face, scene):
    key_a_mood(scene)
    puff = face.data.shape_keys.key_blocks["cheekPuff"]
    face.parent = bpy.data.objects.new("Root", None)
    for curve in (puff.driver_add("value"), face.parent.driver_add("location", 0)):
        read_the_scene(curve, scene, path, variable_type)
    scene.frame_end = 8
    scene.frame_set(3, subframe=0.5)
    objects = set(scene.objects)

    shot = source.sample_face(Face(face), scene)
    evaluated = Playback(scene).evaluate(puff.id_data, actions.value_path(puff.name), 0, np.arange(1.0, 9))

    assert (scene.frame_float, set(scene.objects)) == (3.5, objects)
    played = []
    for frame in range(1, 9):
        scene.frame_set(frame)
        played.append((puff.value, face.matrix_world.translation.x))
    values, places = np.transpose(played)
    assert np.ptp(values) > 0.5
    on_frames = slice(0, shot.last + 1, shot.stride)
    np.testing.assert_allclose(shot.values[on_frames, key_names(face).index(puff.name)], values, atol=1e-5)
    np.testing.assert_allclose(shot.poses[on_frames, 0, 3], places, atol=1e-5)
    np.testing.assert_allclose(evaluated, values, atol=1e-5)


def test_a_driver_that_reads_a_still_setting_of_the_scene_deforms_no_mesh(face, scene):
    read_the_scene(face.data.shape_keys.key_blocks["cheekPuff"].driver_add("value"), scene, "render.fps_base")
    stepped = set()
    bpy.app.handlers.frame_change_pre.append(note := lambda each, graph: stepped.add(each.name))
    try:
        shot = source.sample_face(Face(face), scene)
    finally:
        bpy.app.handlers.frame_change_pre.remove(note)
    assert scene.name not in stepped
    np.testing.assert_allclose(shot.values[:, key_names(face).index("cheekPuff")], 0.1, atol=1e-6)


@pytest.mark.parametrize("carried", [False, True])
def test_a_head_that_a_rigid_body_simulation_drops_falls_smoothly(carried, face, scene):
    if carried:
        bpy.ops.mesh.primitive_cube_add()
        face.parent = bpy.context.object
    else:
        face.parent = None
    bpy.ops.rigidbody.object_add(type="ACTIVE")
    scene.frame_end = 12
    scene.frame_set(5)

    shot = source.sample_face(Face(face), scene)

    heights = shot.poses[: shot.last + 1, 2, 3]
    assert (np.diff(heights) < 0).all()
    fall = np.diff(heights[:: shot.stride], 2) * scene.render.fps**2
    np.testing.assert_allclose(fall, scene.gravity.z, rtol=0.05)
