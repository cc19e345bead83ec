"""Pose and expression from heights along the normals: sparse, bounded least squares. The paper leaves this out."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats

MOST = 1.25
"""The greatest weight while fitting: people pull faces past the model's. A take stops at 1."""

_PIVOTS = 5
POSE_STEADINESS = np.array([300.0] * 3 + [3e4] * 3)  # Keeps the step of a barely seen pose finite.


@dataclass(frozen=True, eq=False)
class Evidence:
    """What heights say about an expression w (..., K), once the pose has done all that it can.

    Their cost is w.curvature.w / 2 - pull.w, and the pose's step is `step - coupling @ w`.
    """

    curvature: Floats
    pull: Floats
    step: Floats
    coupling: Floats

    def pose_step(self, weights: Floats) -> Floats:
        """(..., 6)"""
        return self.step - (self.coupling @ weights[..., None])[..., 0]


def weigh(curvature: Floats, pull: Floats) -> Evidence:
    """Eliminate the pose from normal equations (..., 6 + K, 6 + K) and (..., 6 + K)."""
    of_pose = curvature[..., :6, :6] + np.diag(POSE_STEADINESS)
    solved = np.linalg.solve(of_pose, np.concatenate([curvature[..., :6, 6:], pull[..., :6, None]], axis=-1))
    removed = curvature[..., 6:, :6] @ solved
    return Evidence(
        curvature[..., 6:, 6:] - removed[..., :-1], pull[..., 6:] - removed[..., -1], solved[..., -1], solved[..., :-1]
    )


def bounded_minimum(curvature: Floats, pull: Floats, guess: Floats) -> Floats:
    """The w (..., K) from 0 to `MOST` with the least w.curvature.w / 2 - pull.w, by block pivoting from a guess."""
    diagonal = np.einsum("...kk->...k", curvature)
    weights, state, identity = guess, None, np.eye(guess.shape[-1])
    for _ in range(_PIVOTS):
        alone = weights + (pull - (curvature @ weights[..., None])[..., 0]) / diagonal
        previous, state = state, np.sign(alone - np.clip(alone, 0, MOST))
        if previous is not None and (state == previous).all():
            break
        free = state == 0
        system = np.where(free[..., None], curvature, identity)
        weights = np.linalg.solve(system, np.where(free, pull, MOST * (state > 0))[..., None])[..., 0]
    return np.where(free, np.clip(weights, 0, MOST), MOST * (weights > MOST / 2))
