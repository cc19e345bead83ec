"""The time of each frame: from its timestamp or its file's name, whatever the recorder's clock did."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from statistics import median_low

from .options import TIME_UNITS, NeedsTimeUnit
from .sequences import frame_numbers, median_step
from .stored import StoredFrame

USUAL_FPS = 30.0

_NUMBER = re.compile("[0-9]+")
_DECIMAL = re.compile(r"(?<![0-9.])[0-9]+\.[0-9]+(?![0-9.])")
_STATED_UNIT = re.compile("(?<=[0-9])[ _-]?(ms|us|ns)$")
_SECONDS_AND_PART = re.compile("(?<![0-9])([12][0-9]{9})[_-]([0-9]{1,9})(?![0-9])")  # as ROS stamps a message
_TIMES_OF_DAY = (
    re.compile(r"(?<![0-9])([0-2][0-9])[-_.:h]([0-5][0-9])[-_.:m]([0-5][0-9])[-_.,s]([0-9]{3,9})(?![0-9])"),
    re.compile(
        r"(?<![0-9])20[0-9]{2}[-_.]?[01][0-9][-_.]?[0-3][0-9][-_t ]?"
        r"([0-2][0-9])([0-5][0-9])([0-5][0-9])[-_.,]?([0-9]{3,9})(?![0-9])"
    ),
)
_DAY = 86_400  # seconds
_EPOCH = (1.2e9, 4e9)  # seconds since 1970: the years 2008 to 2096
_INTERVALS = (0.003, 0.5)  # seconds between frames. The range is under 1000 to 1, so that only one unit can fit.
_DOUBTFUL_STEPS = (8, 500)  # between whole numbers, which may count milliseconds or frames. Smaller ones count frames.
_CAMERA_STEPS = (11, 17, 33, 66, 67)  # whole milliseconds at 90, 60, 30 and 15 frames a second
_LONGEST_PAUSE = 600.0  # seconds; a longer one is a clock that was set
_REPEAT_DELAY = 1e-4  # seconds


def timed(stored_frames: Iterable[StoredFrame], fps: float) -> Iterator[tuple[float, bool, StoredFrame]]:
    """Each frame's time from 0, and whether it repeats the last. Where the clock jumps, time goes on by a frame."""
    origin, last_stamp, time = math.nan, math.nan, -1 / fps
    for index, stored in enumerate(stored_frames):
        number = index if stored.number is None else stored.number
        stamp = number / fps if stored.time is None else stored.time
        if not 0 <= stamp - last_stamp <= _LONGEST_PAUSE:
            time += 1 / fps
            origin = stamp - time
        else:
            time = max(stamp - origin, time + _REPEAT_DELAY)
        yield time, stamp == last_stamp, stored
        last_stamp = stamp


def named_seconds(names: Sequence[str], unit: str | None, rate_given: bool) -> list[float] | None:
    """The time in each name, or None if they hold no clock. `unit` is a key of TIME_UNITS, if the user gave one.

    A given rate overrules whole numbers that are no date and have no unit. Without one, raises NeedsTimeUnit where
    the names may as well be frame numbers.
    """
    if len(names) < 2 or (unit and not TIME_UNITS[unit]):
        return None
    stems = [name.rpartition(".")[0].lower() for name in names]
    for seconds in _spelled_out(stems):
        if _INTERVALS[0] <= median_step(seconds) <= _INTERVALS[1]:
            return seconds
    if not unit and (stated := _STATED_UNIT.search(stems[0])):
        unit = stated[1]
    doubtful = None
    for counts in _counters(stems):
        if rate_given and not unit and isinstance(counts[0], int) and not _date_units(counts):
            continue
        scale = TIME_UNITS[unit] if unit else _likely_unit(counts)
        if scale and not unit and _may_number_frames(counts):
            doubtful = doubtful or (counts if median_step(counts) >= _DOUBTFUL_STEPS[0] else None)
        elif scale:
            return [(count - counts[0]) * scale for count in counts]
    if doubtful and not frame_numbers(names):
        raise NeedsTimeUnit(
            f"The numbers in {names[0]}, {names[1]} and so on may count milliseconds or frames. "
            "Give --time-unit ms (Time Unit in Blender), or for frames give the rate of these images with --fps."
        )
    return None


def _spelled_out(stems: Sequence[str]) -> Iterator[list[float]]:
    """Seconds, from clocks that are written as several numbers: 12-30-58.033, or 1640590000_033000000."""
    for pattern in (*_TIMES_OF_DAY, _SECONDS_AND_PART):
        if not pattern.search(stems[0]):
            continue
        found = [match.groups() for stem in stems if (match := pattern.search(stem))]
        parts = [groups[-1] for groups in found]
        if len(found) == len(stems) and median_step(list(map(int, parts))) != 1:  # or they number the frames
            per_second = 10 ** max(map(len, parts))
            seconds = [
                sum(int(text) * 60**place for place, text in enumerate(reversed(whole))) + int(part) / per_second
                for *whole, part in found
            ]
            yield [(time - seconds[0]) % _DAY for time in seconds]


def _counters(stems: Sequence[str]) -> Iterator[list[float]]:
    """The numbers at each place in the names that rise, and not one by one. Decimals first, and later ones first."""
    for pattern in (_DECIMAL, _NUMBER):
        for texts in reversed(list(zip(*map(pattern.findall, stems), strict=False))):
            wholes = [int(text.partition(".")[0]) for text in texts]
            counts: list[float] = list(map(float, texts)) if pattern is _DECIMAL else list(wholes)
            numbered = frame_numbers(texts) and (pattern is _NUMBER or len(set(wholes)) == 1)  # 0001, or shot010.0001
            if not numbered and all(a <= b for a, b in pairwise(wholes)) and median_step(sorted(counts)) > 0:
                yield counts


def _likely_unit(counts: Sequence[float]) -> float | None:
    """Seconds for each count: that which makes the first a date of our time, or else the steps those of a camera."""
    scales, step = list(filter(None, TIME_UNITS.values())), median_step(sorted(counts))
    dated = (scale for scale in _date_units(counts) if step * scale >= _INTERVALS[0])
    paced = (scale for scale in scales if _INTERVALS[0] <= step * scale <= _INTERVALS[1])
    return next(paced, None) or next(dated, None)


def _date_units(counts: Sequence[float]) -> list[float]:
    """The seconds for each count that make the first a date of our time."""
    return [scale for scale in TIME_UNITS.values() if scale and _EPOCH[0] <= counts[0] * scale <= _EPOCH[1]]


def _may_number_frames(counts: Sequence[float]) -> bool:
    """Whether these could be every nth frame's numbers. A clock's steps are uneven, or as long as a usual frame."""
    steps = [b - a for a, b in pairwise(counts) if b > a]
    if not isinstance(counts[0], int) or counts[0] >= _EPOCH[0] or (step := median_low(steps)) > _DOUBTFUL_STEPS[1]:
        return False
    even = all(other % min(steps) == 0 for other in steps)
    return step < _DOUBTFUL_STEPS[0] or (even and step not in _CAMERA_STEPS)
