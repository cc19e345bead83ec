"""Whole captures, rendered from people whom the tracker has not met."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation
from support.depth_scenes import CAMERA, Performer, capture_of, hand, head_pose, render, shipped_model, torso

from face_dynamics.core.captures.capture import Capture, Skipped
from face_dynamics.core.captures.options import CaptureOptions
from face_dynamics.core.captures.readers import open_capture
from face_dynamics.core.channels import CHANNELS, INDEX
from face_dynamics.core.tracking.tracker import NoFace, track

PHASES = np.linspace(0, 1, 40)


def pulse(start, end):
    return np.sin(np.pi * np.clip((PHASES - start) / (end - start), 0, 1)) ** 2


def film(scenes):
    return capture_of([render(meshes, wall=1.5, noise=0.001, seed=seed) for seed, meshes in enumerate(scenes)])


def degrees_off(take, truth):
    """The error of each tracked rotation, without the constant offset between two ideas of a head's axes."""
    seen = take.tracked
    offsets = Rotation.concatenate([pose.rotation for pose in truth])[seen].inv() * Rotation.from_quat(
        take.rotations[seen]
    )
    assert np.degrees(offsets.mean().magnitude()) < 10
    return np.degrees((offsets * offsets.mean().inv()).magnitude())


@pytest.fixture(scope="module")
def performance():
    """A turn and a nod, an open jaw, a smile on the left, and a hand that passes."""
    person, jaw, smile = Performer(seed=5, size=1.05), 0.8 * pulse(0.15, 0.4), 0.9 * pulse(0.45, 0.7)
    truth = [head_pose(30 * np.sin(6 * phase), 10 * np.sin(4 * phase), at=(0.03 * phase, 0, 0.6)) for phase in PHASES]
    scenes = [
        [
            person.mesh(pose, jawOpen=opened, mouthSmileLeft=smiled),
            torso(pose),
            hand((1.2 * (phase - 0.86), 0.08, 0.42)),
        ]
        for phase, pose, opened, smiled in zip(PHASES, truth, jaw, smile, strict=True)
    ]
    return person, truth, {"jawOpen": jaw, "mouthSmileLeft": smile}, track(film(scenes), shipped_model())


def test_the_pose_is_within_a_degree_also_behind_a_hand(performance):
    _, truth, _, tracking = performance
    assert tracking.take.tracked.all()
    assert degrees_off(tracking.take, truth).max() < 1
    assert np.abs(tracking.take.translations - [pose.translation for pose in truth]).max() < 0.012


def test_expressions_arrive_on_their_own_channels_and_side_with_no_lag(performance):
    _, _, performed, tracking = performance
    weights = tracking.take.weights
    for channel, values in performed.items():
        assert np.abs(weights[:, INDEX[channel]] - values).max() < 0.25
        assert abs(weights[:, INDEX[channel]].argmax() - values.argmax()) <= 1
    assert np.nanmax(np.delete(weights, [INDEX[channel] for channel in performed], axis=1), initial=0) < 0.3


def test_the_take_names_the_tracker_as_its_source(performance):
    assert performance[3].take.source_format == "depth_tracker"


def test_eyes_that_never_blink_and_the_tongue_are_left_empty(performance):
    unmeasured = {name for name, measured in zip(CHANNELS, performance[3].take.measured, strict=True) if not measured}
    assert unmeasured == {name for name in CHANNELS if name.startswith("eye")} | {"tongueOut"}


def test_the_fitted_head_is_the_performer_and_not_the_average(performance):
    person, truth, _, tracking = performance
    take, model = tracking.take, shipped_model()
    face = model.outer & (np.linalg.norm(model.neutral() - [0, 0, 0.1], axis=1) < 0.07)
    actual = truth[0].rotation.apply(person.neutral[face]) + truth[0].translation
    points, shapes = tracking.head.points, tracking.head.shapes
    fitted = Rotation.from_quat(take.rotations[0]).apply(points[face]) + take.translations[0]
    assert shapes.shape == (52, *points.shape)
    assert (
        np.linalg.norm(fitted - actual, axis=1).mean()
        < 0.5 * np.linalg.norm((model.neutral() - person.neutral)[face], axis=1).mean()
    )


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2])
def test_a_face_at_rest_shows_no_expression_however_odd_it_is(seed):
    person = Performer(seed)
    person.neutral[:, 2] += 0.003 * np.sin(70 * person.neutral[:, 1]) * np.cos(50 * person.neutral[:, 0])
    take = track(film([person.mesh(head_pose(yaw))] for yaw in np.linspace(-15, 15, 20)), shipped_model()).take
    assert np.nanmax(take.weights.mean(axis=0)) < 0.1


