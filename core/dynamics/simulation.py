"""Solving the `equations` over a whole shot."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline
from threadpoolctl import threadpool_limits

from ..arrays import Floats, Indices
from ..channels import STILL
from ..progress import Progress, no_progress
from .controls import Controls
from .equations import Equations
from .flesh.loads import felt_acceleration
from .motion import Modes, fades, integrate
from .reduced_model import ReducedModel, Role
from .shots.jitter import Jitter
from .shots.retiming import in_flesh_time
from .shots.shot import Shot, find_period

_SETTLING = (9.0, 60.0)  # A cycle warms up for this many decay times, or at most this many seconds.


def simulate(model: ReducedModel, shot: Shot, controls: Controls, progress: Progress = no_progress) -> Floats:
    """The simulated sliders c (F, K) at each frame."""
    period = find_period(shot, controls.loop)
    scales, end = shot.control("time_scale", controls), period or shot.last
    if not end or (scales == 1).all():
        return _solve(model, shot, controls, period, progress)
    retimed, frames = in_flesh_time(shot, scales, end)
    departures = _solve(model, retimed, controls, period and retimed.last, progress) - retimed.values
    return np.asarray(shot.values[shot.on_frames] + CubicSpline(retimed.on_frames, departures)(frames))


def flesh_motion(model: ReducedModel, shot: Shot, controls: Controls) -> Floats:
    """(F, K): u alone, unconstrained, as if the shot were no cycle."""
    exact = replace(
        shot, values=shot.values[: shot.last + 1] * model.keys(Role.EXACT), poses=shot.poses[: shot.last + 1]
    )
    free = replace(controls, limits=False, contact=False, loop=False)
    return simulate(model, exact, free) - exact.values[shot.on_frames]


def _solve(model: ReducedModel, shot: Shot, controls: Controls, period: int | None, progress: Progress) -> Floats:
    """c (F, K) at each frame."""
    amounts, felt = shot.control("amount", controls), felt_acceleration(shot, model.head, controls, period, Jitter())
    raised = np.abs(shot.values).max(axis=0) > STILL
    equations = Equations(model, controls, shot.moving, raised, shot.tracked, bool(felt.any()))
    targets, steady = equations.targets(shot.values, amounts, shot.step, Jitter())
    result, end = targets[shot.on_frames].astype(float), period or shot.last
    if not len(equations.keys):
        return result

    def change(at: Indices) -> Floats:
        """From each sample to the next. A cycle's last sample is its first again; otherwise the ends coast."""
        at = at % end if period else at.clip(0, max(end - 1, 0))
        return np.subtract(steady[np.minimum(at + 1, end)], steady[at], dtype=float)

    samples, warm_up = _samples(shot, equations.modes, period)
    with threadpool_limits(1):  # Threads that wait for the next large product slow the many small ones down.
        path = integrate(
            equations.integrator(shot.step),
            lambda at: equations.forces(amounts[at, None] / shot.step**2 * (change(at) - change(at - 1)), felt[at]),
            lambda at: equations.floors(shot.values[at], targets[at]),
            samples,
            warm_up + shot.on_frames,
            fades(amounts[samples]),
            lambda step: progress("Simulating", step * shot.frames // len(samples), shot.frames),
        )
    for key, motion in zip(equations.keys, path.T, strict=True):
        result[:, key] += motion
    return result


def _samples(shot: Shot, modes: Modes, period: int | None) -> tuple[Indices, int]:
    """The samples to step through, and how many of them only warm a cycle up."""
    if period is None:
        return np.arange(shot.last + 1), 0
    decays, longest = _SETTLING
    warm_up = int(min(decays / modes.slowest_decay, longest) / shot.step)
    return np.arange(-warm_up, shot.last + 1) % period, warm_up
