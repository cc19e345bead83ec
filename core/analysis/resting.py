"""What of a take is the performer's resting face, and not an expression."""

import numpy as np

from ..arrays import Floats
from ..takes.rest import resting_weights
from ..takes.take import Take

_CALMER = 0.25  # The rest is sought in this share of the rows, so that a long expression does not pass for it.
_MOST_AT_REST = 0.45  # A channel that stays higher even then is an expression that is held throughout.


def resting_face(take: Take) -> Floats:
    """(52,): each channel's value at rest; 0 where the take does not show it."""
    seen = take.rows(~np.isnan(take.weights).all(axis=1))
    effort = np.nansum(np.abs(seen.weights), axis=1)
    if not effort.min():  # Only animation, or a take that is calibrated already, comes to exactly 0.
        return np.zeros(take.weights.shape[1])
    rest = resting_weights(seen.rows(effort <= np.quantile(effort, _CALMER)))
    return np.where(rest <= _MOST_AT_REST, np.maximum(rest, 0), 0)
