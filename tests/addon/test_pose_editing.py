"""Measuring a rig for poses, and previewing, setting, mirroring and correcting them."""

import bpy
import numpy as np
import pytest
from support.bone_face import OPEN, SMILE, add_board, add_lift, bone_face, link_poses
from support.driven import drive
from support.rigs import world_points
from support.taking import load, write_csv

from face_dynamics.core.poses.pose import ControlChannel, Pose
from face_dynamics.face_dynamics_addon import exporting, importing, poses
from face_dynamics.face_dynamics_addon.exporting.clips import export_clip
from face_dynamics.face_dynamics_addon.face import cache
from face_dynamics.face_dynamics_addon.facial_muscles import Figure
from face_dynamics.face_dynamics_addon.retarget import posing
from face_dynamics.face_dynamics_addon.retarget.binding import bind
from face_dynamics.face_dynamics_addon.retarget.posing import detection
from face_dynamics.face_dynamics_addon.scene.mesh.shape_keys import read_offsets
from face_dynamics.face_dynamics_addon.tracking.applying import check_rig

ops = bpy.ops.face_dynamics


@pytest.fixture
def figure():
    return bone_face(mouthSmileLeft=SMILE, jawOpen=OPEN)


def shown(face, channel, tmp_path):
    """How far an imported channel at 1 moves each vertex."""
    load(write_csv(tmp_path / "take.csv", [0, 1 / 24], **{channel: [0, 1]}))
    rest, moved = ((bpy.context.scene.frame_set(frame), world_points(face))[1] for frame in (1, 2))
    return moved - rest


def test_the_preview_slider_shows_the_active_channel_keys_nothing_and_goes_back(figure):
    settings, corner = figure.face.face_dynamics_mapping, figure.rig.pose.bones["corner.L"]
    corner.location.z = 0.001
    rest = world_points(figure.face)
    for weight in (0.2, 1, 0.5):
        settings.preview = weight
        np.testing.assert_allclose(corner.location, [0.004 * weight, 0.006 * weight, 0.001], atol=1e-7)
    settings.active_link = 1
    np.testing.assert_allclose(corner.location, [0, -0.001, 0.001], atol=1e-7)
    settings.preview = 0
    np.testing.assert_array_equal(world_points(figure.face), rest)
    assert not bpy.data.actions


def test_a_preview_goes_back_on_a_rig_that_was_renamed_meanwhile(figure):
    rest = world_points(figure.face)
    figure.face.face_dynamics_mapping.preview = 1
    figure.rig.name = "Hero"
    figure.face.face_dynamics_mapping.preview = 0
    np.testing.assert_array_equal(world_points(figure.face), rest)


def test_a_preview_is_not_exported(figure, scene, tmp_path):
    scene.frame_end = 2
    poses.preview(figure.face, scene, "jawOpen")
    assert np.nanmax(exporting.export_take(figure.face, scene, tmp_path / "out.csv").weights) == 0


def test_a_clip_is_recorded_without_the_preview(figure, scene, tmp_path):
    scene.frame_end, rest = 2, world_points(figure.face)
    poses.preview(figure.face, scene, "jawOpen")
    export_clip(bpy.context, figure.face, tmp_path / "clip.glb")
    np.testing.assert_array_equal(world_points(figure.face), rest)


def test_set_pose_leaves_out_the_rounding_errors_of_an_imported_rig(figure, scene):
    posed, other = (figure.rig.pose.bones[f"corner.{side}"] for side in "LR")
    posed.location.z, other.location.x = 0.0002, 8e-5 * other.bone.length
    other.rotation_mode, other.rotation_euler.x = "XYZ", 0.0003
    pose = poses.set_pose(figure.face, scene, "mouthDimpleLeft")
    assert [control for control, _ in pose.offsets] == [ControlChannel("location", "corner.L", 2)]


@pytest.mark.parametrize(("rest", "posed"), [(0.0, False), (0.0, True), (1.0, False), (1.0, True)])
def test_set_pose_counts_a_property_with_blenders_default_of_1_from_its_rest(figure, rest, posed, tmp_path):
    figure.rig["lift"] = rest
    figure.rig.id_properties_ui("lift").update(min=0, max=1, default=1)
    drive(add_lift(figure.face, "shape1"), "value", "a", (figure.rig, '["lift"]'))
    if posed:
        link_poses(figure.face, jawOpen={ControlChannel("property", name="lift"): 0.5 - rest})
    before = world_points(figure.face)
    figure.rig["lift"] = 1 - rest if posed else rest
    figure.rig.pose.bones["chin"].location.y = 0.002
    wanted = world_points(figure.face) - before
    ops.set_pose(channel="jawOpen")
    np.testing.assert_allclose(world_points(figure.face), before, atol=1e-7)
    np.testing.assert_allclose(shown(figure.face, "jawOpen", tmp_path), wanted, atol=1e-6)


