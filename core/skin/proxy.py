"""A coarse stand-in for a dense skin, and the smooth way back to its vertices."""

import numpy as np
from threadpoolctl import threadpool_limits

from ..arrays import Floats, Indices
from ..geometry import surface
from ..geometry.surface import Sparse, components, lengths, sides

_FAINT = 0.004  # Weights below this are dropped, which keeps about ten nodes to a vertex.


def coarsen(points: Floats, triangles: Indices, most: int) -> tuple[Indices, Indices, Sparse]:
    """Cluster N vertices into about `most` nodes or fewer, merging only where the mesh is dense.

    Returns each vertex's node (N,), the vertex that each node sits on (n,), and interpolation weights (N, n).
    A cluster is one connected patch within a cell of a grid, so lips that touch stay apart.
    """
    pairs = sides(triangles)
    cell = 0.5 * np.sqrt(surface.vertex_areas(points, triangles).sum() / most)
    for _ in range(12):  # A mesh of many scraps has at least a node for each, whatever the cell.
        cells = np.floor(points / cell).astype(np.int64)
        labels = components(pairs[(cells[pairs[:, 0]] == cells[pairs[:, 1]]).all(axis=1)], len(points))
        count = int(labels.max()) + 1
        if count <= most:
            break
        cell *= max(1.1, np.sqrt(count / most))
    members = surface.selection(labels, count)
    sizes = np.bincount(labels)
    off_centre = lengths(points - (members.T @ points / sizes[:, None])[labels])
    representatives = np.lexsort((off_centre, labels))[np.cumsum(sizes) - sizes]

    blur, weights = surface.averaging(surface.adjacency(pairs, len(points))), members
    for _ in range(int(np.clip(np.percentile(sizes, 90) / 2, 1, 40))):
        weights = Sparse(blur @ weights)
        weights.data[weights.data < _FAINT] = 0
        weights.eliminate_zeros()
    return labels, representatives, _moving_least_squares(weights, points, points[representatives], cell)


def _moving_least_squares(weights: Sparse, points: Floats, nodes: Floats, cell: float) -> Sparse:
    """Weights that pass through the nodes and reproduce linear fields, so that clusters do not show as lumps.

    This is interpolating moving least squares.
    """
    entries = weights.tocoo()
    nearness = 1 / (lengths(nodes[entries.col] - points[entries.row]) ** 2 + (1e-3 * cell) ** 2)
    weights = Sparse((entries.data * nearness, (entries.row, entries.col)), shape=weights.shape)
    weights = surface.scale_rows(weights, 1 / weights.sum(axis=1))
    entries = weights.tocoo()
    means = weights @ nodes
    arms = nodes[entries.col] - means[entries.row]
    covariance = np.empty((len(points), 3, 3))
    for i, j in np.ndindex(3, 3):
        covariance[:, i, j] = np.bincount(entries.row, entries.data * arms[:, i] * arms[:, j], len(points))
    covariance += (0.1 * cell) ** 2 * np.eye(3)  # The nodes lie nearly in a plane.
    with threadpool_limits(1):  # Threads for each small matrix stall on a busy machine.
        gradients = np.linalg.solve(covariance, (points - means)[..., None])[..., 0]
    corrected = entries.data * (1 + np.einsum("ei,ei->e", arms, gradients[entries.row]))
    return Sparse((corrected, (entries.row, entries.col)), shape=weights.shape)
