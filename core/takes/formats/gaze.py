"""Between an eye's angles in the head and the eyeLook channels."""

import numpy as np

from ...arrays import Floats
from ...channels import INDEX

_FULL_LOOK = 0.61  # radians at a weight of 1, as ARKit writes both


def _columns(side: str) -> tuple[list[int], list[int]]:
    """The channels that turn an eye left and up, and those that turn it right and down."""
    left, right = ("Out", "In") if side == "Left" else ("In", "Out")
    ahead, back = ([INDEX[f"eyeLook{way}{side}"] for way in ways] for ways in ((left, "Up"), (right, "Down")))
    return ahead, back


def gaze_angles(weights: Floats, side: str) -> Floats:
    """(T, 2): radians to the performer's left, and up, of the Left or Right eye."""
    ahead, back = _columns(side)
    return _FULL_LOOK * (weights[:, ahead] - weights[:, back])


def set_gaze(weights: Floats, angles: Floats) -> None:
    """Turn both eyes in `weights` by radians (T, 2) to the performer's left, and up."""
    for side in ("Left", "Right"):
        ahead, back = _columns(side)
        weights[:, ahead] = (angles / _FULL_LOOK).clip(0, 1)
        weights[:, back] = (-angles / _FULL_LOOK).clip(0, 1)
