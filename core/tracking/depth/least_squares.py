"""The linear algebra of a Gauss-Newton step over pose and expression. The paper solves no expression."""

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Floats

MAX_WEIGHT = 1.25
"""The upper bound while fitting, since real expressions exceed the model's. The take is clipped to 1."""

_PIVOTS = 5
_GRADIENT_STEPS, _MOMENTUM = 30, 0.85
POSE_DAMPING = np.array([300.0] * 3 + [3e4] * 3)  # Keeps the step of a barely seen pose finite.


@dataclass(frozen=True, eq=False)
class NormalEquations:
    """The least-squares problem in the expression w (..., K) alone, with the pose marginalised out.

    The cost is w.hessian.w / 2 - rhs.w. The best pose step for a given w is `pose_offset - coupling @ w`.
    """

    hessian: Floats
    rhs: Floats
    pose_offset: Floats
    coupling: Floats

    def pose_step(self, w: Floats) -> Floats:
        """(..., 6)"""
        return self.pose_offset - (self.coupling @ w[..., None])[..., 0]

    def relative_to(self, origin: Floats) -> "NormalEquations":
        """The same problem in w - origin."""
        return replace(self, rhs=self.rhs - self.hessian @ origin, pose_offset=self.pose_step(origin))


def weighted_hessians(weights: Floats, jacobian: Floats) -> Floats:
    """(T, S, S): J W[t] J^T for weights (T, P) and a Jacobian (S, P), as one matrix product."""
    first, second = np.triu_indices(len(jacobian))
    pair = np.zeros((len(jacobian),) * 2, int)
    pair[first, second] = pair[second, first] = np.arange(len(first))
    return (weights @ (jacobian[first] * jacobian[second]).T).take(pair, axis=1)


def marginalise_pose(hessian: Floats, rhs: Floats) -> NormalEquations:
    """The Schur complement of the pose's block in J^T W J (..., 6 + K, 6 + K) and J^T W r (..., 6 + K)."""
    pose_hessian = hessian[..., :6, :6] + np.diag(POSE_DAMPING)
    solved = np.linalg.solve(pose_hessian, np.concatenate([hessian[..., :6, 6:], rhs[..., :6, None]], axis=-1))
    removed = hessian[..., 6:, :6] @ solved
    reduced = hessian[..., 6:, 6:] - removed[..., :-1]
    return NormalEquations(reduced, rhs[..., 6:] - removed[..., -1], solved[..., -1], solved[..., :-1])


def solve_box_qp(hessian: Floats, rhs: Floats, guess: Floats) -> Floats:
    """Minimise w.hessian.w / 2 - rhs.w for 0 <= w (..., K) <= `MAX_WEIGHT`, by block pivoting from a guess."""
    diagonal = np.einsum("...kk->...k", hessian)
    w, bounds, identity = guess, None, np.eye(guess.shape[-1])
    for _ in range(_PIVOTS):
        unbounded = w + (rhs - (hessian @ w[..., None])[..., 0]) / diagonal
        previous, bounds = bounds, np.sign(unbounded - np.clip(unbounded, 0, MAX_WEIGHT))
        if previous is not None and (bounds == previous).all():
            break
        free = bounds == 0
        system = np.where(free[..., None], hessian, identity)
        w = np.linalg.solve(system, np.where(free, rhs, MAX_WEIGHT * (bounds > 0))[..., None])[..., 0]
    return np.where(free, np.clip(w, 0, MAX_WEIGHT), MAX_WEIGHT * (w > MAX_WEIGHT / 2))


def solve_tied_box_qps(hessians: Floats, rhs: Floats, ties: Floats, guess: Floats) -> Floats:
    """The same for a sequence w (T, K), in which each change also costs ties (T - 1, K) * change^2 / 2.

    By accelerated projected gradients, whose steps come from a diagonal bound on the whole Hessian.
    """
    hessians, rhs, ties, w = (part.astype(np.float32) for part in (hessians, rhs, ties, guess))

    def gradient(hessians: Floats, w: Floats, sign: int) -> Floats:
        product, pulls = (hessians @ w[..., None])[..., 0], ties * (w[1:] + sign * w[:-1])
        product[1:] += pulls
        product[:-1] += sign * pulls
        return product

    scales = np.einsum("tkk->tk", hessians) ** np.float32(-0.5)
    rates, ahead = scales / gradient(np.abs(hessians), scales, 1), w
    for step in range(_GRADIENT_STEPS):
        w, previous = np.clip(ahead + rates * (rhs - gradient(hessians, ahead, -1)), 0, MAX_WEIGHT), w
        ahead = w + np.float32(min(step / (step + 3), _MOMENTUM)) * (w - previous)
    return w
