"""The personalised model at the surface samples: an identity, plus a displacement map for what it cannot express."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...arrays import Floats
from ...geometry import poses
from .surface_samples import LIDS, TRACKED_CHANNELS, SurfaceSamples
from .typical_shapes import lid_rises, typical_additions

SIZE_SPREAD = 0.06
"""The standard deviation of a head's log size."""
NOISE = 0.0013
"""Metres: a sensor's usual error, until the take's own is measured."""
SHAPE_ERROR = 0.14
"""A person's expression differs from the model's by about this share of its motion."""

_UNMODELLED = (0.002, 0.010)  # metres by which a face, and a scalp with hair, depart from the fitted identity


@dataclass(frozen=True, eq=False)
class Surface:
    """A face in one expression, at P samples, in the head's space."""

    points: Floats
    """(3, P)"""
    normals: Floats
    """(3, P)"""
    variances: Floats
    """(P,): of a measured point-to-plane distance, in square metres."""
    on_face: Floats
    """(P,)"""

    def coarse(self, count: int) -> "Surface":
        return Surface(self.points[:, :count], self.normals[:, :count], self.variances[:count], self.on_face[:count])

    def blurred(self, metres: float) -> "Surface":
        """The same surface, tolerant of that much more error."""
        return replace(self, variances=self.variances + np.float32(metres**2))


@dataclass(frozen=True, eq=False)
class PersonalModel:
    samples: SurfaceSamples
    identity: Floats
    """(1 + I,): log size and the model's identity, each in standard deviations."""
    points: Floats
    """(3, P): the identity's neutral face."""
    normals: Floats
    """(3, P)"""
    sculpted: Floats
    """(K, 3, P): how each channel of the face model moves the points."""
    displacement: Floats
    """(P,): metres that the person's skin, or hair, stands out from the identity's."""
    displacement_variance: Floats
    """(P,): the variance of that."""

    @property
    def nose(self) -> Floats:
        """(3,): near the tip of the nose."""
        return self.samples.nose * size_of(self.identity)

    @cached_property
    def shapes(self) -> Floats:
        """(K, 6, P): how each channel moves the points, with what flesh typically adds, and changes the normals."""
        added = np.float32(size_of(self.identity)) * typical_additions(self.samples)
        return np.concatenate([self.sculpted + added, self.samples.normal_offsets], axis=1)

    @cached_property
    def squared_reach(self) -> Floats:
        """(P,): the square of the farthest that any channel moves each sample."""
        return np.einsum("kip,kip->kp", self.shapes[:, :3], self.shapes[:, :3]).max(axis=0)

    @cached_property
    def jacobian(self) -> Floats:
        """(6 + K, P): the neutral face's point-to-plane Jacobian, by pose step and by channel."""
        of_shapes = self.rises(self.shapes[:, :3])
        of_shapes[LIDS] = lid_rises(self.samples) * np.maximum(self.normals[2], 0)
        return np.vstack([poses.jacobian(*self._rest.reshape(2, 3, -1))[:6], of_shapes])

    def rises(self, shapes: Floats) -> Floats:
        """(K, P): how far shapes (K, 3, P) move the neutral face along its normals."""
        return np.einsum("kip,ip->kp", shapes, self._rest[3:])

    @cached_property
    def _rest(self) -> Floats:
        tilt = (self.samples.gradient @ self.displacement).reshape(3, -1) if self.displacement.any() else 0
        return np.vstack([self.points + self.displacement * self.normals, self.normals - tilt])

    @property
    def neutral(self) -> Surface:
        """The face at rest."""
        variances = np.float32(NOISE**2) + self.displacement_variance
        return Surface(self._rest[:3], self._rest[3:], variances, self.samples.on_face)

    def surface(self, expression: Floats) -> Surface:
        """The face with an expression (K,)."""
        active = expression.nonzero()[0]
        change = np.tensordot(expression[active].astype(np.float32), self.shapes[active], 1)
        posed = self._rest + change
        motion = np.einsum("ip,ip->p", change[:3], change[:3])
        variances = self.neutral.variances + np.float32(SHAPE_ERROR**2) * motion
        return Surface(posed[:3], posed[3:], variances, self.samples.on_face)


def displacement_prior(samples: SurfaceSamples) -> Floats:
    """(P,): the variance of the displacement before anything is measured."""
    face, scalp = _UNMODELLED
    return ((face + (scalp - face) * (1 - samples.on_face) ** 2) ** 2).astype(np.float32)


def size_of(identity: Floats) -> float:
    return float(np.exp(SIZE_SPREAD * identity[0]))


def personalise(samples: SurfaceSamples, identity: Floats | None = None) -> PersonalModel:
    """The model's face for an identity, by default the mean one, with no displacement yet."""
    model = samples.model
    if identity is None:
        identity = np.zeros(1 + len(model.identity_basis))
    face, size = model.neutral(identity[1:]), np.float32(size_of(identity))
    sculpted = size * samples.interpolate(model.expressions(identity[1:])[TRACKED_CHANNELS])
    points, variance = size * samples.interpolate(face), displacement_prior(samples)
    return PersonalModel(samples, identity, points, samples.normals(face), sculpted, 0 * variance, variance)
