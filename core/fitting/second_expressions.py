"""Another sculptor's version of some channels, on the face model's vertices. No two sculptors smile alike."""

import numpy as np

from ..arrays import Floats
from ..model.second_shapes import load_second_shapes
from .front_view import front_view
from .registration import FittedFace
from .template import TargetSurface, bend_template, load_template
from .transfer import transfer


def second_expressions(face: FittedFace, landmarks: Floats) -> Floats:
    """(52, n, 3): on the nodes of a fitted face's skin, in the mesh's space. Zero for a channel that has none."""
    offsets = load_second_shapes()
    points, triangles = face.skin.points, face.skin.triangles
    target = TargetSurface(points, triangles)
    fitted, _ = bend_template(target, load_template().landmarks, face.to_head.apply(landmarks))
    shapes = transfer(points, triangles, front_view(points, triangles), fitted, offsets).shapes
    return np.asarray(shapes @ np.linalg.inv(face.to_head.matrix) * offsets.any(axis=(1, 2), keepdims=True))
