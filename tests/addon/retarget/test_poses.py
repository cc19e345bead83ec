"""Takes on faces whose links are poses."""

import json

import bpy
import numpy as np
import pytest
from support.baking import activate, link_with_overrides, world
from support.bone_face import OPEN, SMILE, add_board, add_lift, bone_face, link_poses
from support.posed import points_at
from support.retargeted import sample
from support.taking import load, read_csv, write_csv

from face_dynamics.core.batch.job import Job
from face_dynamics.core.channels import INDEX
from face_dynamics.core.poses.pose import ControlChannel
from face_dynamics.core.progress import no_progress
from face_dynamics.core.retarget.links import Link
from face_dynamics.face_dynamics_addon import analyzing, exporting, mapping, takes
from face_dynamics.face_dynamics_addon.properties.takes import current_take
from face_dynamics.face_dynamics_addon.rendering import run_job
from face_dynamics.face_dynamics_addon.retarget.binding import bind
from face_dynamics.face_dynamics_addon.scene.animation import actions, playback

SMILES, OPENINGS = np.array([0, 1, 0.5, 0]), np.array([0, 0, 1, 0.25])
SLIDER = ControlChannel("location", "slider", 0, object="Board")


@pytest.fixture
def take(tmp_path):
    return write_csv(tmp_path / "take.csv", np.arange(4) / 24, mouthSmileLeft=SMILES, jawOpen=OPENINGS)


@pytest.fixture
def figure():
    return bone_face(mouthSmileLeft=SMILE, jawOpen=OPEN)


def played(read):
    return np.array([(bpy.context.scene.frame_set(frame), read())[1] for frame in range(1, 5)])


def keyed(obj):
    return set(actions.live_curves(actions.playing(obj)))


def exported(face, tmp_path):
    exporting.export_take(face, bpy.context.scene, tmp_path / "out.csv")
    table = read_csv(tmp_path / "out.csv")
    return table["mouthSmileLeft"], table["jawOpen"]


@pytest.mark.parametrize("mode", ["QUATERNION", "AXIS_ANGLE", "YXZ"])
def test_a_take_plays_as_the_weighted_sum_of_its_poses_and_is_exported_again(figure, take, mode, tmp_path):
    bones = figure.rig.pose.bones
    bones["chin"].rotation_mode = mode
    load(take)
    heights = played(lambda: bones["corner.L"].head.z)
    np.testing.assert_allclose(heights - heights[0], 0.006 * SMILES - 0.002 * OPENINGS, atol=1e-6)
    np.testing.assert_allclose(played(lambda: bones["chin"].matrix_basis.to_euler().x), 0.4 * OPENINGS, atol=1e-5)
    assert not figure.face.data.shape_keys
    np.testing.assert_allclose(exported(figure.face, tmp_path), [SMILES, OPENINGS], atol=1e-4)


def test_a_take_stays_added_to_the_animators_curves_with_the_poses_it_came_with(figure, take, scene, tmp_path):
    bone, gape = figure.rig.pose.bones["corner.L"], ControlChannel("property", "corner.L", name="gape")
    bone["gape"], bone.location.x = 0.1, 0.01
    for path in ("location", '["gape"]'):
        bone.keyframe_insert(path, frame=1)
    own = actions.playing(figure.rig)
    link_poses(figure.face, mouthSmileLeft=SMILE, jawOpen={gape: 0.5})
    load(take)
    np.testing.assert_allclose(played(lambda: bone.location.x), 0.01 + 0.004 * SMILES, atol=1e-6)

    link_poses(figure.face, mouthSmileLeft=OPEN)
    for curve in actions.curves(own):
        curve.keyframe_points[0].co.y *= 2
    takes.update_takes(figure.face, scene)
    np.testing.assert_allclose(played(lambda: bone.location.x), 0.02 + 0.004 * SMILES, atol=1e-6)
    np.testing.assert_allclose(played(lambda: bone["gape"]), 0.2 + 0.5 * OPENINGS, atol=1e-6)
    np.testing.assert_allclose(exported(figure.face, tmp_path), [SMILES, OPENINGS], atol=1e-4)


def test_the_import_says_that_rest_position_hides_poses(figure, take):
    figure.rig.data.pose_position = "REST"
    load(take)
    assert "Rest Position" in current_take(figure.face).summary


def test_polish_on_the_controls_reaches_the_exported_take(figure, take, tmp_path):
    load(take)
    for axis, offset in enumerate((0.004, 0.006)):
        curve = actions.live_curves(actions.playing(figure.rig))['pose.bones["corner.L"].location', axis]
        curve.keyframe_points[1].co.y -= 0.3 * offset
    np.testing.assert_allclose(exported(figure.face, tmp_path), [[0, 0.7, 0.5, 0], OPENINGS], atol=2e-3)


