"""Quaternions x, y, z, w over arrays. Unlike SciPy's they let NaN through, and cost nothing to import."""

import numpy as np

from ..arrays import Floats

_AXES = np.eye(4)
_NEXT, _LAST = np.array([[1, 2, 0], [2, 0, 1]])  # the axes after each axis
_I, _J, _K, _ONE = _AXES
_PRODUCTS = np.concatenate([(-_ONE, _K, -_J, _I), (-_K, -_ONE, _I, _J), (_J, -_I, -_ONE, _K), _AXES])
"""(16, 4): Hamilton's table."""


def multiply(first: Floats, second: Floats) -> Floats:
    """(..., 4): the rotation `second`, then `first`."""
    pairs = first[..., :, None] * second[..., None, :]
    return np.asarray(pairs.reshape(*pairs.shape[:-2], 16) @ _PRODUCTS)


def inverse(rotations: Floats) -> Floats:
    """(..., 4): the rotations that undo unit quaternions."""
    return rotations * np.array([-1, -1, -1, 1])


def rotate(rotations: Floats, vectors: Floats) -> Floats:
    """(..., 3): the vectors, turned."""
    twice = 2 * cross(rotations[..., :3], vectors)
    return vectors + rotations[..., 3:] * twice + cross(rotations[..., :3], twice)


def normalised(vectors: Floats) -> Floats:
    """Quaternions, or any vectors along the last axis, with a length of 1."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def about(axis: int, angles: Floats) -> Floats:
    """(..., 4): rotations of `angles` radians about axis 0, 1 or 2."""
    halves = np.asarray(angles)[..., None] / 2
    return np.sin(halves) * _AXES[axis] + np.cos(halves) * _AXES[3]


def from_vectors(vectors: Floats) -> Floats:
    """(..., 4) from rotation vectors (..., 3), whose length is the angle in radians."""
    halves = np.linalg.norm(vectors, axis=-1, keepdims=True) / 2
    return np.concatenate([vectors / 2 * np.sinc(halves / np.pi), np.cos(halves)], axis=-1)


def to_vectors(rotations: Floats) -> Floats:
    """(..., 3): the rotation vectors of unit quaternions, the short way round."""
    vectors, scalars = rotations[..., :3], rotations[..., 3:]
    halves = np.arctan2(np.linalg.norm(vectors, axis=-1, keepdims=True), np.abs(scalars))
    return np.asarray(np.copysign(2, scalars) * vectors / np.sinc(halves / np.pi))


def from_yaw_and_pitch(left: Floats, up: Floats) -> Floats:
    """(..., 4): the rotations that point a head's +Z these radians to its left and up, with no roll."""
    return multiply(about(1, left), about(0, -up))


def yaw_and_pitch(directions: Floats) -> tuple[Floats, Floats]:
    """The radians to the left and up (T,) of directions (T, 3) in a head's axes."""
    x, y, z = directions.T
    return np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))


def scaled(rotations: Floats, share: float) -> Floats:
    """(..., 4): a share of each turn, about the same axis and the short way round."""
    vectors, scalars = rotations[..., :3], rotations[..., 3:]
    if share == 1:
        return np.copysign(1, scalars) * rotations
    sines = np.linalg.norm(vectors, axis=-1, keepdims=True)
    halves = share * np.arctan2(sines, np.abs(scalars))
    axes = np.copysign(1, scalars) * vectors / np.maximum(sines, 1e-30)
    return np.concatenate([np.sin(halves) * axes, np.cos(halves)], axis=-1)


def unflipped(rotations: Floats) -> Floats:
    """The same rotations (T, 4), each with the sign nearest to the one before, so that they can be blended."""
    if len(rotations) < 2:
        return rotations
    known = ~np.isnan(rotations[:, 0])
    run = rotations[known]
    signs = np.ones(len(rotations))
    signs[np.flatnonzero(known)[1:]] = np.cumprod(np.where((run[1:] * run[:-1]).sum(axis=1) < 0, -1, 1))
    return rotations * signs[:, None]


def from_matrices(matrices: Floats) -> Floats:
    """(T, 4) from rotation matrices (T, 3, 3). Each row of 4 q q^T is a multiple of q, and the largest is taken."""
    trace = np.trace(matrices, axis1=1, axis2=2)
    outer = np.empty((len(matrices), 4, 4))
    outer[:, :3, :3] = matrices + matrices.transpose(0, 2, 1) + (1 - trace)[:, None, None] * np.eye(3)
    outer[:, 3, :3] = outer[:, :3, 3] = matrices[:, [2, 0, 1], [1, 2, 0]] - matrices[:, [1, 2, 0], [2, 0, 1]]
    outer[:, 3, 3] = 1 + trace
    return normalised(outer[np.arange(len(outer)), outer.diagonal(axis1=1, axis2=2).argmax(axis=1)])


def cross(first: Floats, second: Floats) -> Floats:
    """As `np.cross`, which takes several times as long to start on a live stream's single samples."""
    return first[..., _NEXT] * second[..., _LAST] - first[..., _LAST] * second[..., _NEXT]
