"""The flesh, reduced to the R keys that carry its motion."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Indices, Mask
from ...geometry.surface import corner_gradients, lengths, weight_matrix
from ...skin.skin import Skin
from ..shots.inertia import acceleration_fields
from ..tissue import Tissue, generalised_force
from .stiffening import Stiffening, find_patches, reduce_stiffening

_SQUEEZE = 0.6  # the share of its depth by which flesh can be pressed towards the bone
_CRUSH = 0.75  # the share of its area that a triangle can lose
_PROBES = 40  # places at which each of these is checked
_SPECK = 5e-7  # Square metres. A smaller triangle counts as this large, so that it cannot lock the face.
_RIDGE = 1e-6


@dataclass(frozen=True, eq=False)
class ReducedFlesh:
    carriers: Mask
    """(K,): the R keys."""
    mass: Floats
    """(K, R): between every key and those."""
    stiffness: Floats
    """(R, R), in the tissue's units."""
    stiffening: Stiffening
    inertia: Floats
    """(R, 3, 4): the generalised force needed to give the skin each of the head's accelerations."""
    clearances: Floats
    """(P, R): the keys may not take these below -1. There a node meets the bone, or a triangle is about to fold."""


def reduce_flesh(tissue: Tissue, depth: Floats, shapes: Floats, carriers: Mask) -> ReducedFlesh:
    """Project the tissue on those of the shapes (K, n, 3) that are `carriers`. `depth` (n,) is as in a `FleshMap`."""
    skin, own = tissue.skin, shapes[carriers]
    stiffness = tissue.project(own)[1]
    inertia = generalised_force(own, acceleration_fields(skin.points, skin.head) * tissue.masses[:, None])
    sags = np.linalg.solve(stiffness + _RIDGE * np.diag(np.diag(stiffness)), inertia.T).T
    motions = np.tensordot(sags, own, 1)
    stiffening = reduce_stiffening(tissue, own, find_patches(tissue, motions))

    normals = skin.normals / (_SQUEEZE * skin.head.metre * np.maximum(depth, 0.001))[:, None]
    typical = sags.T / (lengths(motions).max(axis=1) + 1e-30)
    limits = np.einsum("rni,ni->nr", own, normals), _area_growths(skin, own) / _CRUSH
    clearances = np.vstack([rows[_extremes(rows @ typical)] for rows in limits])
    mass = generalised_force(own * tissue.masses[:, None], shapes)
    return ReducedFlesh(carriers, mass, stiffness, stiffening, inertia.T.reshape(-1, 3, 4), clearances)


def _area_growths(skin: Skin, shapes: Floats) -> Floats:
    """(t, R): the share by which each of the shapes (R, n, 3) starts to enlarge each triangle."""
    gradients = corner_gradients(skin.points, skin.triangles, _SPECK * skin.head.metre**2)
    columns = (3 * skin.triangles[..., None] + np.arange(3)).reshape(-1, 9)
    return np.asarray(weight_matrix(columns, gradients, skin.points.size) @ shapes.reshape(len(shapes), -1).T)


def _extremes(points: Floats) -> Indices:
    """Some rows of points (n, M) that lie far from the origin and from each other: farthest-point sampling."""
    distances = weights = lengths(points)
    chosen: list[int] = []
    while len(chosen) < _PROBES and distances.any():
        chosen.append(int(np.argmax(distances * weights)))
        distances = np.minimum(distances, lengths(points - points[chosen[-1]]))
    return np.array(chosen, int)
