"""How head and eyes move, whatever the rig's axes, and over the body's own animation."""

import bpy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mathutils import Matrix
from scipy.spatial.transform import Rotation
from support.figure import FRAMES, GAZE, SHIFTS, Figure, animate, bones_keyed
from support.posed import TURNS, UPRIGHT, degrees_apart, import_motion, looks, points_at, turn_between

from face_dynamics.core.takes.take import unmeasured
from face_dynamics.face_dynamics_addon.properties.pose import pose_settings
from face_dynamics.face_dynamics_addon.retarget.binding import bind
from face_dynamics.face_dynamics_addon.takes.base_animation import TakePlayback

MODES = ["QUATERNION", "AXIS_ANGLE", "XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"]


@pytest.fixture
def figure(scene):
    return Figure()


@pytest.mark.slow
@settings(max_examples=12)
@given(
    seed=st.integers(0, 999),
    modes=st.lists(st.sampled_from(MODES), min_size=4, max_size=4),
    scale=st.sampled_from([1, 0.01, 30]),
    mirrored=st.booleans(),
    inherits=st.booleans(),
    local=st.booleans(),
)
def test_head_and_eyes_add_to_the_body_whatever_the_axes_modes_and_placing(
    seed, modes, scale, mirrored, inherits, local
):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    figure, rng = Figure(), np.random.default_rng(seed)

    def scramble(bones):
        for bone in bones:
            bone.tail, bone.roll = np.array(bone.head) + rng.normal(size=3) / 20, rng.uniform(-3, 3)
            bone.use_local_location = local
        bones["head"].use_inherit_rotation = inherits

    figure.edit(scramble)
    rig, names = figure.rig, ["neck", "head", "eye.L", "eye.R"]
    rig.location, rig.rotation_euler = rng.normal(size=3) * scale, rng.uniform(-3, 3, 3)
    rig.scale = (-scale if mirrored else scale, scale, scale)
    for name, mode in zip(names, modes, strict=True):
        rig.pose.bones[name].rotation_mode = mode
        rig.pose.bones[name].lock_rotation = (rng.random(3) < 0.5).tolist()
    animate(rig.pose.bones["neck"], seed)
    animate(rig.pose.bones["head"], seed + 1)
    places = [figure.pivot("head", frame) for frame in FRAMES]

    assert not figure.play(TURNS, SHIFTS, GAZE).notes
    figure.assert_head_turned()
    figure.assert_eyes_look("RL" if mirrored else "LR")
    for frame, place, body, shift in zip(FRAMES, places, figure.body, SHIFTS, strict=True):
        np.testing.assert_allclose((figure.pivot("head", frame) - place) @ figure.axes(body) / scale, shift, atol=5e-4)
    figure.assert_reads_back(SHIFTS)


@pytest.mark.parametrize("share", [0, 0.35, 1])
def test_the_neck_makes_its_share_of_the_turn(figure, share):
    pose_settings(figure.face).neck_share = share
    figure.play()
    figure.assert_head_turned()
    bpy.context.scene.frame_set(2)
    neck = figure.rig.pose.bones["neck"]
    turned = Rotation.from_matrix((neck.matrix @ neck.bone.matrix_local.inverted()).to_3x3())
    np.testing.assert_allclose(turned.as_rotvec(), [0, 0, 0.5 * share], atol=1e-4)


@pytest.mark.parametrize("holder", [False, True])
@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
def test_a_face_with_no_armature_turns_as_an_object_and_its_eyes_stay_in_their_sockets(figure, holder, mode):
    figure.strip_armature()
    top = figure.face
    if holder:
        top = figure.face.parent = bpy.data.objects.new("Group", None)
        bpy.context.collection.objects.link(top)
    top.rotation_euler, top.scale, top.location = (0.3, np.pi / 2, 2), (3, 3, 3), (1, 2, 3)
    top.rotation_mode = mode
    animate(top, 0)
    posed = figure.play(gaze=GAZE)
    assert {track.owner for track in posed.tracks} == {top, figure.parts["L"][0], figure.parts["R"][0]}
    figure.assert_head_turned()
    figure.assert_eyes_look()
    gaps = [np.linalg.norm(figure.points("L", at).mean(axis=0) - figure.points("R", at).mean(axis=0)) for at in FRAMES]
    assert np.ptp(gaps) < 0.02
    figure.assert_reads_back()


