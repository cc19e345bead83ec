"""The small quadratic programme of each step: the nearest point that satisfies linear inequalities."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.linalg.lapack import dposv
from scipy.optimize import nnls

from ..arrays import Floats

_TOLERANCE = 1e-7  # in the units of a floor
_REGULARISATION = 1e-9  # A share of the diagonal, so that rows which repeat each other have one solution.
_GUESSES = 6


class Projection:
    """Solves min |x - point| subject to rows @ x >= floor, for a run of problems that are much alike.

    The correction is rows^T p, with Lagrange multipliers p >= 0. This is an active-set method, warm-started from the
    last problem's multipliers, and it usually takes one or two guesses of the set.
    """

    def __init__(self, rows: Floats) -> None:
        self._rows = rows
        self._gram = rows @ rows.T
        self._gram[np.diag_indices(len(rows))] = np.maximum(np.diag(self._gram) * (1 + _REGULARISATION), 1e-30)
        self._diagonal = np.diag(self._gram).copy()
        self._warm_start = np.zeros(len(rows))  # What the other rows' last multipliers added to each row.

    def __call__(self, point: Floats, floor: Floats) -> Floats:
        violation = floor - self._rows @ point - _TOLERANCE
        if violation[violation.argmax()] <= 0:  # On so few numbers, argmax is several times as fast as any or max.
            return point
        active = violation > self._warm_start
        for attempt in range(_GUESSES + len(floor)):
            chosen = active.nonzero()[0]
            effects = self._gram.take(chosen, 0)
            multipliers = _multipliers(effects.take(chosen, 1), violation.take(chosen) + _TOLERANCE, attempt < _GUESSES)
            correction = multipliers @ effects
            wrong = violation > correction
            wrong[chosen] = multipliers < 0
            if not wrong[wrong.argmax()]:
                break
            active ^= wrong  # Once guessing is over, the set only grows, so the loop ends.
        correction[chosen] -= multipliers * self._diagonal.take(chosen)
        self._warm_start = correction
        return point + multipliers @ self._rows.take(chosen, 0)


def _multipliers(gram: Floats, violation: Floats, guessing: bool) -> Floats:
    """The multipliers that make the rows equalities or, once guessing has failed, the non-negative solution."""
    if not len(violation):
        return violation
    if guessing:
        return dposv(gram, violation)[1]
    scale = np.diag(gram) ** -0.5
    root = cholesky(gram * np.outer(scale, scale))
    return scale * nnls(root, solve_triangular(root, scale * violation, trans="T"), maxiter=30 * len(violation))[0]