def test_locked_driven_machinery_and_head_channels_are_never_keyed(figure, take):
    bones = figure.rig.pose.bones
    bones["corner.L"].lock_location[0] = True
    bones["corner.L"].driver_add("location", 1)
    bones["chin"].lock_rotation = False, True, True
    figure.rig.data["rig_id"], bones["corner.R"].name = "rig", "DEF-corner.R"
    others = {ControlChannel("location", "DEF-corner.R"): 0.01, ControlChannel("rotation", "head"): 0.2}
    link_poses(figure.face, mouthSmileLeft=SMILE | others, jawOpen=OPEN)
    load(take)
    assert keyed(figure.rig) == {('pose.bones["chin"].rotation_quaternion', index) for index in (0, 1)}
    assert '"DEF-corner.R", "corner.L"' in figure.face.face_dynamics_takes.takes[0].summary


def test_a_locked_part_of_a_quaternion_is_not_keyed_over_the_animators_own_turn(take, tmp_path):
    figure = bone_face(mouthSmileLeft=SMILE, jawOpen={ControlChannel("rotation", "chin", 1): 0.3})
    chin = figure.rig.pose.bones["chin"]
    chin.lock_rotation[2], chin.rotation_quaternion = True, (0.99, 0.14, 0, 0)
    load(take)
    assert {index for path, index in keyed(figure.rig) if "chin" in path} == {0, 1, 2}
    np.testing.assert_allclose(played(lambda: chin.matrix_basis.to_euler().y), 0.3 * OPENINGS, atol=0.01)
    np.testing.assert_allclose(exported(figure.face, tmp_path)[1], OPENINGS, atol=1e-4)


def test_curves_stay_within_a_controls_limits_and_the_export_is_not_clipped(figure, take, tmp_path):
    corner, chin = (figure.rig.pose.bones[name] for name in ("corner.L", "chin"))
    shift, turn = corner.constraints.new("LIMIT_LOCATION"), chin.constraints.new("LIMIT_ROTATION")
    shift.owner_space, shift.use_max_x, shift.max_x = "LOCAL", True, 0.003
    turn.owner_space, turn.use_limit_x, turn.max_x = "LOCAL", True, 0.3
    load(take)
    np.testing.assert_allclose(played(lambda: corner.location.x), [0, 0.003, 0.002, 0], atol=1e-6)
    np.testing.assert_allclose(played(lambda: chin.rotation_quaternion.angle), [0, 0, 0.3, 0.1], atol=1e-3)
    np.testing.assert_allclose(exported(figure.face, tmp_path), [SMILES, OPENINGS], atol=1e-4)


def test_poses_follow_renamed_bones_and_a_renamed_board_in_its_own_armature(figure, take, tmp_path):
    board = add_board(figure.face)
    link_poses(figure.face, mouthSmileLeft=SMILE, jawOpen={SLIDER: 0.8})
    load(take)
    figure.rig.data.bones["corner.L"].name, board.data.bones[0].name, board.name = "lip.L", "knob", "Panel"
    np.testing.assert_allclose(exported(figure.face, tmp_path), [SMILES, OPENINGS], atol=1e-4)
    load(take, gain_mouth=0.5)
    key = figure.face.data.shape_keys.key_blocks["shape1"]
    np.testing.assert_allclose(played(lambda: key.value), 0.4 * OPENINGS, atol=1e-6)
    np.testing.assert_allclose(played(lambda: figure.rig.pose.bones["lip.L"].location.x), 0.002 * SMILES, atol=1e-6)


def test_a_pose_moves_the_skin_as_far_after_apply_scale(figure, take):
    def smile():
        load(take)
        return np.ptp(world(figure.face, range(1, 5)), axis=0).max()

    figure.rig.scale = (3, 3, 3)
    link_poses(figure.face, mouthSmileLeft=SMILE)
    before = smile()
    bpy.ops.face_dynamics.remove_take(take=figure.face.face_dynamics_takes.takes[0].name)
    activate(figure.rig)
    figure.face.select_set(True)
    bpy.ops.object.transform_apply()
    activate(figure.face)
    assert smile() == pytest.approx(before, rel=0.01)


def test_a_pose_adds_to_a_key_and_a_jaw_that_other_links_move(figure, take, tmp_path):
    key = add_lift(figure.face, "Lift")
    lifted = SMILE | {ControlChannel("key", name="Lift"): 0.2, ControlChannel("rotation", "chin"): 0.1}
    link_poses(figure.face, mouthSmileLeft=lifted)
    binding = bind(figure.face)
    binding.store_links([*binding.links, Link("jawOpen", "Lift", 0.5), Link("jawOpen", "chin", kind="JAW")])
    load(take)
    np.testing.assert_allclose(played(lambda: key.value), 0.2 * SMILES + 0.5 * OPENINGS, atol=1e-6)
    angles = played(lambda: figure.rig.pose.bones["chin"].matrix_basis.to_euler().x)
    np.testing.assert_allclose(angles, 0.1 * SMILES + np.radians(22) * OPENINGS, atol=1e-3)
    np.testing.assert_allclose(exported(figure.face, tmp_path), [SMILES, OPENINGS], atol=1e-4)


