import numpy as np
import pytest
from scipy.signal import correlate
from support.depth_scenes import Performer, capture_of, ellipsoid, hand, head_pose, render, shipped_model

from face_dynamics.core.channels import CHANNELS
from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.core.tracking.depth import frame_log, learnt_weights
from face_dynamics.core.tracking.depth.height_maps import SHAPE, UNSEEN, HeightGrid
from face_dynamics.core.tracking.depth.learnt_weights import blended
from face_dynamics.core.tracking.depth.network import SHIPPED_NETWORK, inputs, load_network, save_network
from face_dynamics.core.tracking.depth.surface_samples import TRACKED_CHANNELS
from face_dynamics.core.tracking.tracker import track

NAMES = [CHANNELS[channel] for channel in TRACKED_CHANNELS]
POSE, PULSE = head_pose(10, at=(0, 0, 0.48)), np.r_[np.zeros(12), 0.4, np.full(5, 0.8), 0.4, np.zeros(3)]


def maps_of(person, channel, values):
    grid, pose = HeightGrid(shipped_model()), np.column_stack([POSE.rotation.as_matrix(), POSE.translation])
    meshes = (person.mesh(POSE, **{channel: value}) for value in values)
    capture = capture_of([render([mesh], noise=0.0007, seed=seed) for seed, mesh in enumerate(meshes)])
    return np.array([grid.measure(frame, pose, 1) for frame in capture.frames()])


def beside(fitted, maps, clarity=1.0, joined=True):
    """The blend with a fit that gave these weights."""
    fitted = np.broadcast_to(fitted, (len(maps), len(NAMES))).astype(float)
    clarity, joined = np.broadcast_to(clarity, len(maps)), np.broadcast_to(joined, len(maps) - 1)
    return blended(fitted, PULSE, maps, clarity, np.zeros(len(maps), bool), joined)


def test_the_layers_are_strided_correlations_and_matrices():
    heights, reference = np.random.default_rng(0).normal(0, 0.004, (2, *SHAPE)).astype(np.float32)
    values = inputs(heights[None], reference)[0]
    for layer, (weights, bias) in enumerate(load_network().layers):
        values = np.maximum(values, 0) if layer else values
        if weights.ndim == 2:
            values = values.ravel() @ weights + bias
        else:
            padded = np.pad(values, ((1, 1), (1, 1), (0, 0)))
            values = (
                np.dstack([correlate(padded, each, "valid")[::2, ::2] for each in np.moveaxis(weights, 3, 0)]) + bias
            )
    assert load_network().changes(heights[None], reference)[0] == pytest.approx(values, abs=1e-4)


def test_a_saved_network_is_the_shipped_file_again_and_another_format_is_refused(tmp_path):
    save_network(load_network(), path := tmp_path / "network.npz")
    with np.load(path) as saved, np.load(SHIPPED_NETWORK) as shipped:
        np.testing.assert_equal(arrays := dict(saved), dict(shipped))
    np.savez(path, **arrays | {"version": 2})
    with pytest.raises(FaceDynamicsError, match="has format 2, not 1"):
        load_network(path)


@pytest.mark.parametrize("channel", ["jawOpen", "mouthSmileLeft", "jawRight", "mouthPucker"])
def test_a_movement_that_the_fit_missed_arrives_on_its_own_channel_and_rest_stays_still(channel):
    weights = beside(0, maps_of(Performer(seed=11), channel, PULSE))
    assert NAMES[weights[15].argmax()] == channel
    assert weights[15].max() > 0.2
    assert weights[PULSE == 0].max() < 0.05


def test_what_the_fit_found_held_throughout_is_kept():
    held = 0.4 * (np.array(NAMES) == "jawOpen")
    weights = beside(held, maps_of(Performer(seed=11), "jawOpen", 0.4 + 0 * PULSE))
    assert weights[:, NAMES.index("jawOpen")] == pytest.approx(0.4, abs=0.03)


def test_nothing_is_blurred_across_lost_frames():
    after = np.arange(len(PULSE)) >= 12
    still, moved = (maps_of(Performer(seed=11), "jawOpen", 0.3 + change * PULSE) for change in (0, 0.2))
    first, second = (beside(0.3, maps, joined=~np.diff(after)) for maps in (still, moved))
    assert np.abs(first - second)[after].max() > 0.03
    assert first[~after] == pytest.approx(second[~after], abs=1e-6)


def test_frames_that_are_not_clear_keep_the_weights_of_the_fit():
    weights = beside(0.1, maps_of(Performer(seed=11), "jawOpen", PULSE), clarity=1.0 * (PULSE == 0))
    assert (weights[PULSE > 0] == 0.1).all()


@pytest.mark.slow
def test_a_hand_over_the_mouth_near_the_sensor_makes_no_expression():
    mesh, places = Performer(seed=5).mesh(POSE), np.r_[np.full(12, -0.3), np.linspace(-0.15, 0.15, 20)]
    depths = [render([mesh, hand((x, 0.09, 0.34))], 1.5, 0.0007, seed) for seed, x in enumerate(places)]
    take = track(capture_of(depths), shipped_model()).take
    assert take.tracked.all()
    assert np.nanmax(take.weights) < 0.2


@pytest.mark.slow
def test_a_microphone_before_the_lips_makes_no_expression():
    person, ball = Performer(seed=5), ellipsoid((0, 0.03, 0.3), (0.005,) * 3)
    poses = [head_pose(15 * np.sin(frame / 10), at=(0, 0, 0.45)) for frame in range(60)]
    depths = [render([person.mesh(pose), ball], 1.5, 0.0007, seed) for seed, pose in enumerate(poses)]
    assert np.nanmax(track(capture_of(depths), shipped_model()).take.weights) < 0.25


def test_the_frames_of_a_coarse_sensor_share_one_empty_map(monkeypatch):
    given = []
    monkeypatch.setattr(frame_log, "blended", lambda fitted, effort, maps, *rest: given.extend(maps) or fitted)
    track(capture_of([render([Performer().mesh(head_pose(at=(0, 0, 0.8)))])] * 3), shipped_model())
    assert [each is UNSEEN for each in given] == [True] * 3


def change_by_the_network(monkeypatch, noise):
    """The most that it changes a tracked pucker."""
    person = Performer(seed=11)
    meshes = [person.mesh(POSE, mouthPucker=value) for value in PULSE]
    capture = capture_of([render([mesh], 1.5, noise, seed) for seed, mesh in enumerate(meshes)])
    both = track(capture, shipped_model()).take.weights
    with monkeypatch.context() as patch:
        patch.setattr(learnt_weights, "_SHARE", 0)
        alone = track(capture, shipped_model()).take.weights
    assert CHANNELS[np.nanargmax(both[15])] == "mouthPucker"
    return np.nanmax(np.abs(both - alone))


@pytest.mark.slow
def test_a_take_has_the_networks_weights_in_it_unless_the_sensor_is_noisy(monkeypatch):
    assert change_by_the_network(monkeypatch, 0.0007) > 0.05
    assert change_by_the_network(monkeypatch, 0.0035) == 0
