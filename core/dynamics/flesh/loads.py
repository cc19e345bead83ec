"""What the flesh feels of the head's motion and of gravity."""

from ...arrays import Floats
from ...skin.head import Head
from ..controls import Controls
from ..shots.inertia import at_most
from ..shots.jitter import Jitter
from ..shots.shot import Shot, head_loads

_HARDEST_LOAD = 60.0  # Metres per second squared. No setting loads the flesh more: it is at its limit by then.


def felt_acceleration(shot: Shot, head: Head, controls: Controls, period: int | None, jitter: Jitter) -> Floats:
    """(T, 3, 4): the head's acceleration less gravity's change, as the controls scale them."""
    felt, gravity = head_loads(shot, head, period or shot.last, period is not None)
    if shot.tracked:
        felt -= jitter.of_head(felt.reshape(-1, 12), shot.step).reshape(felt.shape)
    amount, inertia, weight = (
        shot.control(name, controls)[: len(felt), None] for name in ("amount", "inertia", "gravity")
    )
    felt *= inertia[..., None]
    felt[..., 3] -= weight * gravity
    return at_most(felt * amount[..., None], head, _HARDEST_LOAD)
