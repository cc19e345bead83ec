"""The small quadratic programme of each step: the nearest point that satisfies linear inequalities."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.linalg.lapack import dposv
from scipy.optimize import nnls

from ..arrays import Floats

_TOLERANCE = 1e-7  # in the units of a floor
_YIELD = 1e-9  # Each inequality gives way by this share, so that rows which repeat each other have one solution.
_GUESSES = 6


class Projection:
    """Solves min |x - point| subject to rows @ x >= floor, for a run of problems that are much alike.

    The correction is rows^T p for pressures p >= 0, which are zero wherever there is room to spare. The
    first guess is that those press which the others' last pressures would leave unmet. One or two guesses settle it.
    """

    def __init__(self, rows: Floats) -> None:
        self._rows = rows
        self._gram = rows @ rows.T
        self._gram[np.diag_indices(len(rows))] = np.maximum(np.diag(self._gram) * (1 + _YIELD), 1e-30)
        self._own = np.diag(self._gram).copy()
        self._relief = np.zeros(len(rows))  # What the others' last pressures did for each inequality.

    def __call__(self, point: Floats, floor: Floats) -> Floats:
        shortfall = floor - self._rows @ point - _TOLERANCE
        if shortfall[shortfall.argmax()] <= 0:  # On so few numbers, argmax is several times as fast as any or max.
            return point
        suspects = shortfall > self._relief
        for attempt in range(_GUESSES + len(floor)):
            chosen = suspects.nonzero()[0]
            effects = self._gram.take(chosen, 0)
            pressures = _pressures(effects.take(chosen, 1), shortfall.take(chosen) + _TOLERANCE, attempt < _GUESSES)
            relief = pressures @ effects
            wrong = shortfall > relief
            wrong[chosen] = pressures < 0
            if not wrong[wrong.argmax()]:
                break
            suspects ^= wrong  # Once guessing is over, the set only grows, so the loop ends.
        relief[chosen] -= pressures * self._own.take(chosen)
        self._relief = relief
        return point + pressures @ self._rows.take(chosen, 0)


def _pressures(gram: Floats, shortfall: Floats, guessing: bool) -> Floats:
    """The pressures that meet some inequalities exactly or, past guessing, that solve them properly."""
    if not len(shortfall):
        return shortfall
    if guessing:
        return dposv(gram, shortfall)[1]
    scale = np.diag(gram) ** -0.5
    root = cholesky(gram * np.outer(scale, scale))
    return scale * nnls(root, solve_triangular(root, scale * shortfall, trans="T"), maxiter=30 * len(shortfall))[0]