def test_a_preview_hides_the_take_and_is_not_added_to_the_next_one(figure, scene, tmp_path):
    corner = figure.rig.pose.bones["corner.L"]
    poses.preview(figure.face, scene, "jawOpen")
    shown(figure.face, "mouthSmileLeft", tmp_path)
    assert figure.rig.pose.bones["chin"].rotation_quaternion.angle == figure.face.face_dynamics_mapping.preview == 0
    poses.preview(figure.face, scene, "jawOpen")
    bpy.context.view_layer.update()
    np.testing.assert_allclose(corner.location, [0, -0.002, 0], atol=1e-7)
    poses.preview(figure.face, scene, "jawOpen", 0)
    np.testing.assert_allclose(corner.location, [0.004, 0.006, 0], atol=1e-7)


@pytest.mark.parametrize("previewed", [True, False])
def test_a_take_plays_the_pose_that_was_set_and_not_the_heads_or_the_characters_shape(figure, previewed, tmp_path):
    face, bones, board = figure.face, figure.rig.pose.bones, add_board(figure.face)
    add_lift(face, "Tall").value = 0.5
    link_poses(face, mouthSmileLeft=SMILE)
    bones["head"].rotation_quaternion = 0.99, 0.1, 0, 0.1
    rest = world_points(face)
    face.face_dynamics_mapping.preview = previewed
    bones["corner.L"].rotation_quaternion, bones["chin"].scale.x = (0.8, 0, 0.6, 0), 1.2
    board.pose.bones[0].location.x = 0.3
    wanted = world_points(face) - rest
    bpy.context.view_layer.objects.active = figure.rig
    bpy.ops.object.mode_set(mode="POSE")
    ops.set_pose()
    np.testing.assert_allclose(world_points(face), rest, atol=1e-7)
    np.testing.assert_allclose(shown(face, "mouthSmileLeft", tmp_path), wanted, atol=1e-6)


def test_set_pose_refuses_a_face_at_rest_and_mirror_a_channel_with_no_side(figure):
    before = bind(figure.face).links
    with pytest.raises(RuntimeError, match="No face control"):
        ops.set_pose()
    with pytest.raises(RuntimeError, match="no other side"):
        ops.mirror_pose(channel="jawOpen")
    assert bind(figure.face).links == before


@pytest.mark.parametrize("name", ["corner.R", "Bip RCorner"])
def test_a_mirrored_pose_moves_the_other_side_as_a_mirror_shows_it(name, tmp_path):
    figure = bone_face(mouthSmileLeft=SMILE | {ControlChannel("rotation", "corner.L", axis): 0.2 for axis in range(3)})
    figure.edit(lambda bones: setattr(bones["corner.R"], "roll", 0.7))
    figure.rig.data.bones["corner.R"].name = name
    ops.mirror_pose()
    rest = world_points(figure.face)
    twins = [np.linalg.norm(rest * (-1, 1, 1) - point, axis=1).argmin() for point in rest[::7]]
    left = shown(figure.face, "mouthSmileLeft", tmp_path)
    ops.remove_take(take="take")
    right = shown(figure.face, "mouthSmileRight", tmp_path)
    assert np.abs(left[::7]).max() > 0.005
    np.testing.assert_allclose(right[twins] * (-1, 1, 1), left[::7], atol=1e-5)


@pytest.mark.slow
def test_the_first_import_measures_once_and_measuring_again_keeps_a_pose_set_by_hand(scene, tmp_path, monkeypatch):
    figure, calls, steps, find = bone_face(), [], [], posing.find_poses
    monkeypatch.setattr(posing, "find_poses", lambda *given: calls.append(given) or find(*given))
    path = write_csv(tmp_path / "first.csv", [0, 1], mouthSmileLeft=[0, 1])
    importing.import_takes(figure.face, scene, [path], importing.ImportOptions(), lambda *step: steps.append(step))
    smile = shown(figure.face, "mouthSmileLeft", tmp_path)
    most = np.linalg.norm(smile, axis=1).argmax()
    assert world_points(figure.face)[most, 0] > 0.01
    assert smile[most, 2] > 0.002
    assert len(calls) == 1
    assert steps

    scene.frame_set(1)
    figure.rig.pose.bones["corner.R"].location.y = 0.01
    ops.set_pose(channel="mouthSmileRight")
    ops.measure_rig()
    ops.remove_take(take="take")
    np.testing.assert_allclose(shown(figure.face, "mouthSmileRight", tmp_path).max(axis=0), [0, 0, 0.01], atol=1e-6)


