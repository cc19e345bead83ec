"""Face Landmark Link's CSV: MediaPipe's results under Live Link Face's header, with labels that are true."""

from dataclasses import replace

import numpy as np

from ...arrays import Floats
from ..tables import table_units, timing
from ..tables.table import COUNT, Table
from ..take import Take
from . import mediapipe

COLUMNS = {COUNT}

_SHAPES = 51  # MediaPipe's
_COUNTER_WRAP = 1000  # frames
_SLACK = 1.5  # frames: at a rate such as 29.97, a timecode's frames are rounded down


def recognises(table: Table) -> bool:
    return table.has(COUNT) and np.fmax.reduce(table.columns[COUNT]) == _SHAPES


def read(table: Table, fps: float | None) -> Take:
    columns = dict(table.columns)
    if not np.any(table.stack(["tongueOut"]) > 0):
        columns.pop("tongueOut", None)
    # The program's mark is the irises' places in the picture, from 0 to 1, where the eyes' angles belong.
    irises = table.stack(table_units.EYES)
    if table.has(*table_units.HEAD) and ((irises > 0) & (irises < 1)).all():
        columns["headyaw"], columns["headpitch"] = columns["headpitch"], columns["headyaw"]
        table.notes.append("Swapped HeadYaw with HeadPitch, which Face Landmark Link writes in each other's columns.")
    if table.clock and (times := _counted_times(table)) is not None:
        table, columns = replace(table, clock=[]), columns | {"times": times}
    return mediapipe.read(replace(table_units.as_fractions(table), columns=columns, unread=()), fps, "radians")


def _counted_times(table: Table) -> Floats | None:
    """(T,): seconds, if the digits after the timecode's point count the video's frames. The rate is fitted."""
    seconds, frames = timing.timecodes(table)
    if frames is None or not np.ptp(seconds):
        return None
    frames, counter = frames // 1, np.round(frames % 1 * _COUNTER_WRAP)
    steps, rough = np.diff(counter), np.diff(seconds * (frames.max() + 1) + frames)
    numbers = np.r_[0, np.cumsum(steps + _COUNTER_WRAP * np.round((rough - steps) / _COUNTER_WRAP))]
    seconds, starts = seconds - seconds.mean(), numbers - frames  # the frame at which each row's second began
    rate = seconds @ starts / (seconds @ seconds)
    fits = rate >= 1 and np.abs(starts - starts.mean() - rate * seconds).max() < _SLACK
    return numbers / rate if fits else None
