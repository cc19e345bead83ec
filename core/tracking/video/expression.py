"""Weights from a person's features, measured from their own resting face."""

import numpy as np

from ...arrays import Floats
from ...channels import CHANNELS
from .correction import Correction

UNSEEN = np.isin(CHANNELS, ["tongueOut"])
"""(52,): the channels that landmarks cannot show."""

_REST = 30  # The percentile of a channel that is taken for its rest.
_USUAL = 2.0  # standard deviations over people, within which a resting face is taken for the person's build


def resting_weights(correction: Correction, features: Floats) -> Floats:
    """(52,): what `features @ correction.relative` is when the person of these features (T, F) is at rest.

    An expression that is held throughout stays, as far as it is beyond what people's resting faces show.
    """
    absolute = features @ correction.absolute[:-1] + correction.absolute[-1]
    held = np.maximum(np.percentile(absolute, _REST, axis=0) - _USUAL * correction.spread, 0)
    return np.percentile(features @ correction.relative, _REST, axis=0) - held


def weights_of(correction: Correction, features: Floats, rest: Floats) -> Floats:
    """(T, 52), from 0 to 1."""
    return np.clip(features @ correction.relative - rest, 0, 1) * ~UNSEEN
