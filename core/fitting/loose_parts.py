"""The loose pieces of a head: eyeballs, lashes, teeth, gums and tongue. Metres, in the head's space."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from ..arrays import Floats, Indices, Mask
from ..geometry.surface import (
    Sparse,
    adjacency,
    components,
    edge_lengths,
    lengths,
    nearest_points,
    relabel,
    scale_rows,
    sides,
    smoothstep,
    vertex_areas,
)
from ..geometry.surface_fields import graph_laplacian, solve_spd
from ..skin.extraction import find_welds
from ..skin.skin import Skin
from .landmarks import EYES, MOUTH
from .transfer import in_mouth

_EYEBALL_RADIUS = (0.3, 1.2)  # widths of the eye's opening
_ROUNDNESS = 0.12  # An eyeball departs from a sphere by less than this share of its radius.
_LASH_ROOT = 0.002  # from a lid's rim
_BEHIND_LIPS = 0.002  # Teeth lie further back than the corners of the mouth, less this.
_BITES = tuple(product(np.linspace(-0.004, 0.006, 11), np.linspace(-0.05, 0.2, 6)))
"""Planes where the teeth may meet: the height above the corners of the mouth, and the rise towards the back."""
_USUAL_BITE = (0.0, 0.05)
_CLEAR_OF_BITE = 0.005  # Gums further than this from the bite are surely one jaw's.
_BEYOND_TEETH = 0.008  # No overbite reaches so far.
_TONGUE_ARCH = 0.12  # How steeply a tongue may rise above the bite, towards the back.
_LOWER_SHARE = 0.4  # At least this much of what is in a mouth belongs to the lower jaw.
_STRADDLING = 0.05  # A piece with this share of its area surely in each jaw holds both.


@dataclass(frozen=True, eq=False)
class PartBindings:
    """How each of a mesh's N vertices is moved."""

    spread: Sparse
    """(N, n): by the skin's nodes."""
    on_jaw: Floats
    """(N,): by the jawbone."""
    eyeballs: Mask
    """(2, N): by the turn of the left and the right eye."""
    eye_centres: Floats
    """(2, 3)"""
    lashes: Floats
    """(N, 3): for a vertex of a lash, where it is from the rim that it grows on. Zero for any other."""


def find_parts(skin: Skin, marks: Floats, rims: Floats) -> PartBindings:
    """Sort the pieces of the skin's mesh, given its landmarks and places (R, 3) along the rims of its lids."""
    points, triangles = skin.mesh.points, skin.mesh.triangles
    welds = find_welds(skin.mesh, skin.head)
    labels = components(np.vstack([sides(triangles), welds]), len(points))
    loose = labels != labels[skin.vertices[0]]
    areas = vertex_areas(points, triangles) + 1e-14
    middles = np.column_stack([_mean(labels, areas, axis) for axis in points.T])[labels]

    eyes = [_eyeball(points, labels, loose, areas, middles, marks[eye]) for eye in EYES]
    eyeballs, centres = np.array([ball for ball, _ in eyes]), np.array([centre for _, centre in eyes])
    inside = loose & (_mean(labels, areas, in_mouth(points, marks)) > 0.8)[labels]
    inside &= middles[:, 2] < _front_of_teeth(skin, marks, middles)
    on_jaw = np.zeros(len(points))
    if inside.any():
        _, kept, twins = np.unique(components(welds, len(points))[inside], return_index=True, return_inverse=True)
        nodes, kept = np.full(len(points), -1), np.flatnonzero(inside)[kept]
        nodes[inside] = twins
        arms = points[kept] - marks[MOUTH].mean(axis=0)
        node_areas = np.bincount(twins, areas[inside]).astype(float)
        on_jaw[inside] = _below_bite(arms, relabel(triangles, nodes), labels[kept], node_areas)[twins]

    bound = loose & ~inside & ~eyeballs.any(axis=0)
    spread = scale_rows(skin.spread, (bound | ~loose).astype(float))
    roots, lashes = _roots(skin, welds, bound, middles, rims)
    return PartBindings(Sparse(spread[roots]), on_jaw, eyeballs, centres, lashes)


def _mean(labels: Indices, areas: Floats, values: Floats | Mask) -> Floats:
    """The mean by area over each piece."""
    return np.bincount(labels, areas * values) / np.maximum(np.bincount(labels, areas), 1e-30)


