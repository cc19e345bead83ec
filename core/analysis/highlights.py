"""What to show of an analysis: the top of the force scale, the active units, the chief onsets and the peaks."""

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from ..action_units import UNITS
from ..arrays import Floats, Indices
from ..geometry.surface import lengths
from .units import BLINK, LABELS, NUMBERS, Onset, Units, code_of, onsets

MOST_MARKERS = 40

_BRIGHT_AREA = 0.01  # This share of the skin passes the top of the scale at some time.
_LEAST_SHOWN = 0.5  # the least intensity that earns a bar
_MARKER_GAP = 0.4  # seconds
_RISE = 0.5  # seconds after its onset in which a unit's strength is judged
_MOST_NAMED = 3  # units on one marker


def brightest_force(activations: Floats, forces: Floats, areas: Floats) -> float:
    """A top for the colour scale, from activations (T, K) of forces (K, n, 3), at the frames where each peaks."""
    if not len(forces):
        return 0.0
    peaks = activations[np.unique(np.abs(activations).argmax(axis=0))]
    sizes = lengths(np.tensordot(peaks, forces, 1)).max(axis=0)
    order = np.argsort(-sizes)
    return float(sizes[order[np.searchsorted(areas[order].cumsum(), _BRIGHT_AREA * areas.sum())]] or sizes.max())


def bar_columns(units: Units) -> dict[str, Floats]:
    """Intensities (T,) by code, such as AU12_L: each side, or the whole, of the units that are active at some time."""
    active = {number for number, side in LABELS if (units.intensity_of(number, side) >= _LEAST_SHOWN).any()}
    shown = sorted(label for label in LABELS if label[0] in active and bool(label[1]) == UNITS[label[0]].sided)
    return {code_of(*label): units.intensity_of(*label) for label in shown}


def marked_onsets(units: Units) -> list[tuple[str, int]]:
    """The name and row of at most `MOST_MARKERS` markers. Onsets close together share one; blinks come last."""

    def strength(onset: Onset) -> tuple[bool, float]:
        rising = slice(*np.searchsorted(units.times, [onset.time, onset.time + _RISE]))
        return onset.unit != BLINK, float(np.nanmax(units.intensity_of(onset.unit, onset.side)[rising]))

    groups: list[list[Onset]] = []
    for onset in onsets(units):
        if not groups or onset.time - groups[-1][0].time > _MARKER_GAP:
            groups.append([])
        groups[-1].append(onset)
    markers = []
    for group in sorted(sorted(groups, key=lambda group: max(map(strength, group)))[-MOST_MARKERS:]):
        codes = dict.fromkeys(code_of(each.unit, each.side) for each in sorted(group, key=strength, reverse=True))
        markers.append((" ".join(list(codes)[:_MOST_NAMED]), int(np.searchsorted(units.times, group[0].time))))
    return markers


_PEAK_BLUR = 0.2  # seconds

_BLINK_WEIGHT = 0.1  # What a blink counts for, beside other units.

_PEAK_GAP = 0.3  # seconds to each side in which a peak is the highest

_LOWEST_PEAK = 0.1  # of the highest peak

_REPEAT_PENALTY = 0.7  # The share of its score that a peak loses if the same expression was chosen already.


def peak_rows(units: Units, most: int) -> Indices:
    """Up to `most` rows, in order of time, at which total intensity peaks. Different expressions are preferred."""
    rate = 1 / np.median(np.diff(units.times))
    wholes = slice(len(NUMBERS))
    shown = np.nan_to_num(units.intensity[:, wholes] * units.presence[:, wholes])
    shown[:, NUMBERS.index(BLINK)] *= _BLINK_WEIGHT
    total = np.linalg.norm(shown, axis=1)
    effort = uniform_filter1d(total, min(2 * round(_PEAK_BLUR * rate / 2) + 1, len(total))) * (total > 0)
    highest = maximum_filter1d(effort, min(2 * round(_PEAK_GAP * rate) + 1, 2 * len(total)))
    rows = np.flatnonzero((effort == highest) & (effort > _LOWEST_PEAK * effort.max()))
    faces, novelty, chosen = shown[rows] / total[rows, None], np.ones(len(rows)), list[int]()
    while len(chosen) < most and novelty.any():
        best = int(np.argmax(effort[rows] * novelty))
        chosen.append(rows[best])
        similarity = faces @ faces[best]
        novelty = np.minimum(novelty, 1 - _REPEAT_PENALTY * similarity**2)
        novelty[(np.abs(units.times[rows] - units.times[rows[best]]) <= _PEAK_GAP) | np.isclose(similarity, 1)] = 0
    return np.sort(np.array(chosen, int))
