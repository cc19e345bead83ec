"""The learnt part of the video tracker, which tools/build_video_correction.py makes.

Its maps are ridge regressions on the F features of shape and the G of flow that `features` gives.
"""

from dataclasses import dataclass, fields
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from ...arrays import Floats
from .flow import Unwrapper

SHIPPED_CORRECTION = Path(__file__).parents[3] / "samples" / "video_correction.npz"

_CLEAR = 0.12
_QUIET, _BUSY = 4, 30  # sums of squared weights, in `scales`: of noise alone, and of many movements at once


@dataclass(frozen=True, eq=False)
class Correction:
    anchors: Floats
    """(478, 3): the vertex of the average face that carries each landmark."""
    template: Floats
    """(478, 3): where the network puts the landmarks on that face."""
    rigidity: Floats
    """(478,): their weights in the alignment."""
    components: Floats
    """(478 * 3, C): from a shape, less the template, to its principal components."""
    absolute: Floats
    """(F + 1, 52): weights from features and a constant, for a person whose resting face is not known."""
    spread: Floats
    """(52,): the standard deviation of those weights over people at rest."""
    relative: Floats
    """(F + G, 52): weights from features, less those of the person's resting face."""
    rotation: Floats
    """(F + G, 3): the rotation vector by which a fitted pose errs, from features less their mean."""
    turning: Floats
    """(G, 3): more of that error, from the parallax."""
    scales: Floats
    """(52,): the standard deviation of the relative weights over all expressions."""
    unmixing: Floats
    """(5 * 52, 52): what to add to them, from their `unmixing_terms`. It parts movements that look alike."""

    @cached_property
    def unwrapper(self) -> Unwrapper:
        return Unwrapper(self.template)


def unmixing_terms(weights: Floats, scales: Floats) -> Floats:
    """(T, 5 * 52), for weights (T, 52) that may be negative.

    They are the parts above 0, below 0, and above a level that noise seldom reaches; and the first again, as far as it
    leads the other channels, and as far as the face is calm. A movement that is made alone is more easily told.
    """
    raised = np.maximum(weights, 0)
    powers = (raised / scales) ** 2
    leading = powers / (powers.sum(axis=1, keepdims=True) + _QUIET)
    calm = _BUSY / (((weights / scales) ** 2).sum(axis=1, keepdims=True) + _BUSY)
    return np.hstack([raised, raised - weights, np.maximum(weights - _CLEAR, 0), raised * leading, raised * calm])


@cache
def load_correction() -> Correction:
    with np.load(SHIPPED_CORRECTION, allow_pickle=False) as stored:
        return Correction(**{field.name: stored[field.name].astype(float) for field in fields(Correction)})