@pytest.mark.slow
@pytest.mark.parametrize("seed", [6, 7, 59, 116])
def test_a_smile_that_fills_most_of_the_take_is_not_taken_for_the_resting_face(seed):
    person, smile = Performer(seed), 0.8 * np.clip(10 * np.abs(PHASES - 0.5) - 1, 0, 1)
    poses = [head_pose(20 * np.sin(5 * phase)) for phase in PHASES]
    scenes = [[person.mesh(pose, mouthSmileLeft=x, mouthSmileRight=x)] for pose, x in zip(poses, smile, strict=True)]
    weights = track(film(scenes), shipped_model()).take.weights
    assert np.nanmax(weights[smile == 0]) < 0.25
    assert weights[smile == 0.8, INDEX["mouthSmileLeft"]].min() > 0.45


@pytest.mark.slow
def test_a_take_that_starts_in_profile_with_its_mouth_wide_open_is_tracked_from_the_start():
    person, jaw = Performer(seed=3), np.clip(2 - 5 * PHASES, 0, 0.9)
    truth = [head_pose(max(80 - 130 * phase, 0)) for phase in PHASES]
    scenes = [[person.mesh(pose, jawOpen=opened)] for pose, opened in zip(truth, jaw, strict=True)]
    take = track(film(scenes), shipped_model()).take
    assert take.tracked.all()
    assert degrees_off(take, truth).max() < 2.5
    assert np.abs(take.weights[:, INDEX["jawOpen"]] - jaw).max() < 0.25


@pytest.mark.slow
def test_a_jaw_that_drops_in_two_frames_is_followed():
    person, jaw = Performer(seed=8, size=1.05), np.r_[np.zeros(16), 0.4, 1, 1, 1]
    take = track(film([person.mesh(head_pose(), jawOpen=opened)] for opened in jaw), shipped_model()).take
    assert np.abs(take.weights[:, INDEX["jawOpen"]] - jaw).max() < 0.25


@pytest.mark.slow
def test_a_second_person_steals_the_track_neither_beside_the_first_nor_in_their_place():
    first, second = Performer(seed=4), Performer(seed=9, size=1.06)
    here, beside = head_pose(at=(-0.08, 0, 0.65)), head_pose(at=(0.13, 0, 0.55))
    scenes = [[first.mesh(here)]] * 10 + [[first.mesh(here), second.mesh(beside)]] * 6 + [[second.mesh(beside)]] * 8
    scenes += [[]] * 3 + [[second.mesh(here)]] * 10 + [[]] * 3 + [[second.mesh(beside), first.mesh(here)]] * 20
    take = track(film(scenes), shipped_model()).take
    assert take.tracked.tolist() == [True] * 16 + [False] * 24 + [True] * 20
    assert np.abs(take.translations[take.tracked] - here.translation).max() < 0.015


@pytest.mark.slow
@pytest.mark.parametrize("place", [(0, 0, 0.6), (0.1, 0, 0.8)], ids=["in the same place", "elsewhere"])
def test_after_a_cut_someone_else_gets_a_face_of_their_own(place):
    first, second = Performer(seed=4), Performer(seed=9, size=1.06)
    scenes = [[first.mesh(head_pose(yaw / 5))] for yaw in range(95)]
    scenes += [[second.mesh(head_pose(yaw, at=place), jawOpen=0.6 * (yaw > 14))] for yaw in range(20)]
    take = track(film(scenes), shipped_model()).take
    assert take.tracked.all()
    assert take.notes == ("Another person is tracked from frame 95: 2 faces were fitted in all.",)
    assert np.nanmax(take.weights[95:108].mean(axis=0)) < 0.1
    assert take.weights[-3:, INDEX["jawOpen"]] == pytest.approx(0.6, abs=0.15)


