"""What the flesh feels of the head's motion and of gravity."""

import numpy as np

from ...arrays import Floats
from ...skin.head import Head
from ..controls import Controls
from ..shots.inertia import at_most
from ..shots.jitter import JitterFinder, find_jitter
from ..shots.shot import Shot, head_loads

# Metres per second squared.
_HARDEST_LOAD = 60.0  # No setting loads the flesh more: it is at its limit by then.
_HEAD_JITTER = 3.0  # the most that a take is thought to have


def felt_acceleration(
    shot: Shot, head: Head, controls: Controls, period: int | None, jitter: JitterFinder = find_jitter
) -> Floats:
    """(T, 3, 4): the head's acceleration less gravity's change, as the controls scale them."""
    felt, gravity = head_loads(shot, head, period or shot.last, period is not None)
    if shot.tracked:
        metres = head.metre / np.array([head.width / 2] * 3 + [1])
        felt -= jitter((felt / metres).reshape(-1, 12), shot.step, _HEAD_JITTER).reshape(felt.shape) * metres
    amount, inertia, weight = (
        shot.control(name, controls)[: len(felt), None] for name in ("amount", "inertia", "gravity")
    )
    felt *= inertia[..., None]
    felt[..., 3] -= weight * gravity
    return at_most(felt * amount[..., None], head, _HARDEST_LOAD)
