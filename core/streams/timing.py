"""When each sample of a recording was performed: by the sender's clock where there is one, and else by arrival."""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Floats

_WINDOW = 5  # samples of the running median, which two strays in a row do not move
_STRAY = 10.0  # Seconds from its neighbours at which a sample's clock is damaged.
_LEAP = 600.0  # Seconds. A step this large is midnight or a new timecode source, and no pause.
_SET_BACK = 1.0  # Seconds. A clock that goes back by this, and stays back for as long, was set.
_USUAL_INTERVAL = 1 / 60


def sample_times(arrivals: Floats, clocks: Floats) -> Floats:
    """(T,): seconds on one timeline, for samples in the order of arrival; NaN where a clock is damaged.

    A late sample keeps its own time, and a repeat has that of the first. Where the clock is set, arrival bridges it.
    """
    timed = ~np.isnan(clocks)
    if 2 * timed.sum() <= len(clocks) or np.ptp(clocks[timed]) == 0:
        return arrivals
    clocks = np.where(timed, clocks, arrivals + np.interp(arrivals, arrivals[timed], (clocks - arrivals)[timed]))
    usual = np.median(sliding_window_view(np.pad(clocks, _WINDOW // 2, "reflect"), _WINDOW), axis=1)
    times = np.where(np.abs(clocks - usual) > _STRAY, np.nan, clocks) if len(clocks) >= _WINDOW else clocks
    steps = np.diff(usual)
    for start, stop in pairwise([*np.flatnonzero(np.abs(steps) > _SET_BACK) + 1, len(times)]):
        step, waited = steps[start - 1], arrivals[start] - arrivals[start - 1]
        was_set = abs(step) > _LEAP + waited or (step < 0 and arrivals[stop - 1] - arrivals[start] > _SET_BACK)
        if was_set:
            before, after = np.fmax.reduce(times[:start]), np.fmin.reduce(times[start:stop])
            times[start:] += np.nan_to_num(before + max(waited, _USUAL_INTERVAL) - after)
    return times
