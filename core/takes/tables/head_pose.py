"""The ways in which trackers write a head's rotation, as a take's quaternions."""

import numpy as np

from ...arrays import Floats
from ...geometry import rotations
from ..take import FACING_CAMERA

ANGLES = ("yaw", "pitch", "roll")
STILL = 1e-3  # radians; columns that stay within it were filled in, not recorded


def from_angles(angles: Floats) -> Floats:
    """(T, 4) from radians (T, 3): yaw to the performer's left, then pitch up, then roll to the right shoulder."""
    yaw, pitch, roll = angles.T
    return rotations.multiply(
        FACING_CAMERA, rotations.multiply(rotations.from_yaw_and_pitch(yaw, pitch), rotations.about(2, roll))
    )


def to_angles(poses: Floats) -> Floats:
    """(T, 3): the inverse of `from_angles`."""
    relative = rotations.multiply(rotations.inverse(FACING_CAMERA), poses)
    left, up, nose = (rotations.rotate(relative, axis) for axis in np.eye(3))
    return np.column_stack([*rotations.yaw_and_pitch(nose), np.arctan2(left[:, 1], up[:, 1])])


def unit_quaternions(quaternions: Floats) -> Floats:
    """(T, 4) of length 1; NaN where a file wrote zeros."""
    lengths = np.linalg.norm(quaternions, axis=1, keepdims=True)
    return quaternions / np.where(lengths > 1e-6, lengths, np.nan)


def recorded(values: Floats) -> Floats:
    """The angles or positions (T, 3), or NaN throughout if they are all zero."""
    return values if (np.abs(values) > STILL).any() else np.full_like(values, np.nan)
