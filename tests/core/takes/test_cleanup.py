from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from face_dynamics.core.channels import INDEX
from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.core.geometry import rotations
from face_dynamics.core.takes.cleanup import fill_gaps, mirror, needed_keys, prepare, smooth
from face_dynamics.core.takes.options import Cleanup
from face_dynamics.core.takes.rest import rest_of_whole, resting_weights
from face_dynamics.core.takes.take import FACING_CAMERA, Take

TIMES = np.arange(120) / 60
SQUARE = Rotation.from_quat(FACING_CAMERA)
JAW, BLINK = INDEX["jawOpen"], INDEX["eyeBlinkLeft"]
seeds = st.integers(0, 2**32 - 1)


def still():
    return Take(TIMES, np.zeros((120, 52)), np.tile(FACING_CAMERA, (120, 1)), np.tile([0, 0, 0.5], (120, 1)))


def restless(seed):
    rng = np.random.default_rng(seed)
    turns = SQUARE * Rotation.from_rotvec(rng.normal(0, 0.2, (120, 3)))
    return Take(TIMES, rng.random((120, 52)), turns.as_quat(), rng.normal(0, 0.1, (120, 3)))


def turning(angles, camera=SQUARE):
    return replace(still(), rotations=(camera * Rotation.from_euler("YXZ", angles)).as_quat())


def angles_of(performance):
    return Rotation.from_quat(performance.rotations).as_euler("YXZ")


@given(seeds)
def test_quaternions_agree_with_scipy(seed):
    rng = np.random.default_rng(seed)
    a, b = (Rotation.from_quat(rng.normal(size=(5, 4))) for _ in range(2))
    vectors = rng.normal(size=(5, 3))
    product = rotations.multiply(rotations.inverse(a.as_quat()), b.as_quat())
    assert rotations.rotate(product, vectors) == pytest.approx((a.inv() * b).apply(vectors))
    assert Rotation.from_quat(rotations.scaled(a.as_quat(), 0.3)).as_rotvec() == pytest.approx(0.3 * a.as_rotvec())


@given(seeds)
def test_by_default_weights_arrive_as_recorded_and_the_pose_can_be_rebuilt(seed):
    take = restless(seed)
    found = prepare(take, Cleanup())
    rest = Rotation.from_quat(found.rest_rotation)
    assert (found.weights == take.weights).all()
    assert (
        rest * Rotation.from_quat(found.rotations) * Rotation.from_quat(take.rotations).inv()
    ).magnitude().max() < 1e-7
    assert found.rest_translation + rest.apply(found.translations) == pytest.approx(take.translations)


@given(seeds)
def test_mirroring_twice_gives_the_same_take(seed):
    take = restless(seed)
    again = mirror(mirror(take))
    for part in ("weights", "rotations", "translations"):
        assert (getattr(again, part) == getattr(take, part)).all()


def test_mirroring_swaps_pairs_and_negates_yaw_roll_and_x():
    take = turning(np.outer(TIMES, [0.2, 0.1, 0.15]))
    take.weights[:, [BLINK, INDEX["mouthLeft"], JAW]] = 1
    take.translations[:] += np.outer(TIMES, [0.1, 0.2, 0.3])
    plain, mirrored = prepare(take, Cleanup()), prepare(take, Cleanup(mirror=True))
    assert set(np.flatnonzero(mirrored.weights[0])) == {INDEX["eyeBlinkRight"], INDEX["mouthRight"], JAW}
    assert angles_of(mirrored) == pytest.approx(angles_of(plain) * [-1, 1, -1])
    assert mirrored.translations == pytest.approx(plain.translations * [-1, 1, 1])


@pytest.mark.parametrize("camera", [(0, 0, 0), (0.3, 0, 0), (0, 0, np.pi / 2)])
def test_head_motion_is_relative_to_rest_however_the_camera_is_held(camera):
    angles = np.outer(TIMES > 0.3, [0.5, 0, 0])
    found = prepare(turning(angles, Rotation.from_rotvec(camera) * SQUARE), Cleanup())
    assert angles_of(found) == pytest.approx(angles, abs=1e-6)


def test_a_take_that_starts_looking_away_rests_where_it_mostly_is():
    angles = np.outer(TIMES < 0.3, [0.9, 0.3, 0])
    assert angles_of(prepare(turning(angles), Cleanup())) == pytest.approx(angles, abs=1e-6)


def test_short_gaps_are_bridged_and_long_ones_and_the_ends_are_not():
    take = still()
    take.weights[:, JAW] = TIMES
    take.weights[[*range(3), *range(10, 20), *range(40, 80)]] = np.nan
    filled = fill_gaps(take, 0.25).weights[:, JAW]
    assert filled[3:40] == pytest.approx(TIMES[3:40])
    assert np.isnan(filled[:3]).all() and np.isnan(filled[40:80]).all()


def test_smoothing_has_no_lag_spares_blinks_and_stops_at_gaps():
    take = still()
    take.weights[40, [JAW, BLINK]] = 1
    take.weights[80:90, JAW], take.weights[90:, JAW] = np.nan, 1
    found = smooth(take, 0.05).weights
    assert found[40, JAW] < 0.2
    assert found[30:40, JAW] == pytest.approx(found[50:40:-1, JAW])
    assert (found[:, BLINK] == take.weights[:, BLINK]).all()
    assert found[[79, 90], JAW] == pytest.approx([0, 1])


def test_smoothing_ignores_the_signs_of_quaternions():
    take = still()
    take.rotations[::2] *= -1
    assert np.abs(smooth(take, 0.05).rotations @ FACING_CAMERA) == pytest.approx(1)


def test_a_neutral_maps_rest_to_zero_and_keeps_one():
    take = still()
    take.weights[:, JAW] = np.where(TIMES < 1.2, 0.2, 1)
    neutral = rest_of_whole(take.rows(TIMES < 0.1))
    assert resting_weights(take) == pytest.approx(neutral.weights)
    assert prepare(take, Cleanup(), neutral).weights[[0, -1], JAW] == pytest.approx([0, 1])


def test_regions_outside_the_request_are_unmeasured_and_gains_scale_the_rest():
    take = restless(0)
    found = prepare(take, Cleanup(regions=frozenset({"MOUTH"}), gains={"MOUTH": 2}))
    assert found.weights[:, JAW] == pytest.approx(2 * take.weights[:, JAW])
    assert np.isnan(found.weights[:, BLINK]).all() and np.isnan(found.rotations).all()


def test_trimming_starts_time_again_and_refuses_to_leave_nothing():
    assert prepare(still(), Cleanup(start=0.5, end=1)).times == pytest.approx(TIMES[:31])
    with pytest.raises(FaceDynamicsError, match=r"lasts 1\.98 s"):
        prepare(still(), Cleanup(start=5))


@given(seeds, st.floats(0.001, 0.1))
def test_key_reduction_holds_its_tolerance_with_far_fewer_keys(seed, tolerance):
    rng = np.random.default_rng(seed)
    times = np.cumsum(rng.uniform(0.01, 0.02, 2000))
    values = np.clip(np.sin(np.outer(times, rng.uniform(0.2, 3, 3))).sum(axis=1), 0, 1)
    kept = needed_keys(times, values, tolerance)
    assert np.abs(np.interp(times, times[kept], values[kept]) - values).max() <= tolerance
    assert kept.mean() < 0.25
