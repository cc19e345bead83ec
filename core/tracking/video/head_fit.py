"""The face model fitted to landmarks: a pose in perspective for each picture, and one identity for them all."""

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Floats, Indices
from ...geometry import poses as rigid
from ...geometry.camera import Camera
from ...geometry.surface import nearest_points
from ...model.face_model import FaceModel
from .alignment import rays_through
from .correction import Correction

FITTED = np.arange(0, 468, 3)
"""The landmarks that are fitted. The network's errors are smooth, so more would add nothing."""

_POSE_STEPS, _IDENTITY_ROUNDS = 2, 4
_NOISE = 0.003  # metres on the face: a landmark's error, if those of all landmarks were independent
_OWN_OFFSET = 0.006  # metres, on the same terms, by which a landmark may lie elsewhere on one person


@dataclass(frozen=True, eq=False)
class LandmarkModel:
    """One person at the L fitted landmarks, in the head's space."""

    identity: Floats
    points: Floats
    """(L, 3)"""
    shapes: Floats
    """(52, L, 3)"""

    def posed(self, weights: Floats) -> Floats:
        """(T, L, 3) for weights (T, 52)."""
        return self.points + np.tensordot(weights, self.shapes, 1)


def average_person(model: FaceModel, correction: Correction) -> LandmarkModel:
    shapes = model.expressions()[:, _vertices(model, correction)]
    identity = np.zeros(len(model.identity_basis))
    return LandmarkModel(identity, correction.template[FITTED], shapes)


def _vertices(model: FaceModel, correction: Correction) -> Indices:
    return nearest_points(model.mean, correction.anchors[FITTED], 1)[1].ravel()


def rays_of(landmarks: Floats, camera: Camera) -> Floats:
    """(T, L, 2): x / z and y / z of the fitted landmarks, from all of them in pixels (T, 478, 3)."""
    return rays_through(landmarks[:, FITTED], camera)[..., :2]


def fit_poses(person: LandmarkModel, weights: Floats, rays: Floats, poses: Floats) -> Floats:
    """(T, 3, 4): the poses that minimise the reprojection error, by Gauss-Newton steps from `poses`."""
    points = person.posed(weights)
    for _ in range(_POSE_STEPS):
        residuals, gradients = _reprojection(points, rays, poses)
        jacobian = np.concatenate([np.cross(points[:, :, None], gradients), gradients], axis=-1)
        rows = jacobian.reshape(len(poses), -1, 6)
        pulls = rows.swapaxes(1, 2) @ residuals.reshape(len(poses), -1, 1)
        poses = rigid.moved(poses, np.linalg.solve(rows.swapaxes(1, 2) @ rows, pulls)[..., 0])
    return poses


def _reprojection(points: Floats, rays: Floats, poses: Floats) -> tuple[Floats, Floats]:
    """Residuals (T, L, 2), in metres at the head, and the projection's derivatives (T, L, 2, 3) by the points."""
    seen = points @ poses[..., :3].swapaxes(1, 2) + poses[:, None, :, 3]
    projected, distances = seen[..., :2] / seen[..., 2:], poses[:, None, 2:, 3]
    gradients = poses[:, None, :2, :3] - projected[..., None] * poses[:, None, 2:, :3]
    return (rays - projected) * distances, gradients * (distances / seen[..., 2:])[..., None]


def fit_identity(
    model: FaceModel, correction: Correction, weights: Floats, rays: Floats, poses: Floats
) -> LandmarkModel:
    """The person whom some pictures show, by turns with their poses. Each landmark also gets an offset of its own."""
    person = average = average_person(model, correction)
    vertices = _vertices(model, correction)
    basis = model.identity_basis[:, vertices].transpose(1, 2, 0)
    for _ in range(_IDENTITY_ROUNDS):
        poses = fit_poses(person, weights, rays, poses)
        residuals, gradients = _reprojection(person.posed(weights), rays, poses)
        # The network errs alike in every picture of one person, so they count as one.
        precision = 1 / (len(poses) * _NOISE**2)
        rows = gradients.swapaxes(0, 1).reshape(len(basis), -1, 3)
        hessians = precision * (rows.swapaxes(1, 2) @ rows)
        pulls = precision * (rows.swapaxes(1, 2) @ residuals.swapaxes(0, 1).reshape(len(basis), -1, 1))
        pulls += hessians @ (person.points - average.points)[..., None]
        # The offsets are eliminated by the Schur complement.
        covariances = np.linalg.inv(hessians + np.eye(3) / _OWN_OFFSET**2)
        kept, flat = np.eye(3) - hessians @ covariances, basis.reshape(-1, basis.shape[2])
        hessian = flat.T @ (kept @ hessians @ basis).reshape(flat.shape) + np.eye(flat.shape[1])
        identity = np.linalg.solve(hessian, flat.T @ (kept @ pulls).ravel())
        moves = basis @ identity
        offsets = (covariances @ (pulls - hessians @ moves[..., None]))[..., 0]
        person = replace(person, identity=identity, points=average.points + moves + offsets)
    return replace(person, shapes=model.expressions(person.identity)[:, vertices])
