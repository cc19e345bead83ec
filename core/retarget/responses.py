"""Playing driven keys through the controls that their drivers read, from measurements of how they respond."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ..arrays import Floats
from .links import total

Control = TypeVar("Control", bound=Hashable)

_STEPS = 2.0 ** np.arange(-10, 9)  # Steps that suit any control, from a bone in metres to a dial in per cent.
_FAINT = 1e-6  # A key that changes by less has not moved.
_NEAR = 1e-3  # Values of a key that differ by less are the same.
_BISECTIONS = 10
_SAMPLES = 24  # of a response that is not a straight line


@dataclass(frozen=True, eq=False)
class DriverResponse:
    """How K keys change as a control moves from rest, in the direction that raises one of them."""

    key: int
    steps: Floats
    """(P,): from 0, all of one sign."""
    changes: Floats
    """(P, K): the column of `key` rises."""

    def steps_to(self, changes: Floats) -> Floats:
        """(S,): the steps that change its own key by so much."""
        return _extrapolated(changes, self.changes[:, self.key], self.steps)

    def changes_at(self, steps: Floats, key: int) -> Floats:
        """(S,): what steps do to any key."""
        return _extrapolated(steps / self.steps[-1], self.steps / self.steps[-1], self.changes[:, key])


def measure(change: Callable[[float], Floats], key: int) -> DriverResponse | None:
    """A key's response, where `change` gives the changes (K,) that a step of the control makes. None if it cannot rise.

    A straight line takes three steps to measure.
    """
    for scales in (_STEPS, -_STEPS):
        first = next(((step, rise) for step in scales[::6] if abs(rise := change(step)[key]) > _FAINT), None)
        if not first or first[1] < 0:
            continue
        steps = first[0] / first[1] * np.array([0, 0.5, 1])
        if np.abs([change(step)[key] for step in steps] - np.array([0, 0.5, 1])).max() > _NEAR:
            steps = np.linspace(*_working_range(lambda step: change(step)[key], scales), _SAMPLES)
        changes = np.array([change(step) for step in steps])
        rising = np.r_[True, np.diff(np.maximum.accumulate(changes[:, key])) > _FAINT]
        if rising.sum() > 1:
            return DriverResponse(key, steps[rising], changes[rising])
    return None


def solve(responses: Sequence[tuple[Control, DriverResponse]], wanted: Sequence[Floats]) -> dict[Control, Floats]:
    """The steps (S,) of each control that give K keys their wanted values (S,), which are NaN where not measured.

    Keys that share a control get the mean of what they ask. Controls that move many keys are set first, and the rest
    make up the difference.
    """
    groups: defaultdict[tuple[Control, bool], list[DriverResponse]] = defaultdict(list)
    for control, response in responses:
        groups[control, response.steps[-1] > 0].append(response)
    missing, terms = list(wanted), defaultdict(list)
    for (control, _), group in sorted(groups.items(), key=lambda item: -np.count_nonzero(item[1][0].changes[-1])):
        asked = np.array([response.steps_to(missing[response.key]) for response in group])
        steps = total(asked) / np.maximum(np.isfinite(asked).sum(axis=0), 1)
        terms[control].append(steps)
        for other, response in responses:
            if other != control and group[0].changes[-1, response.key]:
                missing[response.key] = missing[response.key] - group[0].changes_at(np.nan_to_num(steps), response.key)
    return {control: total(np.array(steps)) for control, steps in terms.items()}


def _working_range(rise: Callable[[float], float], scales: Floats) -> tuple[float, float]:
    """The last step at which a key has not begun to rise, and the first at which it is at 1, or as high as it goes."""
    rises = np.array([rise(step) for step in scales])

    def bracket(level: float) -> tuple[float, float]:
        index = int(np.argmax(rises >= level))
        low, high = scales[index - 1] if index else 0.0, scales[index]
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            low, high = (low, middle) if rise(middle) >= level else (middle, high)
        return low, high

    return bracket(_FAINT)[0], bracket(min(rises.max(), 1) - _FAINT)[1]


def _extrapolated(at: Floats, known: Floats, values: Floats) -> Floats:
    """Linear interpolation that goes on past both ends, at the mean slope."""
    beyond = at - np.clip(at, known[0], known[-1])
    return np.asarray(np.interp(at, known, values) + beyond * (values[-1] - values[0]) / (known[-1] - known[0]))
