import json
import math
import struct

import bmesh
import bpy
import numpy as np
import pytest
from mathutils import Vector
from support.rigs import world_points

from face_dynamics.core.channels import CHANNELS
from face_dynamics.face_dynamics_addon.scene.character import character_meshes, key_names

SIDES = {"Left": 1, "Right": -1}


def pose(face, **values):
    for key in face.data.shape_keys.key_blocks[1:]:
        key.value = values.get(key.name, 0)


def motion(face, obj, **values):
    pose(face)
    rest = world_points(obj)
    pose(face, **values)
    return world_points(obj) - rest


def seen_from_the_front(xs, zs):
    """The names of the objects that a grid of rays meets first."""
    depsgraph = bpy.context.evaluated_depsgraph_get()
    hits = (bpy.context.scene.ray_cast(depsgraph, (x, -1, z), (0, 1, 0)) for x in xs for z in zs)
    return {hit[4].name for hit in hits if hit[0]}


def gaze(sign):
    """The direction from an eyeball's middle through its pupil."""
    eyes = bpy.data.objects["Eyes"]
    slot = eyes.material_slots.find("Pupil")
    pupil = [index for quad in eyes.data.polygons if quad.material_index == slot for index in quad.vertices]
    points = world_points(eyes)[pupil]
    bone = eyes.parent.data.bones["eye.L" if sign > 0 else "eye.R"]
    return (Vector(points[points[:, 0] * sign > 0].mean(axis=0)) - bone.head_local).normalized()


def test_the_face_is_active_with_every_channel_at_rest(face):
    assert bpy.context.selected_objects == [face]
    assert key_names(face) == list(CHANNELS)
    assert all(key.value == 0 for key in face.data.shape_keys.key_blocks[1:])
    assert [obj.name for obj in character_meshes(face)] == ["Brows", "Eyes", "Gums", "Lashes", "Teeth", "Tongue"]


def test_the_head_is_life_size_and_faces_minus_y(face):
    points = world_points(face)
    assert 0.14 < np.ptp(points[:, 0]) < 0.2
    nose = points[points[:, 1].argmin()]
    assert abs(nose[0]) < 0.001
    assert nose[2] < world_points(bpy.data.objects["Eyes"])[:, 2].min()


def test_the_skin_is_one_closed_outward_surface(face):
    mesh = bmesh.new()
    mesh.from_mesh(face.data)
    assert all(edge.is_contiguous for edge in mesh.edges)
    assert mesh.calc_volume(signed=True) > 0
    assert min(quad.calc_area() for quad in mesh.faces) > 1e-9
    assert not any(obj.data.validate() for obj in (face, *character_meshes(face)))


def test_every_key_moves_the_skin_on_its_own_side(face):
    x = world_points(face)[:, 0]
    for name in CHANNELS:
        moved = motion(face, face, **{name: 1})
        distance = np.linalg.norm(moved, axis=1)
        assert distance.max() > 0.0005, name
        for side, sign in SIDES.items():
            if name in (f"jaw{side}", f"mouth{side}"):
                assert moved[:, 0].mean() * sign > 0, name
            elif name.endswith(side):
                assert np.average(x, weights=distance) * sign > 0.003, name


@pytest.mark.parametrize(("side", "sign"), SIDES.items())
def test_a_blink_hides_its_own_eye(face, side, sign):
    xs, zs = np.linspace(0.015, 0.047, 33), np.linspace(0.148, 0.168, 101)
    pose(face, **{f"eyeBlink{side}": 1})
    assert "Eyes" not in seen_from_the_front(sign * xs, zs)
    assert "Eyes" in seen_from_the_front(-sign * xs, zs)


def test_teeth_and_tongue_show_only_when_the_jaw_opens(face):
    xs, zs = np.linspace(-0.03, 0.03, 30), np.linspace(0.03, 0.088, 30)
    assert seen_from_the_front(xs, zs) == {"Face"}
    pose(face, jawOpen=1)
    assert {"Teeth", "Tongue"} <= seen_from_the_front(xs, zs)


