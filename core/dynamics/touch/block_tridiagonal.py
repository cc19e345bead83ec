"""Many solves with one sparse, positive definite matrix, by the block Thomas algorithm in single precision.

In Cuthill-McKee order the matrix of a patch of skin is block tridiagonal. With the Schur complements of the blocks
stored inverted, a solve is two dense products for each block, which is several times as fast as sparse factors are.
"""

from typing import Any

import numpy as np
from scipy.linalg.blas import ssymv
from scipy.linalg.lapack import dpotrf, dpotri
from scipy.sparse.csgraph import reverse_cuthill_mckee

from ...arrays import Floats
from ...geometry.surface import Sparse

_SMALLEST = 256  # rows of a block: smaller ones take more calls


class BlockTridiagonal:
    def __init__(self, matrix: Sparse) -> None:
        self._order = reverse_cuthill_mckee(matrix, symmetric_mode=True)[::-1]
        self._back, self._scale = np.argsort(self._order), 1 / matrix.diagonal().mean()
        matrix = Sparse(self._scale * matrix[self._order][:, self._order])
        self._blocks: list[tuple[slice, slice, Sparse, Sparse, Floats]] = []
        before, inverse, reached = slice(0, 0), np.empty((0, 0)), 0
        while before.stop < len(self._order):
            own = slice(before.stop, max(reached, before.stop + _SMALLEST))
            rows = matrix[own]
            below: Any = rows[:, before]
            inverse = np.tril(dpotri(dpotrf(rows[:, own] - below @ (below @ inverse).T, lower=1)[0], lower=1)[0])
            inverse += np.tril(inverse, -1).T
            below = below.astype(np.float32)
            # Far from the diagonal the entries fade away, and arithmetic on subnormal numbers is very slow.
            single = np.asfortranarray(np.where(np.abs(inverse) > 1e-12, inverse, 0), np.float32)
            self._blocks.append((own, before, below, Sparse(below.T), single))
            before, reached = own, rows.indices.max() + 1

    def solve(self, loads: Floats) -> Floats:
        """For loads (N,) or (N, C)."""
        values = (self._scale * loads[self._order]).astype(np.float32)
        for own, before, below, _, inverse in self._blocks:
            values[own] = _product(inverse, values[own] - below @ values[before])
        later = None
        for own, _, _, above, inverse in reversed(self._blocks):
            if later is not None:
                values[own] -= _product(inverse, later)
            later = above @ values[own]
        return values[self._back]


def _product(symmetric: Floats, values: Floats) -> Floats:
    return np.asarray(ssymv(1, symmetric, values) if values.ndim == 1 else symmetric @ values)
