"""From channel weights to the offsets of controls, through poses, and back."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from ..channels import CHANNELS, INDEX
from ..poses.pose import ControlChannel
from .links import Link

_RIDGE = 1e-4  # of each pose's squared size. It settles the weights of poses that are alike.
_UNCHANGED = 1e-4  # Controls that are this near, as a share of the largest offset, hold the same pose.


def pose_matrix(links: Sequence[Link], controls: Sequence[ControlChannel]) -> Floats:
    """(52, C): the offset of each control for each channel at 1."""
    matrix, columns = np.zeros((len(CHANNELS), len(controls))), {each: at for at, each in enumerate(controls)}
    for link in links:
        for control, offset in link.pose.offsets:
            if control in columns:
                matrix[INDEX[link.channel], columns[control]] += link.weight * offset
    return matrix


def mix_poses(matrix: Floats, weights: Floats) -> Floats:
    """(C, S): the offsets for weights (S, 52). NaN only where none of a control's channels is measured."""
    measured = (matrix.T != 0).astype(np.float32) @ ~np.isnan(weights.T)
    return np.where(measured > 0, matrix.T @ np.nan_to_num(weights.T), np.nan)


def unmix_poses(matrix: Floats, controls: Sequence[ControlChannel], residuals: Floats, prior: Floats) -> Floats:
    """(S, 52): the weights `prior`, changed to add the offsets `residuals` (C, S). NaN for a channel with no pose.

    The change d minimises |A d - r|^2 + ridge |d|^2, and takes no weight below 0. Each kind of control is measured
    in its own largest offset, since lengths, angles and properties have no common unit.
    """
    kinds, largest = np.array([each.kind for each in controls]), np.abs(matrix).max(axis=0)
    units = np.array([largest[kinds == kind].max() or 1 for kind in kinds])
    posed = matrix.any(axis=1)
    shapes, residuals, weights = matrix[posed] / units, residuals.T / units, prior[:, posed]
    if posed.any() and len(edited := np.flatnonzero(np.abs(residuals).max(axis=1) > _UNCHANGED)):
        from scipy.optimize import nnls  # It is slow to load, and an unedited take does without.

        hessian = shapes @ shapes.T
        lower = np.linalg.cholesky(hessian + _RIDGE * np.diag(hessian.diagonal()))
        floors = np.minimum(weights[edited], 0)
        goals = np.linalg.solve(lower, shapes @ residuals[edited].T).T + (weights[edited] - floors) @ lower
        weights[edited] = floors + [nnls(lower.T, goal, maxiter=30 * len(goal))[0] for goal in goals]
    found = np.full(prior.shape, np.nan)
    found[:, posed] = weights
    return found
