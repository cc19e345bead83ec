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

    def robust_weights(self, distances: Floats, variances: Floats) -> Floats:
        """Each point's weight in a least-squares step."""
        return (
            visibility.robust_weights(distances, variances)
            if self.visibility
            else (np.abs(distances) < _GATE) / variances
        )
