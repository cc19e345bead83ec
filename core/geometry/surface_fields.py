"""Places on a triangle mesh, and smooth fields over it."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import SuperLU, splu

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

_OVERSAMPLING = 4  # places to a square of the spacing, of which the most central is kept
_LEAST_PLACES, _MOST_PLACES = 50, 150_000
_NEARBY = 40  # vertices, among whose triangles the nearest place is looked for
_ROUNDING = 1.001
_COTANGENT_RANGE = (0.01, 30.0)  # Slivers and collapsed triangles neither come loose nor lock.


def sample_surface(points: Floats, triangles: Indices, count: int) -> Sparse:
    """(count, N): the barycentric weights of points spread evenly over the triangles."""
    return weight_matrix(*_spread(points, triangles, count), len(points))


def even_places(points: Floats, triangles: Indices, spacing: float) -> tuple[Indices, Floats]:
    """The corners (P, 3) and barycentric weights (P, 3) of places about `spacing` apart, on both sides of a sheet."""
    area = lengths(area_vectors(points, triangles)).sum()
    if not area:
        return triangles[:0], np.empty((0, 3))
    spacing = max(spacing, np.sqrt(area / _MOST_PLACES))
    corners, shares = _spread(points, triangles, max(round(_OVERSAMPLING * area / spacing**2), _LEAST_PLACES))
    places = np.einsum("pk,pki->pi", shares, points[corners]) / spacing
    cubes = np.round(places).astype(np.int64)
    order = np.argsort(lengths(places - cubes), kind="stable")
    sides = area_vectors(points, corners) @ (0.41, 0.63, 0.66) > 0
    cubes -= cubes.min(axis=0)
    cells = 2 * np.ravel_multi_index(tuple(cubes.T), cubes.max(axis=0) + 1) + sides
    kept = order[np.unique(cells[order], return_index=True)[1]]
    return corners[kept], shares[kept]


def _spread(points: Floats, triangles: Indices, count: int) -> tuple[Indices, Floats]:
    areas = lengths(area_vectors(points, triangles)).cumsum()
    steps = np.arange(count) + 0.5
    chosen = triangles[np.searchsorted(areas, steps / count * areas[-1])]
    u, v = np.outer((0.7548776662, 0.5698402910), steps) % 1  # Roberts' sequence leaves no gaps.
    u, v = np.where(u + v > 1, (1 - u, 1 - v), (u, v))
    return chosen, np.column_stack([u, v, 1 - u - v])


def barycentric_weights(points: Floats, triangles: Indices, places: Floats) -> Sparse:
    """(P, N): the barycentric weights of the surface's nearest point to each of a few places (P, 3)."""
    used = np.unique(triangles)
    distances, around = nearest_points(points[used], places, _NEARBY)
    nearby = triangles[np.isin(triangles, used[around]).any(axis=1)]
    low, high = points[nearby.T].min(axis=0), points[nearby.T].max(axis=0)
    # A triangle whose box is further off than a vertex cannot be the nearest.
    spots = [
        closest_point(points, nearby[lengths(place - place.clip(low, high)) <= _ROUNDING * reach], place)
        for place, reach in zip(places, distances[:, 0], strict=True)
    ]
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


def factor_spd(matrix: Sparse) -> "SuperLU[np.float64]":
    """The factors of a symmetric, positive definite matrix."""
    return splu(matrix.tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})


def solve_spd(stiffness: Sparse, loads: Floats) -> Floats:
    """Solve a symmetric, positive definite system (N, N) for loads (N, ...)."""
    factors = factor_spd(stiffness)
    columns = loads.reshape(len(loads), -1)
    loaded, responses = columns.any(axis=0), np.zeros(columns.shape)
    responses[:, loaded] = factors.solve(columns[:, loaded])
    return responses.reshape(loads.shape)
