"""Matrices as the translations, rotations and scales that files animate."""

import numpy as np
from mathutils import Matrix

from ...core.arrays import Floats
from ...core.geometry.rotations import normalised, unflipped

Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
"""From Blender's axes to those of glTF and FBX."""


def decompose(matrices: Floats) -> tuple[Floats, Floats, Floats]:
    """Translations (F, 3), quaternions (F, 4) as x, y, z, w that never jump in sign, and scales (F, 3)."""
    parts = [Matrix(rows).decompose() for rows in matrices.tolist()]
    translations, quaternions, scales = (np.array([each[:] for each in part]) for part in zip(*parts, strict=True))
    return translations, normalised(unflipped(np.roll(quaternions, -1, axis=1))), scales
