"""A time for each of a recording's frames, whatever its clock did."""

import math
from collections.abc import Iterable, Iterator

from .recording import Exposure

USUAL_FPS = 30.0

_LONGEST_PAUSE = 600.0  # seconds; a longer one is a clock that was set
_REPEAT_DELAY = 1e-4  # seconds


def timed(exposures: Iterable[Exposure], fps: float) -> Iterator[tuple[float, bool, Exposure]]:
    """Each exposure's time from 0, and whether it repeats the last. Where the clock jumps, time goes on by a frame."""
    origin, last_stamp, time = math.nan, math.nan, -1 / fps
    for index, exposure in enumerate(exposures):
        number = index if exposure.number is None else exposure.number
        stamp = number / fps if exposure.time is None else exposure.time
        if not 0 <= stamp - last_stamp <= _LONGEST_PAUSE:
            time += 1 / fps
            origin = stamp - time
        else:
            time = max(stamp - origin, time + _REPEAT_DELAY)
        yield time, stamp == last_stamp, exposure
        last_stamp = stamp
