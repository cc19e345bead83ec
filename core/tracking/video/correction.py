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
    unmixing: Floats
    """(3 * 52, 52): what to add to those weights, from their `hinges`. It parts movements that look alike."""

    @cached_property
    def unwrapper(self) -> Unwrapper:
        return Unwrapper(self.template)


def hinges(weights: Floats) -> Floats:
    """(T, 3 * 52): the parts of weights (T, 52) above 0, below 0, and above a level that noise seldom reaches."""
    return np.maximum(np.hstack([weights, -weights, weights - _CLEAR]), 0)


@cache
def load_correction() -> Correction:
    with np.load(SHIPPED_CORRECTION, allow_pickle=False) as stored:
        return Correction(**{field.name: stored[field.name].astype(float) for field in fields(Correction)})
