"""Landmarks with the head's pose taken out, which leaves the shape of the face."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from ...geometry.camera import Camera
from ...geometry.surface import unit


class Aligned(NamedTuple):
    """T pictures of a face."""

    shapes: Floats
    """(T, 478, 3): the landmarks in the head's space."""
    poses: Floats
    """(T, 3, 4): from the head's space to the camera's, for a head of the average size."""
    views: Floats
    """(T, 3): the direction of the camera in the head's space."""


def rays_through(landmarks: Floats, camera: Camera) -> Floats:
    """(..., 3): the point at z = 1 in the camera's space behind each landmark (..., 3)."""
    rays = np.ones(landmarks.shape)
    rays[..., :2] = (landmarks[..., :2] - (camera.cx + 0.5, camera.cy + 0.5)) / (camera.fx, camera.fy)
    return rays


def align(landmarks: Floats, camera: Camera, template: Floats, rigidity: Floats) -> Aligned:
    """Lift landmarks (T, 478, 3) into space, and lay them on a template (478, 3) by weighted Procrustes analysis.

    The network sees only the face, so its depths run along the line of sight, and not along the camera's axis.
    `rigidity` (478,) sums to 1, and is large where expressions move a landmark little.
    """
    rays = rays_through(landmarks, camera)
    sight = unit(rigidity @ rays)[..., None]
    depths = (landmarks[..., 2:] - (rigidity @ landmarks)[:, None, 2:]) * sight[:, 2:] ** 1.5 / camera.fx
    points = rays * ((1 + depths) / (rays @ sight))

    centres, middle = rigidity @ points, rigidity @ template
    points -= centres[:, None]
    left, spreads, right = np.linalg.svd(points.swapaxes(1, 2) @ (rigidity[:, None] * (template - middle)))
    left[..., 2] *= np.linalg.det(left @ right)[:, None]
    rotations = left @ right
    scales = rigidity @ ((template - middle) ** 2).sum(axis=1) / spreads.sum(axis=1, keepdims=True)
    shapes = points @ (rotations * scales[..., None]) + middle
    poses = np.dstack([rotations, scales * centres - rotations @ middle])
    return Aligned(shapes, poses, -(sight.swapaxes(1, 2) @ rotations)[:, 0])
