"""The small quadratic programme of each step: the nearest point that satisfies linear inequalities."""

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.optimize import nnls

from ..arrays import Floats, Mask

_TOLERANCE = 1e-7  # in the units of a floor
_GUESSES = 6


class Projection:
    """Solves min |x - point| subject to rows @ x >= floor, for a run of problems that are much alike.

    The correction is rows^T p for pressures p >= 0, which are zero wherever there is room to spare. What
    pressed in the last problem is nearly what presses in this one, so a guess or two usually settles it.
    """

    def __init__(self, rows: Floats) -> None:
        self._rows = rows
        self._norms = np.maximum(np.linalg.norm(rows, axis=1), 1e-30)
        self._gram = rows @ rows.T
        self._pressing = np.zeros(len(rows), bool)

    def __call__(self, point: Floats, floor: Floats) -> Floats:
        shortfall = floor - self._rows @ point
        broken = shortfall > _TOLERANCE
        if not broken.any():
            return point
        pressing = self._pressing if self._pressing.any() else broken
        for _ in range(_GUESSES):
            chosen = pressing.nonzero()[0]
            if not 0 < len(chosen) <= len(point):
                break
            _, pressures, singular = dposv(self._gram.take(chosen, 0).take(chosen, 1), shortfall.take(chosen))
            if singular:
                break
            correction = pressures @ self._rows.take(chosen, 0)
            wrong = shortfall - self._rows @ correction > _TOLERANCE
            wrong[chosen] |= pressures < 0
            if not wrong.any():
                self._pressing = pressing
                return point + correction
            pressing = pressing ^ wrong
        return point + self._least_distance(shortfall, broken | self._pressing)

    def _least_distance(self, shortfall: Floats, suspects: Mask) -> Floats:
        """The correction from scratch, also where rows are dependent: Lawson and Hanson's reduction to NNLS."""
        needed = shortfall / self._norms
        scale = needed[suspects].max()
        target = np.eye(self._rows.shape[1] + 1)[-1]
        while True:
            chosen = suspects.nonzero()[0]
            system = np.column_stack([self._rows[chosen] / self._norms[chosen, None], needed[chosen] / scale])
            pressures = nnls(system.T, target, maxiter=30 * len(chosen))[0]
            direction = pressures @ system
            correction: Floats = direction[:-1] * (scale / max(1 - direction[-1], 1e-12))
            missed = (shortfall - self._rows @ correction > _TOLERANCE) & ~suspects
            if not missed.any():
                self._pressing = np.bincount(chosen, pressures, len(suspects)) > 0
                return correction
            suspects = suspects | missed
