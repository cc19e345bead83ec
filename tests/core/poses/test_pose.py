import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from face_dynamics.core.poses.pose import add_rotation, rotation_offsets

OFFSETS = np.array([[0, 0, 0], [0.3, -0.2, 0.1], [0, 0.9, 0]])


def test_an_offset_turns_a_quaternion_about_the_controls_own_axes():
    before = Rotation.from_rotvec([0.5, 0.1, -0.4])
    values = add_rotation(np.tile(np.roll(before.as_quat(), 1), (3, 1)), OFFSETS, "QUATERNION")
    assert np.allclose(np.roll(values, -1, axis=1), (before * Rotation.from_rotvec(OFFSETS)).as_quat())


@pytest.mark.parametrize(
    ("mode", "start"), [("QUATERNION", [0.8, 0, 0.6, 0]), ("AXIS_ANGLE", [0.4, 0, 1, 0]), ("ZXY", [0.1, 0.2, 0.3])]
)
def test_rotation_offsets_are_read_back(mode, start):
    before = np.tile(start, (3, 1)).astype(float)
    assert np.allclose(rotation_offsets(add_rotation(before, OFFSETS, mode), before, mode), OFFSETS)
