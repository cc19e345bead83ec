"""From the artist's sliders a to the simulated sliders c = a + e + u.

Skin slides easily along its muscles, and is tied to the bone beneath. So there are two motions, each in its own tissue.
Expressions lag and overshoot by e:

    M e'' + D e' + K e = -M a''

and the head, gravity and the exact keys, such as the jaw, shake the flesh by u, against a force g that stiffens:

    M u'' + D(u) u' + K u + g(u) = Q_head + Q_gravity - M a''

They are solved together, since contact and the sliders' ranges act on their sum.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.linalg import block_diag
from threadpoolctl import threadpool_limits

from ..arrays import Floats, Indices, Mask
from ..channels import STILL
from ..progress import Progress, no_progress
from .constraints import key_constraints
from .controls import Controls
from .flesh.loads import Sampled, felt_acceleration, flesh_load
from .motion import Integrator, Modes, Nonlinearity, find_modes, integrate
from .reduced_model import ReducedModel, Role, fit_rig_keys
from .shots.jitter import find_flutter, find_jitter
from .shots.retiming import in_flesh_time
from .shots.shot import Shot, find_period
from .tissue import TYPICAL_STIFFNESS

# Tuning constants: none of these is a property of real tissue.
_PENALTY = 0.02  # Extra stiffness against |c - a|, over a key's own: soft keys then take what others would twitch for.
_RIDGE = 1e-4  # Extra mass and stiffness, over a key's own, for keys that are duplicates of each other.
_DRAG = 0.2  # The share of a typical muscle's damping that goes with mass, so that slow wobbles die too.
_FLESH_DAMPING = 1.5  # over that of expressions
_SLIDER_JITTER = 0.03  # the most that a take is thought to have
_SETTLING = (9.0, 60.0)  # A cycle warms up for this many decay times, or at most this many seconds.


class _System(NamedTuple):
    keys: Indices
    """The key that each coordinate moves."""
    modes: Modes
    load: Sampled
    nonlinearity: Nonlinearity | None = None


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


def held_keys(model: ReducedModel, shot: Shot) -> Mask:
    """(K,): the keys that would lag, but in this shot only follow their source."""
    return model.keys(Role.SIMULATED, Role.MUSCLE) & model.on_bone & shot.tracked


def of_flesh(controls: Controls) -> Controls:
    """The controls as the flesh takes them: fat is more viscous than muscle."""
    return replace(controls, damping=_FLESH_DAMPING * controls.damping)


def rayleigh_damping(controls: Controls) -> tuple[float, float, float]:
    """The factor that turns the tissue's stiffness into K, and the factors of M and K in D.

    Damping goes mostly with stiffness, which quiets the fine ripples that soft keys cannot carry.
    """
    ringing, loss = 2 * np.pi * controls.speed, 2 * controls.damping
    return ringing**2 / TYPICAL_STIFFNESS, loss * _DRAG * ringing, loss * (1 - _DRAG) / ringing


def expression_modes(model: ReducedModel, free: Mask, controls: Controls) -> Modes:
    """The modes of the free keys (K,)."""
    chosen = np.ix_(free, free)
    return _modes(model.mass[chosen], model.stiffness[chosen], model.keys(Role.SOFT)[free], controls)


def _solve(model: ReducedModel, shot: Shot, controls: Controls, period: int | None, progress: Progress) -> Floats:
    """c (F, K) at each frame. The coordinates are e of the keys that lag, and then u of those that carry flesh."""
    targets, lagging = _targets(model, shot, controls)
    acceleration = _acceleration(shot, _with_steady_bones(model, shot, targets), controls, period)
    expressions = _expression_system(model, shot, controls, lagging, acceleration)
    flesh = _flesh_system(model, shot, controls, period, acceleration)
    systems = [expressions, flesh] if flesh else [expressions]
    keys = np.concatenate([each.keys for each in systems])
    if not len(keys):
        return targets[shot.on_frames].astype(float)
    free = np.isin(np.arange(len(model.roles)), keys)
    summing = (np.flatnonzero(free)[:, None] == keys).astype(float)
    constraints = key_constraints(model, shot.values, targets, free, controls).in_basis(summing)
    if flesh and model.flesh and controls.contact:
        constraints = constraints.with_rows(np.pad(model.flesh.clearances, ((0, 0), (lagging.sum(), 0))), -1)

    modes = _side_by_side([each.modes for each in systems])
    samples, warm_up = _samples(shot, modes, period)
    with threadpool_limits(1):  # Threads that wait for the next large product slow the many small ones down.
        integrator = Integrator(modes, shot.step, constraints.rows, systems[-1].nonlinearity)
        path = integrate(
            integrator,
            lambda at: np.hstack([each.load(at) for each in systems]),
            constraints.floors,
            samples,
            warm_up + shot.on_frames,
            _fades(shot.control("amount", controls)[samples]),
            lambda step: progress("Simulating", step * shot.frames // len(samples), shot.frames),
        )
    result = targets[: shot.last + 1 : shot.stride].astype(float)
    for key, motion in zip(keys, path.T, strict=True):
        result[:, key] += motion
    return result


def _expression_system(
    model: ReducedModel, shot: Shot, controls: Controls, lagging: Mask, acceleration: Sampled
) -> _System:
    """e, of the lagging keys (K,)."""
    pulling = model.keys(Role.SIMULATED, Role.MUSCLE, Role.SOFT, Role.BONE) & ~held_keys(model, shot)
    lags = -model.mass[:, lagging] * pulling[:, None]
    return _System(
        np.flatnonzero(lagging), expression_modes(model, lagging, controls), lambda at: acceleration(at) @ lags
    )


def _flesh_system(
    model: ReducedModel, shot: Shot, controls: Controls, period: int | None, acceleration: Sampled
) -> _System | None:
    """u, or None if nothing carries it or nothing shakes it."""
    felt, exact = felt_acceleration(shot, model.head, controls, period), model.keys(Role.EXACT) & shot.moving
    if not (flesh := model.flesh) or not (felt.any() or exact.any()):
        return None
    damped = of_flesh(controls)
    modes = _modes(flesh.mass[flesh.carriers], flesh.stiffness, model.keys(Role.SOFT)[flesh.carriers], damped)
    tension, _, viscosity = rayleigh_damping(damped)
    nonlinearity = Nonlinearity(flesh.stiffening.scaled(tension, controls.slack), len(modes.stiffness), viscosity)
    return _System(np.flatnonzero(flesh.carriers), modes, flesh_load(flesh, felt, exact, acceleration), nonlinearity)


def _with_steady_bones(model: ReducedModel, shot: Shot, targets: Floats) -> Floats:
    """Targets (T, K) without a take's jitter in the bones. They play it all the same, but must not amplify it."""
    bones = model.keys(Role.BONE)
    if not (shot.tracked and bones.any()):
        return targets
    steady = targets.copy()
    steady[:, bones] -= find_jitter(targets[:, bones], shot.step, _SLIDER_JITTER)
    return steady


