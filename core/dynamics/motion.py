"""The motion law in generalised coordinates, M e'' + D e' + K e = Q, under linear constraints.

With K = D = 0 it is the law of Cui et al. The system is split into modes, and each follows the recurrence

    q[n+1] = (r1 + r2) q[n] - r1 r2 q[n-1] + gain f[n],        r = exp(root * step)

whose frequency, decay and static response are exact for any step, so no stiffness can make it unstable.
A constraint adds the least force that satisfies it, which makes impacts inelastic, as flesh is.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from ..arrays import Floats, Indices
from .projection import Projection

_BLOCK = 1024  # steps whose forces and constraint floors are held in memory at once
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
class Constraints:
    """rows @ e >= floor at every sample."""

    rows: Floats
    """(C, K)"""
    floors: Callable[[Indices], Floats]
    """(S, C) for samples (S,)."""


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

    def __init__(self, modes: Modes, interval: float, rows: Floats | None = None) -> None:
        slow, fast = (root * interval for root in _roots(modes))
        self._sum, self._product = (np.exp(slow) + np.exp(fast)).real, np.exp(slow + fast).real
        gain = interval**2 * (_relative_growth(slow) * _relative_growth(fast)).real
        self.basis = modes.shapes * np.sqrt(gain)  # So scaled, the least constraint force is the shortest correction.
        self._stiffness = modes.stiffness * gain
        self._rows = np.empty((0, len(gain))) if rows is None else rows @ self.basis
        self._project = Projection(self._rows)
        self._current = self._previous = 0 * gain

    def start_at_equilibrium(self, force: Floats, floor: Floats | None = None) -> Floats:
        """Come to rest where a constant force and the constraints hold the modes, and return that position."""
        compliance = 1 / np.sqrt(self._stiffness)
        free = force * compliance
        position = compliance * (free if floor is None else Projection(self._rows * compliance)(free, floor))
        self._current = self._previous = position
        return position

    def step(self, force: Floats, floor: Floats | None = None) -> Floats:
        """The position at the next sample, from the force at this one. With a `floor` (C,), rows @ e >= floor there."""
        position = self._sum * self._current
        position -= self._product * self._previous
        position += force
        if floor is not None:
            position = self._project(position, floor)
        self._previous, self._current = self._current, position
        return position


def integrate(
    modes: Modes,
    interval: float,
    forces: Callable[[Indices], Floats],
    constraints: Constraints | None,
    samples: Indices,
    kept: Indices,
) -> Floats:
    """Step through `samples` from equilibrium at the first, and return the coordinates (F, K) at the `kept` steps.

    `forces` gives Q (S, K) for samples (S,). It is asked for a block at a time, since an hour's would fill the memory.
    """
    integrator = Integrator(modes, interval, constraints.rows if constraints else None)
    basis, first, following = integrator.basis, samples[:1], np.append(samples[1:], samples[-1])
    floor = constraints.floors(first)[0] if constraints else None
    position = integrator.start_at_equilibrium(forces(first)[0] @ basis, floor)
    path = np.empty((len(kept), len(basis)))
    for start in range(0, len(samples), _BLOCK):
        block = forces(samples[start : start + _BLOCK]) @ basis
        floors = constraints.floors(following[start : start + _BLOCK]) if constraints else repeat(None)
        for row, floor in zip(block, floors, strict=False):  # Each row's force is replaced by its position.
            row[:], position = position, integrator.step(row, floor)
        rows = slice(*np.searchsorted(kept, [start, start + _BLOCK]))
        path[rows] = block[kept[rows] - start] @ basis.T
    return path


def _roots(modes: Modes) -> tuple[np.ndarray, np.ndarray]:
    """The slow and the fast root of s^2 + d s + k for each mode, complex."""
    half = modes.damping / 2
    offset = np.sqrt((half**2 - modes.stiffness).astype(complex))
    return offset - half, -offset - half


def _relative_growth(exponents: np.ndarray) -> np.ndarray:
    """(exp(z) - 1) / z, which is 1 at 0."""
    return np.divide(np.expm1(exponents), exponents, out=np.ones_like(exponents), where=exponents != 0)
