"""When each row was recorded: from a clock, a time column, or frame numbers and a rate."""

import re

import numpy as np

from ...arrays import Floats
from ..options import NeedsRate
from .table import COUNT, Table

TIMECODE_RATE = 60  # Live Link Face counts 60ths at any rate of rows
MAX_HOURS = 6

_UNITS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "msec": 1e-3, "millis": 1e-3, "milliseconds": 1e-3}
_UNITS |= {"us": 1e-6, "ns": 1e-9}
_TIME_NAMES = ("time", "timestamp", "timecode", "t")
TIME_KEYS: dict[str, float | None] = {name + unit: size for name in _TIME_NAMES for unit, size in _UNITS.items()}
TIME_KEYS |= {"seconds": 1.0, "ms": 1e-3, **dict.fromkeys((*_TIME_NAMES, "ts"))}
TIME_KEYS["frametimeinms"] = None  # LibreFace's, which mostly holds seconds
"""Seconds per count, by column; None where the name does not tell."""
_FRAME_KEYS = ("frame", "frameindex", "frameidx", "framenumber", "frameid")
COLUMNS = {*TIME_KEYS, *_FRAME_KEYS, "fps"}

# Seconds between a tracker's samples. The range is under 1000 to 1, so at most one unit puts a step inside it.
_FASTEST, _SLOWEST = 1 / 400, 1.5
_SLOWEST_IN_MICROSECONDS = 0.075  # A longer step could as well be in the 100 ns ticks of Windows and Unity.
_COUNTING_RATES = np.array([10, 12, 15, 20, 24, 25, 30, 48, 50, 60, 90, 100, 120, 240])
_TELLING_ROWS = 20  # A fraction of a frame does not pass for milliseconds over this many rows.
_APP_VALUES = 61  # in a row of Live Link Face's
_DAY = 86_400  # seconds
_CLOCK = re.compile(r"\d{1,6}([:;]\d{1,3}){1,3}([.,]\d{1,12})?", re.ASCII)


def times_of(table: Table, fps: float | None, unit: float | None = None) -> Floats:
    """(T,): seconds. The file's own times count before `fps`. `unit` is seconds per count, if the format fixes it."""
    times = _clock_times(table, fps) if table.clock else _column_times(table, unit)
    if times is None:
        return _counted_times(table, fps)
    if fps and not table.clock:
        table.notes.append(f"The file has its own times, so the rate of {fps:g} fps was not used.")
    return times


def _column_times(table: Table, unit: float | None) -> Floats | None:
    """Seconds from the first row; None if no column holds true times."""
    key = next((key for key in TIME_KEYS if table.has(key) and not np.isnan(table.columns[key]).all()), None)
    if key is None:
        return None
    counts = table.columns[key]
    table.refuse(np.isnan(counts), "the row has no time. Fill it in, or remove the row.")
    counts = counts - counts[0]
    if unit or len(counts) == 1:
        return counts * (unit or 1)
    steps = np.abs(np.diff(counts))
    # Times that stand still for most rows are too coarse; an unnamed unit that counts in ones is a frame number.
    if np.mean(steps > 0) < 1 / 4 or (TIME_KEYS[key] is None and (steps == 1).all()):
        return None
    step = np.median(steps[steps > 0])
    if named := TIME_KEYS[key]:
        return counts * named if step * named >= _FASTEST else None
    slowest = {1: _SLOWEST, 1e-3: _SLOWEST, 1e-6: _SLOWEST_IN_MICROSECONDS, 1e-9: _SLOWEST}
    return next((counts * size for size, limit in slowest.items() if _FASTEST <= step * size <= limit), None)


def _counted_times(table: Table, fps: float | None) -> Floats:
    """Seconds from the frame numbers, or else from the order of the rows."""
    if table.has("fps") and not fps and table.columns["fps"][0] > _FASTEST:
        fps = float(table.columns["fps"][0])
    if not fps and len(table) > 1:
        raise NeedsRate(f"{table.path.name} has no usable times. Give the frame rate at which it was recorded.")
    frames = next((table.columns[key] for key in _FRAME_KEYS if table.has(key)), np.arange(float(len(table))))
    table.refuse(np.isnan(frames), "the row has no frame number. Fill it in, or remove the row.")
    return frames / (fps or 1)


