"""Learning who the person is as frames arrive (Sheng et al., section B.3)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...arrays import Floats
from . import visibility
from .frame_fit import WARY, Fit, slopes_at
from .personal_model import NOISE, SHAPE_ERROR, SIZE_SPREAD, PersonalModel, personalise, relief_prior, size_of

_INDEPENDENT_FRAMES = 1.0  # The model misses a face in the same way in every frame, so many frames count as few.
_SHARED_NOISE = 3.0  # Successive frames share much of their error, too.
_EXPRESSIVE = 0.25  # Skin that an expression moves by x says little about relief below x times the root of this.


def identity_slopes(person: PersonalModel) -> Floats:
    """(1 + I, P): how far the face moves along its normals with each part of the identity."""
    shapes = size_of(person.identity) * person.probes.identity_basis
    return np.einsum("kip,ip->kp", np.concatenate([SIZE_SPREAD * person.points[None], shapes]), person.normals)


def adapt_identity(person: PersonalModel, fits: Sequence[Fit]) -> PersonalModel:
    """The most probable identity under the model's Gaussian prior, given fits of the present one.

    Each frame's pose and active expression are marginalised out, so that only what they cannot explain counts.
    """
    slopes = identity_slopes(person)
    total, pull = np.zeros_like(person.relief), np.zeros(len(slopes))
    curvature = np.zeros((len(slopes), len(slopes)))
    for fit in fits:
        trust = fit.sight.confidence * visibility.weights(fit.sight.heights, fit.surface.variances)
        active = fit.weights > 0
        own = slopes_at(fit.surface, person.shapes[active, :3])
        weighted = own * trust
        priors = np.diag(np.r_[np.ones(6), np.full(active.sum(), WARY.stiffness)])
        coupling = weighted @ slopes.T
        solved = np.linalg.solve(weighted @ own.T + priors, coupling)
        pull += slopes @ (trust * fit.sight.heights) - solved.T @ (weighted @ fit.sight.heights)
        curvature -= coupling.T @ solved
        total += trust
    curvature += (slopes * total) @ slopes.T
    share = _INDEPENDENT_FRAMES / len(fits)
    step = np.linalg.solve(share * curvature + np.eye(len(slopes)), share * pull - person.identity)
    return personalise(person.probes, person.identity + step)


class Relief:
    """The running posterior of the height at each probe that the identity leaves unexplained."""

    def __init__(self, person: PersonalModel) -> None:
        self._precision = 1 / relief_prior(person.probes)
        self._sum = np.zeros_like(self._precision)

    def add(self, fit: Fit) -> None:
        person, variances, heights = fit.person, fit.surface.variances, fit.sight.heights
        motion = variances - person.doubt - np.float32(NOISE**2)
        noise = np.float32(_SHARED_NOISE * NOISE**2) + motion * np.float32(_EXPRESSIVE / SHAPE_ERROR**2)
        precision = fit.sight.confidence * variances * visibility.weights(heights, variances) / noise
        self._precision += precision
        self._sum += precision * (person.relief + heights)

    def applied_to(self, person: PersonalModel) -> PersonalModel:
        return replace(person, relief=self._sum / self._precision, doubt=1 / self._precision)
