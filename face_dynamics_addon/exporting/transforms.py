"""Matrices as the translations, rotations and scales that files animate."""

import numpy as np
from mathutils import Euler, Matrix, Quaternion

from ...core.arrays import Floats

Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
"""From Blender's axes to those of glTF and FBX."""


def decompose(matrices: Floats) -> tuple[Floats, Floats, Floats]:
    """Translations (F, 3), quaternions (F, 4) as w, x, y, z that never jump in sign, and scales (F, 3)."""
    parts = [Matrix(rows).decompose() for rows in matrices.tolist()]
    translations, quaternions, scales = (np.array([each[:] for each in part]) for part in zip(*parts, strict=True))
    quaternions[1:] *= np.cumprod(np.where((quaternions[1:] * quaternions[:-1]).sum(axis=1) < 0, -1, 1))[:, None]
    return translations, quaternions / np.linalg.norm(quaternions, axis=1, keepdims=True), scales


def euler_degrees(quaternions: Floats) -> Floats:
    """(F, 3): XYZ angles of quaternions (F, 4), each as near as can be to those before it."""
    angles = [Euler()]
    for turn in quaternions.tolist():
        angles.append(Quaternion(turn).to_euler("XYZ", angles[-1]))
    return np.degrees([each[:] for each in angles[1:]])
