"""Sparse least squares within bounds, for many right-hand sides at once."""

import numpy as np

from ..arrays import Floats

_ITERATIONS = 200
_PENALTY = 0.1  # ADMM's, for a Hessian with a unit diagonal
_RELAXATION = 1.6


def bounded_lasso(hessian: Floats, rhs: Floats, costs: Floats, low: Floats, high: Floats) -> Floats:
    """(K, M): the x that minimise x^T H x / 2 - b^T x + c^T |x| for low <= x <= high, by ADMM (Boyd et al., 2011).

    H (M, M) is positive definite, and b is (K, M). The costs c and the bounds, which enclose 0, broadcast to that.
    """
    scales = np.sqrt(np.diag(hessian))
    inverse = np.linalg.inv(hessian / np.outer(scales, scales) + _PENALTY * np.eye(len(hessian)))
    rhs, threshold, low, high = rhs / scales, costs / scales / _PENALTY, low * scales, high * scales
    solution, dual = np.zeros_like(rhs), np.zeros_like(rhs)
    for _ in range(_ITERATIONS):
        free = (rhs + _PENALTY * (solution - dual)) @ inverse
        free = _RELAXATION * free + (1 - _RELAXATION) * solution + dual
        solution = (free - free.clip(-threshold, threshold)).clip(low, high)
        dual = free - solution
    return np.asarray(solution / scales)
