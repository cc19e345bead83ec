"""Between the angles in which files give gaze and the eyeLook channels."""

import numpy as np

from ...arrays import Floats
from ..gaze import FULL_TURN, SIDES, columns


def gaze_angles(weights: Floats, side: str) -> Floats:
    """(T, 2): radians to the performer's left, and up, of the Left or Right eye."""
    left, right, down, up = weights[:, columns(side)].T
    return FULL_TURN * np.column_stack([left - right, up - down])


def set_gaze(weights: Floats, angles: Floats) -> None:
    """Turn both eyes in `weights` by radians (T, 2) to the performer's left, and up."""
    left, up = angles.T / FULL_TURN
    for side in SIDES:
        weights[:, columns(side)] = np.column_stack([left, -left, -up, up]).clip(0, 1)
