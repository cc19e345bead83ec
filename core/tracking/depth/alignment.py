"""Rigid alignment: trust-region Gauss-Newton over rotation and translation, for many poses at once."""

from collections.abc import Sequence

import numpy as np

from ...arrays import Floats
from ...captures.capture import Frame
from ...geometry import poses as pose_maths
from . import visibility
from .personal_model import Surface

STEP_SIZES = np.array([0.1, 0.1, 0.1, 0.01, 0.01, 0.01, 0.05])
"""The radians, metres and log scale that count as one unit of a step."""

_RADIUS = 2.5  # The initial trust radius, in those units.
_SHRINK = 0.35
_DAMPING = 0.5


def align(surface: Surface, poses: Floats, frame: Frame, blurs: Sequence[float]) -> tuple[Floats, Floats]:
    """Improve poses (H, 3, 4) by one step for each of the blurs, in metres. Returns them with their scores (H,).

    Correspondences are found again at each step. A step that raises the score is rejected, and its radius shrinks.
    """
    jacobian = (pose_maths.jacobian(surface.points, surface.normals) * STEP_SIZES[:, None])[:6].astype(np.float32)
    radii = np.full(len(poses), _RADIUS)
    matches = visibility.find_correspondences(surface.points, surface.normals, poses, frame)
    for blur in blurs:
        variances = surface.blurred(blur).variances
        weights = matches.confidence * visibility.robust_weights(matches.distances, variances)
        hessian = (weights[:, None] * jacobian) @ jacobian.T + _DAMPING * np.eye(6)
        rhs = ((weights * matches.distances) @ jacobian.T).astype(float)
        steps = np.linalg.solve(hessian, rhs[..., None])[..., 0]
        steps *= (radii / np.maximum(np.sqrt((steps * steps).sum(axis=1)), radii))[:, None]

        trials = pose_maths.moved(poses, steps * STEP_SIZES[:6])
        tried = visibility.find_correspondences(surface.points, surface.normals, trials, frame)
        scores, before = (each.score(each.costs(variances), surface.on_face) for each in (tried, matches))
        worse = scores > before
        if worse.any():
            trials[worse], scores[worse] = poses[worse], before[worse]
            parts = ("distances", "facing", "measured")
            kept = (np.where(worse[:, None], getattr(matches, part), getattr(tried, part)) for part in parts)
            tried = visibility.Correspondences(*kept)
            radii[worse] = _SHRINK * np.sqrt((steps[worse] ** 2).sum(axis=1)) + 1e-9
        poses, matches = trials, tried
    return poses, scores