def test_a_head_far_above_its_origin_turns_in_place(figure):
    figure.strip_armature()
    for obj in (figure.face, *figure.face.children):
        obj.data.transform(Matrix.Translation((0, 0, 1.6)), shape_keys=True)
        obj.data.update()
    figure.play(gaze=GAZE)
    figure.assert_head_turned()
    for frame, body in zip(FRAMES, figure.body, strict=True):
        assert np.linalg.norm(figure.points("head", frame).mean(axis=0) - body.mean(axis=0)) < 0.08
    figure.assert_reads_back()


def connect_head(bones):
    bones["neck"].tail = bones["head"].head
    bones["head"].use_connect = True


def test_a_connected_head_is_shifted_by_its_neck(figure):
    figure.edit(connect_head)
    start = figure.pivot("head", 1)
    figure.play(shifts=SHIFTS)
    figure.assert_head_turned()
    np.testing.assert_allclose([(figure.pivot("head", at) - start) @ UPRIGHT for at in FRAMES], SHIFTS, atol=5e-4)


def test_a_connected_neck_leans_for_a_shift_and_leaves_the_body_alone(figure):
    def connect_all(bones):
        connect_head(bones)
        chest = bones["neck"].parent = bones.new("torso")
        chest.head, chest.tail = np.array(bones["neck"].head) - [0, 0, 0.2], bones["neck"].head
        bones["neck"].use_connect = True

    figure.edit(connect_all)
    start = figure.pivot("head", 1)
    posed = figure.play(shifts=SHIFTS)
    figure.assert_head_turned()
    assert bones_keyed(posed) == {"neck", "head"}
    assert "leans" in posed.notes[0]
    assert (figure.pivot("head", 2) - start)[0] == pytest.approx(0.02, abs=0.002)


def test_eye_range_sets_how_far_a_full_look_turns(figure):
    pose_settings(figure.face).eye_range = 0.2
    figure.play(None, gaze=GAZE)
    np.testing.assert_allclose(
        turn_between(figure.rest["L"], figure.points("L", 5)).as_rotvec(), [0, 0, 0.2], atol=1e-3
    )


def test_what_was_not_measured_is_not_keyed(figure):
    base = TakePlayback(bpy.context.scene).base
    nothing = bind(figure.face).head.tracks(FRAMES, unmeasured(5, 4), unmeasured(5, 3), unmeasured(5, 52), base)
    assert not nothing.tracks
    turns, shifts, gaze = TURNS.as_quat(), SHIFTS.copy(), GAZE.copy()
    turns[2] = shifts[2] = gaze[2] = np.nan
    tracks = bind(figure.face).head.tracks(FRAMES, turns, shifts, gaze, base).tracks
    assert {tuple(np.isnan(track.values)) for track in tracks} == {(False, False, True, False, False)}
    assert all(np.isnan(part).all() for part in bind(figure.face).head.read(FRAMES, base, base))


def test_a_take_with_no_head_motion_leaves_an_animated_head_alone(figure, tmp_path):
    animate(figure.rig.pose.bones["head"], 0)
    before = [figure.points("head", frame) for frame in FRAMES]
    import_motion(tmp_path, weights=looks(5, tongueOut=0))
    np.testing.assert_allclose([figure.points("head", frame) for frame in FRAMES], before, atol=1e-6)


def test_a_second_take_adds_to_the_body_and_not_to_the_first(figure, tmp_path):
    animate(figure.rig.pose.bones["neck"], 0)
    figure.body = [figure.points("head", frame) for frame in FRAMES]
    import_motion(tmp_path, TURNS.inv())
    import_motion(tmp_path, TURNS)
    figure.assert_head_turned()


def test_with_eye_bones_and_gaze_keys_the_eyeball_turns_once_and_the_lids_follow(figure, tmp_path):
    key = figure.face.data.shape_keys.key_blocks["eyeLookDownLeft"]
    key.value = 1
    by_key = turn_between(figure.rest["L"], figure.points("L", 1))
    key.value = 0
    import_motion(tmp_path, weights=looks(2, eyeLookDownLeft=[0, 1]))
    assert by_key.as_rotvec()[0] > 0.3
    assert degrees_apart(turn_between(figure.points("L", 1), figure.points("L", 2)), by_key) < 0.1
    assert (points_at(figure.face, 2) - points_at(figure.face, 1))[:, 2].min() < -0.001
