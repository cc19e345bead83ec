"""The linear system of an implicit step, and its cached responses to forces on sites."""

import numpy as np

from ...arrays import Floats, Indices
from ...geometry.surface import Sparse, lengths
from .block_tridiagonal import BlockTridiagonal

MOST_SITES = 2000
"""Their compliance is kept in memory, and is forgotten when there are more."""

_BATCH = 6  # So many sites take about twice as long to solve for as one does.


class StepSystem:
    """For a `matrix` (3m, 3m), and `sites` (S, m) that are sums of nodes and lie at `places` (S, 3)."""

    def __init__(self, matrix: Sparse, sites: Sparse, places: Floats) -> None:
        self._places = places
        self.solve, self._sites = BlockTridiagonal(matrix).solve, sites.astype(np.float32)
        self._slots, self._known = np.full(sites.shape[0], -1), np.empty(0, int)
        # Row 3 s + i is the step's displacement under a unit force along i in slot s. Unused pages cost nothing.
        self._columns = np.empty((3 * MOST_SITES, matrix.shape[0]), np.float32)
        self._compliance = np.empty((3 * MOST_SITES, 3 * MOST_SITES), np.float32)

    def compliance(self, sites: Indices) -> Floats:
        """(3C, 3C): how forces on sites (C,) displace them."""
        rows = self._rows(sites)
        return self._compliance.take(rows[:, None] * len(self._compliance) + rows)

    def displace(self, sites: Indices, forces: Floats) -> Floats:
        """(m, 3): the displacement under forces (C, 3) on sites (C,)."""
        pressed = forces.any(axis=1)
        rows = self._rows(sites[pressed])
        weights = Sparse((forces[pressed].astype(np.float32).ravel(), rows, [0, len(rows)]), (1, len(self._columns)))
        return np.asarray(weights @ self._columns).reshape(-1, 3)  # Indexing would copy the rows.

    def _rows(self, sites: Indices) -> Indices:
        """(3C,): where the sites' columns are. Those of new sites are solved for first, with some neighbours."""
        if (self._slots[sites] < 0).any():
            if len(self._known) + np.count_nonzero(self._slots[sites] < 0) + _BATCH > MOST_SITES:
                self._slots[:], self._known = -1, sites[:0]
            new, unknown = sites[self._slots[sites] < 0], np.flatnonzero(self._slots < 0)
            new = np.union1d(new, unknown[np.argsort(lengths(self._places[unknown] - self._places[new[0]]))[:_BATCH]])
            first, self._known = len(self._known), np.concatenate([self._known, new])
            self._slots[new] = np.arange(first, len(self._known))
            added, known = slice(3 * first, 3 * len(self._known)), slice(3 * len(self._known))
            columns = self.solve(np.kron(self._sites[new].toarray().T, np.eye(3, dtype=np.float32)))
            found = (self._sites[self._known] @ columns.reshape(-1, 9 * len(new))).reshape(-1, 3 * len(new))
            self._columns[added] = columns.T
            self._compliance[known, added], self._compliance[added, known] = found, found.T
        return np.asarray(3 * self._slots[sites, None] + np.arange(3)).ravel()
