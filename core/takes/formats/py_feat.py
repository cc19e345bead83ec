"""py-feat's CSV: action units as scores from 0 to 1, and in newer files MediaPipe's channels too."""

from dataclasses import replace

import numpy as np

from ...action_units import FULL_INTENSITY, UNITS, Side, weights_of
from ...arrays import Floats
from ..take import Take, unmeasured
from . import mediapipe
from .table import Table
from .timing import times_of

_SCORES = {f"au{number:02}": number for number in UNITS}
COLUMNS = set(_SCORES)


def recognises(table: Table) -> bool:
    return any(map(table.has, _SCORES))


def read(table: Table, fps: float | None) -> Take:
    """Channels count before units, whose scores say how likely a unit is and not how strong."""
    if "Pitch" in table.unread:
        table.notes.append("py-feat's head angles differ in axes and units between its models, and were not read.")
    if table.channels:
        return mediapipe.read(replace(table, unread=()), fps)
    scores: dict[tuple[int, Side], Floats] = {
        (number, ""): table.columns[key] for key, number in _SCORES.items() if table.has(key)
    }
    weights = weights_of(scores, len(table))
    if np.any(weights > 1):
        weights /= FULL_INTENSITY
        table.notes.append("The action units pass 1, so they were read as intensities from 0 to 5.")
    return Take(times_of(table, fps), weights, unmeasured(len(table), 4), unmeasured(len(table), 3))
