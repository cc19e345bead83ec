"""Where lips and eyelids can meet: pairs of nodes that face each other across an opening."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from ..arrays import Floats, Indices
from ..surface import averaging, lengths, on_border, unit
from .skin import Skin

# Metres on a real head.
GIVE = 0.0002
"""How far surfaces may sink into each other. Without it, lips that are closed at rest would lock every key."""
_OPENING = (-0.004, 0.018)  # Lips are often modelled overlapping; an open eye is this tall.
_ASIDE = 0.004  # The two nodes of a pair stand this nearly one above the other.
_DETOUR = 0.004  # The way round by the skin is longer than twice the way across, by this much.
_PARTED = 0.003
_SPACING = 0.003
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


def find_contacts(skin: Skin, hinges: Floats) -> Contacts:
    """Pairs that are close across space but far apart along the skin.

    They must face each other, or be parted or joined by one of the jaw and eyelid shapes `hinges` (H, n, 3).
    Otherwise the two sides of a thin flap would pass for lips that overlap.
    """
    up, metre = skin.head.up, skin.head.metre
    normals = skin.normals.copy()
    rim = on_border(skin.triangles, len(skin.points))  # A mask's lips end in an edge, which faces away from the skin.
    normals[rim] = unit(skin.points - averaging(skin.edges) @ skin.points)[rim]
    uppers, lowers = np.flatnonzero(normals @ up < -_FACING), np.flatnonzero(normals @ up > _FACING)
    if not len(uppers) or not len(lowers):
        return Contacts(uppers[:0], lowers[:0], up)

    flattened = skin.points - 0.8 * np.outer(skin.points @ up, up)  # Favours the node straight across.
    below = lowers[KDTree(flattened[lowers]).query(flattened[uppers])[1]]
    above = uppers[KDTree(flattened[uppers]).query(flattened[lowers])[1]]
    upper, lower = np.concatenate([uppers, above]), np.concatenate([below, lowers])
    across = (skin.points[upper] - skin.points[lower]) / metre
    gap = across @ up
    near = (_OPENING[0] < gap) & (gap < _OPENING[1]) & (lengths(across - np.outer(gap, up)) < _ASIDE)
    facing = np.minimum(*(np.einsum("pi,pi->p", side, unit(across)) for side in (-normals[upper], normals[lower])))
    hinged = np.abs(Contacts(upper, lower, up).openings(hinges)).max(axis=0, initial=0) > _PARTED * metre
    near &= hinged | (facing > _FACING)
    upper, lower, gap = upper[near], lower[near], gap[near]

    detour = (2 * lengths(across[near]) + _DETOUR) * metre
    starts, start_of = np.unique(upper, return_inverse=True)
    apart = dijkstra(skin.edges, indices=starts, limit=detour.max(initial=0))[start_of, lower] > detour
    closest_first = np.flatnonzero(apart)[np.argsort(gap[apart], kind="stable")]
    cells = np.round((skin.points[upper] + skin.points[lower] - 2 * skin.head.centre) / (2 * _SPACING * metre))
    kept = closest_first[np.unique(cells[closest_first], axis=0, return_index=True)[1]]
    return Contacts(upper[kept], lower[kept], up)
