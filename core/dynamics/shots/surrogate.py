"""A costly function of a few curves, evaluated at some samples and predicted at the others by a Gaussian process.

The next samples are always those whose prediction is least sure. They are predicted before they are evaluated, and so
test the fit. A function that cannot be learnt is evaluated at every sample.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.linalg import solve_triangular

from ...arrays import Floats, Indices, Mask

_FEWEST, _MOST = 200, 8192  # distinct samples that are worth a fit, and samples in one fit
_BATCH = 32
_MOST_FITTED = 640  # samples. The fit's cost grows with their square.
_LEAST_RANGE = 0.001  # A curve that moves by less is not stretched to count as much as the others.
_BANDS = 16  # Each curve's range is cut into so many, and a sample is evaluated in each that the curve visits.
_LENGTH_SCALE = 20  # times the samples' RMS distance from their mean. So wide a kernel is nearly a cubic spline's.
_ROUNDING = 1e-14  # of the prior variance
_NEIGHBOURS = 3  # evaluated samples, whose residuals tell how rough the function is around a sample
_MARGIN = 1.5  # standard deviations that must lie within the tolerance


def approximate(
    samples: Indices, inputs: Floats | None, evaluate: Callable[[int], Floats], miss: Callable[[Floats], Floats]
) -> Iterator[tuple[Indices, Floats, Mask]]:
    """Stretch by stretch: some of the samples (T,), their outputs (S, D), and which of them were evaluated (S,).

    The outputs are a function of the `inputs` (T, C). With None, or if one is not a number, all are evaluated.
    `evaluate` gives a sample's outputs (D,), and `miss` the sizes (S,) of errors (S, D) in tolerances.
    """

    def evaluate_some(among: Indices, rows: Indices) -> Floats:
        return np.array([evaluate(sample) for sample in among[rows].tolist()])

    for rows in np.array_split(np.arange(len(samples)), -(-len(samples) // _MOST)):
        if inputs is None:
            yield samples[rows], evaluate_some(samples, rows), np.ones(len(rows), bool)
            continue
        moving = inputs[rows][:, np.ptp(inputs[rows], axis=0) != 0]
        columns = np.unique(moving, axis=1)  # in an order that no name decides
        distinct, first, copies = np.unique(columns, axis=0, return_index=True, return_inverse=True)
        outputs, known = _learn(distinct, partial(evaluate_some, samples[rows[first]]), miss)
        yield samples[rows], outputs[copies.ravel()], np.isin(rows, rows[first[known]])


def _learn(
    inputs: Floats, evaluate: Callable[[Indices], Floats], miss: Callable[[Floats], Floats]
) -> tuple[Floats, Mask]:
    """The outputs (T, D) for inputs (T, C) that all differ, and which were evaluated (T,)."""
    known = np.arange(len(inputs)) == 0
    origin = evaluate(np.arange(1))
    outputs = np.repeat(origin, len(inputs), axis=0)

    def changes(rows: Indices) -> Floats:
        """From the first sample, so that an output that never changes is predicted exactly."""
        if (new := rows[~known[rows]]).size:
            outputs[new], known[new] = evaluate(new), True
        return outputs[rows] - origin

    if len(inputs) >= _FEWEST and np.isfinite(inputs).all():
        process = _Process(inputs, min(len(inputs) // 2, _MOST_FITTED))
        process.add(0)
        for extreme in np.union1d(inputs.argmin(axis=0), inputs.argmax(axis=0)):  # where limits and switches show
            process.add(extreme)
        process.add_least_sure(np.ones(len(inputs)))
        for between in _fill_bands(inputs, process.rows):  # A slider may play an action that ends as it began.
            process.add(between)
        held_out = np.inf
        while np.isfinite(seen := changes(process.rows)).all():
            whitening = solve_triangular(process.factor[:, process.rows].T, np.eye(len(seen)), lower=True)
            weights, before = whitening @ seen, len(seen)
            residuals = miss(whitening.T @ weights) / np.linalg.norm(whitening, axis=0)  # leave-one-out, standardised
            scales = residuals[process.nearest].max(axis=1)
            if held_out < 1 and (_MARGIN * scales * process.deviations).max() < 1:
                outputs[~known] = origin + process.factor[:, ~known].T @ weights
                return outputs, known
            if not (batch := process.add_least_sure(scales + residuals.mean() + _ROUNDING)).size:
                break
            held_out = miss(changes(batch) - process.factor[:before, batch].T @ weights).max()
    changes(np.arange(len(inputs)))
    return outputs, known


def _fill_bands(inputs: Floats, chosen: Indices) -> Iterator[int]:
    """Few samples that, with the chosen ones, lie in every band of every curve's range that any sample lies in."""
    shares = (inputs - inputs.min(axis=0)) / np.maximum(np.ptp(inputs, axis=0), _LEAST_RANGE)
    bands = np.minimum(shares * _BANDS, _BANDS - 1).astype(int) + _BANDS * np.arange(inputs.shape[1])
    empty = np.ones(_BANDS * inputs.shape[1], bool)
    empty[bands[chosen]] = False
    while (gains := empty[bands].sum(axis=1)).any():
        yield (best := int(gains.argmax()))
        empty[bands[best]] = False


class _Process:
    """A pivoted Cholesky factorisation of the Matérn 3/2 kernel between inputs (T, C), which grows row by row."""

    def __init__(self, inputs: Floats, most: int) -> None:
        points = (inputs - inputs.mean(axis=0)) / np.maximum(np.ptp(inputs, axis=0), _LEAST_RANGE)
        self._points = points / (_LENGTH_SCALE * np.sqrt((points**2).sum(axis=1).mean()))
        self._squares, self._factor = (self._points**2).sum(axis=1), np.empty((most, len(inputs)))
        self._variances, self._distances = np.ones(len(inputs)), np.full((len(inputs), _NEIGHBOURS), np.inf)
        self.rows = np.arange(0)
        """(N,): the samples that were added."""
        self.nearest = np.zeros(self._distances.shape, int)
        """(T, 3): which of those lie nearest to each sample."""

    @property
    def factor(self) -> Floats:
        """(N, T)"""
        return self._factor[: len(self.rows)]

    @property
    def deviations(self) -> Floats:
        """(T,): the predictions' standard deviations, as shares of the prior's."""
        return np.sqrt(np.maximum(self._variances, 0))

    def add(self, row: int) -> None:
        """Condition on a sample, unless the factor is full or the others already decide it."""
        count = len(self.rows)
        if count == len(self._factor) or self._variances[row] < _ROUNDING:
            return
        apart = np.sqrt(np.maximum(self._squares + self._squares[row] - 2 * self._points @ self._points[row], 0))
        covariances = (1 + apart) * np.exp(-apart) - self.factor[:, row] @ self.factor
        self._factor[count] = covariances / np.sqrt(self._variances[row])
        self._variances -= self._factor[count] ** 2
        self._variances[row], self.rows = 0, np.append(self.rows, row)
        nearer = np.flatnonzero(apart < self._distances.max(axis=1))
        replaced = nearer, self._distances[nearer].argmax(axis=1)
        self.nearest[replaced], self._distances[replaced] = count, apart[nearer]

    def add_least_sure(self, scales: Floats) -> Indices:
        """Add a batch of the samples whose deviations times scales (T,) are largest. Returns it if it is whole."""
        before = len(self.rows)
        for _ in range(_BATCH):
            self.add(int((scales * self.deviations * (self._variances >= _ROUNDING)).argmax()))
        return self.rows[before:] if len(self.rows) == before + _BATCH else self.rows[:0]
