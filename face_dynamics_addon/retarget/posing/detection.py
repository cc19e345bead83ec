"""Finding the landmarks of a rig's face, which may not know which way it stands."""

import numpy as np

from ....core.arrays import Floats, Indices
from ....core.errors import FaceDynamicsError
from ....core.fitting.landmark_detection import landmarks_either_way
from ..rig import FaceRig

_STANDING = np.array([[0, 0, 1.0], [0, -1.0, 0]])  # Most characters have Z up, and face -Y.


class NoFaceFound(FaceDynamicsError):
    """The mesh is not like a human face, so its landmarks have to be given."""


def detect_landmarks(rig: FaceRig, points: Floats, triangles: Indices) -> Floats | None:
    """(8, 3) on the face's mesh, which is at rest in the world; None if it has no human face."""
    own = rig.skeleton.axes.T[1:]
    ways = [own] if np.allclose(own, _STANDING, atol=0.1) else [own, _STANDING]
    return next((found for way in ways if (found := landmarks_either_way(points, triangles, *way)) is not None), None)


def no_face(rig: FaceRig) -> NoFaceFound:
    return NoFaceFound(f'No human face was found on "{rig.face.name}". Pick its landmarks.')
