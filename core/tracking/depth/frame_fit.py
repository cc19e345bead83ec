"""Fitting a personalised model to one depth frame: Gauss-Newton over pose and expression together."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Mask
from ...captures.capture import Frame
from ...channels import CHANNELS
from ...geometry import poses
from . import visibility
from .alignment import align
from .least_squares import marginalise_pose, solve_box_qp
from .personal_model import PersonalModel, Surface
from .surface_samples import TRACKED_CHANNELS
from .visibility import Correspondences

JAW = [CHANNELS[channel] for channel in TRACKED_CHANNELS].index("jawOpen")
COARSE = 350
"""The number of surface samples that is enough for rigid alignment."""

_SUBTLE = ("mouthClose", "mouthDimple", "mouthPress", "mouthShrug", "nose", "cheekSquint", "browOuter", "eye")
_FOLLOWED = np.flatnonzero([not CHANNELS[channel].startswith(_SUBTLE) for channel in TRACKED_CHANNELS])
"""The channels that move the skin far enough to matter from frame to frame. The others wait for the refinement."""

_CONVERGED = 0.004  # metres; iteration ends once a step moves no sample further than this along its normal
_OCCLUDER = 0.012  # metres; what stands further off the skin is not part of the face
_WEIGHT_CHANGE = 0.06  # How far a weight may move from one frame to the next.
_FLOW = 0.3  # The share of the last frame's residuals that is expected in this one.
_ICP_GATE = 0.03  # metres; without the visibility term, every point that is nearer than this counts in full
_JAW_GUESSES = (0.0, 0.45, 0.9)  # A wide-open mouth is a local minimum for a fit that starts closed.
_APPROACH = (0.008, 0.005, 0.003, 0.002)  # metres of blur


class Shares(NamedTuple):
    """The shares of a face that are on the measured surface, behind it and in front of it."""

    visible: float
    occluded: float
    floating: float


@dataclass(frozen=True)
class Terms:
    """The terms of the objective. The first three can be turned off, to measure what each contributes."""

    visibility: bool = True
    identity: bool = True
    flow: bool = True
    sparsity: float = 2.5
    """With `ridge`, an elastic net: each channel's weight w costs sparsity * w + ridge * w^2 / 2."""
    ridge: float = 7

    def robust_weights(self, residuals: Floats, variances: Floats) -> Floats:
        if self.visibility:
            return visibility.robust_weights(residuals, variances)
        return (np.abs(residuals) < _ICP_GATE) / variances


@dataclass(frozen=True, eq=False)
class Fit:
    person: PersonalModel
    pose: Floats
    """(3, 4)"""
    expression: Floats
    """(K,)"""
    surface: Surface
    matches: Correspondences
    """With the distances that remain after the last step."""

    @cached_property
    def score(self) -> float:
        """The ray visibility score. Lower is better."""
        return float(self.matches.score(self.costs, self.surface.on_face))

    @cached_property
    def shape_cost(self) -> float:
        """The mean cost of the unoccluded part of the face: how much its shape differs from the model's."""
        near = self.matches.confidence * self.surface.on_face * (np.abs(self.matches.distances) < _OCCLUDER)
        return float(self.costs @ near / max(near.sum(), 1e-9))

    @cached_property
    def labels(self) -> Mask:
        """(3, P): the samples that are on the surface, behind it and in front of it."""
        return np.array(self.matches.labels(self.surface.variances))

    @cached_property
    def costs(self) -> Floats:
        return self.matches.costs(self.surface.variances)

    @cached_property
    def shares(self) -> Shares:
        return Shares(*self.matches.share(self.labels, self.surface.on_face).tolist())


def fit_frame(
    person: PersonalModel,
    pose: Floats,
    expression: Floats,
    frame: Frame,
    terms: Terms,
    earlier: Fit | None = None,
    iterations: int = 4,
) -> Fit:
    """Minimise the robust point-to-plane error plus the prior, from a pose (3, 4) and expression (K,) that are near.

    With the `earlier` frame's fit, a share of its residuals is expected again: the paper's depth flow.
    """
    expected: Floats | float = 0.0
    if earlier and terms.flow:
        expected = np.float32(_FLOW) * earlier.matches.distances * earlier.labels[0]
    shapes = person.shapes[_FOLLOWED, :3]
    slack = np.float32(_WEIGHT_CHANGE**2) * person.squared_reach  # Extra variance: skin that moved is no occluder.
    for _ in range(iterations):
        surface = person.surface(expression)
        matches = visibility.find_correspondences(surface.points, surface.normals, pose, frame)
        residuals = matches.distances - expected
        weights = matches.confidence * terms.robust_weights(residuals, surface.variances + slack)
        slack = slack / 4
        jacobian = point_to_plane_jacobian(surface, shapes)
        weighted = jacobian * weights
        equations = marginalise_pose(weighted @ jacobian.T, weighted @ residuals)

        before = expression[_FOLLOWED]  # The equations are in the change, and the QP is in the new expression.
        rhs = equations.rhs + equations.hessian @ before - terms.sparsity
        after = solve_box_qp(equations.hessian + terms.ridge * np.eye(len(before)), rhs, before)
        step = np.concatenate([equations.pose_step(after - before), after - before])
        pose, expression = poses.moved(pose, step[:6]), np.zeros(len(expression))
        expression[_FOLLOWED] = after
        predicted = step.astype(np.float32) @ jacobian
        if (np.abs(predicted) * matches.facing).max() < _CONVERGED:
            break
    return Fit(person, pose, expression, surface, replace(matches, distances=matches.distances - predicted))


def point_to_plane_jacobian(surface: Surface, shapes: Floats) -> Floats:
    """(6 + K, P): the derivative of each sample's position along its normal, by pose step and by shape (K, 3, P)."""
    of_pose = poses.jacobian(surface.points, surface.normals)[:6]
    return np.vstack([of_pose, np.einsum("kip,ip->kp", shapes, surface.normals)])


def fit_from_pose(person: PersonalModel, pose: Floats, frame: Frame, terms: Terms) -> Fit:
    """The best fit from a rough pose and no expression: each of a few jaw openings is aligned and fitted."""
    fits = []
    for opening in _JAW_GUESSES:
        expression = opening * (np.arange(len(TRACKED_CHANNELS)) == JAW)
        near = align(person.surface(expression).coarse(COARSE), pose[None], frame, _APPROACH)[0][0]
        fits.append(fit_frame(person, near, expression, frame, terms, iterations=6))
    return best_fit(fits)


def best_fit(fits: list[Fit]) -> Fit:
    """Compared at the same variances, since a strong expression widens its own and so lowers its score."""
    variances = np.mean([fit.surface.variances for fit in fits], axis=0)
    return min(fits, key=lambda fit: float(fit.matches.score(fit.matches.costs(variances), fit.surface.on_face)))
