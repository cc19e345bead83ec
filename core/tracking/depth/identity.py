"""Identity calibration: the performer's face shape, from the first frames that show it (Sheng et al., section B.3)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...arrays import Floats
from ...captures.capture import Frame
from ...geometry import poses
from . import visibility
from .following import Follower, is_same_person, redetect
from .frame_fit import Fit, Terms, fit_frame, fit_from_pose, point_to_plane_jacobian
from .personal_model import NOISE, SHAPE_ERROR, SIZE_SPREAD, PersonalModel, displacement_prior, personalise, size_of

CALIBRATION_FRAMES = 90
_KEY_INTERVAL = 6  # frames between those that the identity is fitted to
_OUTLIER = 1.8  # A key frame that scores this many times the median is a wrong fit, or mostly hidden.
_KEYS_PER_UPDATE = 5
_STRICT_SPARSITY, _STRICT_RIDGE = 40, 150  # while calibrating, so that face shape is not fitted as expression
_INDEPENDENT_FRAMES = 1.0  # The model misses a face in the same way in every frame, so many frames count as few.
_SHARED_NOISE = 3.0  # Successive frames share much of their error, too.
_EXPRESSIVE = 0.25  # Skin that an expression moves by x adds this times x^2 to the variance of a measured displacement.

_Keys = list[tuple[Frame, Fit]]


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


def calibrate_identity(
    average: PersonalModel, pose: Floats, frames: Sequence[Frame], terms: Terms
) -> tuple[DisplacementPosterior, Frame, Fit]:
    """Follow the face that a scaled pose finds in `frames[0]`, and refit the identity as key frames collect.

    Returns the displacement map of the key frames, the best key frame, and the personalised model's fit to it.
    """
    strict = replace(terms, sparsity=_STRICT_SPARSITY, ridge=_STRICT_RIDGE)
    identity = np.zeros_like(average.identity)
    identity[0] = np.log(poses.scale_of(pose)) / SIZE_SPREAD
    person = personalise(average.samples, identity)
    key_frames = [(frames[0], fit_from_pose(person, poses.unscaled(pose), frames[0], strict))]
    for _ in range(2):
        person, key_frames = _update_identity(person, key_frames, strict, from_pose=True)

    follower: Follower | None = Follower(key_frames[0][1], strict)
    for index, frame in enumerate(frames[1:], 1):
        is_key = index % min(_KEY_INTERVAL, len(frames) // _KEY_INTERVAL + 1) == 0
        fit = follower.advance(person, frame) if follower else None
        if not fit:
            found = redetect(person, frame, strict) if is_key else []
            fit = next(
                (each for each in found if is_same_person(each, [key.shape_cost for _, key in key_frames])), None
            )
            follower = Follower(fit, strict) if fit else None
        if fit and is_key:
            key_frames.append((frame, fit))
            if len(key_frames) % _KEYS_PER_UPDATE == 0:
                person, key_frames = _update_identity(person, key_frames, strict)
    person, key_frames = _update_identity(person, key_frames, strict)

    posterior = DisplacementPosterior(person)
    for _, fit in key_frames if terms.identity else ():
        posterior.add(fit)
    frame, fit = min(key_frames, key=lambda key: key[1].score)
    return posterior, frame, fit_frame(posterior.applied_to(person), fit.pose, fit.expression, frame, terms)


def _update_identity(
    person: PersonalModel, key_frames: _Keys, strict: Terms, from_pose: bool = False
) -> tuple[PersonalModel, _Keys]:
    """One update of the identity, and the key frames fitted again to it."""
    if not strict.identity:
        return person, key_frames
    median = np.median([fit.score for _, fit in key_frames])
    key_frames = [key for key in key_frames if key[1].score <= _OUTLIER * median]
    person = _solve_identity(person, [fit for _, fit in key_frames])
    if from_pose:
        return person, [(frame, fit_from_pose(person, fit.pose, frame, strict)) for frame, fit in key_frames]
    return person, [(frame, fit_frame(person, fit.pose, fit.expression, frame, strict)) for frame, fit in key_frames]


def identity_jacobian(person: PersonalModel) -> Floats:
    """(1 + I, P): the derivative of each sample's position along its normal, by log size and by identity mode."""
    shapes = size_of(person.identity) * person.samples.identity_basis
    return np.einsum("kip,ip->kp", np.concatenate([SIZE_SPREAD * person.points[None], shapes]), person.normals)


def _solve_identity(person: PersonalModel, fits: Sequence[Fit]) -> PersonalModel:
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
        priors = np.diag(np.r_[np.ones(6), np.full(active.sum(), _STRICT_RIDGE)])
        coupling = weighted @ jacobian.T
        solved = np.linalg.solve(weighted @ frame_jacobian.T + priors, coupling)
        rhs += jacobian @ (weights * fit.matches.distances) - solved.T @ (weighted @ fit.matches.distances)
        hessian -= coupling.T @ solved
        total += weights
    hessian += (jacobian * total) @ jacobian.T
    share = _INDEPENDENT_FRAMES / len(fits)
    step = np.linalg.solve(share * hessian + np.eye(len(jacobian)), share * rhs - person.identity)
    return personalise(person.samples, person.identity + step)