@pytest.mark.slow
def test_clicked_landmarks_link_a_driven_key_of_an_unknown_name_on_a_face_that_is_not_found(
    face, monkeypatch, tmp_path
):
    landmarks, key = Figure(face).find_landmarks().tolist(), face.data.shape_keys.key_blocks["jawOpen"]
    for obj in face.parent.children:
        if obj != face:
            obj.shape_key_clear()
    key.name, face["knob"] = "shape7", 0.0
    driver = key.driver_add("value").driver
    driver.type, target = "SUM", driver.variables.new().targets[0]
    target.id, target.data_path = face, '["knob"]'
    monkeypatch.setattr(detection, "landmarks_either_way", lambda *given: None)
    cache.clear()
    with pytest.raises(RuntimeError, match="No human face"):
        ops.measure_rig()
    for _ in range(2):
        ops.measure_rig(landmarks=landmarks)
    np.testing.assert_allclose(shown(face, "jawOpen", tmp_path), read_offsets(face, "shape7"), atol=1e-5)
    cache.clear()


def test_checking_a_rig_before_tracking_spares_the_take_a_second_measuring(scene, tmp_path, monkeypatch):
    face, answers = bone_face().face, [{"mouthSmileLeft": Pose.of(SMILE, 0.9)}]
    monkeypatch.setattr(posing, "find_poses", lambda *_: answers.pop())
    check_rig(face, scene, importing.ImportOptions())
    assert np.abs(shown(face, "mouthSmileLeft", tmp_path)).max() > 0.005


def test_a_rig_whose_names_match_is_not_measured(face, tmp_path, monkeypatch):
    monkeypatch.setattr(posing, "find_poses", lambda *given: pytest.fail("It was measured."))
    assert np.abs(shown(face, "jawOpen", tmp_path)).max() > 0.01


def test_with_no_human_face_the_import_says_what_to_do_and_stores_nothing(tmp_path):
    figure = bone_face()
    for vertex in figure.face.data.vertices:
        vertex.co.y = max(vertex.co.y, -0.02)
    with pytest.raises(RuntimeError, match="Measure Rig"):
        shown(figure.face, "jawOpen", tmp_path)
    assert not figure.face.face_dynamics_mapping.version


@pytest.mark.parametrize("name", ["corner.R", "Bip RCorner"])
def test_mirror_moves_no_other_control_in_place_of_a_locked_twin(figure, name):
    twin, before = figure.rig.pose.bones["corner.R"], bind(figure.face).links
    twin.name = name
    twin.lock_location = twin.lock_rotation = twin.lock_scale = [True] * 3
    with pytest.raises(RuntimeError, match="no pose that free controls can mirror"):
        ops.mirror_pose(channel="mouthSmileLeft")
    assert bind(figure.face).links == before


@pytest.mark.slow
def test_a_corrective_key_brings_a_pose_to_the_shape_of_the_sample_heads_own_key(face, tmp_path):
    true = shown(face, "mouthSmileLeft", tmp_path).ravel()
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    face = bone_face(mouthSmileLeft=SMILE).face
    before = shown(face, "mouthSmileLeft", tmp_path).ravel()
    ops.add_corrective_key()
    after = shown(face, "mouthSmileLeft", tmp_path).ravel()
    assert np.linalg.norm(after - true) < 0.3 * np.linalg.norm(before - true)
    assert sorted(link.kind for link in bind(face).links) == ["KEY", "POSE"]


@pytest.mark.slow
def test_lashes_follow_a_corrective_key_as_they_do_the_sample_heads_own_key(face, tmp_path):
    true = shown(bpy.data.objects["Lashes"], "eyeBlinkLeft", tmp_path)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bone_face(eyeBlinkLeft=SMILE)
    ops.add_corrective_key(channel="eyeBlinkLeft")
    after = shown(bpy.data.objects["Lashes"], "eyeBlinkLeft", tmp_path)
    assert np.linalg.norm(after - true) < 0.5 * np.linalg.norm(true)
    assert not bpy.data.objects["Eyes"].data.shape_keys


@pytest.mark.slow
def test_a_corrective_key_gives_the_same_shape_however_far_the_pose_turns_a_bone(figure, tmp_path):
    shapes = []
    for angle in (0.01, 0.8):
        link_poses(figure.face, jawOpen={ControlChannel("rotation", "chin", 0): angle})
        ops.add_corrective_key(channel="jawOpen")
        shapes.append(shown(figure.face, "jawOpen", tmp_path))
        ops.remove_take(take="take")
        figure.face.shape_key_clear()
    assert np.abs(shapes[0]).max() > 0.01
    np.testing.assert_allclose(shapes[1], shapes[0], atol=0.0002)
