"""A single picture, analysed as an expression that is held: forces need several samples."""

from dataclasses import replace

import numpy as np

from ..takes.take import Take
from .analysis import Analysis

_TIMES = np.arange(30) / 30  # seconds


def as_second(take: Take) -> Take:
    """The take's first sample, for a second."""
    return replace(take.rows(np.zeros(len(_TIMES), int)), times=_TIMES)


def one_row(analysis: Analysis) -> Analysis:
    """The middle row of a held take's analysis, at time 0."""
    row, times, units = [len(_TIMES) // 2], _TIMES[:1], analysis.units
    units = replace(units, times=times, intensity=units.intensity[row], presence=units.presence[row])
    return Analysis(times, analysis.tracked[row], analysis.activations[row], units, analysis.notes)