def test_samples_that_each_measure_one_channel_pose_the_mesh_as_an_import_does(figure, take):
    binding = bind(figure.face)
    for each in (sample(jawOpen=0.3), sample(mouthSmileLeft=0.5), sample(jawOpen=1)):
        binding.apply(each)
    applied = points_at(figure.face, 1)
    binding.apply(sample(jawOpen=0, mouthSmileLeft=0))
    load(take)
    np.testing.assert_allclose(applied, points_at(figure.face, 3), atol=1e-6)


def test_a_preset_carries_poses_to_another_character(figure, take, tmp_path):
    mapping.save_preset(figure.face, tmp_path / "poses.json")
    assert json.loads((tmp_path / "poses.json").read_text())["version"] == 2
    load(take)
    wanted = points_at(figure.face, 3)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    other = bone_face()
    assert mapping.load_preset(other.face, tmp_path / "poses.json") == []
    load(take)
    np.testing.assert_allclose(points_at(other.face, 3), wanted, atol=1e-6)


def test_a_take_with_reduced_keys_in_a_strip_is_exported_within_the_tolerance(tmp_path):
    alike = SMILE | {ControlChannel("location", "corner.L", 1): 0.0065}
    figure, times = bone_face(mouthSmileLeft=SMILE, jawOpen=alike), np.arange(48) / 24
    smiles, openings = np.sin(3 * times) ** 2, np.sin(2 * times) ** 2
    load(
        write_csv(tmp_path / "take.csv", times, mouthSmileLeft=smiles, jawOpen=openings), tolerance=0.02, as_strip=True
    )
    np.testing.assert_allclose(exported(figure.face, tmp_path), [smiles, openings], atol=0.02)


def test_exporting_from_a_strip_steps_through_the_frames_once_for_all_bones(figure, take, tmp_path, monkeypatch):
    load(take, as_strip=True)
    step, steps = playback._step, []
    monkeypatch.setattr(playback, "_step", lambda *given: (steps.append(given), step(*given))[1])
    np.testing.assert_allclose(exported(figure.face, tmp_path), [SMILES, OPENINGS], atol=1e-4)
    assert len(steps) == 1


def test_an_override_keeps_its_poses_when_the_file_is_opened_again(take, tmp_path):
    name = bone_face().face.name
    face = link_with_overrides(tmp_path / "library.blend", name)
    link_poses(face, browInnerUp=SMILE, cheekPuff=SMILE, mouthSmileLeft=SMILE, jawOpen=OPEN)
    face.face_dynamics_pose.head.bone = "head"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    load(take)
    assert bpy.data.objects[name, None].face_dynamics_pose.head.bone == "head"
    bone = bpy.data.objects[name, None].parent.pose.bones["corner.L"]
    np.testing.assert_allclose(played(lambda: bone.location.y), 0.006 * SMILES - 0.002 * OPENINGS, atol=1e-6)


@pytest.mark.slow
def test_analyze_reads_a_takes_channels_from_the_controls(figure, scene, tmp_path):
    times = np.arange(48) / 24
    smiles = np.sin(np.pi * times / 2) ** 2
    load(write_csv(tmp_path / "take.csv", times, mouthSmileLeft=smiles, jawOpen=0))
    scene.frame_end = 48
    analyzing.analyze(figure.face, scene)
    found = analyzing.read_analysis(figure.face, scene).activations
    np.testing.assert_allclose(found[:, INDEX["mouthSmileLeft"]], smiles, atol=0.1)
    assert found[:, INDEX["jawOpen"]].max() < 0.05


@pytest.mark.slow
def test_a_batch_job_on_a_rig_with_no_keys_writes_a_clip_that_moves_as_the_face_does(figure, take, tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "rig.blend"))
    job = Job(tmp_path / "rig.blend", take, "clip", outputs=("gltf",), simulate=False)
    (out := tmp_path / "out").mkdir()
    run_job(job, out, no_progress)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.import_scene.gltf(filepath=str(next(out.glob("*.glb"))))
    (rig,) = (obj for obj in bpy.data.objects if obj.type == "ARMATURE")
    heights = played(lambda: (rig.matrix_world @ rig.pose.bones["corner.L"].head).z)
    np.testing.assert_allclose(np.ptp(heights), 0.0065, atol=1e-5)
