"""The eyeLook channels as rotations of the eyes, in the head's axes."""

import numpy as np

from ..arrays import Floats
from ..channels import CHANNELS, INDEX
from ..geometry import rotations

FULL_TURN = 0.61
"""Radians that an eye turns at a weight of 1."""

SIDES = ("Left", "Right")

IS_GAZE = np.array([channel.startswith("eyeLook") for channel in CHANNELS])
"""(52,): the channels that turn the eyes."""

AHEAD = np.array([0.0, 0.0, 1.0])

_USUAL_DEPTH = 0.017  # Metres from the pivot of an eyeball to its lids.
_DEEPEST_BALL = 0.035  # Metres. A deeper pivot swings a flat iris, unless the lids are wide to match.
_WIDE_LIDS = 1.5  # The lids of a large ball are at least this many of its depths across.


def full_turn(lids: Floats) -> float:
    """The radians of a weight of 1, for the lids (n, 3) of one eye, in metres from its pivot along the head's axes.

    An anime eye is a flat iris on a long arm. It turns less, so as to travel as far as a pupil does and stay in view.
    """
    depth = float(np.median(lids[:, 2])) if len(lids) else 0
    is_flat = depth > _DEEPEST_BALL and np.ptp(lids[:, 0]) < _WIDE_LIDS * depth
    return FULL_TURN * _USUAL_DEPTH / depth if is_flat else FULL_TURN


def columns(side: str) -> list[int]:
    """The channels that turn an eye to the performer's left, right, down and up."""
    across = ("Out", "In") if side == "Left" else ("In", "Out")
    return [INDEX[f"eyeLook{way}{side}"] for way in (*across, "Down", "Up")]


def gaze_angles(looks: Floats, full: float = FULL_TURN) -> Floats:
    """(S, 2): radians to the performer's left, and up, from the weights (S, 4) of an eye's `columns`."""
    return full * (looks[:, [0, 3]] - looks[:, [1, 2]])


def gaze_weights(left: Floats, up: Floats, full: float = FULL_TURN) -> Floats:
    """(S, 4): the inverse of `gaze_angles`."""
    return np.maximum(np.column_stack([left, -left, -up, up]) / full, 0)


def set_gaze(weights: Floats, angles: Floats) -> None:
    """Turn both eyes in `weights` by radians (T, 2) to the performer's left, and up."""
    weights[:, columns("Left")] = weights[:, columns("Right")] = np.minimum(gaze_weights(angles[:, 0], angles[:, 1]), 1)


def eye_rotations(weights: Floats, side: str, full: float) -> Floats:
    """(S, 4) from weights (S, 52); NaN where none of the eye's four channels was measured."""
    looks = weights[:, columns(side)]
    quaternions = rotations.from_yaw_and_pitch(*gaze_angles(np.nan_to_num(looks), full).T)
    return np.where(np.isnan(looks).all(axis=1, keepdims=True), np.nan, quaternions)


def eye_weights(quaternions: Floats, full: float) -> Floats:
    """(S, 4): the weights of an eye's `columns` that look the same way as rotations (S, 4)."""
    return gaze_weights(*rotations.yaw_and_pitch(rotations.rotate(quaternions, AHEAD)), full)


def rotations_between(sights: Floats, turned: Floats) -> Floats:
    """(S, 4): the eye rotations, a pitch and then a yaw, that take lines of sight (S, 3) along `turned` (S, 3)."""
    sights, turned = (lines / np.linalg.norm(lines, axis=1, keepdims=True) for lines in (sights, turned))
    x, y, z = sights.T
    reach = np.hypot(y, z)
    height = np.clip(turned[:, 1], -reach, reach)
    depth = np.sqrt(reach**2 - height**2)
    up = np.arctan2(height, depth) - np.arctan2(y, z)
    left = np.arctan2(turned[:, 0], turned[:, 2]) - np.arctan2(x, depth)
    return rotations.from_yaw_and_pitch(left, up)
