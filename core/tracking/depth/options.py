"""The parts of the tracker that can be turned off, to measure what each contributes."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats
from . import visibility

_GATE = 0.03  # metres; plain ICP counts every point that is nearer than this, in full


@dataclass(frozen=True)
class Terms:
    visibility: bool = True
    identity: bool = True
    flow: bool = True

    def weigh(self, heights: Floats, variances: Floats) -> Floats:
        """Each point's weight in a least-squares step."""
        return visibility.weights(heights, variances) if self.visibility else (np.abs(heights) < _GATE) / variances
