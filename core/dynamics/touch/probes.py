"""Probes: evenly spaced places on the skin at which contact is solved, however coarse or fine the mesh is."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats
from ...geometry.surface import Sparse, unit, weight_matrix
from ...geometry.surface_fields import even_places
from ..tissue import Tissue

SPACING = 0.003
"""Metres on a real head. Skin is too stiff in bending to sag between probes."""

_DEEPEST_DENT = 0.018  # Metres. Thin flesh can be pressed nearly flat, and deep flesh this far.
_SLIDE = (0.002, 0.009)  # metres that skin can be dragged, on bone and in the loosest flesh


@dataclass(frozen=True, eq=False)
class Probes:
    weights: Sparse
    """(P, n): barycentric, on the skin's nodes."""
    normals: Floats
    """(P, 3)"""
    room: Floats
    """(P,): how far each can be pressed before it meets the bone."""
    slide: Floats
    """(P,): how far each can be dragged before it slips."""


def place_probes(tissue: Tissue, depth: Floats) -> Probes:
    """On the skin that can be seen, where `depth` (n,), in metres, is finite."""
    skin, metre = tissue.skin, tissue.skin.head.metre
    seen = np.isfinite(depth) & (skin.freedom > 0.5)
    outer = skin.triangles[seen[skin.triangles].any(axis=1)]
    corners, shares = even_places(skin.points, outer, SPACING * metre)
    weights = weight_matrix(corners, shares, len(skin.points))
    depths = (weights @ np.where(seen, depth, 0)) / np.maximum(weights @ seen.astype(float), 1e-9)
    room = metre * _DEEPEST_DENT * np.tanh(depths / _DEEPEST_DENT)
    slide = metre * np.interp(np.sqrt(weights @ tissue.softness), (0, 1), _SLIDE)
    return Probes(weights, unit(weights @ skin.normals), room, slide)
