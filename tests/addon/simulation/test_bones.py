"""Simulate on a face that bones deform, judged on the evaluated mesh."""

import bpy
import numpy as np
import pytest
from mathutils.bvhtree import BVHTree
from support.baking import activate, blocks, key, vertices
from support.bone_face import SMILE, add_board, bone_face, link_poses
from support.performing import SHAKE, dab, moved_most, secondary, turn_head
from support.props import add_ball, move
from support.skinning import HINGE, add_bones, bone_for_key
from support.taking import load, write_csv

from face_dynamics.core.poses.pose import ControlChannel
from face_dynamics.face_dynamics_addon.face.face import Face
from face_dynamics.face_dynamics_addon.scene.animation import actions
from face_dynamics.face_dynamics_addon.scene.mesh.reading import read_triangles
from face_dynamics.face_dynamics_addon.scene.mesh.shape_keys import write_key
from face_dynamics.face_dynamics_addon.simulation import source

ops = bpy.ops.face_dynamics
OPEN = 0.25  # radians
SPEECH = {1: 0, 3: 0, 6: 1, 9: 0, 12: 0.7, 15: 0}
SNAP = {1: 0, 3: 0, 5: 1}


@pytest.fixture(autouse=True)
def short_shot(scene):
    scene.frame_end = 24


@pytest.fixture
def jaw(face):
    bpy.data.batch_remove([obj for obj in bpy.data.objects if obj.type == "MESH" and obj != face])
    return bone_for_key(face, "jawOpen", "jaw")


def open_by(jaw, levels):
    move(jaw, {frame: (OPEN * level, 0, 0) for frame, level in levels.items()}, "rotation_euler")


def rms(motion):
    return np.sqrt(np.mean(motion**2))


