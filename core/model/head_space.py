"""Bringing a scan of any unit, axes and extent into the head's space, by laying it on the shipped model's face."""

from itertools import product

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ..arrays import Floats, Indices
from ..channels import INDEX
from ..geometry.surface import lengths, unit, vertex_areas
from ..geometry.surface_fields import sample_surface
from .building import NOSE_TIP, Similarity, fit_similarity
from .face_model import load_model

_FACE = 0.085  # metres from the nose tip that every scan is taken to cover
_FACE_SAMPLES, _SCAN_SAMPLES = 600, 30_000
_THINNING = 5  # of both, for the search
_TURNS, _SCALES = 8, (0.75, 1, 1.33)  # first guesses
_FIRST_STEPS, _LAST_STEPS = 20, 100
_FURTHEST = 0.005  # metres, root mean square, between the shipped face and anything that passes for a face


def to_head_space(points: Floats, triangles: Indices, jaw_open: Floats) -> Similarity | None:
    """The map for a neutral scan (N, 3), or None if it is no face.

    The offsets `jaw_open` (N, 3) tell where the chin is, about how large, and which way is down. The rotation about
    that direction is searched for, by ICP.
    """
    model = load_model()
    on_face = (model.outer & (lengths(model.mean - NOSE_TIP) < _FACE))[model.triangles].all(axis=1)
    face = sample_surface(model.mean, model.triangles[on_face], _FACE_SAMPLES) @ model.mean
    own_chin, own_size, own_down = _jaw(model.mean, model.triangles, model.expressions()[INDEX["jawOpen"]])
    chin, size, down = _jaw(points, triangles, jaw_open)
    near = (lengths(points - chin) < 6 * size)[triangles].any(axis=1)
    if not near.any():
        return None
    surface = sample_surface(points, triangles[near], _SCAN_SAMPLES) @ points

    few, coarse = face[::_THINNING], KDTree(surface[::_THINNING])
    level = Rotation.align_vectors(own_down, down)[0]
    guesses = []
    for turn, scale in product(range(_TURNS), _SCALES):
        rotation = Rotation.from_rotvec(2 * np.pi * turn / _TURNS * own_down) * level
        matrix = scale * own_size / size * rotation.as_matrix().T
        guesses.append(_icp(Similarity(matrix, own_chin - chin @ matrix), coarse, few, _FIRST_STEPS))
    distance, onto = _icp(min(guesses, key=lambda guess: guess[0])[1], KDTree(surface), face, _LAST_STEPS)
    return onto if distance < _FURTHEST else None


def _icp(onto: Similarity, scan: KDTree, face: Floats, steps: int) -> tuple[float, Similarity]:
    """Improve a map from the scan to the face; and say how far the face's points then lie from the scan."""
    for _ in range(steps):
        nearest = scan.data[scan.query((face - onto.shift) @ np.linalg.inv(onto.matrix))[1]]
        if not np.ptp(nearest, axis=0).any():
            return np.inf, onto
        onto = fit_similarity(nearest, face, np.ones(len(face)))
    return float(np.sqrt(np.mean(lengths(onto.apply(nearest) - face) ** 2))), onto


def _jaw(points: Floats, triangles: Indices, offsets: Floats) -> tuple[Floats, float, Floats]:
    """The centre and spread of what moves, and the direction in which it does."""
    weights = vertex_areas(points, triangles) * lengths(offsets) ** 2 + np.finfo(float).tiny
    centre = np.average(points, axis=0, weights=weights)
    spread = float(np.sqrt(np.average(lengths(points - centre) ** 2, weights=weights)))
    return centre, spread, unit(weights @ offsets / weights.sum() + 1e-12)
