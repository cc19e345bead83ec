"""The equations from the artist's sliders a to the simulated sliders c = a + e + u.

Skin slides easily along its muscles, and is tied to the bone beneath. So there are two motions, each in its own tissue.
Expressions lag and overshoot by e:

    M e'' + D e' + K e = -M a''

and the head, gravity and the exact keys, such as the jaw, shake the flesh by u, against a force g that stiffens:

    M u'' + D(u) u' + K u + g(u) = Q_head + Q_gravity - M a''

They are solved together, since contact and the sliders' ranges act on their sum.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag

from ..arrays import Floats, Mask
from .constraints import KeyConstraints
from .controls import Controls
from .motion import Integrator, Modes, Nonlinearity, find_modes
from .reduced_model import ReducedModel, Role, fit_rig_keys
from .shots.jitter import Jitter
from .tissue import TYPICAL_STIFFNESS

# Tuning constants: none of these is a property of real tissue.
_PENALTY = 0.02  # Extra stiffness against |c - a|, over a key's own: soft keys then take what others would twitch for.
_RIDGE = 1e-4  # Extra mass and stiffness, over a key's own, for keys that are duplicates of each other.
_DRAG = 0.2  # The share of a typical muscle's damping that goes with mass, so that slow wobbles die too.
_FLESH_DAMPING = 1.5  # over that of expressions
_JAW_INERTIA = 0.55  # Scales the acceleration of exact keys, as Head Inertia scales the head's.


class Equations:
    """Both motions as one system. Its coordinates are e of the keys that lag, and then u of those that carry flesh."""

    def __init__(
        self, model: ReducedModel, controls: Controls, moving: Mask, raised: Mask, tracked: bool, head_moves: bool
    ) -> None:
        """The source changes the keys that are `moving` (K,), and those that are `raised` (K,) are not always 0."""
        self._held, self._pulling = held_keys(model, tracked), model.keys(Role.SIMULATED, Role.MUSCLE)
        self._bones, self._tracked = model.keys(Role.BONE), tracked
        muscles = model.keys(Role.MUSCLE) & raised
        active = (self._pulling & moving) | muscles
        redirected = np.flatnonzero(muscles & controls.rig_keys_only).tolist()
        self._stand_ins = {muscle: fit_rig_keys(model, muscle)[0] for muscle in redirected}
        if controls.rig_keys_only:
            lagging = model.keys(Role.SIMULATED) & ~self._held & active.any()
        else:
            lagging = active & ~self._held
            lagging |= model.keys(Role.SOFT) & (lagging.any() or moving[model.keys(Role.SOFT, Role.BONE)].any())

        pulls = model.keys(Role.SIMULATED, Role.MUSCLE, Role.SOFT, Role.BONE) & ~self._held
        self.keys, self.modes = np.flatnonzero(lagging), expression_modes(model, lagging, controls)
        """The key that each coordinate moves, and the modes of the coordinates."""
        self._mass, self._inertia = model.mass[:, lagging] * pulls[:, None], np.zeros((12, len(self.keys)))
        self._nonlinearity: Nonlinearity | None = None
        clearances: Floats = np.empty((0, 0))
        exact = model.keys(Role.EXACT) & moving
        if model.flesh and (head_moves or exact.any()):
            self._add_flesh(model, of_flesh(controls), exact)
            clearances = model.flesh.clearances if controls.contact else clearances

        free = np.isin(np.arange(len(model.roles)), self.keys)
        self._constraints, self._clearances = KeyConstraints(model, free, controls), len(clearances)
        before = (0, 0), (len(self.keys) - clearances.shape[1], 0)
        summing = np.flatnonzero(free)[:, None] == self.keys
        self._rows = np.vstack([self._constraints.rows @ summing, np.pad(clearances, before)])

    def integrator(self, step: float) -> Integrator:
        return Integrator(self.modes, step, self._rows, self._nonlinearity)

    def targets(self, values: Floats, amounts: Floats, step: float, jitter: Jitter) -> tuple[Floats, Floats]:
        """What the keys are drawn to (T, K), given the source (T, K) and Amount (T,), and what of that exerts forces.

        They differ by a take's jitter in the bones, which play it all the same, but must not amplify it.
        """
        targets = steady = values.copy() if self._tracked or self._stand_ins else values
        if self._tracked:
            share, noisy = np.minimum(amounts, 1)[:, None], self._pulling | self._bones
            found = jitter.of_sliders(values[:, noisy], step)
            targets[:, self._pulling] -= share * found[:, self._pulling[noisy]]
            targets[:, self._held] -= share * jitter.finest(targets[:, self._held], step)
        for muscle, stand_in in self._stand_ins.items():
            targets += np.outer(targets[:, muscle], stand_in)
            targets[:, muscle] = 0
        if self._tracked and self._bones.any():
            steady = targets.copy()
            steady[:, self._bones] -= found[:, self._bones[noisy]]
        return targets, steady

    def forces(self, acceleration: Floats, felt: Floats) -> Floats:
        """Q (S, coordinates), from the keys' acceleration (S, K) and the head's `felt_acceleration` (S, 3, 4)."""
        return np.asarray(-(acceleration @ self._mass + felt.reshape(-1, 12) @ self._inertia))

    def floors(self, keyed: Floats, targets: Floats) -> Floats:
        """(S, C): of the integrator's constraints, where the source is `keyed` (S, K)."""
        return np.hstack([self._constraints.floors(keyed, targets), np.full((len(keyed), self._clearances), -1.0)])

    def _add_flesh(self, model: ReducedModel, controls: Controls, exact: Mask) -> None:
        flesh = model.flesh
        assert flesh
        own = _modes(flesh.mass[flesh.carriers], flesh.stiffness, model.keys(Role.SOFT)[flesh.carriers], controls)
        tension, _, viscosity = rayleigh_damping(controls)
        stiffening = flesh.stiffening.scaled(tension, controls.slack)
        self._nonlinearity = Nonlinearity(stiffening, len(own.stiffness), viscosity)
        self.keys = np.concatenate([self.keys, np.flatnonzero(flesh.carriers)])
        stiffness, damping = np.hstack([(modes.stiffness, modes.damping) for modes in (self.modes, own)])
        self.modes = Modes(block_diag(self.modes.shapes, own.shapes), stiffness, damping)
        self._mass = np.hstack([self._mass, _JAW_INERTIA * flesh.mass * exact[:, None]])
        self._inertia = np.hstack([self._inertia, flesh.inertia.reshape(-1, 12).T])


def held_keys(model: ReducedModel, tracked: bool) -> Mask:
    """(K,): the keys that would lag, but only follow their source while a take plays."""
    return model.keys(Role.SIMULATED, Role.MUSCLE) & model.on_bone & tracked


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


def _modes(mass: Floats, stiffness: Floats, soft: Mask, controls: Controls) -> Modes:
    tension, *damping = rayleigh_damping(controls)
    stiffness = stiffness + np.diag(np.where(soft, _RIDGE, _PENALTY) * np.diag(stiffness))
    return find_modes(mass + np.diag(_RIDGE * np.diag(mass)), tension * stiffness, *damping)