@pytest.mark.parametrize(
    ("key", "direction"), [("jawOpen", (0, 0, -1)), ("jawLeft", (1, 0, 0)), ("jawForward", (0, -1, 0))]
)
def test_lower_teeth_and_tongue_follow_the_jaw(face, key, direction):
    for name in ("Teeth", "Gums"):
        upper, lower = np.split(motion(face, bpy.data.objects[name], **{key: 1}), 2)
        assert not upper.any()
        assert lower.mean(axis=0) @ direction > 0.004
    assert motion(face, bpy.data.objects["Tongue"], **{key: 1}).mean(axis=0) @ direction > 0.004


@pytest.mark.parametrize(("side", "sign"), SIDES.items())
def test_look_keys_turn_their_own_eye(face, side, sign):
    for look, direction in {"Up": (0, 0, 1), "Down": (0, 0, -1), "Out": (sign, 0, 0), "In": (-sign, 0, 0)}.items():
        pose(face, **{f"eyeLook{look}{side}": 1})
        assert gaze(sign).dot(direction) > 0.2
        assert gaze(-sign).y < -0.999


def test_an_eye_bone_turns_its_eyeball(face):
    bone = face.parent.pose.bones["eye.L"]
    bone.rotation_mode, bone.rotation_euler.z = "XYZ", 0.4
    assert gaze(1).angle((0, -1, 0)) == pytest.approx(0.4, abs=0.01)
    assert gaze(-1).y < -0.999


def test_the_head_bone_turns_all_but_the_neck(face):
    meshes = (face, *character_meshes(face))
    before = [world_points(obj) for obj in meshes]
    bone = face.parent.pose.bones["head"]
    bone.rotation_mode, bone.rotation_euler.y = "XYZ", math.pi / 2
    pivot = np.array(bone.bone.head_local)
    for obj, rest in zip(meshes, before, strict=True):
        turned = (rest - pivot)[:, [1, 0, 2]] * (-1, 1, 1) + pivot
        in_front = (rest[:, 1] < -0.05) & (rest[:, 2] > 0.05)
        np.testing.assert_allclose(world_points(obj)[in_front], turned[in_front], atol=1e-5)
    base = before[0][:, 2] < -0.01
    np.testing.assert_allclose(world_points(face)[base], before[0][base], atol=1e-6)


def test_a_second_head_stands_at_the_cursor_and_is_independent(scene, face):
    scene.cursor.location = (1, 2, 3)
    bpy.ops.face_dynamics.add_sample_head()
    second = bpy.context.object
    np.testing.assert_allclose(world_points(second), np.add(world_points(face), (1, 2, 3)), atol=1e-5)
    for obj in (face, *character_meshes(face)):
        assert not motion(second, obj, **dict.fromkeys(CHANNELS, 1)).any()
    for obj in (second, *character_meshes(second)):
        assert motion(second, obj, **dict.fromkeys(CHANNELS, 1)).any()


def test_adding_from_edit_mode_keeps_the_edit(scene):
    bpy.ops.mesh.primitive_cube_add(enter_editmode=True)
    bpy.ops.mesh.subdivide()
    bpy.ops.face_dynamics.add_sample_head()
    assert (bpy.context.mode, bpy.context.object.name) == ("OBJECT", "Face")
    assert len(bpy.data.objects["Cube"].data.vertices) == 26


def test_gltf_keeps_the_colours_and_keys(face, tmp_path):
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "head.glb"))
    data = (tmp_path / "head.glb").read_bytes()
    document = json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])
    meshes = {mesh["name"]: mesh for mesh in document["meshes"]}
    assert meshes["Face"]["extras"]["targetNames"] == list(CHANNELS)
    assert all("COLOR_0" in primitive["attributes"] for mesh in meshes.values() for primitive in mesh["primitives"])
    assert not any("baseColorFactor" in material["pbrMetallicRoughness"] for material in document["materials"])
