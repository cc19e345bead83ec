"""The moments of a performance that are worth a picture."""

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from ..arrays import Indices
from .units import BLINK, NUMBERS, Units

_BLUR = 0.2  # seconds
_BLINKING = 0.1  # What a blink counts for, beside other units.
_APART = 0.3  # seconds to each side in which a peak is the highest
_LEAST = 0.1  # of the highest peak
_ALIKE = 0.7  # How much of a peak's worth goes if the same expression was chosen already.


def peak_rows(units: Units, most: int) -> Indices:
    """Up to `most` rows, in order of time, at which the face works hardest. Unlike expressions are preferred."""
    rate = 1 / np.median(np.diff(units.times))
    wholes = slice(len(NUMBERS))
    shown = np.nan_to_num(units.intensity[:, wholes] * units.presence[:, wholes])
    shown[:, NUMBERS.index(BLINK)] *= _BLINKING
    total = np.linalg.norm(shown, axis=1)
    effort = uniform_filter1d(total, min(2 * round(_BLUR * rate / 2) + 1, len(total))) * (total > 0)
    highest = maximum_filter1d(effort, min(2 * round(_APART * rate) + 1, 2 * len(total)))
    rows = np.flatnonzero((effort == highest) & (effort > _LEAST * effort.max()))
    faces, novelty, chosen = shown[rows] / total[rows, None], np.ones(len(rows)), list[int]()
    while len(chosen) < most and novelty.any():
        best = int(np.argmax(effort[rows] * novelty))
        chosen.append(rows[best])
        similarity = faces @ faces[best]
        novelty = np.minimum(novelty, 1 - _ALIKE * similarity**2)
        novelty[(np.abs(units.times[rows] - units.times[rows[best]]) <= _APART) | np.isclose(similarity, 1)] = 0
    return np.sort(np.array(chosen, int))