def _targets(model: ReducedModel, shot: Shot, controls: Controls) -> tuple[Floats, Mask]:
    """The values (T, K) that the keys are drawn to, and the keys (K,) that lag behind them."""
    targets, pulling = shot.values, model.keys(Role.SIMULATED, Role.MUSCLE) & shot.moving
    held = held_keys(model, shot)
    if shot.tracked or controls.rig_keys_only:
        targets = targets.copy()
    if shot.tracked:
        share = np.minimum(shot.control("amount", controls), 1)[:, None]
        targets[:, pulling] -= share * find_jitter(targets[:, pulling], shot.step, _SLIDER_JITTER)
        targets[:, held] -= share * find_flutter(targets[:, held], shot.step)
    muscles = model.keys(Role.MUSCLE) & (np.abs(targets).max(axis=0) > STILL)
    if not controls.rig_keys_only:
        lagging = (pulling | muscles) & ~held
        stirred = lagging.any() or shot.moving[model.keys(Role.SOFT, Role.BONE)].any()
        return targets, lagging | (model.keys(Role.SOFT) & stirred)
    for muscle in np.flatnonzero(muscles):
        targets += np.outer(targets[:, muscle], fit_rig_keys(model, int(muscle))[0])
        targets[:, muscle] = 0
    return targets, model.keys(Role.SIMULATED) & ~held & (pulling | muscles).any()


def _modes(mass: Floats, stiffness: Floats, soft: Mask, controls: Controls) -> Modes:
    tension, *damping = rayleigh_damping(controls)
    stiffness = stiffness + np.diag(np.where(soft, _RIDGE, _PENALTY) * np.diag(stiffness))
    return find_modes(mass + np.diag(_RIDGE * np.diag(mass)), tension * stiffness, *damping)


def _side_by_side(systems: list[Modes]) -> Modes:
    stiffness, damping = np.hstack([(modes.stiffness, modes.damping) for modes in systems])
    return Modes(block_diag(*(modes.shapes for modes in systems)), stiffness, damping)


def _acceleration(shot: Shot, targets: Floats, controls: Controls, period: int | None) -> Sampled:
    """From samples (S,) to a'' (S, K), times Amount."""
    end, scales = period or shot.last, shot.control("amount", controls)[:, None] / shot.step**2

    def change(at: Indices) -> Floats:
        """From each sample to the next. A cycle's last sample is its first again; otherwise the ends coast."""
        at = at % end if period else at.clip(0, max(end - 1, 0))
        return np.subtract(targets[np.minimum(at + 1, end)], targets[at], dtype=float)

    return lambda at: scales[at] * (change(at) - change(at - 1))


def _samples(shot: Shot, modes: Modes, period: int | None) -> tuple[Indices, int]:
    """The samples to step through, and how many of them only warm a cycle up."""
    if period is None:
        return np.arange(shot.last + 1), 0
    decays, longest = _SETTLING
    warm_up = int(min(decays / modes.slowest_decay, longest) / shot.step)
    return np.arange(-warm_up, shot.last + 1) % period, warm_up


def _fades(amounts: Floats) -> Floats:
    """(S,): the share of the motion that each step keeps. As Amount falls, so does the wobble that is under way."""
    following = np.append(amounts[1:], amounts[-1])
    return np.divide(following, amounts, out=np.ones(len(amounts)), where=following < amounts)
