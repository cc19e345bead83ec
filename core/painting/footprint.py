"""A brush's falloff over the skin, and the map to the other side of the face."""

import numpy as np
from scipy.sparse.csgraph import dijkstra

from ..arrays import Floats
from ..geometry.surface import Sparse, lengths, nearest_points, smoothstep, weight_matrix
from ..geometry.surface_points import SurfacePoint
from ..skin.skin import Skin

_MIRROR_NEIGHBOURS = 6
_FACING_PENALTY = 5.0  # makes skin that faces another way seem further: it tells an upper lip from the lower


def falloff_along_skin(skin: Skin, centre: SurfacePoint, radius: float) -> Floats:
    """Weights (n,), from 1 at the centre to 0 at `radius` along the surface, so that one lip leaves the other."""
    to_corners = np.linalg.norm(skin.points[centre.corners] - centre.sample(skin.points), axis=1)
    from_corners = dijkstra(skin.edges, indices=centre.corners, limit=radius)
    return _falloff((from_corners + to_corners[:, None]).min(axis=0), centre, radius)


def falloff_through_space(skin: Skin, centre: SurfacePoint, radius: float) -> Floats:
    """Weights (n,) by straight distance, which reach across a mouth or an eye as a ring muscle does."""
    return _falloff(np.linalg.norm(skin.points - centre.sample(skin.points), axis=1), centre, radius)


def mirror_map(skin: Skin) -> Sparse:
    """The matrix (n, n) that gives each node a field's value at its mirror image, whatever the topology."""
    head = skin.head
    gaps, nodes = nearest_points(skin.points, head.mirror(skin.points), _MIRROR_NEIGHBOURS)
    normal_gaps = lengths(skin.normals[nodes] - head.mirror_vectors(skin.normals)[:, None])
    weights = ((gaps / head.width + 1e-9) * (1 + _FACING_PENALTY * normal_gaps**2)) ** -3.0
    return weight_matrix(nodes, weights / weights.sum(axis=1, keepdims=True), len(skin.points))


def _falloff(distances: Floats, centre: SurfacePoint, radius: float) -> Floats:
    weights = smoothstep(distances, 0, radius)
    weights[centre.corners] = np.maximum(weights[centre.corners], centre.weights)  # a brush smaller than a triangle
    return weights
