"""From the artist's sliders a to the simulated sliders c.

    M c'' + D (c' - a') + K (c - a) = Q_head + Q_gravity

is solved for the secondary motion e = c - a, which only inertia and gravity drive:

    M e'' + D e' + K e = Q_head + Q_gravity - M a''
"""

from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from ..arrays import Floats, Indices, Mask
from .contact import GIVE
from .controls import Controls
from .motion import Constraints, Modes, find_modes, integrate
from .reduced_model import ReducedModel, Role, fit_rig_keys
from .shot import STILL, Shot, find_period, head_loads
from .tissue import TYPICAL_STIFFNESS

# Tuning constants: none of these is a property of real tissue.
_PENALTY = 0.02  # Extra stiffness against |c - a|, over a key's own: soft keys then take what others would twitch for.
_RIDGE = 1e-4  # Extra mass and stiffness, over a key's own, for keys that are duplicates of each other.
_DRAG = 0.2  # The share of a typical muscle's damping that goes with mass, so that slow wobbles die too.
_SETTLING = (9.0, 60.0)  # A cycle warms up for this many decay times, or at most this many seconds.


def simulate(model: ReducedModel, shot: Shot, controls: Controls) -> Floats:
    """The simulated sliders c (F, K) at each frame."""
    source, free = _targets(model, shot, controls)
    if not free.any():
        return source[shot.on_frames].astype(float)
    secondary = secondary_motion(model, shot, source, free, controls)
    result = source[: shot.last + 1 : shot.stride].astype(float)
    for key, motion in zip(np.flatnonzero(free), secondary.T, strict=True):
        result[:, key] += motion
    return result


def secondary_motion(model: ReducedModel, shot: Shot, source: Floats, free: Mask, controls: Controls) -> Floats:
    """c - a (F, free keys) at each frame, where the keys are drawn to `source` (T, K)."""
    period = find_period(shot, controls.loop)
    modes = tissue_modes(model, free, controls)
    if period is None:
        warm_up, samples = 0, np.arange(shot.last + 1)
    else:
        decays, longest = _SETTLING
        warm_up = int(min(decays / modes.slowest_decay, longest) / shot.step)
        samples = np.arange(-warm_up, shot.last + 1) % period
    forces = _forces(model, shot, source, free, controls, period)
    constraints = _constraints(model, shot.values, source, free, controls)
    with threadpool_limits(1):  # Threads that wait for the next large product slow the many small ones down.
        return integrate(modes, shot.step, forces, constraints, samples, warm_up + shot.on_frames)


def rayleigh_damping(controls: Controls) -> tuple[float, float, float]:
    """The factor that turns the tissue's stiffness into K, and the factors of M and K in D.

    Damping goes mostly with stiffness, which quiets the fine ripples that soft keys cannot carry.
    """
    ringing, loss = 2 * np.pi * controls.speed, 2 * controls.damping
    return ringing**2 / TYPICAL_STIFFNESS, loss * _DRAG * ringing, loss * (1 - _DRAG) / ringing


def _targets(model: ReducedModel, shot: Shot, controls: Controls) -> tuple[Floats, Mask]:
    """The values (T, K) that the keys are drawn to, and the keys (K,) that may leave them."""
    source = shot.values
    muscles = model.keys(Role.MUSCLE) & (np.abs(source).max(axis=0) > STILL)
    if not controls.rig_keys_only:
        return source, model.keys(Role.SOFT) | muscles | (model.keys(Role.SIMULATED) & shot.moving)
    source = source.astype(float) if muscles.any() else source
    for muscle in np.flatnonzero(muscles):
        source += np.outer(source[:, muscle], fit_rig_keys(model, int(muscle))[0])
        source[:, muscle] = 0
    return source, model.keys(Role.SIMULATED)


def tissue_modes(model: ReducedModel, free: Mask, controls: Controls) -> Modes:
    """The modes of the free keys (K,)."""
    mass, stiffness = model.mass[np.ix_(free, free)], model.stiffness[np.ix_(free, free)]
    penalty = np.where(model.keys(Role.SOFT)[free], _RIDGE, _PENALTY)
    tension, *damping = rayleigh_damping(controls)
    mass = mass + np.diag(_RIDGE * np.diag(mass))
    return find_modes(mass, tension * (stiffness + np.diag(penalty * np.diag(stiffness))), *damping)


def _forces(
    model: ReducedModel, shot: Shot, source: Floats, free: Mask, controls: Controls, period: int | None
) -> Callable[[Indices], Floats]:
    """The function from samples (S,) to Q_head + Q_gravity - M a'' (S, free keys)."""
    end, cyclic = period or shot.last, period is not None
    acceleration, gravity = head_loads(shot, model.head, end, cyclic)
    acceleration *= controls.inertia
    acceleration[..., 3] -= controls.gravity * gravity
    inertia = -controls.amount * model.inertia[free].reshape(-1, 12).T
    shaking = model.keys(Role.EXACT, Role.SIMULATED, Role.MUSCLE, Role.SOFT)
    mass = -controls.amount / shot.step**2 * np.where(shaking[:, None], model.mass[:, free], 0)

    def change(at: Indices) -> Floats:
        """From each sample to the next. A cycle's last sample is its first again; otherwise the ends coast."""
        at = at % end if cyclic else at.clip(0, max(end - 1, 0))
        return np.subtract(source[np.minimum(at + 1, end)], source[at], dtype=float)

    return lambda at: (change(at) - change(at - 1)) @ mass + acceleration[at].reshape(-1, 12) @ inertia


def _constraints(
    model: ReducedModel, keyed: Floats, source: Floats, free: Mask, controls: Controls
) -> Constraints | None:
    """Slider ranges, and lips and lids that cross no further than the rig's own keys, as `keyed`, push them."""
    limited = free & controls.limits
    own_keys = ~model.keys(Role.MUSCLE)
    touched = controls.contact & (np.abs(model.openings[free]).max(axis=0) > GIVE / 10)
    gaps, openings = model.gaps[touched], model.openings[:, touched]
    sliders = np.eye(len(free))[np.ix_(limited, free)]
    least, greatest = model.ranges[limited].T

    def floors(at: Indices) -> Floats:
        aim = source[at].astype(float)
        allowed = np.minimum(gaps + keyed[at][:, own_keys] @ openings[own_keys], 0) - GIVE
        return np.hstack([least - aim[:, limited], aim[:, limited] - greatest, allowed - gaps - aim @ openings])

    rows = np.vstack([sliders, -sliders, openings[free].T])
    return Constraints(rows, floors) if len(rows) else None
