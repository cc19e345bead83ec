"""The motion law in generalised coordinates, M e'' + D e' + K e = Q, under linear constraints.

With K = D = 0 it is the law of Cui et al. The system is split into modes, and each follows the recurrence

    q[n+1] = (r1 + r2) q[n] - r1 r2 q[n-1] + gain f[n],        r = exp(root * step)

whose frequency, decay and static response are exact for any step, so no stiffness can make it unstable.
A constraint adds the least force that satisfies it, which makes impacts inelastic, as flesh is.

A nonlinear force is linearised about each position and taken implicitly, which is stable however stiff it gets.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dposv

from ..arrays import Floats, Indices
from .flesh.stiffening import Stiffening
from .projection import Projection

_BLOCK = 1024  # steps whose forces and constraint floors are held in memory at once
_MOST_ITERATIONS, _SETTLED = 200, 1e-9  # of Newton's method, and the relative change at which it stops
_MASSLESS = 1e-11  # Combinations of keys with less of the largest mass than this move nothing.


@dataclass(frozen=True, eq=False)
class Modes:
    """A system of K coordinates as R independent oscillators of unit mass."""

    shapes: Floats
    """(K, R)"""
    stiffness: Floats
    """(R,): the square of each angular frequency, per second squared."""
    damping: Floats
    """(R,): twice each decay rate, per second."""

    @property
    def slowest_decay(self) -> float:
        """The rate, per second, at which the longest-lived motion dies away."""
        return float(-_roots(self)[0].real.max())


@dataclass(frozen=True, eq=False)
class Nonlinearity:
    """A stiffening of the last coordinates, which only the last `modes` move."""

    stiffening: Stiffening
    modes: int
    viscosity: float
    """Seconds: the damping that comes with each unit of added stiffness."""


def find_modes(mass: Floats, stiffness: Floats, mass_damping: float = 0, stiffness_damping: float = 0) -> Modes:
    """The modes of M and K (K, K), with D = mass_damping M + stiffness_damping K. M may be singular."""
    diagonal = np.diag(mass)
    scale = np.divide(1, np.sqrt(diagonal), out=np.zeros(len(mass)), where=diagonal > 0)
    weights, directions = np.linalg.eigh(mass * np.outer(scale, scale))
    heavy = weights > _MASSLESS * weights.max(initial=0)
    whitened = scale[:, None] * directions[:, heavy] / np.sqrt(weights[heavy])
    squares, rotation = np.linalg.eigh(whitened.T @ stiffness @ whitened)
    squares = np.maximum(squares, 0)
    return Modes(whitened @ rotation, squares, mass_damping + stiffness_damping * squares)


class Integrator:
    """Advances the modes by `interval` seconds at a time, from rest at zero, under constraint `rows` (C, K).

    Forces and positions are modal, (R,), so that a bake can convert many samples in one product. For one sample:

        e = integrator.basis @ integrator.step(Q @ integrator.basis, floor)
    """

    def __init__(
        self, modes: Modes, interval: float, rows: Floats | None = None, nonlinearity: Nonlinearity | None = None
    ) -> None:
        slow, fast = (root * interval for root in _roots(modes))
        self._sum, self._product = (np.exp(slow) + np.exp(fast)).real, np.exp(slow + fast).real
        gain = interval**2 * (_relative_growth(slow) * _relative_growth(fast)).real
        self.basis = modes.shapes * np.sqrt(gain)  # So scaled, the least constraint force is the shortest correction.
        self._stiffness = modes.stiffness * gain
        self._rows = np.empty((0, len(gain))) if rows is None else rows @ self.basis
        self._project = Projection(self._rows)
        self._current = self._previous = self._reaction = 0 * gain
        self._stiffening = None
        if nonlinearity:
            self._stiff = slice(len(gain) - nonlinearity.modes, None)
            coordinates = nonlinearity.stiffening.stiffness.shape[-1]
            self._stiffening = nonlinearity.stiffening.in_basis(self.basis[-coordinates:, self._stiff])
            self._viscosity, self._identity = nonlinearity.viscosity / (2 * interval), np.eye(nonlinearity.modes)

    def start_at_equilibrium(self, force: Floats, floor: Floats | None = None) -> Floats:
        """Come to rest where a constant force and the constraints hold the modes, and return that position."""
        compliance = 1 / np.sqrt(self._stiffness)
        project, position, reaction = Projection(self._rows * compliance), 0 * force, 0 * force
        for _ in range(_MOST_ITERATIONS if self._stiffening else 1):
            residual, tangent = force + reaction - self._stiffness * position, np.diag(self._stiffness)
            if self._stiffening:
                restoring, added = self._stiffening(position[self._stiff])
                residual[self._stiff] -= restoring
                tangent[self._stiff, self._stiff] += added
            free = (position + dposv(tangent, residual)[1]) / compliance - reaction * compliance
            held = project(free, floor) if floor is not None and len(floor) else free
            before, position, reaction = position, held * compliance, (held - free) / compliance
            if np.abs(position - before).max() <= _SETTLED * np.abs(position).max():
                break
        self._current = self._previous = position
        self._reaction = reaction
        return position

    def step(self, force: Floats, floor: Floats | None = None) -> Floats:
        """The position at the next sample, from the force at this one. With a `floor` (C,), rows @ e >= floor there."""
        free = self._sum * self._current
        free -= self._product * self._previous
        free += force
        if self._stiffening:
            self._stiffen(self._stiffening, free[self._stiff])
        position = self._project(free, floor) if floor is not None and len(floor) else free
        self._previous, self._current, self._reaction = self._current, position, position - free
        return position

    def fade(self, share: float) -> None:
        """Keep only a share of the present displacement and velocity."""
        self._previous, self._current = share * self._previous, share * self._current

    def _stiffen(self, stiffening: Stiffening, free: Floats) -> None:
        """Correct the linear step `free` in place, for the force g + J ((x+ - 2 x + x-) / 4 + viscosity (x+ - x-)).

        The projection knows nothing of J. So the last reaction is felt here, and the projection adds only its change.
        """
        current, previous, reaction = (
            self._current[self._stiff],
            self._previous[self._stiff],
            self._reaction[self._stiff],
        )
        restoring, tangent = stiffening(current)
        known = tangent @ (0.5 * current + (self._viscosity - 0.25) * previous)
        tangent *= 0.25 + self._viscosity
        tangent += self._identity
        free[:] = dposv(tangent, free + reaction - restoring + known)[1] - reaction


def integrate(
    integrator: Integrator,
    forces: Callable[[Indices], Floats],
    floors: Callable[[Indices], Floats],
    samples: Indices,
    kept: Indices,
    shares: Floats,
    reached: Callable[[int], None] = lambda _: None,
) -> Floats:
    """Step through `samples` (S,) from equilibrium at the first, and return the coordinates (F, K) at the `kept` steps.

    `forces` gives Q (S, K) for samples. It is asked for a block at a time, since an hour's would fill the memory.
    Each step keeps one of the `shares` (S,) of the motion. `reached` is given the first step of each block.
    """
    basis, first, following = integrator.basis, samples[:1], np.append(samples[1:], samples[-1])
    position = integrator.start_at_equilibrium(forces(first)[0] @ basis, floors(first)[0])
    path = np.empty((len(kept), len(basis)))
    for start in range(0, len(samples), _BLOCK):
        reached(start)
        steps = slice(start, start + _BLOCK)
        block = forces(samples[steps]) @ basis * shares[steps, None]
        for row, floor, share in zip(block, floors(following[steps]), shares[steps].tolist(), strict=True):
            if share < 1:
                integrator.fade(share)
            row[:], position = position, integrator.step(row, floor)  # Each row's force is replaced by its position.
        rows = slice(*np.searchsorted(kept, [start, start + _BLOCK]))
        path[rows] = block[kept[rows] - start] @ basis.T
    return path


def fades(amounts: Floats) -> Floats:
    """(S,): the share of the motion that each step keeps. As Amount falls, so does the wobble that is under way."""
    following = np.append(amounts[1:], amounts[-1])
    return np.divide(following, amounts, out=np.ones(len(amounts)), where=following < amounts)


def _roots(modes: Modes) -> tuple[np.ndarray, np.ndarray]:
    """The slow and the fast root of s^2 + d s + k for each mode, complex."""
    half = modes.damping / 2
    offset = np.sqrt((half**2 - modes.stiffness).astype(complex))
    return offset - half, -offset - half


def _relative_growth(exponents: np.ndarray) -> np.ndarray:
    """(exp(z) - 1) / z, which is 1 at 0."""
    return np.divide(np.expm1(exponents), exponents, out=np.ones_like(exponents), where=exponents != 0)
