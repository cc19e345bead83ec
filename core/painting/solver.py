"""The tissue's static response, fast enough for a brush.

With K = L D L^T, the columns of L are grouped in panels, each stored dense and inverted: a partitioned inverse. A
solve is then two small matrix-vector products for each panel. The forward pass skips the panels that a local force
does not reach, which is most of them.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import depth_first_order

from ..arrays import Floats, Indices
from ..dynamics.tissue import Tissue

_PANEL = 48  # columns: wider panels store more zeros, and narrower ones take more calls


class PanelSolver:
    """Making one takes about as long as factoring the tissue, so keep it."""

    def __init__(self, tissue: Tissue) -> None:
        factors = tissue.factors
        lower = sparse.csc_array(factors.L)
        order = postorder(lower)
        places, lower = np.argsort(order), lower[:, order]
        self.skin, self._pivots = tissue.skin, factors.U.diagonal()[order]
        self._places = places[factors.perm_c]
        self._panels = []
        for start in range(0, len(order), _PANEL):
            ends = lower.indptr[start : start + _PANEL + 1]
            entries, width = slice(ends[0], ends[-1]), len(ends) - 1
            placed = places.take(lower.indices[entries])
            filled = np.zeros(len(order), bool)
            filled[placed] = True
            rows = np.flatnonzero(filled)
            packed = lower.data[entries], (filled.cumsum(dtype=np.int32) - 1).take(placed), ends - ends[0]
            panel = sparse.csc_array(packed, shape=(len(rows), width)).toarray()
            inverse = np.linalg.inv(panel[:width])
            self._panels.append((slice(start, start + width), rows, np.vstack([inverse, panel[width:] @ -inverse])))

    def respond(self, density: Floats) -> Floats:
        """The static displacement (..., n, 3) under a force per area, as `Tissue.respond` gives it."""
        # Loads are stacked as single rows: BLAS is slower with one matrix of three rows than with three vectors.
        forces = (density * self.skin.areas[:, None]).reshape(-1, 1, len(self._places))
        values = np.empty_like(forces)
        values[..., self._places] = forces
        for own, rows, panel in self._panels:
            if values[..., own].any():
                update = values[..., own] @ panel.T
                values[..., own] = 0
                values[..., rows] = values.take(rows, axis=2) + update
        values /= self._pivots
        for own, rows, panel in reversed(self._panels):
            values[..., own] = values.take(rows, axis=2) @ panel
        return values.take(self._places, axis=2).reshape(density.shape)


def postorder(lower: sparse.csc_array) -> Indices:
    """An order that keeps a factor triangular, and each subtree of its elimination tree together.

    Neighbouring columns then have nearly the same rows.
    """
    count, starts = lower.shape[0], lower.indptr[:-1]
    nodes = np.arange(count, dtype=lower.indices.dtype)
    below = np.where(lower.indices > nodes.repeat(np.diff(lower.indptr)), lower.indices, count)
    tree = sparse.csr_array((np.ones(count), (np.minimum.reduceat(below, starts), nodes)), shape=(count + 1, count + 1))
    order = depth_first_order(tree, count, return_predecessors=False)[:0:-1]
    places = np.argsort(order).astype(nodes.dtype)
    # An entry that cancelled to zero is not stored, and the tree may then lack a dependency.
    return order if (np.minimum.reduceat(places.take(lower.indices), starts) == places).all() else nodes
