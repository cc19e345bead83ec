"""The analysis of a take: its activations and its action units."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Mask
from ..dynamics.controls import Controls
from ..dynamics.inverse import LEAST_FRAMES, Priors
from ..errors import FaceDynamicsError
from ..takes.cleanup import calibrate
from ..takes.take import Take
from . import scored
from .activations import take_activations
from .resting import held_notes, rest_notes
from .subject import standard_subject
from .units import OF_UNITS, Units, find_units, units_of_levels

PRIORS = Priors(response=0.012)
"""A performer's tissue differs from the standard subject's. The response is tuned so that a step does not ring."""


@dataclass(frozen=True, eq=False)
class Analysis:
    times: Floats
    """(T,): seconds."""
    tracked: Mask
    """(T,): the rows in which the face's expression was measured."""
    activations: Floats
    """(T, 52): never negative; NaN where not measured."""
    units: Units
    notes: tuple[str, ...] = ()
    """What the user should know about the result."""


def analyse(
    take: Take, rest: Floats | None = None, controls: Controls | None = None, priors: Priors = PRIORS
) -> Analysis:
    """The activations and action units of a take, on the sample head's tissue with the given `controls`.

    `rest` (52,) is a resting face to subtract, and `priors` regularise the inverse. Raises FaceDynamicsError if the
    take has no expression channels, or too few tracked samples.
    """
    tracked, (weights, notes) = _expressive_rows(take), subtract_rest(take, rest)
    activations = take_activations(take.times, weights, standard_subject().reduced, controls or Controls(), priors)
    return read_units(take, tracked, activations, notes)


def subtract_rest(take: Take, rest: Floats | None) -> tuple[Floats, tuple[str, ...]]:
    """The weights (T, 52) above a resting face (52,), or above 0, and notes that say which."""
    if rest is None:
        return np.maximum(take.weights, 0), tuple(held_notes(take))
    return calibrate(take, rest).weights, tuple(rest_notes(np.where(take.measured, rest, 0)))


def read_units(take: Take, tracked: Mask, activations: Floats, notes: tuple[str, ...] = ()) -> Analysis:
    """The analysis of a take whose activations (T, 52) are known."""
    if scored.is_scored(take):
        units = units_of_levels(take.times, scored.scored_levels(activations))
        return Analysis(take.times, tracked, activations, units, (*notes, scored.NOTE))
    return Analysis(take.times, tracked, activations, find_units(take.times, activations), notes)


def _expressive_rows(take: Take) -> Mask:
    """(T,): the rows that have a channel of some unit. Refuses a take with too few."""
    rows = np.asarray(~np.isnan(take.weights)[:, OF_UNITS].all(axis=1))
    if not rows.any():
        raise FaceDynamicsError(
            "The take has no expression channels, such as jawOpen or mouthSmileLeft, so there is nothing to analyse. "
            "Export it with its blendshapes or action units."
        )
    if rows.sum() < LEAST_FRAMES:
        raise FaceDynamicsError(
            f"The take is too short to analyse: forces need at least {LEAST_FRAMES} tracked samples, and it has "
            f"{rows.sum()}. Use a longer take."
        )
    return rows
