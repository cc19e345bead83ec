"""Where lips and eyelids can meet: pairs of nodes that face each other across an opening."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from ..arrays import Floats, Indices, Mask
from ..geometry.surface import averaging, lengths, on_border, unit, vertex_normals
from ..skin.skin import Skin

# Metres on a real head.
GIVE = 0.0002
"""How far surfaces may sink into each other. Without it, lips that are closed at rest would lock every key."""
_OPENING = (-0.004, 0.018)  # Lips are often modelled overlapping; an open eye is this tall.
_ASIDE = 0.004  # The two nodes of a pair stand this nearly one above the other.
_DETOURS = (0.004, 0.015)  # The way round exceeds twice the way across by this: facing or hinged pairs, and others.
_PARTED = 0.003
_SPACING = 0.002
_FACING = 0.25  # The least upward or downward part of a normal.


@dataclass(frozen=True, eq=False)
class Contacts:
    upper: Indices
    """(P,) nodes"""
    lower: Indices
    """(P,) nodes"""
    up: Floats
    """(3,)"""

    def openings(self, fields: Floats) -> Floats:
        """(..., P): the gaps between places (n, 3), or how much displacements (..., n, 3) widen them."""
        return (fields[..., self.upper, :] - fields[..., self.lower, :]) @ self.up

    def parting_forces(self, pressures: Floats, count: int) -> Floats:
        """(n, 3): the forces that push each pair apart with pressures (P,)."""
        net = np.bincount(self.upper, pressures, count) - np.bincount(self.lower, pressures, count)
        return np.outer(net, self.up)


def find_contacts(skin: Skin, jaws: Floats, eyelids: Floats) -> Contacts:
    """Pairs that are close across space but far apart along the skin, with the eyes open and shut.

    A pair must face each other, or be parted or joined by a jaw or eyelid shape (H, n, 3). Otherwise the two sides of
    a thin flap would pass for lips that overlap. On a face with no jaw to tell, it is enough to be far apart indeed.
    """
    up, metre = skin.head.up, skin.head.metre
    found = [_close_pairs(skin, points) for points in (skin.points, skin.points + _shut(skin, eyelids))]
    upper, lower, span, facing = (np.concatenate(part) for part in zip(*found, strict=True))
    if not len(upper):
        return Contacts(upper, lower, up)
    hinged = np.abs(Contacts(upper, lower, up).openings(np.concatenate([jaws, eyelids]))).max(axis=0, initial=0)
    meeting = facing | (hinged > _PARTED * metre)
    detour = 2 * span + np.where(meeting, *_DETOURS) * metre
    apart = meeting | (not len(jaws))
    starts, start_of = np.unique(upper[apart], return_inverse=True)
    ways = dijkstra(skin.edges, indices=starts, limit=detour[apart].max(initial=0))
    apart[apart] = ways[start_of, lower[apart]] > detour[apart]
    return Contacts(*_thinned(skin, upper[apart], lower[apart], span[apart]), up)


def _shut(skin: Skin, eyelids: Floats) -> Floats:
    """(n, 3): on each side of the face, the shape that lowers the lid most."""
    shut = np.zeros_like(skin.points)
    left = skin.points[:, skin.head.side] > skin.head.middle
    for side in (left, ~left) if len(eyelids) else ():
        shut[side] = eyelids[np.argmin((eyelids[:, side] @ skin.head.up).min(axis=1, initial=0)), side]
    return shut


def _close_pairs(skin: Skin, points: Floats) -> tuple[Indices, Indices, Floats, Mask]:
    """In one pose: upper nodes, the lower nodes across from them, their distances, and whether they face."""
    up, metre = skin.head.up, skin.head.metre
    normals = vertex_normals(points, skin.triangles)
    rim = on_border(skin.triangles, len(points))  # A mask's lips end in an edge, which faces away from the skin.
    normals[rim] = unit(points - averaging(skin.edges) @ points)[rim]
    uppers, lowers = np.flatnonzero(normals @ up < -_FACING), np.flatnonzero(normals @ up > _FACING)
    if not len(uppers) or not len(lowers):
        return uppers[:0], lowers[:0], np.empty(0), np.empty(0, bool)

    flattened = points - 0.8 * np.outer(points @ up, up)  # Favours the node straight across.
    below = lowers[KDTree(flattened[lowers]).query(flattened[uppers])[1]]
    above = uppers[KDTree(flattened[uppers]).query(flattened[lowers])[1]]
    upper, lower = np.concatenate([uppers, above]), np.concatenate([below, lowers])
    across = points[upper] - points[lower]
    gap = across @ up / metre
    near = (_OPENING[0] < gap) & (gap < _OPENING[1]) & (lengths(across / metre - np.outer(gap, up)) < _ASIDE)
    facing = np.minimum(*(np.einsum("pi,pi->p", side, unit(across)) for side in (-normals[upper], normals[lower])))
    return upper[near], lower[near], lengths(across[near]), facing[near] > _FACING


def _thinned(skin: Skin, upper: Indices, lower: Indices, span: Floats) -> tuple[Indices, Indices]:
    """The closest pair in each cell of a grid."""
    order = np.argsort(span, kind="stable")
    middles = (skin.points[upper] + skin.points[lower]) / 2 - skin.head.centre
    kept = order[np.unique(np.round(middles[order] / (_SPACING * skin.head.metre)), axis=0, return_index=True)[1]]
    return upper[kept], lower[kept]
