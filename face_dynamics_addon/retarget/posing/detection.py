"""Finding the landmarks of a rig's face."""

from ....core.arrays import Floats, Indices
from ....core.errors import FaceDynamicsError
from ....core.fitting.landmark_detection import landmarks_either_way
from ..rig import FaceRig


class NoFaceFound(FaceDynamicsError):
    """The mesh is not like a human face, so its landmarks have to be given."""


def detect_landmarks(rig: FaceRig, points: Floats, triangles: Indices) -> Floats | None:
    """(8, 3) on the face's mesh, which is at rest in the world; None if it has no human face."""
    return landmarks_either_way(points, triangles, *rig.skeleton.axes.T[1:])


def no_face(rig: FaceRig) -> NoFaceFound:
    return NoFaceFound(f'No human face was found on "{rig.face.name}". Pick its landmarks.')