def test_a_corrupt_frame_keeps_its_row_and_one_frame_is_enough():
    frames = list(film([[Performer(seed=6).mesh(head_pose(10))]] * 3).frames())
    items = [Skipped(0, 0.0, "0.png is cut short"), frames[1], Skipped(2, 2 / 30, "2.png is cut short")]
    tracking = track(Capture("scene", 3, lambda: iter(items)), shipped_model())
    assert tracking.take.tracked.tolist() == [False, True, False]
    assert tracking.skipped == (items[0], items[2])


def test_a_capture_with_no_face_is_an_error():
    with pytest.raises(NoFace, match="No face was found in scene, in 6 frames"):
        track(film([[torso(head_pose()), hand((0, 0, 0.5))]] * 6), shipped_model())


def test_progress_can_cancel():
    def cancel(step, done, total):
        if (done, total) == (2, 3):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        track(film([[Performer().mesh(head_pose())]] * 3), shipped_model(), cancel)


def test_a_wrong_depth_unit_is_named_when_no_face_is_found(tmp_path):
    Image.fromarray(2 * render([Performer().mesh(head_pose())], wall=1.2)).save(tmp_path / "0.png")
    options = CaptureOptions(intrinsics=(CAMERA.fx, CAMERA.fy, CAMERA.cx, CAMERA.cy))
    with pytest.raises(NoFace, match="--depth-unit"):
        track(open_capture(tmp_path, options), shipped_model())
    take = track(open_capture(tmp_path, replace(options, depth_unit=0.0005)), shipped_model()).take
    assert take.translations[0] == pytest.approx([0, 0, 0.6], abs=0.01)


BLINK, WINK = pulse(0.15, 0.35), pulse(0.6, 0.8)


def blinking(noise, blink=BLINK, wink=WINK, colour=None, seed=5):
    """The take of someone near the sensor who blinks, and then winks."""
    person, pose = Performer(seed), head_pose(at=(0, 0, 0.45))
    meshes = [
        person.mesh(pose, eyeBlinkLeft=both + left, eyeBlinkRight=both) for both, left in zip(blink, wink, strict=True)
    ]
    depths = [render([mesh], wall=1.5, noise=noise, seed=frame) for frame, mesh in enumerate(meshes)]
    return track(capture_of(depths), shipped_model(), colour=colour).take


@pytest.mark.parametrize("seed", [5, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 3, 11))])
def test_a_fine_sensor_shows_blinks_that_shut_the_eyes_and_winks_on_their_own_side(seed):
    left, right = blinking(0.0005, seed=seed).weights[:, [INDEX["eyeBlinkLeft"], INDEX["eyeBlinkRight"]]].T
    assert min(left[BLINK.argmax()], right[BLINK.argmax()], left[WINK.argmax()]) > 0.9
    assert max(right[BLINK == 0].max(), left[BLINK + WINK == 0].max()) < 0.2


@pytest.mark.slow
def test_lids_that_stay_partly_lowered_are_not_shut():
    lowered = np.r_[np.zeros(25), np.full(30, 0.7), np.zeros(25)]
    assert 0.4 < blinking(0.0005, lowered, 0 * lowered).weights[:, INDEX["eyeBlinkLeft"]].max() < 0.9


@pytest.mark.slow
def test_a_short_gap_in_the_colour_is_not_taken_for_a_blink():
    lowered, lids = np.r_[np.zeros(25), np.full(30, 0.7), np.zeros(25)], [INDEX["eyeBlinkLeft"], INDEX["eyeBlinkRight"]]
    colour = np.zeros((len(lowered), len(CHANNELS)))
    colour[:, lids], colour[37:43] = lowered[:, None], np.nan
    assert 0.4 < blinking(0.0005, lowered, 0 * lowered, lambda posed: colour).weights[40, lids].max() < 0.9


@pytest.mark.slow
def test_depth_shows_the_blinks_of_frames_that_have_no_colour():
    colour = np.zeros((len(PHASES), len(CHANNELS)))
    colour[3:] = np.nan
    assert blinking(0.0005, colour=lambda posed: colour).weights[BLINK.argmax(), INDEX["eyeBlinkRight"]] > 0.9


@pytest.mark.slow
def test_a_coarse_sensor_leaves_the_eyelids_empty():
    take = blinking(0.003)
    assert take.tracked.all() and np.isnan(take.weights[:, np.char.startswith(CHANNELS, "eye")]).all()
