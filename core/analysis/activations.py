"""Inverse dynamics on a take's channels, which may be uneven and have holes, and on a constrained simulation."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..dynamics.controls import Controls
from ..dynamics.inverse import LEAST_FRAMES, Priors, find_activations
from ..dynamics.reduced_model import ReducedModel, Role
from ..dynamics.shots.shot import Shot, samples_per_frame
from ..dynamics.simulation import flesh_motion, simulate

_MEMORY = 1.0  # seconds in which the tissue's motion dies away. Longer gaps are cut to this, and blocks overlap by it.
_FASTEST = 240.0  # frames a second
_MOST_FRAMES_A_ROW = 4  # keeps the work in proportion to the rows, however they bunch
_BLOCK = 8192  # frames solved at once


def take_activations(times: Floats, weights: Floats, model: ReducedModel, controls: Controls, priors: Priors) -> Floats:
    """The activations (T, K) that would cause the weights (T, K), with the head still. NaN stays NaN."""
    clock = np.concatenate([[0], np.cumsum(np.minimum(np.diff(times), _MEMORY))])
    frames = _even_times(clock)
    fps = (len(frames) - 1) / clock[-1]
    motion = _resampled(weights, clock, frames)

    def solve(first: int, stop: int) -> Floats:
        return find_activations(model, _still_shot(motion[first:stop], fps), controls, priors)

    found = _fill_in_blocks(np.empty_like(motion), solve, _BLOCK, _MEMORY * fps)
    activations, soft = np.maximum(weights, 0), model.keys(Role.SIMULATED)  # Exact keys equal their activations.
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


_MOST_PASSES = 3

_SIMULATED_PRIORS = Priors(response=0.0025)  # What a source does between frames is unknown, and would ring.

_NEGLIGIBLE = 0.002  # of a slider

_SHOT_BLOCK = 16384  # frames solved at once

_OVERLAP = 5.0  # seconds added at each end of a block, in which the starting transient dies away


def simulated_activations(model: ReducedModel, motion: Shot, controls: Controls) -> Floats:
    """The source (F, K) of a motion that was simulated on this rig."""
    open_ended = replace(controls, loop=False)
    return by_blocks(motion, lambda part: _block_activations(model, part, controls if part is motion else open_ended))


def by_blocks(motion: Shot, find: Callable[[Shot], Floats]) -> Floats:
    """What `find` gives for a shot, (F, K), a stretch at a time so that a long one needs no more memory."""
    if motion.frames <= _SHOT_BLOCK:
        return find(motion)
    found = np.empty((motion.frames, motion.values.shape[1]), np.float32)
    return _fill_in_blocks(found, lambda *ends: find(motion.part(*ends)), _SHOT_BLOCK, _OVERLAP * motion.fps)


def _fill_in_blocks(found: Floats, solve: Callable[[int, int], Floats], size: int, overlap: float) -> Floats:
    """Fill `size` rows at a time with what `solve(first, stop)` gives for them and `overlap` more on each side."""
    margin = round(overlap) + LEAST_FRAMES
    for start in range(0, len(found), size):
        first, stop = max(start - margin, 0), min(start + size + margin, len(found))
        found[start : start + size] = solve(first, stop)[start - first :][:size]
    return found


def _block_activations(model: ReducedModel, motion: Shot, controls: Controls) -> Floats:
    """The linear inverse would read a limit or a contact as muscle activity. So each pass simulates the estimate with
    and without the constraints, and subtracts the difference from the motion.

    Without constraints the flesh does not depend on the estimate, so it is simulated once, unless the shot loops.
    """
    free, played = replace(controls, limits=False, contact=False), motion.values[motion.on_frames]
    flesh, exact = flesh_motion(model, motion, controls), model.keys(Role.EXACT)
    rest, known = (model, 0) if controls.loop else (replace(model, flesh=None), flesh)
    found = find_activations(model, motion, controls, _SIMULATED_PRIORS, flesh)
    for _ in range(_MOST_PASSES):
        source = _with_frames(motion, found)
        source.values[:, exact] = motion.values[:, exact]  # They shake the flesh, also between frames.
        stopped = simulate(model, source, controls) - simulate(rest, source, free) - known
        if np.abs(stopped).max() < _NEGLIGIBLE:
            break
        unstopped = _with_frames(motion, played - stopped)
        before, found = found, find_activations(model, unstopped, controls, _SIMULATED_PRIORS, flesh)
        if (found - before)[:, found.any(axis=0)].std() < _NEGLIGIBLE:
            break
    return found


def _with_frames(shot: Shot, values: Floats) -> Shot:
    """The shot with other sliders (F, K), in straight lines between frames."""
    samples = np.arange(len(shot.values))
    return replace(shot, values=np.column_stack([np.interp(samples, shot.on_frames, key) for key in values.T]))
