"""The flesh, reduced to the R keys that carry its motion."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Indices, Mask
from ...geometry.surface import lengths
from ..inertia import acceleration_fields
from ..tissue import Tissue, generalised_force
from .stiffening import Stiffening, find_patches, reduce_stiffening

_SQUEEZE = 0.6  # the share of its depth by which flesh can be pressed towards the bone
_PROBES = 48  # nodes at which that is checked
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
    lifts: Floats
    """(P, R): how far the keys lift some nodes off the bone, as shares of how far those can sink."""


def reduce_flesh(tissue: Tissue, depth: Floats, shapes: Floats, carriers: Mask) -> ReducedFlesh:
    """Project the tissue on those of the shapes (K, n, 3) that are `carriers`. `depth` (n,) is as in a `FleshMap`."""
    skin, own = tissue.skin, shapes[carriers]
    stiffness = tissue.project(own)[1]
    inertia = generalised_force(own, acceleration_fields(skin.points, skin.head) * tissue.masses[:, None])
    sags = np.linalg.solve(stiffness + _RIDGE * np.diag(np.diag(stiffness)), inertia.T).T
    motions = np.tensordot(sags, own, 1)
    stiffening = reduce_stiffening(tissue, own, find_patches(tissue, motions))

    normals = skin.normals / (_SQUEEZE * skin.head.metre * np.maximum(depth, 0.001))[:, None]
    typical = np.einsum("mni,ni->nm", motions, normals) / (lengths(motions).max(axis=1) + 1e-30)
    probes = _extremes(typical)
    lifts = np.einsum("rpi,pi->pr", own[:, probes], normals[probes])
    mass = generalised_force(own * tissue.masses[:, None], shapes)
    return ReducedFlesh(carriers, mass, stiffness, stiffening, inertia.T.reshape(-1, 3, 4), lifts)


def _extremes(points: Floats) -> Indices:
    """Some rows of points (n, M) that lie far from the origin and from each other: farthest-point sampling."""
    distances = weights = lengths(points)
    chosen: list[int] = []
    while len(chosen) < _PROBES and distances.any():
        chosen.append(int(np.argmax(distances * weights)))
        distances = np.minimum(distances, lengths(points - points[chosen[-1]]))
    return np.array(chosen, int)
