"""The small quadratic programme of each step: the nearest point that satisfies linear inequalities."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.linalg.lapack import dposv
from scipy.optimize import nnls

from ..arrays import Floats, Indices

_TOLERANCE = 1e-7  # in the units of a floor
_YIELD = 1e-9  # Each inequality gives way by this share, so that rows which repeat each other have one solution.
_GUESSES = 6


class Projection:
    """Solves min |x - point| subject to rows @ x >= floor, for a run of problems that are much alike.

    The correction is rows^T p for pressures p >= 0, which are zero wherever there is room to spare. What
    pressed in the last problem is nearly what presses in this one, so a guess or two usually settles it.
    """

    def __init__(self, rows: Floats) -> None:
        self._rows = rows
        self._gram = rows @ rows.T
        self._gram[np.diag_indices(len(rows))] = np.maximum(np.diag(self._gram) * (1 + _YIELD), 1e-30)
        self._pressing = np.zeros(len(rows), bool)

    def __call__(self, point: Floats, floor: Floats) -> Floats:
        shortfall = floor - self._rows @ point
        broken = shortfall > _TOLERANCE
        if not broken.any():
            return point
        suspects = self._pressing if self._pressing.any() else broken
        for attempt in range(_GUESSES + len(floor)):
            chosen = suspects.nonzero()[0]
            pressures = self._pressures(chosen, shortfall.take(chosen), guessing=attempt < _GUESSES)
            correction = pressures @ self._rows.take(chosen, 0)
            wrong = shortfall - self._rows @ correction > _TOLERANCE
            wrong[chosen] = pressures < 0
            if not wrong.any():
                break
            suspects = suspects ^ wrong  # Once guessing is over, the set only grows, so the loop ends.
        suspects[chosen] = pressures > 0
        self._pressing = suspects
        return point + correction

    def _pressures(self, chosen: Indices, shortfall: Floats, guessing: bool) -> Floats:
        """The pressures that meet all the chosen inequalities exactly or, past guessing, that solve them properly."""
        if not len(chosen):
            return shortfall
        gram = self._gram.take(chosen, 0).take(chosen, 1)
        if guessing:
            return dposv(gram, shortfall)[1]
        scale = np.diag(gram) ** -0.5
        root = cholesky(gram * np.outer(scale, scale))
        return scale * nnls(root, solve_triangular(root, scale * shortfall, trans="T"), maxiter=30 * len(chosen))[0]
