"""What shakes the flesh: the head's motion, gravity, and exact keys such as the jaw."""

from collections.abc import Callable

import numpy as np

from ...arrays import Floats, Indices, Mask
from ...skin.head import Head
from ..controls import Controls
from ..shots.inertia import at_most
from ..shots.jitter import find_jitter
from ..shots.shot import Shot, head_loads
from .reduced_flesh import ReducedFlesh

_JAW_INERTIA = 0.55  # Scales the acceleration of exact keys, as Head Inertia scales the head's.
# Metres per second squared.
_HARDEST_LOAD = 60.0  # No setting loads the flesh more: it is at its limit by then.
_HEAD_JITTER = 3.0  # the most that a take is thought to have

Sampled = Callable[[Indices], Floats]
"""From samples (S,) to values (S, keys)."""


def felt_acceleration(shot: Shot, head: Head, controls: Controls, period: int | None) -> Floats:
    """(T, 3, 4): the head's acceleration less gravity's change, as the controls scale them."""
    felt, gravity = head_loads(shot, head, period or shot.last, period is not None)
    if shot.tracked:
        metres = head.metre / np.array([head.width / 2] * 3 + [1])
        felt -= find_jitter((felt / metres).reshape(-1, 12), shot.step, _HEAD_JITTER).reshape(felt.shape) * metres
    amount, inertia, weight = (
        shot.control(name, controls)[: len(felt), None] for name in ("amount", "inertia", "gravity")
    )
    felt *= inertia[..., None]
    felt[..., 3] -= weight * gravity
    return at_most(felt * amount[..., None], head, _HARDEST_LOAD)


def flesh_load(flesh: ReducedFlesh, felt: Floats, exact: Mask, acceleration: Sampled) -> Sampled:
    """Q_head + Q_gravity - M a'', given `felt_acceleration`, the exact keys (K,), and all keys' `acceleration`."""
    inertia, mass = flesh.inertia.reshape(-1, 12).T, _JAW_INERTIA * flesh.mass * exact[:, None]
    return lambda at: -(felt[at].reshape(-1, 12) @ inertia + acceleration(at) @ mass)