def _front_of_teeth(skin: Skin, marks: Floats, places: Floats) -> Floats:
    """(P,): the z that teeth lie behind, and a moustache before."""
    left, right = marks[MOUTH]
    middle = (left + right) / 2
    lips = skin.points[lengths((skin.points - middle)[:, :2]) < lengths(left - right) / 3, 2].max(initial=middle[2])
    across = (2 * (places[:, 0] - middle[0]) / lengths(left - right)) ** 2
    return np.asarray(lips - 3 * _BEHIND_LIPS - np.minimum(across, 2) * (lips - middle[2] - 2 * _BEHIND_LIPS))


def _eyeball(
    points: Floats, labels: Indices, loose: Mask, areas: Floats, middles: Floats, corners: Floats
) -> tuple[Mask, Floats]:
    """The largest ball behind an eye's corners, with the iris within it and the cornea around it; and its centre."""
    width, opening = float(lengths(corners[0] - corners[1])), corners.mean(axis=0)
    near = loose & (lengths(middles - opening) < width)
    sizes = np.bincount(labels, areas * near)
    for label in np.argsort(-sizes)[: np.count_nonzero(sizes > 0.3 * width**2)]:
        arms = points[labels == label] - opening
        centre = np.linalg.lstsq(np.column_stack([2 * arms, np.ones(len(arms))]), lengths(arms) ** 2, None)[0][:3]
        radii = lengths(arms - centre)
        radius, (least, most) = radii.mean(), _EYEBALL_RADIUS
        if least < radius / width < most and radii.std() < _ROUNDNESS * radius and centre[2] < 0.1 * width:
            within = _mean(labels, areas, lengths(points - opening - centre))[labels] < 0.97 * radius
            around = lengths(middles - opening - centre) < 0.45 * radius
            return (labels == label) | (near & (within | around)), opening + centre
    return np.zeros(len(points), bool), opening


def _below_bite(arms: Floats, triangles: Indices, labels: Indices, areas: Floats) -> Floats:
    """(P,): 1 for what belongs to the lower jaw, of pieces at `arms` (P, 3) from the middle of the mouth."""

    def over(bite: tuple[float, float]) -> Floats:
        return np.asarray(arms[:, 1] - bite[0] + bite[1] * arms[:, 2])

    def share(chosen: Mask) -> Floats:
        return _mean(labels, areas, chosen)[labels]

    def surely(bite: tuple[float, float], margin: float) -> tuple[Mask, Mask]:
        return over(bite) > margin - _TONGUE_ARCH * arms[:, 2], over(bite) < -margin

    both = np.minimum(*map(share, surely(_USUAL_BITE, _BEYOND_TEETH))) > _STRADDLING
    both &= share(np.abs(arms[:, 0]) > 0.015) * share(np.abs(arms[:, 0]) < 0.005) > 0  # It is more than one long tooth.

    def cut(bite: tuple[float, float]) -> float:
        under = share(over(bite) < 0)
        oddness = lengths(np.subtract(bite, _USUAL_BITE) / (0.02, 0.6)) ** 2
        rows = areas * ~both + 1e-30
        too_few = max(0, _LOWER_SHARE - np.average(under > 0.5, weights=rows))  # A plane under all teeth cuts none.
        return float(np.average(np.minimum(under, 1 - under), weights=rows) + too_few + oddness)

    bite = min(_BITES, key=cut)
    upper, lower = surely(bite, _CLEAR_OF_BITE)
    stiffness = graph_laplacian(arms, triangles) + sparse.diags_array((upper | lower) + 1e-9)
    along_surface = smoothstep(solve_spd(Sparse(stiffness), lower.astype(float)), 0.7, 0.3)
    return np.where(both, along_surface, share(over(bite) < 0) > 0.5)


def _roots(skin: Skin, welds: Indices, bound: Mask, middles: Floats, rims: Floats) -> tuple[Indices, Floats]:
    """The vertex (N,) whose motion each takes, and `lashes`. A lash goes with its root, whatever its tip lies near."""
    points, own = skin.mesh.points, np.arange(len(bound))
    if not len(rims):
        return own, 0 * points
    to_rims, from_middles = (nearest_points(rims, places, 1, 0.02)[0][:, 0] for places in (points, middles))
    roots = np.flatnonzero(bound & (to_rims < _LASH_ROOT) & np.isfinite(from_middles))
    if not len(roots):
        return own, 0 * points
    graph = edge_lengths(points, skin.mesh.triangles) + 1e-9 * adjacency(welds, len(points))
    sources = dijkstra(graph, indices=roots, min_only=True, return_predecessors=True)[2]
    is_lash, lashes = sources >= 0, 0 * points
    lashes[is_lash] = points[is_lash] - rims[nearest_points(rims, points[sources[is_lash]], 1)[1][:, 0]]
    return np.where(is_lash, sources, own), lashes
