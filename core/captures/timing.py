"""A time for each of a recording's frames, whatever its clock did."""

import math
from collections.abc import Iterable, Iterator

from .stored import StoredFrame

USUAL_FPS = 30.0

_LONGEST_PAUSE = 600.0  # seconds; a longer one is a clock that was set
_REPEAT_DELAY = 1e-4  # seconds


def timed(stored_frames: Iterable[StoredFrame], fps: float) -> Iterator[tuple[float, bool, StoredFrame]]:
    """Each frame's time from 0, and whether it repeats the last. Where the clock jumps, time goes on by a frame."""
    origin, last_stamp, time = math.nan, math.nan, -1 / fps
    for index, stored_frame in enumerate(stored_frames):
        number = index if stored_frame.number is None else stored_frame.number
        stamp = number / fps if stored_frame.time is None else stored_frame.time
        if not 0 <= stamp - last_stamp <= _LONGEST_PAUSE:
            time += 1 / fps
            origin = stamp - time
        else:
            time = max(stamp - origin, time + _REPEAT_DELAY)
        yield time, stamp == last_stamp, stored_frame
        last_stamp = stamp
