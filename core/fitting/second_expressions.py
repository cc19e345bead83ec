"""Another sculptor's version of some channels, on the face model's vertices. No two sculptors smile alike."""

from pathlib import Path

import numpy as np

from ..arrays import Floats
from ..files import atomic_path
from ..model.face_model import SHIPPED_MODEL
from .front_view import front_view
from .registration import FittedFace
from .template import TargetSurface, bend_template, load_template
from .transfer import transfer

FORMAT_VERSION = 1
SHIPPED = SHIPPED_MODEL.with_name("second_expressions.npz")

_MM = 0.001


def save_second_expressions(shapes: Floats, path: Path) -> None:
    """Store offsets (52, N, 3) as half floats, in millimetres."""
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, version=FORMAT_VERSION, offsets=(shapes / _MM).astype(np.float16))


def second_expressions(face: FittedFace, landmarks: Floats) -> Floats:
    """(52, n, 3): on the nodes of a fitted face's skin, in the mesh's space. Zero for a channel that has none."""
    with np.load(SHIPPED, allow_pickle=False) as stored:
        offsets = stored["offsets"].astype(float) * _MM
    points, triangles = face.skin.points, face.skin.triangles
    target = TargetSurface(points, triangles)
    fitted, _ = bend_template(target, load_template().landmarks, face.to_head.apply(landmarks))
    shapes = transfer(points, triangles, front_view(points, triangles), fitted, offsets).shapes
    return np.asarray(shapes @ np.linalg.inv(face.to_head.matrix) * offsets.any(axis=(1, 2))[:, None, None])
