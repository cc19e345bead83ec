"""Finding the landmarks of a mesh automatically, by running the tracker's detector on a depth image of it."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import dijkstra

from ..arrays import Floats, Indices
from ..captures.capture import Frame
from ..geometry.camera import Camera
from ..geometry.orientation import REAL_WIDTH, top_slab
from ..geometry.raster import rasterise
from ..geometry.surface import lengths, nearest_points, unit
from ..geometry.surface_fields import barycentric_weights
from ..model.building import NOSE_TIP, Similarity, fit_similarity
from ..skin.skin import Skin
from ..tracking.depth.detection import find_faces
from ..tracking.depth.personal_model import personalise
from ..tracking.depth.surface_samples import place_samples
from .front_view import CORNER_REACH, FrontView, front_view
from .landmarks import MOUTH
from .template import TargetSurface, bend_template, head_skin, load_template, match_quality

_CAMERA, _IMAGE = Camera(420, 420, 160, 160), (320, 320)
_STANDPOINT = np.array([0, -0.14, 0.65])  # metres from the top of the head's front
_WIDTHS = (1.0, 1.25, 0.8)  # Hair and ears widen a head, and a mask is narrower.
_HUMAN = 0.57  # The least match quality. The detector also answers to a cartoon, but misplaces its features.
_ON_LIPS = np.array([[0, 0.007, 0], [0, -0.007, 0]])  # metres from the line of the lips
_CORNER_ERROR = 0.012  # metres; the fitted model's mouth is not further off
_PAST_THE_SLIT = 0.002  # metres from where the lips join to the corner that one sees


class FoundFace(NamedTuple):
    to_head: Similarity
    """From the mesh's space to the head's, which the other fields are in."""
    skin: Skin
    fitted: Floats
    """The model's vertices, laid on the skin."""


def detect_human_face(points: Floats, triangles: Indices, up: Floats, forward: Floats) -> FoundFace | None:
    """The human face at the top of a mesh, which looks along `forward`; None if there is none."""
    to_head = _detect(points, triangles, np.column_stack([unit(np.cross(up, forward)), unit(up), unit(forward)]))
    if to_head is None:
        return None
    skin = head_skin(to_head.apply(points), triangles, NOSE_TIP)
    target = TargetSurface(skin.points, skin.triangles)
    fitted, _ = bend_template(target, load_template().landmarks[:0], np.empty((0, 3)))
    return FoundFace(to_head, skin, fitted) if match_quality(target, fitted) >= _HUMAN else None


def find_landmarks(points: Floats, triangles: Indices, up: Floats, forward: Floats) -> Floats | None:
    """(8, 3): the landmarks of the face that `detect_human_face` finds, in the mesh's space."""
    if not (found := detect_human_face(points, triangles, up, forward)):
        return None
    to_head, skin, fitted = found
    view = front_view(skin.points, skin.triangles)
    marks = view.snap(load_template().landmarks @ fitted)
    marks[MOUTH] = _mouth_corners(skin, view, marks[MOUTH])
    return np.asarray((marks - to_head.shift) @ np.linalg.inv(to_head.matrix))


def landmarks_either_way(points: Floats, triangles: Indices, up: Floats, forward: Floats) -> Floats | None:
    """`find_landmarks` for a face that looks along `forward` (3,) or against it."""
    tries = (find_landmarks(points, triangles, up, way) for way in (forward, -forward))
    return next((found for found in tries if found is not None), None)


def carry_landmarks(places: Floats, start: Floats, end: Floats, triangles: Indices) -> Floats:
    """Where places (P, 3) on a mesh (N, 3) are when it has moved from `start` to `end`.

    They keep their offsets from the surface, since a corner of an eye may be marked over its opening.
    """
    pins = barycentric_weights(start, triangles, places)
    before, after = pins @ start, pins @ end
    if not (np.ptp(before, axis=0).any() and np.ptp(after, axis=0).any()):
        return places
    return np.asarray(after + (places - before) @ fit_similarity(before, after, np.ones(len(places))).matrix)


def _detect(points: Floats, triangles: Indices, axes: Floats) -> Similarity | None:
    """The map to the head's space, for a mesh whose left, up and forward are about the columns of `axes`."""
    if not len(triangles):
        return None
    head = top_slab(points[np.unique(triangles)] @ axes, np.array([0, 1.0, 0]), 0)
    low, high = head.min(axis=0), head.max(axis=0)
    average = personalise(place_samples(load_template().model))
    for width in _WIDTHS if high[0] > low[0] else ():
        scale = width * REAL_WIDTH / (high[0] - low[0])
        linear = axes * scale * (1, -1, -1)
        eye = axes @ (np.array([(low[0] + high[0]) / 2, *high[1:]]) + _STANDPOINT / scale)
        depth = np.nan_to_num(rasterise((points - eye) @ linear, triangles, _CAMERA, _IMAGE), posinf=0)
        for pose in find_faces(Frame(0, 0, depth.astype(np.float32), 1, _CAMERA), average):
            matrix = linear @ np.linalg.inv(pose[:, :3]).T
            return Similarity(matrix, -eye @ matrix - np.linalg.solve(pose[:, :3], pose[:, 3]))
    return None


def _mouth_corners(skin: Skin, view: FrontView, near: Floats) -> Floats:
    """(2, 3): where the shortest paths along the skin from one lip to the other turn; `near` if the mouth is sealed."""
    corners, middle = near.copy(), near.mean(axis=0)
    for corner in corners:
        outward = unit((corner - middle) * (1, 0, 0))
        start, end = nearest_points(skin.points, view.foremost((corner + middle) / 2 + _ON_LIPS, 0), 1)[1][:, 0]
        before = dijkstra(skin.edges, indices=start, return_predecessors=True)[1]
        path = [end]
        while before[path[-1]] >= 0:
            path.append(before[path[-1]])
        turn = skin.points[path][np.argmax(skin.points[path] @ outward)] + _PAST_THE_SLIT * outward
        if (turn - corner) @ outward > 0 and lengths((turn - corner)[:2]) < _CORNER_ERROR:
            corner[:2] = turn[:2]
    return view.foremost(corners, CORNER_REACH)
