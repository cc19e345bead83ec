"""What of an analysis is worth showing: the top of the force scale, the units that stir, and the chief onsets."""

import numpy as np

from ..action_units import UNITS
from ..arrays import Floats
from ..geometry.surface import lengths
from .units import BLINK, LABELS, Onset, Units, code_of, onsets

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
    """Intensities (T,) by code, such as AU12_L: each side, or the whole, of the units that stir at some time."""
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
