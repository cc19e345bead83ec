"""Triangle meshes: areas, normals, edges and connected pieces."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..arrays import Floats, Indices, Mask

Sparse = sparse.csr_array


def lengths(vectors: Floats) -> Floats:
    """The length of each vector along the last axis."""
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def unit(vectors: Floats) -> Floats:
    """Unit vectors along the last axis; a zero vector stays zero."""
    return vectors / np.maximum(lengths(vectors), 1e-30)[..., None]


def smoothstep(values: Floats, full: float, none: float) -> Floats:
    """A smooth step from 1 at `full` to 0 at `none`."""
    share = np.clip((values - none) / (full - none), 0, 1)
    return share * share * (3 - 2 * share)


def nearest_points(points: Floats, queries: Floats, most: int, within: float = np.inf) -> tuple[Floats, Indices]:
    """The distances and indices (P, k) of the k <= `most` points nearest to each probe; infinite beyond `within`."""
    ranks = list(range(1, min(most, len(points)) + 1))
    distances, indices = KDTree(points).query(queries, ranks, distance_upper_bound=within)
    return np.asarray(distances), np.asarray(indices)


def area_vectors(points: Floats, triangles: Indices) -> Floats:
    """(T, 3): each triangle's normal times its area."""
    a, b, c = points.take(triangles.T, axis=0)
    (x, y, z), (u, v, w) = (b - a).T, (c - a).T
    return np.stack([y * w - z * v, z * u - x * w, x * v - y * u], axis=-1) / 2


def corner_gradients(points: Floats, triangles: Indices, least_areas: Floats | float) -> Floats:
    """(T, 3, 3): the gradient of each corner's barycentric weight. A triangle counts as at least so large."""
    corner, vectors = points[triangles], area_vectors(points, triangles)
    opposite = np.roll(corner, -2, axis=1) - np.roll(corner, -1, axis=1)
    return np.cross(unit(vectors)[:, None], opposite) / (2 * np.maximum(lengths(vectors), least_areas)[:, None, None])


def corners(triangles: Indices, count: int) -> sparse.csc_array:
    """(N, T): a third of each triangle goes to each of its corners."""
    thirds = np.full(triangles.size, 1 / 3), triangles.ravel(), np.arange(0, triangles.size + 1, 3)
    return sparse.csc_array(thirds, shape=(count, len(triangles)), copy=True)


def vertex_areas(points: Floats, triangles: Indices) -> Floats:
    """(N,): the area that each vertex stands for."""
    return corners(triangles, len(points)) @ lengths(area_vectors(points, triangles))


def vertex_normals(points: Floats, triangles: Indices) -> Floats:
    """(N, 3): area-weighted unit normals."""
    return unit(corners(triangles, len(points)) @ area_vectors(points, triangles))


def sides(triangles: Indices) -> Indices:
    """(3T, 2): the sides of every triangle; side k of a triangle lies opposite its corner k."""
    return triangles[:, [1, 2, 2, 0, 0, 1]].reshape(-1, 2)


def adjacency(pairs: Indices, count: int, weights: Floats | None = None) -> Sparse:
    """(N, N), symmetric: the summed weights, or the number, of the pairs that join two vertices."""
    one_way = Sparse((np.ones(len(pairs)) if weights is None else weights, tuple(pairs.T)), shape=(count, count))
    return Sparse(one_way + one_way.T)


def edge_lengths(points: Floats, triangles: Indices) -> Sparse:
    """(N, N), symmetric: the length of each edge."""
    edges = adjacency(sides(triangles), len(points)).tocoo()
    spans = lengths(points[edges.row] - points[edges.col])
    return Sparse((np.maximum(spans, 1e-30), (edges.row, edges.col)), shape=edges.shape)


def on_border(triangles: Indices, count: int) -> Mask:
    """(N,): the vertices of edges that have one triangle."""
    edges = adjacency(sides(triangles), count).tocoo()
    return np.bincount(edges.row[edges.data == 1], minlength=count) > 0


def components(pairs: Indices, count: int) -> Indices:
    """(N,): a label, counting from 0, that vertices share when a chain of pairs joins them."""
    return connected_components(adjacency(pairs, count), directed=False)[1]


def relabel(triangles: Indices, labels: Indices) -> Indices:
    """The triangles over new vertex labels, less those that collapse or have a corner labelled -1."""
    merged = labels[triangles]
    return merged[(merged >= 0).all(axis=1) & (merged != np.roll(merged, 1, axis=1)).all(axis=1)]


def selection(labels: Indices, count: int) -> Sparse:
    """(N, count): row i picks entry `labels[i]`, or nothing for -1."""
    rows = np.flatnonzero(labels >= 0)
    return Sparse((np.ones(len(rows)), (rows, labels[rows])), shape=(len(labels), count))


def weight_matrix(columns: Indices, weights: Floats, count: int) -> Sparse:
    """(P, count): row i has `weights[i]` (k,) in `columns[i]` (k,)."""
    rows = np.repeat(np.arange(len(columns)), columns.shape[1])
    return Sparse((weights.ravel(), (rows, columns.ravel())), shape=(len(columns), count))


def scale_rows(matrix: Sparse, factors: Floats) -> Sparse:
    """The matrix with row i multiplied by `factors[i]`."""
    return Sparse(sparse.diags_array(factors) @ matrix)


def averaging(graph: Sparse) -> Sparse:
    """(N, N): replaces each vertex's value with the mean over itself and its neighbours."""
    near = Sparse(graph.sign() + sparse.eye_array(graph.shape[0]))
    return scale_rows(near, 1 / near.sum(axis=1))
