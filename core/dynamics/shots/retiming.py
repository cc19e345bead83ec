"""Time Scale: a shot resampled evenly in the flesh's own time."""

from typing import NamedTuple

import numpy as np
from scipy.integrate import cumulative_trapezoid

from ...arrays import Floats
from ...errors import FaceDynamicsError
from .shot import RATE, Shot

_LONGEST = 3600  # seconds


class Retimed(NamedTuple):
    shot: Shot
    """Each of its samples is a frame."""
    frames: Floats
    """(F,): where the frames of the first shot fall among them."""


def flesh_clock(shot: Shot, scales: Floats) -> Floats:
    """(T,): the flesh's time at each sample, where a second of the shot is `scales` (T,) seconds for the flesh."""
    clock = cumulative_trapezoid(scales, dx=shot.step, initial=0)
    if clock[-1] > _LONGEST:
        raise FaceDynamicsError(
            f"At this Time Scale the shot lasts {clock[-1] / 60:.0f} minutes for the flesh, and the limit is "
            f"{_LONGEST // 60}. Shorten it."
        )
    return np.asarray(clock)


def in_flesh_time(shot: Shot, scales: Floats, end: int) -> Retimed:
    """The shot up to sample `end`, at a Time Scale of `scales` (T,)."""
    clock = flesh_clock(shot, scales[: end + 1])
    steps = max(2, round(clock[-1] * RATE))
    places = np.interp(np.linspace(0, clock[-1], steps + 1), clock, np.arange(end + 1))
    before = np.minimum(places.astype(int), end - 1)

    def resampled(values: Floats) -> Floats:
        return values[before] + ((values[before + 1] - values[before]).T * (places - before)).T

    keyed = {name: resampled(values) for name, values in shot.keyed.items()}
    retimed = Shot(steps / clock[-1], steps + 1, resampled(shot.values), resampled(shot.poses), keyed, shot.tracked)
    return Retimed(retimed, clock[shot.on_frames] * retimed.fps)
