"""Poses: matrices (..., 3, 4) from the head's space to the camera's, which may hold a uniform scale."""

import numpy as np

from ..arrays import Floats

_GENERATORS = np.cross(np.eye(3)[None], np.eye(3)[:, None]).reshape(3, 9)  # a vector's cross-product matrix


def rotation_matrices(vectors: Floats) -> Floats:
    """(..., 3, 3) from rotation vectors (..., 3), by Rodrigues' formula."""
    cross = (vectors @ _GENERATORS).reshape(*vectors.shape, 3)
    angle = np.sqrt((vectors * vectors).sum(axis=-1))[..., None, None] + 1e-12
    return np.eye(3) + np.sin(angle) / angle * cross + 2 * (np.sin(angle / 2) / angle) ** 2 * (cross @ cross)


def moved(poses: Floats, steps: Floats) -> Floats:
    """The poses after steps (..., 6 or 7) in the head's space: a rotation vector, a translation, and log scale."""
    linear = poses[..., :3]
    rotated = linear @ rotation_matrices(steps[..., :3])
    if steps.shape[-1] > 6:
        rotated = rotated * np.exp(steps[..., 6, None, None])
    return np.concatenate([rotated, poses[..., 3:] + linear @ steps[..., 3:6, None]], axis=-1)


def jacobian(points: Floats, normals: Floats) -> Floats:
    """(7, P): the derivative of each point's (3, P) position along its normal (3, P), by each part of a step."""
    (x, y, z), (u, v, w) = points, normals
    return np.array([y * w - z * v, z * u - x * w, x * v - y * u, u, v, w, x * u + y * v + z * w])


def scale_of(poses: Floats) -> Floats:
    return np.cbrt(np.linalg.det(poses[..., :3]))


def unscaled(pose: Floats) -> Floats:
    return np.column_stack([pose[:, :3] / scale_of(pose), pose[:, 3]])


def between(first: Floats, second: Floats) -> Floats:
    """(..., 6): the step from one unscaled pose to another, for rotations of less than a right angle."""
    back = first[..., :3].swapaxes(-1, -2)
    axis = (back @ second[..., :3]).reshape(*back.shape[:-2], 9) @ _GENERATORS.T / 2
    sine = np.clip(np.sqrt((axis * axis).sum(axis=-1, keepdims=True)), 1e-12, 1)
    return np.concatenate([axis * np.arcsin(sine) / sine, (back @ (second - first)[..., 3:])[..., 0]], axis=-1)
