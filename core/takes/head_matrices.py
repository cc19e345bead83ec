"""A take's head poses as matrices."""

import numpy as np
from scipy.spatial.transform import Rotation

from ..arrays import Floats, Indices, Mask
from .take import Take


def poses_of(take: Take, rows: Mask | Indices) -> Floats:
    """(R, 3, 4): from the head's space to the camera's, for samples that have a pose."""
    return np.dstack([Rotation.from_quat(take.rotations[rows]).as_matrix(), take.translations[rows]])
