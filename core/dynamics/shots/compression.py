"""From the skin's displacement at every step to the fewest keys that reach a tolerance, by principal components."""

from bisect import bisect_left

import numpy as np

from ...arrays import Floats, Indices
from ...geometry.surface import lengths

MOST_KEYS = 96

_BATCH = 48  # steps whose displacements are held at once
_MOST_DIRECTIONS = 600
_KEPT = 0.25  # the share of the tolerance that the growing basis may miss
_CHECKED = 200  # The worst steps by RMS are checked for their largest error.


class CompressedMotion:
    """Displacements (m, 3), as coefficients in an orthonormal basis that grows as it has to."""

    def __init__(self, nodes: int, tolerance: float) -> None:
        self._tolerance, self._basis = tolerance, np.empty((0, 3 * nodes), np.float32)
        self._waiting: list[Floats] = []
        self._batches: list[Floats] = []
        self._steps: list[int] = []
        self.missed = 0.0
        """How far `keys` missed a node, if the most that there may be could not reach the tolerance."""

    def add(self, step: int, displacement: Floats) -> None:
        """A step that is not added is at rest."""
        self._steps.append(step)
        self._waiting.append(displacement.ravel().astype(np.float32))
        if len(self._waiting) == _BATCH:
            self._absorb()

    def keys(self, steps: int) -> tuple[Floats, Floats]:
        """Shapes (R, m, 3), and their values (steps, R) from -1 to 1."""
        self._absorb()
        count = len(self._basis)
        if not count:
            return np.empty((0, self._basis.shape[1] // 3, 3)), np.empty((steps, 0))
        amounts = np.vstack([np.pad(batch, ((0, 0), (0, count - batch.shape[1]))) for batch in self._batches])
        axes = np.linalg.eigh((amounts.T @ amounts).astype(float))[1][:, ::-1].astype(np.float32)
        amounts, shapes = amounts @ axes, axes.T @ self._basis

        def miss(keys: int) -> float:
            worst = np.argsort(-lengths(amounts[:, keys:]))[:_CHECKED]
            return float(_largest(amounts[worst, keys:] @ shapes[keys:]).max())

        enough = (1 - _KEPT / 2) * self._tolerance
        keys = bisect_left(range(min(count, MOST_KEYS)), True, key=lambda keys: miss(keys) <= enough)
        if keys == MOST_KEYS and (missed := miss(keys)) > self._tolerance:
            self.missed = max(self.missed, missed)
        scales = np.abs(amounts[:, :keys]).max(axis=0)
        values = np.zeros((steps, keys), np.float32)
        values[self._steps] = amounts[:, :keys] / scales
        return (shapes[:keys] * scales[:, None]).reshape(keys, self._basis.shape[1] // 3, 3), values

    def _absorb(self) -> None:
        if not self._waiting:
            return
        batch, self._waiting = np.array(self._waiting), []
        missed = batch - batch @ self._basis.T @ self._basis
        while len(self._basis) < _MOST_DIRECTIONS and (errors := _largest(missed)).max() > _KEPT * self._tolerance:
            direction = missed[errors.argmax()]
            direction = direction - self._basis @ direction @ self._basis  # Rounding has left some of the basis in it.
            direction /= lengths(direction)
            self._basis = np.vstack([self._basis, direction])
            missed -= np.outer(missed @ direction, direction)
        if len(self._basis) == _MOST_DIRECTIONS and (lost := float(_largest(missed).max())) > self._tolerance:
            self.missed = max(self.missed, lost)
        self._batches.append(batch @ self._basis.T)


def needed_samples(shapes: Floats, values: Floats, stride: int, tolerance: float) -> Indices:
    """Of values (T, R) with `stride` samples a frame: the frames, and all between two where a straight line misses."""
    kept = np.arange(len(values)) % stride == 0
    flat, shares = shapes.reshape(len(shapes), -1), np.arange(stride)[:, None] / stride
    within = values[:-1].reshape(-1, stride, len(shapes))
    misses = within - (1 - shares) * within[:, :1] - shares * values[stride::stride, None]
    for frame in np.flatnonzero((np.abs(misses) @ _largest(flat)).max(axis=1, initial=0) > tolerance):
        kept[frame * stride + 1 : (frame + 1) * stride] = _largest(misses[frame] @ flat).max() > tolerance
    return np.flatnonzero(kept)


def _largest(displacements: Floats) -> Floats:
    """(S,): the furthest that each displacement (S, 3m) moves a node."""
    squares = displacements**2
    return np.sqrt((squares[:, 0::3] + squares[:, 1::3] + squares[:, 2::3]).max(axis=1))