@pytest.mark.parametrize("rig_moves", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_jaw_bone_shakes_the_flesh_as_an_equal_key_does(rig_moves, face, jaw, record_property):
    (shut,) = vertices(face, [1])
    jaw.rotation_euler.x = OPEN
    opening = vertices(face, [1])[0] - shut
    if rig_moves:
        move(jaw.id_data, {1: (3, 2, 1), 24: (3, 2, 1)})
        move(jaw.id_data, {1: (0, 0, 2), 24: (0, 0, 2)}, "rotation_euler")
    open_by(jaw, SPEECH)
    by_bone = secondary(face)[1]

    ops.clear_bake(remove_keys=True)
    open_by(jaw, dict.fromkeys(SPEECH, 0))
    write_key(face, "jawOpen", opening, (0, 1))
    key(face, "jawOpen", SPEECH)
    by_key = secondary(face)[1]
    record_property("difference", difference := float(rms(by_bone - by_key) / rms(by_key)))
    assert np.linalg.norm(by_key, axis=2).max() > 0.001
    assert difference < 0.15


@pytest.mark.slow
def test_the_bone_that_a_pose_opens_shakes_the_flesh_as_one_that_is_named_jaw(face, jaw):
    bone_for_key(face, "mouthRollLower", "b18")
    jaw = face.find_armature().pose.bones["jaw"]
    open_by(jaw, SPEECH)
    named = secondary(face)[1]
    ops.clear_bake(remove_keys=True)
    jaw.name = "b17"
    link_poses(face, jawOpen={ControlChannel("rotation", "b17"): OPEN, ControlChannel("rotation", "b18"): 0.5})
    assert rms(secondary(face)[1] - named) < 0.01 * rms(named)


def test_a_smile_of_bones_overshoots_and_settles_and_keeps_its_curves(face):
    corner, pull = moved_most(face, "mouthSmileLeft"), np.array([0.006, 0.004, 0.008])
    bone = bone_for_key(face, "mouthSmileLeft", "smile")
    move(bone, {frame: level * pull for frame, level in SNAP.items()})
    curves, before = actions.named_fingerprint(actions.playing(bone.id_data)), set(bpy.data.objects)

    keyed, added = secondary(face)
    smile = (keyed + added - keyed[0])[:, corner] @ pull / (pull @ pull)
    assert 1.08 < smile.max() < 1.6
    assert smile[-1] == pytest.approx(1, abs=0.02)
    assert actions.named_fingerprint(actions.playing(bone.id_data)) == curves
    assert set(bpy.data.objects) == before


@pytest.mark.slow
def test_a_blink_of_bones_stays_exact(face):
    lid = moved_most(face, "eyeBlinkLeft")
    move(bone_for_key(face, "eyeBlinkLeft", "lid"), {frame: (0, 0, -0.008 * level) for frame, level in SNAP.items()})
    assert np.linalg.norm(secondary(face)[1][:, lid], axis=1).max() < 0.0003


@pytest.mark.slow
def test_a_lip_is_free_to_rise_in_a_mouth_that_a_bone_holds_open(face, jaw):
    lip = dab(face, near="mouthShrugLower", pull=(0, 0, 0.006), radius=0.012, name="Lip")
    key(face, "Lip", SNAP)

    def rise(opening):
        jaw.rotation_euler.x = opening
        keyed, added = secondary(face)
        ops.clear_bake()
        return (keyed[-1] + added[-1] - keyed[0])[lip, 2] / (keyed[-1] - keyed[0])[lip, 2]

    assert rise(OPEN) > 0.97 > 0.9 > rise(0)


@pytest.mark.slow
def test_a_chin_that_a_bone_lowers_meets_a_ball(face, jaw):
    jaw.rotation_euler.x = OPEN
    (lowered,) = vertices(face, [1])
    tree = BVHTree.FromPolygons(lowered.tolist(), read_triangles(face).tolist())
    chin, normal, *_ = tree.ray_cast((0, -0.2, -0.02), np.subtract((0, -0.08, 0.04), (0, -0.2, -0.02)))
    centre = chin + normal * (0.012 - 0.003)
    add_ball(centre)
    open_by(jaw, {1: 0, 12: 1})
    ops.simulate()
    tree = BVHTree.FromPolygons(vertices(face, [24])[0].tolist(), read_triangles(face).tolist())
    assert tree.find_nearest(centre)[3] == pytest.approx(0.012, abs=0.001)


def test_a_key_is_turned_back_by_as_much_as_the_jaw_turns_it(face, jaw, scene):
    jaw.rotation_euler.x, scene.frame_end = 0.4, 1
    read, (opened,) = Face(face), vertices(face, [1])
    bones, nodes = source.sample_source(read, scene).bones, read.anatomy.skin.vertices
    wanted, key = np.tile((0.003, 0.007, 0), (len(nodes), 1)), np.zeros_like(opened)
    key[nodes] = bones.before_skinning(bones.values[0], np.ones(len(nodes), bool), wanted)
    write_key(face, "Dent", key, (0, 1))
    face.data.shape_keys.key_blocks["Dent"].value = 1
    np.testing.assert_allclose((vertices(face, [1])[0] - opened)[nodes], wanted, atol=0.0002)


def test_a_heavy_rig_is_sampled_as_a_light_one_is_through_a_shake_and_a_cut(face, jaw, scene):
    scene.frame_end = 60
    turn_head(face, SHAKE)
    open_by(jaw, {1: 0, 35: 0, 41: 1, 47: 0})
    move(jaw.id_data, {52: (0, 0, 0), 52.01: (1, 0, 0)})
    light = source.sample_source(Face(face), scene)
    add_bones(face, {f"hair {number}": HINGE for number in range(300)})
    heavy = source.sample_source(Face(face), scene)

    np.testing.assert_allclose(heavy.shot.poses, light.shot.poses, atol=0.001)
    exact, interpolated = (np.tensordot(each.bones.values, each.bones.shapes, 1) for each in (light, heavy))
    assert np.abs(interpolated - exact).max() < 0.02 * np.abs(exact).max()


def test_a_lip_bone_is_felt_on_a_head_that_reaches_far_back(face, scene):
    lip, pull = moved_most(face, "mouthShrugLower"), (0, 0, 0.005)
    move(bone_for_key(face, "mouthShrugLower", "lip"), {1: (0, 0, 0), 24: pull})
    face.shape_key_clear()
    for vertex in face.data.vertices:  # hair that is part of the head
        vertex.co.y += 1.5 * max(vertex.co.y - 0.03, 0) * (vertex.co.z > 0.12)
    read = Face(face)
    bones, (node,) = source.sample_source(read, scene).bones, np.flatnonzero(read.anatomy.skin.vertices == lip)
    np.testing.assert_allclose(bones.values[-1] @ bones.shapes[:, node], pull, atol=0.0003)


def test_bones_that_stay_at_rest_add_nothing(face, jaw, scene):
    turn_head(face, SHAKE)
    assert source.sample_source(Face(face), scene).bones is None


FROWN = {ControlChannel("location", "corner.R", 1): -0.006}


def play(path, **channels):
    times = np.arange(25) / 24
    load(write_csv(path, times, **{name: size * (times > 0.2) for name, size in channels.items()}))


def soft_shapes(face):
    return np.array([[point.co for point in block.points] for block in blocks(face)])


@pytest.mark.slow
def test_every_take_on_a_face_of_bones_gets_the_same_soft_keys(tmp_path):
    face, found = activate(bone_face(mouthSmileLeft=SMILE, mouthFrownRight=FROWN).face), []
    for channel in ("mouthSmileLeft", "mouthFrownRight"):
        play(tmp_path / f"{channel}.csv", **{channel: 0.8})
        ops.simulate()
        found.append(soft_shapes(face))
    np.testing.assert_allclose(*found, atol=1e-6)


@pytest.mark.slow
def test_a_bone_that_no_pose_moves_overshoots_beside_a_take(tmp_path):
    face, pull = activate(bone_face(mouthSmileLeft=SMILE).face), np.array([0, 0.006, 0])
    move(face.find_armature().pose.bones["corner.R"], {frame: level * pull for frame, level in SNAP.items()})
    play(tmp_path / "take.csv", mouthSmileLeft=0.8)
    keyed, added = secondary(face)
    assert np.abs(added[:, keyed[0, :, 0] < -0.015]).max() > 0.0002


@pytest.mark.parametrize("by", ["driver", "constraint"])
def test_a_board_that_moves_a_bone_is_measured_and_keeps_a_pose_that_has_no_key(by, scene, tmp_path):
    face = activate(bone_face().face)
    board, corner = add_board(face), face.find_armature().pose.bones["corner.L"]
    face.shape_key_clear()
    if by == "driver":
        variable = corner.driver_add("location", 0).driver.variables.new()
        corner.id_data.animation_data.drivers[0].driver.type, variable.type = "SUM", "TRANSFORMS"
        target = variable.targets[0]
        target.id, target.bone_target, target.transform_space = board, "slider", "LOCAL_SPACE"
    else:
        follow = corner.constraints.new("COPY_LOCATION")
        follow.target, follow.subtarget, follow.target_space, follow.owner_space = board, "slider", "LOCAL", "LOCAL"
    link_poses(face, mouthSmileLeft={ControlChannel("location", "slider", 0, object="Board"): 0.005})
    play(tmp_path / "take.csv", mouthSmileLeft=0.3)
    board.pose.bones["slider"].location.x, before = 0.25, {*bpy.data.objects, *bpy.data.actions}

    (smile,) = source.sample_source(Face(face), scene).bones.repertoire.shapes
    bpy.context.view_layer.update()
    assert smile[:, 0].max() == pytest.approx(0.005, rel=0.01)
    assert board.pose.bones["slider"].location.x == 0.25
    assert {*bpy.data.objects, *bpy.data.actions} == before


@pytest.mark.parametrize("holder", ["rig", "armature", "mesh"])
def test_a_pose_of_a_property_that_drives_a_bone_is_measured_from_its_own_value(holder, scene, tmp_path):
    face = activate(bone_face().face)
    rig = face.find_armature()
    owner = {"rig": rig, "armature": rig.data, "mesh": face.data}[holder]
    owner["grin"] = 0.0
    owner.id_properties_ui("grin").update(min=0, max=1, default=1)
    driver = rig.pose.bones["corner.L"].driver_add("location", 0).driver
    driver.expression, target = "0.005 * var", driver.variables.new().targets[0]
    target.id_type, target.id, target.data_path = owner.id_type, owner, '["grin"]'
    link_poses(face, mouthSmileLeft={ControlChannel("property", name="grin"): 1})
    play(tmp_path / "take.csv", mouthSmileLeft=1)
    scene.frame_set(20)
    before = len(bpy.data.meshes), len(bpy.data.armatures)

    (smile,) = source.sample_source(Face(face), scene).bones.repertoire.shapes
    assert smile[:, 0].max() == pytest.approx(0.005, rel=0.01)
    assert (len(bpy.data.meshes), len(bpy.data.armatures)) == before