def _clock_times(table: Table, fps: float | None) -> Floats:
    """From MM:SS.fff, HH:MM:SS.fff or HH:MM:SS:FF.fff."""
    whole, frames = timecodes(table)
    if frames is None:
        return whole
    if _has_milliseconds(whole, frames):
        return whole + frames % 1
    rate = _counting_rate(table, whole, frames, fps)
    if ";" in table.clock[0] and rate in (30, 60):
        # Drop-frame timecode skips a few numbers at each minute but every tenth, and its frames run 0.1% slow.
        return (whole + (frames - rate / 15 * (whole // 60 - whole // 600)) / rate) * 1.001
    return whole + frames / rate


def timecodes(table: Table) -> tuple[Floats, Floats | None]:
    """(T,) each: the clock's seconds, counted on past midnight, and its frames if it has any."""
    fields = _clock_fields(table)
    whole = fields[:, :3] @ np.array([3600, 60, 1])[-fields[:, :3].shape[1] :]
    whole[1:] += _DAY * np.cumsum(np.diff(whole) < -_DAY / 2)
    if fields.shape[1] < 4:
        return whole, None
    # A writer that rounds seconds and frames apart can put the row at the turn of a second on the wrong side of it.
    frames = fields[:, 3]
    rise, next_rise = np.diff(whole, prepend=np.nan), np.diff(whole, append=np.inf)
    early = (rise == 0) & (next_rise > 0) & (frames < 1) & (np.roll(frames, 1) >= 2)
    late = (rise == 1) & (next_rise == 0) & (frames >= max(frames.max() - 1, 2)) & (np.roll(frames, -1) < 2)
    return whole + early - late, frames


def _has_milliseconds(whole: Floats, frames: Floats) -> bool:
    """Whether the digits after the point are the second's milliseconds, as some imitators write them.

    They then rise at a tracker's pace all through each second. A fraction of a frame can do so for a few rows only.
    """
    steps = np.diff(whole + frames % 1)
    telling = len(steps) >= _TELLING_ROWS or (np.diff(frames // 1) == 0).any()
    return bool(telling and steps.min() > 0 and _FASTEST < np.median(steps) < _SLOWEST / 10)


def _clock_fields(table: Table) -> Floats:
    """(T, 2 to 4): the numbers between the colons."""
    table.refuse(np.array([not _CLOCK.fullmatch(text) for text in table.clock]), "the timecode is not HH:MM:SS:FF.")
    texts = [text.replace(";", ":").replace(",", ".") for text in table.clock]
    colons = np.array([text.count(":") for text in texts])
    table.refuse(colons != colons[0], "the timecode has another form than the first row's. Correct it.")
    return np.loadtxt(texts, delimiter=":", ndmin=2)


def _counting_rate(table: Table, whole: Floats, frames: Floats, fps: float | None) -> float:
    """How many of a timecode's frames make a second, from where the count starts again."""
    seconds, counts = np.diff(whole), np.diff(frames)
    within, across = counts[(seconds == 0) & (counts > 0)], counts[seconds == 1]
    possible = _COUNTING_RATES[frames.max() < _COUNTING_RATES]
    if not len(possible):
        table.refuse(frames == frames.max(), "the timecode's frame count is too high for any rate. Correct it.")
    usual = float(possible[possible >= TIMECODE_RATE][0])
    if not len(within):
        return usual
    step = float(np.median(within))
    if len(across):
        seen = step - np.median(across)
        nearest = float(possible[np.abs(possible - seen).argmin()])
        if abs(step - 1) < 0.01 and np.count_nonzero(np.abs(step - across - seen) < 0.5) > 1:
            return float(max(np.round(seen), frames.max() // 1 + 1))  # Every frame has a row, so any rate shows.
        # A gap at the turn of a second hides the rate. Fractions of a frame mark the app itself, so allow less.
        if abs(nearest - seen) <= (1 if (frames % 1).any() else step):
            return nearest
    if fps and fps * round(step) > frames.max():
        return fps * round(step)
    # Live Link Face's marks: fractions of a frame, rows that are frames apart, and a count of 0 for a lost face.
    values = table.stack([COUNT])
    if not ((values == _APP_VALUES).any() and ((frames % 1).any() or step > 1 or (values == 0).any())):
        raise NeedsRate(
            f"{table.path.name} does not show how many frames of its timecode make a second. Give the rate."
        )
    table.notes.append(f"The take does not show its timecode's rate, which was taken as {usual:g}.")
    return usual
