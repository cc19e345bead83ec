"""Where a brush touches the skin: the spot under it, its falloff, and the same place on the other side."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from ..arrays import Floats, Indices
from ..geometry.surface import Sparse, lengths, smoothstep
from .skin import Skin

_MIRROR_NEIGHBOURS = 6
_FACING_PENALTY = 5.0  # makes skin that faces another way seem further: it tells an upper lip from the lower


@dataclass(frozen=True)
class Spot:
    """A place on the skin, in any pose: three nodes (3,) and their barycentric weights (3,)."""

    corners: Indices
    weights: Floats

    def sample(self, field: Floats) -> Floats:
        """The value here of a field (n, ...) over the nodes."""
        return np.tensordot(self.weights, field[self.corners], axes=1)


def nearest_spot(points: Floats, triangles: Indices, location: Floats) -> Spot:
    """The closest place to `location` (3,) on a surface of points (n, 3) and triangles (t, 3)."""
    corners = points[triangles] - location
    sides = np.roll(corners, -1, axis=1) - corners
    along = np.clip(-_dot(corners, sides) / np.maximum(_dot(sides, sides), np.finfo(float).tiny), 0, 1)
    on_sides = (1 - along[..., None]) * np.eye(3) + along[..., None] * np.roll(np.eye(3), 1, axis=1)

    # A corner's weight is the area that the opposite side spans with the location, seen along the normal.
    normals = np.cross(sides[:, 0], sides[:, 1])
    areas = _dot(np.roll(np.cross(corners, sides), -1, axis=1), normals[:, None])
    inside = (areas > 0).all(axis=1)
    candidates = np.concatenate([on_sides, on_sides[:, :1]], axis=1)
    candidates[inside, 3] = areas[inside] / areas[inside].sum(axis=1, keepdims=True)

    gaps = np.linalg.norm(candidates @ corners, axis=2)
    triangle, candidate = np.unravel_index(gaps.argmin(), gaps.shape)
    return Spot(triangles[triangle], candidates[triangle, candidate])


def spot_on_ray(points: Floats, triangles: Indices, origin: Floats, direction: Floats) -> Spot | None:
    """The first place at which a ray meets the surface, from either side, or None if it misses."""
    across = np.linalg.svd(direction[None])[2][1:]
    x, y = across @ (points - origin).T
    quadrants = ((x <= 0) * 1 | (x >= 0) * 2 | (y <= 0) * 4 | (y >= 0) * 8)[triangles]
    near = triangles[(quadrants[:, 0] | quadrants[:, 1] | quadrants[:, 2]) == 15]  # their boxes hold the ray

    following, last = np.roll(near, -1, axis=1), np.roll(near, -2, axis=1)
    areas = x[following] * y[last] - y[following] * x[last]
    total = areas.sum(axis=1, keepdims=True)
    weights = np.divide(areas, total, out=np.full_like(areas, -1), where=total != 0)
    depths = _dot(weights, (points[near] - origin) @ direction)
    hits = np.flatnonzero((weights >= -1e-9).all(axis=1) & (depths > 0))
    if not len(hits):
        return None
    first = hits[depths[hits].argmin()]
    return Spot(near[first], weights[first])


def falloff_along_skin(skin: Skin, spot: Spot, radius: float) -> Floats:
    """Weights (n,), from 1 at the spot to 0 at `radius` along the surface, so that one lip leaves the other."""
    to_corners = np.linalg.norm(skin.points[spot.corners] - spot.sample(skin.points), axis=1)
    from_corners = dijkstra(skin.edges, indices=spot.corners, limit=radius)
    return _falloff((from_corners + to_corners[:, None]).min(axis=0), spot, radius)


def falloff_through_space(skin: Skin, spot: Spot, radius: float) -> Floats:
    """Weights (n,) by straight distance, which reach across a mouth or an eye as a ring muscle does."""
    return _falloff(np.linalg.norm(skin.points - spot.sample(skin.points), axis=1), spot, radius)


def mirror_map(skin: Skin) -> Sparse:
    """The matrix (n, n) that gives each node a field's value at its mirror image, whatever the topology."""
    head, count = skin.head, len(skin.points)
    neighbours = min(_MIRROR_NEIGHBOURS, count)
    gaps, nodes = map(np.asarray, KDTree(skin.points).query(head.mirror(skin.points), k=neighbours))
    turns = lengths(skin.normals[nodes] - head.mirror_vectors(skin.normals)[:, None])
    weights = ((gaps / head.width + 1e-9) * (1 + _FACING_PENALTY * turns**2)) ** -3.0
    weights /= weights.sum(axis=1, keepdims=True)
    rows = np.repeat(np.arange(count), neighbours)
    return Sparse((weights.ravel(), (rows, nodes.ravel())), shape=(count, count))


def _falloff(distances: Floats, spot: Spot, radius: float) -> Floats:
    weights = smoothstep(distances, 0, radius)
    weights[spot.corners] = np.maximum(weights[spot.corners], spot.weights)  # a brush smaller than a triangle
    return weights


def _dot(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("...i,...i", first, second))
