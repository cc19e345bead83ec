"""Points on a triangle mesh: the nearest to a place, and the first on a ray."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Indices


@dataclass(frozen=True)
class SurfacePoint:
    """A place on the skin, in any pose: three nodes (3,) and their barycentric weights (3,)."""

    corners: Indices
    weights: Floats

    def sample(self, field: Floats) -> Floats:
        """The value here of a field (n, ...) over the nodes."""
        return np.tensordot(self.weights, field[self.corners], axes=1)


def closest_point(points: Floats, triangles: Indices, location: Floats) -> SurfacePoint:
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
    return SurfacePoint(triangles[triangle], candidates[triangle, candidate])


def ray_hit(points: Floats, triangles: Indices, origin: Floats, direction: Floats) -> SurfacePoint | None:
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
    return SurfacePoint(near[first], weights[first])


def _dot(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("...i,...i", first, second))
