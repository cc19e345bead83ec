"""Solving the `equations` while the source is still being made: one sample at a time, at any intervals.

A bake sees what comes next, both between frames and to tell jitter from movement. Here the last few steps are solved
again with each sample, and only those before them are final. So the result has no delay.
"""

import math
from collections import deque
from copy import copy

import numpy as np
from scipy.interpolate import make_interp_spline

from ..arrays import Floats
from ..channels import STILL
from .controls import Controls
from .equations import Equations
from .flesh.loads import felt_acceleration
from .reduced_model import ReducedModel
from .shots.jitter import RunningJitter
from .shots.shot import RATE, Shot

# In steps of the integrator.
_WINDOW = 48  # of the source, which are looked at
_PROVISIONAL = 4  # which are solved again
_LONGEST = 30  # After a longer interval, the flesh starts again from rest.
_SHORTEST = 1e-3

_CUBIC = 4  # samples that a spline needs


class CausalSolver:
    def __init__(self, model: ReducedModel, tracked: bool) -> None:
        """`tracked` is as in a `Shot`."""
        self._model, self.tracked = model, tracked
        self._samples: deque[tuple[float, Floats]] = deque()  # times in steps, with the sliders and then the pose
        self._slider_jitter, self._head_jitter = RunningJitter(), RunningJitter()
        self._controls: Controls | None = None
        self._moved = self._raised = np.zeros(len(model.roles), bool)  # the keys, so far
        self._next: int | None = None  # the first step that is not final; None before a start
        self._lost_after: float | None = None  # the time of the last sample before those that are `lost`

    def advance(self, interval: float, values: Floats, pose: Floats, controls: Controls, lost: bool = False) -> Floats:
        """c - a (K,), for sliders (K,) and the skull's pose (3, 4) that came so many seconds after the last.

        While a tracker has `lost` the face, they are only held. As in a take, a short loss is afterwards bridged.
        """
        steps = max(interval * controls.time_scale * RATE, _SHORTEST)
        if lost and self._samples and self._lost_after is None:
            self._lost_after = self._samples[-1][0]
        elif not lost and self._lost_after is not None:
            steps = self._end_loss(self._lost_after, steps)
        now = self._add(steps, np.concatenate([values, pose.ravel()]))
        last = math.ceil(now - _SHORTEST / 2)
        shot = self._window(last)
        self._set_up(controls, shot)
        targets, steady = self._equations.targets(
            shot.values, shot.control("amount", controls), shot.step, self._slider_jitter
        )
        felt = felt_acceleration(shot, self._model.head, controls, None, self._head_jitter)
        first = 1 if self._next is None else self._next - last + _WINDOW
        acceleration = controls.amount / shot.step**2 * np.diff(steady[first - 1 :], 2, axis=0)
        forces = self._equations.forces(acceleration, felt[first:-1]) @ self._integrator.basis
        floors = self._equations.floors(shot.values[first + 1 :], targets[first + 1 :])

        departures = (targets - shot.values)[-2:]
        if len(self._equations.keys):
            departures += self._integrate(forces, floors) @ self._basis
        self._next = last - _PROVISIONAL
        return np.asarray(departures[1] + (last - now) * (departures[0] - departures[1]))

    def _end_loss(self, start: float, steps: float) -> float:
        """For a sample that comes so many steps after the last one held. Returns its steps after what is kept."""
        now, self._lost_after = self._samples[-1][0] + steps, None
        if now - start > _LONGEST:
            return steps
        self._samples, self._next = deque(each for each in self._samples if each[0] <= start), None
        return now - self._samples[-1][0]

    def _add(self, steps: float, sample: Floats) -> float:
        """Returns its time."""
        samples = self._samples
        if not samples or steps > _LONGEST:
            self._samples = deque((time, sample) for time in range(-_WINDOW, 1, 4))
            self._next = self._lost_after = None
            return 0
        now = samples[-1][0] + steps
        if samples[-1][0] - samples[-2][0] < 1 - _SHORTEST:  # Samples closer than a step add nothing but ripples.
            samples.pop()
        samples.append((now, sample))
        while len(samples) > _CUBIC and samples[1][0] < now - _WINDOW:
            samples.popleft()
        return now

    def _window(self, last: int) -> Shot:
        times, samples = (np.array(each) for each in zip(*self._samples, strict=True))
        steps = np.arange(last - _WINDOW, last + 1)
        if self.tracked:  # A take plays in straight lines from sample to sample.
            before = times[1:-1].searchsorted(steps)
            shares = (steps - times[before]) / (times[before + 1] - times[before])
            rows = samples[before] + shares[:, None] * (samples[before + 1] - samples[before])
        else:
            rows = make_interp_spline(times, samples, check_finite=False)(steps)
        return Shot(RATE, len(rows), rows[:, :-12], rows[:, -12:].reshape(-1, 3, 4), tracked=self.tracked)

    def _set_up(self, controls: Controls, window: Shot) -> None:
        """As in a bake, only keys that have moved lag.

        For another key or tissue the whole window is solved again, so that a wobble goes on while a setting is dragged.
        """
        moved, raised = self._moved | window.moving, self._raised | (np.abs(window.values[-1]) > STILL)
        has_new_key = (moved != self._moved).any() or (raised != self._raised).any()
        if has_new_key or not (self._controls and controls.has_tissue_of(self._controls)):
            self._controls, self._next, self._moved, self._raised = controls, None, moved, raised
            self._equations = Equations(self._model, controls, moved, raised, self.tracked, head_moves=True)
            self._integrator = self._equations.integrator(1 / RATE)
            self._basis = self._integrator.basis.T @ (self._equations.keys[:, None] == np.arange(len(moved)))

    def _integrate(self, forces: Floats, floors: Floats) -> Floats:
        """(2, R): the modes after the last two of the forces (S, R)."""
        if self._next is None:
            self._integrator.start_at_equilibrium(forces[0], floors[0])
        steps = list(zip(forces, floors, strict=True))
        for step in steps[:-_PROVISIONAL]:
            self._integrator.step(*step)
        ahead = copy(self._integrator)
        return np.array([ahead.step(*step) for step in steps[-_PROVISIONAL:]][-2:])
