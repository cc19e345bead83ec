"""Fitting the face model to any head, to give that head the model's expressions.

Landmarks are (8, 3), in the order of `landmarks.LANDMARKS`. Meshes have any unit and axes, and may be whole figures.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..arrays import Floats, Indices
from ..captures.capture import Camera, Frame
from ..channels import CHANNELS
from ..dynamics.head import Head
from ..dynamics.skin import Skin, find_skin
from ..errors import FaceDynamicsError
from ..pose.orientation import REAL_WIDTH, top_slab
from ..surface import KeyedMesh, Sparse, lengths, unit
from ..tracking.detection import find_faces
from ..tracking.person import make_person
from ..tracking.probes import place_probes
from .building import Similarity, fit_similarity
from .front_view import front_view
from .landmarks import EYES, LANDMARKS, NOSE
from .raster import rasterise
from .sheets import pin
from .template import CORNER_REACH, Target, bend_template, load_template
from .transfer import Motions, transfer

_MOST_NODES = 30_000
_HEAD = Head(np.array([0, 0.01, 0.0]), REAL_WIDTH, np.array([0, 1.0, 0]), 0, 0)
_NOSE = 0.025
_CAMERA, _IMAGE, _DISTANCE = Camera(420, 420, 160, 160), (320, 320), 0.65
_WIDTHS = (1.0, 1.25, 0.8)  # Hair and ears widen a head, and a mask is narrower.


@dataclass(frozen=True, eq=False)
class FittedFace:
    to_head: Similarity
    skin: Skin
    motions: Motions


def fit_face(points: Floats, triangles: Indices, landmarks: Floats) -> FittedFace:
    template = load_template()
    to_head = fit_similarity(landmarks, template.landmarks @ template.model.mean, np.ones(len(LANDMARKS)))
    marks = to_head.apply(landmarks)
    skin = _skin(to_head.apply(points), triangles, marks[NOSE])
    view = front_view(skin.points, skin.triangles)
    marks = view.foremost(marks, CORNER_REACH)
    pins, places = [template.landmarks], [marks]
    for eye, on_model in zip(EYES, template.rims, strict=True):
        if (rims := view.eye_rims(marks[eye])) is not None:
            pins.append(on_model)
            places.append(rims.reshape(-1, 3))
    fitted, identity = bend_template(
        Target(skin.points, skin.triangles), Sparse(sparse.vstack(pins)), np.vstack(places)
    )
    expressions = template.model.expressions(identity.clip(-2, 2))
    return FittedFace(to_head, skin, transfer(skin.points, skin.triangles, view, fitted, expressions))


def transfer_channels(points: Floats, triangles: Indices, landmarks: Floats) -> Floats:
    """(52, N, 3): the model's expressions on a mesh (N, 3), in its own space and the order of `CHANNELS`."""
    face = fit_face(points, triangles, landmarks)
    back = np.linalg.inv(face.to_head.matrix)
    return np.array([face.skin.spread @ shape @ back for shape in face.motions.shapes], np.float32)


def find_landmarks(points: Floats, triangles: Indices, up: Floats, forward: Floats) -> Floats | None:
    """The landmarks of the face at the top of a mesh, which looks along `forward` (3,); None if there is none."""
    template = load_template()
    axes = np.column_stack([unit(np.cross(up, forward)), unit(up), unit(forward)])
    upright = points @ axes
    head = top_slab(upright[np.unique(triangles)], np.array([0, 1.0, 0]), 0)
    low, high = head.min(axis=0), head.max(axis=0)
    person = make_person(place_probes(template.model))
    for width in _WIDTHS:
        scale = width * REAL_WIDTH / (high[0] - low[0])
        linear = axes * scale * (1, -1, -1)
        eye = np.array([(low[0] + high[0]) / 2, high[1] - 0.14 / scale, high[2] + _DISTANCE / scale]) @ axes.T
        depth = rasterise((points - eye) @ linear, triangles, _CAMERA, _IMAGE)
        for pose in find_faces(Frame(0, 0, np.nan_to_num(depth, posinf=0).astype(np.float32), 1, _CAMERA), person):
            matrix = linear @ np.linalg.inv(pose[:, :3]).T
            to_head = Similarity(matrix, -eye @ matrix - np.linalg.solve(pose[:, :3], pose[:, 3]))
            skin = _skin(to_head.apply(points), triangles, (template.landmarks @ template.model.mean)[NOSE])
            fitted, _ = bend_template(Target(skin.points, skin.triangles), template.landmarks[:0], np.empty((0, 3)))
            marks = pin(skin.points, skin.triangles, template.landmarks @ fitted) @ skin.points
            return np.asarray((marks - to_head.shift) @ np.linalg.inv(matrix))
    return None


def _skin(points: Floats, triangles: Indices, nose: Floats) -> Skin:
    mesh = KeyedMesh(points, triangles, (), np.empty((0, len(points), 3)))
    return find_skin(mesh, _HEAD, lengths(points - nose) < _NOSE, _MOST_NODES)
