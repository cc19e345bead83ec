import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from face_dynamics.core.geometry.rotation_modes import from_channels, to_channels

ORDERS = ["XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"]
RESTS = {"QUATERNION": [1.0, 0, 0, 0], "AXIS_ANGLE": [0.0, 0, 1, 0]} | {order: [0.0, 0, 0] for order in ORDERS}


def as_scipy_reads(values, mode):
    if mode == "QUATERNION":
        return Rotation.from_quat(values[:, [1, 2, 3, 0]])
    if mode == "AXIS_ANGLE":
        return Rotation.from_rotvec(values[:, :1] * values[:, 1:])
    return Rotation.from_euler(mode.lower(), values[:, ["XYZ".index(axis) for axis in mode]])


@pytest.mark.parametrize("mode", RESTS)
@given(seed=st.integers(0, 999))
def test_channels_hold_the_rotation_that_scipy_reads_from_them(mode, seed):
    turns = Rotation.random(20, seed)
    values = to_channels(turns.as_quat(), mode, np.tile(RESTS[mode], (20, 1)))
    assert (as_scipy_reads(values, mode) * turns.inv()).magnitude().max() < 1e-6
    assert (Rotation.from_quat(from_channels(values, mode)) * turns.inv()).magnitude().max() < 1e-6


@pytest.mark.parametrize("mode", RESTS)
@pytest.mark.parametrize("axis", range(3))
def test_two_whole_turns_each_way_make_no_jump_even_through_gimbal_lock(mode, axis):
    angles = np.radians(np.r_[0:720:5, 720:-720:-5])
    turns = Rotation.from_rotvec(angles[:, None] * np.eye(3)[axis])
    signs = np.random.default_rng(0).choice([-1, 1], (len(angles), 1))
    values = to_channels(turns.as_quat() * signs, mode, np.tile(RESTS[mode], (len(angles), 1)))
    assert np.abs(np.diff(values, axis=0)).max() < np.radians(5.01)
    assert (as_scipy_reads(values, mode) * turns.inv()).magnitude().max() < 1e-6


@pytest.mark.parametrize(
    ("mode", "held"), [("XYZ", [7.0, 2.5, -9.0]), ("QUATERNION", [-0.6, 0, 0.8, 0]), ("AXIS_ANGLE", [-8.0, 0, 0, 1])]
)
def test_an_unchanged_rotation_keeps_the_animators_numbers_and_gaps_stay_gaps(mode, held):
    near = np.tile(held, (3, 1))
    turns = from_channels(near, mode)
    turns[0] = np.nan
    values = to_channels(turns, mode, near)
    assert np.isnan(values[0]).all()
    np.testing.assert_allclose(values[1:], near[1:], atol=1e-9)
