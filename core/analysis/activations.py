"""Inverse dynamics on a take's channels, which may be unevenly timed and have holes."""

import numpy as np

from ..arrays import Floats
from ..dynamics.controls import Controls
from ..dynamics.inverse import LEAST_FRAMES, Priors, find_activations
from ..dynamics.reduced_model import ReducedModel, Role
from ..dynamics.shot import Shot, samples_per_frame

_MEMORY = 1.0  # seconds in which the tissue forgets. Longer gaps are cut to this, and blocks overlap by it.
_FASTEST = 240.0  # frames a second
_MOST_FRAMES_A_ROW = 4  # keeps the work in proportion to the rows, however they bunch
_BLOCK = 8192  # frames solved at once


def take_activations(times: Floats, weights: Floats, model: ReducedModel, controls: Controls, priors: Priors) -> Floats:
    """The activations (T, K) that would cause the weights (T, K), with the head still. NaN stays NaN."""
    clock = np.concatenate([[0], np.cumsum(np.minimum(np.diff(times), _MEMORY))])
    frames = _even_times(clock)
    fps = (len(frames) - 1) / clock[-1]
    motion = _resampled(weights, clock, frames)
    found, overlap = np.empty_like(motion), round(_MEMORY * fps) + LEAST_FRAMES
    for start in range(0, len(frames), _BLOCK):
        first = max(start - overlap, 0)
        block = find_activations(model, _still_shot(motion[first : start + _BLOCK + overlap], fps), controls, priors)
        found[start : start + _BLOCK] = block[start - first :][:_BLOCK]
    activations, soft = np.maximum(weights, 0), model.keys(Role.SIMULATED)  # The others are their own cause.
    activations[:, soft] = _resampled(found[:, soft], frames, clock)
    activations[np.isnan(weights)] = np.nan
    return activations


def _even_times(clock: Floats) -> Floats:
    """Evenly spaced times over the same span, at the usual rate of the rows. Regular rows fall on them."""
    steps = np.diff(clock)
    usual = steps[steps <= 1.5 * np.median(steps)].mean()
    count = min(round(clock[-1] / max(usual, 1 / _FASTEST)) + 1, _MOST_FRAMES_A_ROW * len(clock))
    return np.linspace(0, clock[-1], max(count, LEAST_FRAMES))


def _resampled(values: Floats, times: Floats, wanted: Floats) -> Floats:
    """(W, K): straight lines through the known values of (T, K); 0 for a column that has none."""
    result = np.zeros((values.shape[1], len(wanted)))
    for row, column in zip(result, np.ascontiguousarray(values.T), strict=True):
        if (known := ~np.isnan(column)).any():
            row[:] = np.interp(wanted, times[known], column[known])
    return result.T


def _still_shot(values: Floats, fps: float) -> Shot:
    stride, count = samples_per_frame(fps), len(values)
    samples = np.arange((count - 1) * stride + 1) / stride
    poses = np.broadcast_to(np.eye(3, 4), (len(samples), 3, 4))
    return Shot(fps, count, _resampled(values, np.arange(float(count)), samples), poses)
