"""Inverse dynamics on a simulation in which sliders met their limits, or lips met each other."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..dynamics.controls import Controls
from ..dynamics.inverse import LEAST_FRAMES, Priors, find_activations
from ..dynamics.reduced_model import ReducedModel
from ..dynamics.shot import Shot
from ..dynamics.simulation import simulate

_MOST_PASSES = 3
_PRIORS = Priors(response=0.0025)  # What a source does between frames is unknown, and would ring.
_UNFELT = 0.002  # of a slider
_BLOCK = 16384  # frames solved at once
_OVERLAP = 5.0  # seconds added at each end of a block, in which the tissue forgets how it began


def simulated_activations(model: ReducedModel, motion: Shot, controls: Controls) -> Floats:
    """The source (F, K) of a motion that was simulated on this rig."""
    return by_blocks(
        motion,
        lambda part: _block_activations(model, part, controls if part is motion else replace(controls, loop=False)),
    )


def by_blocks(motion: Shot, find: Callable[[Shot], Floats]) -> Floats:
    """What `find` gives for a shot, (F, K), a stretch at a time so that a long one needs no more memory."""
    if motion.frames <= _BLOCK:
        return find(motion)
    found, overlap = (
        np.empty((motion.frames, motion.values.shape[1]), np.float32),
        round(_OVERLAP * motion.fps) + LEAST_FRAMES,
    )
    for start in range(0, motion.frames, _BLOCK):
        first, stop = max(start - overlap, 0), min(start + _BLOCK + overlap, motion.frames)
        found[start : start + _BLOCK] = find(motion.part(first, stop))[start - first :][:_BLOCK]
    return found


def _block_activations(model: ReducedModel, motion: Shot, controls: Controls) -> Floats:
    """The linear law takes a stop for a muscle's doing. So each pass simulates the source so far with and without the
    constraints, and takes what they did out of the motion.
    """
    free, played = replace(controls, limits=False, contact=False), motion.values[motion.on_frames]
    found = find_activations(model, motion, controls, _PRIORS)
    for _ in range(_MOST_PASSES):
        source = _with_frames(motion, found)
        stopped = simulate(model, source, controls) - simulate(model, source, free)
        if np.abs(stopped).max() < _UNFELT:
            break
        before, found = found, find_activations(model, _with_frames(motion, played - stopped), controls, _PRIORS)
        if (found - before)[:, found.any(axis=0)].std() < _UNFELT:
            break
    return found


def _with_frames(shot: Shot, values: Floats) -> Shot:
    """The shot with other sliders (F, K), in straight lines between frames."""
    samples = np.arange(len(shot.values))
    return replace(shot, values=np.column_stack([np.interp(samples, shot.on_frames, key) for key in values.T]))
