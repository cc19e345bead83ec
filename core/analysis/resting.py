"""What of a take is the performer's resting face, and not an expression."""

import numpy as np

from ..arrays import Floats
from ..channels import CHANNELS
from ..takes.rest import resting_weights
from ..takes.take import Take
from .scored import is_scored
from .units import OF_UNITS, OPPOSITES

_CALMER = 0.25  # The rest is sought in this share of the rows, so that a long expression does not pass for it.
_MOST_AT_REST = 0.45  # A channel that stays higher even then is an expression that is held throughout.
_KEYED = 0.7  # With this share of its calmest face at exactly 0, a take is keyed or calibrated, not raw.
_NOTABLE = 0.2


def resting_face(take: Take) -> Floats:
    """(52,): each channel's value at rest; 0 where the take does not show it."""
    seen = take.rows(np.flatnonzero(~np.isnan(take.weights).all(axis=1)))
    effort = np.nansum(np.abs(seen.weights), axis=1)
    if not effort.min():
        return np.zeros(len(CHANNELS))
    rest = np.nan_to_num(resting_weights(seen.rows(effort <= np.quantile(effort, _CALMER)))).clip(0)
    held = np.maximum(rest, rest[OPPOSITES]) > _MOST_AT_REST
    if np.mean(rest[take.measured] == 0) >= _KEYED and not is_scored(take):  # Most scores of a raw face are 0 too.
        held |= (seen.weights <= 0).any(axis=0) | held[OF_UNITS].any()
    return np.where(held, 0, rest)


def rest_notes(rest: Floats) -> list[str]:
    """A note if enough was taken off that it might have been an expression."""
    notable = [f"{CHANNELS[index]} {rest[index]:.2f}" for index in np.flatnonzero((rest >= _NOTABLE) & OF_UNITS)]
    return [f"Taken for the resting face, and not for an expression: {', '.join(notable)}."] if notable else []
