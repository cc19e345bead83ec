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
    turns = rotations.multiply(rotations.inverse(FACING_CAMERA), poses)
    left, up, nose = (rotations.rotate(turns, axis) for axis in np.eye(3))
    return np.column_stack([*rotations.yaw_and_pitch(nose), np.arctan2(left[:, 1], up[:, 1])])


def from_matrices(matrices: Floats) -> Floats:
    """(T, 4) from rotation matrices (T, 3, 3). Each row of 4 q q^T is a multiple of q, and the largest is taken."""
    trace = np.trace(matrices, axis1=1, axis2=2)
    outer = np.empty((len(matrices), 4, 4))
    outer[:, :3, :3] = matrices + matrices.transpose(0, 2, 1) + (1 - trace)[:, None, None] * np.eye(3)
    outer[:, 3, :3] = outer[:, :3, 3] = matrices[:, [2, 0, 1], [1, 2, 0]] - matrices[:, [1, 2, 0], [2, 0, 1]]
    outer[:, 3, 3] = 1 + trace
    return unit(outer[np.arange(len(outer)), outer.diagonal(axis1=1, axis2=2).argmax(axis=1)])


def unit(quaternions: Floats) -> Floats:
    """(T, 4) of length 1; NaN where a file wrote zeros."""
    lengths = np.linalg.norm(quaternions, axis=1, keepdims=True)
    return quaternions / np.where(lengths > 1e-6, lengths, np.nan)


def recorded(values: Floats) -> Floats:
    """The angles or positions (T, 3), or NaN throughout if they are all zero."""
    return values if (np.abs(values) > STILL).any() else np.full_like(values, np.nan)
