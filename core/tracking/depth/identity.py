"""Estimating the identity and the displacement map from fitted frames (Sheng et al., section B.3)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...arrays import Floats
from . import visibility
from .frame_fit import CALIBRATION_PRIOR, Fit, point_to_plane_jacobian
from .personal_model import NOISE, SHAPE_ERROR, SIZE_SPREAD, PersonalModel, displacement_prior, personalise, size_of

_INDEPENDENT_FRAMES = 1.0  # The model misses a face in the same way in every frame, so many frames count as few.
_SHARED_NOISE = 3.0  # Successive frames share much of their error, too.
_EXPRESSIVE = 0.25  # Skin that an expression moves by x adds this times x^2 to the variance of a measured displacement.


def identity_jacobian(person: PersonalModel) -> Floats:
    """(1 + I, P): the derivative of each sample's position along its normal, by log size and by identity mode."""
    shapes = size_of(person.identity) * person.samples.identity_basis
    return np.einsum("kip,ip->kp", np.concatenate([SIZE_SPREAD * person.points[None], shapes]), person.normals)


def adapt_identity(person: PersonalModel, fits: Sequence[Fit]) -> PersonalModel:
    """The most probable identity under the model's Gaussian prior, given fits of the present one.

    Each frame's pose and active expression are marginalised out, so that only what they cannot explain counts.
    """
    jacobian = identity_jacobian(person)
    total, rhs = np.zeros_like(person.displacement), np.zeros(len(jacobian))
    hessian = np.zeros((len(jacobian), len(jacobian)))
    for fit in fits:
        weights = fit.matches.confidence * visibility.robust_weights(fit.matches.distances, fit.surface.variances)
        active = fit.expression > 0
        frame_jacobian = point_to_plane_jacobian(fit.surface, person.shapes[active, :3])
        weighted = frame_jacobian * weights
        priors = np.diag(np.r_[np.ones(6), np.full(active.sum(), CALIBRATION_PRIOR.ridge)])
        coupling = weighted @ jacobian.T
        solved = np.linalg.solve(weighted @ frame_jacobian.T + priors, coupling)
        rhs += jacobian @ (weights * fit.matches.distances) - solved.T @ (weighted @ fit.matches.distances)
        hessian -= coupling.T @ solved
        total += weights
    hessian += (jacobian * total) @ jacobian.T
    share = _INDEPENDENT_FRAMES / len(fits)
    step = np.linalg.solve(share * hessian + np.eye(len(jacobian)), share * rhs - person.identity)
    return personalise(person.samples, person.identity + step)


class DisplacementPosterior:
    """A running Gaussian estimate of the displacement map, independent at each sample."""

    def __init__(self, person: PersonalModel) -> None:
        self._precision = 1 / displacement_prior(person.samples)
        self._sum = np.zeros_like(self._precision)

    def add(self, fit: Fit) -> None:
        person, variances, distances = fit.person, fit.surface.variances, fit.matches.distances
        motion = variances - person.displacement_variance - np.float32(NOISE**2)
        noise = np.float32(_SHARED_NOISE * NOISE**2) + motion * np.float32(_EXPRESSIVE / SHAPE_ERROR**2)
        precision = fit.matches.confidence * variances * visibility.robust_weights(distances, variances) / noise
        self._precision += precision
        self._sum += precision * (person.displacement + distances)

    def applied_to(self, person: PersonalModel) -> PersonalModel:
        return replace(person, displacement=self._sum / self._precision, displacement_variance=1 / self._precision)
