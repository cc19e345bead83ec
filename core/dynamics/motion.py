"""The motion law in generalised coordinates, M e'' + D e' + K e = Q, under linear constraints.

With K = D = 0 it is the law of Cui et al. The system is split into modes, and each follows the recurrence

    q[n+1] = (r1 + r2) q[n] - r1 r2 q[n-1] + gain f[n],        r = exp(root * step)

whose frequency, decay and static response are exact for any step, so no stiffness can make it unstable.
A constraint adds the least force that satisfies it, which makes impacts inelastic, as flesh is.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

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
    """rows @ e >= floors(steps) at every step."""

    rows: Floats
    """(C, K)"""
    floors: Callable[[slice], Floats]
    """(steps, C) for a run of steps."""


class Forces(Protocol):
    """Generalised forces (T, K): an array, or something that works out a run of steps when it is asked for."""

    def __len__(self) -> int: ...

    def __getitem__(self, steps: slice, /) -> Floats: ...


def find_modes(mass: Floats, stiffness: Floats, mass_damping: float = 0, stiffness_damping: float = 0) -> Modes:
    """The modes of M and K (K, K), with D = mass_damping M + stiffness_damping K. M may be singular."""
    diagonal = np.diag(mass)
    scale = np.divide(1, np.sqrt(diagonal), out=np.zeros(len(mass)), where=diagonal > 0)
    weights, directions = np.linalg.eigh(mass * np.outer(scale, scale))
    heavy = weights > _MASSLESS * weights.max(initial=0)
    whitened = scale[:, None] * directions[:, heavy] / np.sqrt(weights[heavy])
    squares, turns = np.linalg.eigh(whitened.T @ stiffness @ whitened)
    squares = np.maximum(squares, 0)
    return Modes(whitened @ turns, squares, mass_damping + stiffness_damping * squares)


def integrate(
    modes: Modes,
    forces: Forces,
    step: float,
    constraints: Constraints | None = None,
    settled: bool = False,
    kept: Indices | None = None,
) -> Floats:
    """The coordinates (T, K) under generalised forces (T, K), sampled `step` seconds apart.

    Motion starts from rest: at zero or, if `settled`, where the first force and the constraints hold it.
    With `kept`, which are rising steps, only those rows are returned.
    """
    slow, fast = (root * step for root in _roots(modes))
    carry, recoil = (np.exp(slow) + np.exp(fast)).real, np.exp(slow + fast).real
    gain = step**2 * (_relative_growth(slow) * _relative_growth(fast)).real
    # In units of root gain, the least constraint force is also the shortest correction.
    to_keys = modes.shapes * np.sqrt(gain)
    current: Floats = np.zeros(len(gain))
    if settled:
        compliance = 1 / np.sqrt(modes.stiffness)
        current = forces[0:1][0] @ modes.shapes * compliance
        if constraints:
            balance = Projection(constraints.rows @ modes.shapes * compliance)
            current = balance(current, constraints.floors(slice(0, 1))[0])
        current = current * compliance / np.sqrt(gain)

    project = Projection(constraints.rows @ to_keys) if constraints else None
    previous = current
    kept = np.arange(len(forces)) if kept is None else kept
    path = np.empty((len(kept), len(to_keys)))
    for start in range(0, len(forces), _BLOCK):
        block = forces[start : start + _BLOCK] @ to_keys
        if not (start or settled):
            block[0] /= 2  # The force begins in the middle of the first step's interval.
        floors = constraints.floors(slice(start + 1, start + 1 + _BLOCK)) if constraints else ()
        for index, row in enumerate(block):  # Each row's force is used up, and its position stored in its place.
            following = carry * current - recoil * previous + row
            if project and index < len(floors):
                following = project(following, floors[index])
            row[:] = current
            previous, current = current, following
        rows = slice(*np.searchsorted(kept, [start, start + _BLOCK]))
        path[rows] = block[kept[rows] - start] @ to_keys.T
    return path


def _roots(modes: Modes) -> tuple[np.ndarray, np.ndarray]:
    """The slow and the fast root of s^2 + d s + k for each mode, complex."""
    half = modes.damping / 2
    offset = np.sqrt((half**2 - modes.stiffness).astype(complex))
    return offset - half, -offset - half


def _relative_growth(exponents: np.ndarray) -> np.ndarray:
    """(exp(z) - 1) / z, which is 1 at 0."""
    return np.divide(np.expm1(exponents), exponents, out=np.ones_like(exponents), where=exponents != 0)
