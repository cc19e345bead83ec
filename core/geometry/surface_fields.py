"""Places on a triangle mesh, and smooth fields over it."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from ..arrays import Floats, Indices
from .surface import (
    Sparse,
    adjacency,
    area_vectors,
    edge_lengths,
    lengths,
    nearest_points,
    sides,
    vertex_areas,
    weight_matrix,
)
from .surface_points import closest_point

_NEARBY = 40  # vertices, among whose triangles the nearest place is looked for
_COTANGENT_RANGE = (0.01, 30.0)  # Slivers and collapsed triangles neither come loose nor lock.


def sample_surface(points: Floats, triangles: Indices, count: int) -> Sparse:
    """(count, N): the barycentric weights of points spread evenly over the triangles."""
    areas = lengths(area_vectors(points, triangles)).cumsum()
    steps = np.arange(count) + 0.5
    chosen = triangles[np.searchsorted(areas, steps / count * areas[-1])]
    u, v = np.outer((0.7548776662, 0.5698402910), steps) % 1  # Roberts' sequence leaves no gaps.
    u, v = np.where(u + v > 1, (1 - u, 1 - v), (u, v))
    return weight_matrix(chosen, np.column_stack([u, v, 1 - u - v]), len(points))


def barycentric_weights(points: Floats, triangles: Indices, places: Floats) -> Sparse:
    """(P, N): the barycentric weights of the surface's nearest point to each of a few places (P, 3)."""
    used = np.unique(triangles)
    around = used[nearest_points(points[used], places, _NEARBY)[1]]
    nearby = triangles[np.isin(triangles, around).any(axis=1)]
    spots = [closest_point(points, nearby, place) for place in places]
    return weight_matrix(
        np.array([spot.corners for spot in spots]), np.array([spot.weights for spot in spots]), len(points)
    )


def graph_laplacian(points: Floats, triangles: Indices) -> Sparse:
    """(N, N): a Laplacian with positive weights, whose form is about the integral of |grad u|^2."""
    edges, areas = edge_lengths(points, triangles).tocoo(), vertex_areas(points, triangles)
    weights = np.clip((areas[edges.row] + areas[edges.col]) / (3 * edges.data**2 + 1e-30), 0.02, 20)
    graph = Sparse((weights, (edges.row, edges.col)), shape=edges.shape)
    return Sparse(sparse.diags_array(graph.sum(axis=1)) - graph)


def cotangent_laplacian(points: Floats, triangles: Indices) -> Sparse:
    """(N, N): the stiffness of a membrane, positive semi-definite. It hardly draws a vertex along a flat surface."""
    corner, pairs, count = points[triangles], sides(triangles), len(points)
    dots = np.einsum("tki,tki->tk", np.roll(corner, -1, axis=1) - corner, np.roll(corner, -2, axis=1) - corner)
    areas = lengths(area_vectors(points, triangles))
    least, most = _COTANGENT_RANGE
    halves = np.clip(dots / (4 * np.maximum(areas, 1e-12 * areas.mean())[:, None]), -most, most)
    weights = Sparse(adjacency(pairs, count, halves.ravel()).maximum(least * adjacency(pairs, count)))
    return Sparse(sparse.diags_array(weights.sum(axis=1)) - weights)


def solve_spd(stiffness: Sparse, loads: Floats) -> Floats:
    """Solve a symmetric, positive definite system (N, N) for loads (N, ...)."""
    factors = splu(stiffness.tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    columns = loads.reshape(len(loads), -1)
    loaded, responses = columns.any(axis=0), np.zeros(columns.shape)
    responses[:, loaded] = factors.solve(columns[:, loaded])
    return responses.reshape(loads.shape)
