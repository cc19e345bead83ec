"""Which way is up in a mesh's own space."""

import numpy as np
from bpy.types import Object

from ....core.arrays import Floats
from ..armature.joints import Joint
from ..character import armature_of, mesh_of
from .shape_keys import positions

_UP = "face_dynamics_up"
_NEARLY_UP = 0.9  # the cosine of 25 degrees


def remember_up(obj: Object, points: Floats, up: Floats) -> None:
    """Store the up direction of a mesh with these points (N, 3), so that later work does not depend on the pose."""
    mesh_of(obj)[_UP] = {"version": 1, "up": up.tolist(), "extent": _extent(points)}


def transform_up(obj: Object, linear: Floats) -> None:
    """Update the stored up direction for a matrix (3, 3) that has been applied to the mesh."""
    if (stored := mesh_of(obj).get(_UP)) and (keys := mesh_of(obj).shape_keys):
        up = linear @ np.array(stored["up"])
        remember_up(obj, positions(keys.reference_key), up / (np.linalg.norm(up) or 1))


def likely_up(obj: Object, points: Floats) -> Floats:
    """(3,): as remembered, or by how the object stands. Meshes are modelled Z up, or imported Y up."""
    stored = mesh_of(obj).get(_UP)
    if stored and np.allclose(stored["extent"], _extent(points), rtol=0.01):  # Otherwise it was remodelled.
        return np.array(stored["up"])
    axes = Joint(obj).rest_matrix()[:3, :3]
    up = axes[2] / np.maximum(np.linalg.norm(axes, axis=0), 1e-30)
    if armature_of(obj) and up.any():
        return up
    return np.eye(3)[1 if up[1] > _NEARLY_UP else 2]


def _extent(points: Floats) -> list[float]:
    return np.ptp(points, axis=0).tolist() if len(points) else [0.0] * 3
