"""The joints from the base of the neck to the head, in the head's axes at rest, where no joint is turned."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..geometry.rotation_modes import IDENTITY
from ..geometry.rotations import inverse, multiply, normalised, rotate, scaled

_MOST_LEAN = 0.5  # The longest translation that a neck leans for, as a share of its length.


@dataclass(frozen=True, eq=False)
class ChainJoint:
    """One joint of the chain, at S samples. The head is the last."""

    pivot: Floats
    """(3,): where the joint rests."""
    rotations: Floats
    """(S, 4): its own rotation."""
    follows: float = 1.0
    """The share of its parent's rotation that it inherits."""


def global_rotations(chain: list[ChainJoint]) -> list[Floats]:
    """(S, 4) for each joint: its rotation with all that it inherits."""
    found = [chain[0].rotations]
    for joint in chain[1:]:
        found.append(multiply(_inherited(found[-1], joint), joint.rotations))
    return found


def reach(chain: list[ChainJoint]) -> Floats:
    """(S, 3): from the first pivot to the last."""
    steps = zip(global_rotations(chain), chain, chain[1:], strict=False)
    spans = (rotate(rotation, child.pivot - joint.pivot) for rotation, joint, child in steps)
    return sum(spans, np.zeros((len(chain[0].rotations), 3)))


def bend(body: list[ChainJoint], rotations: Floats, shares: list[float]) -> list[ChainJoint]:
    """The chain with each joint given its share of the rotations (S, 4), and the head exactly what is left."""
    bent = [
        replace(joint, rotations=multiply(joint.rotations, scaled(rotations, share))) if share else joint
        for joint, share in zip(body, shares, strict=True)
    ]
    return _facing(bent, multiply(global_rotations(body)[-1], rotations))


def lean(body: list[ChainJoint], bent: list[ChainJoint], translations: Floats) -> list[ChainJoint]:
    """The bent chain, tipped at its base to take the head towards translations (S, 3). The head faces as it did."""
    start, now = reach(body), reach(bent)
    length = np.linalg.norm(start, axis=1, keepdims=True)
    wanted = rotate(global_rotations(body)[-1], translations)
    wanted *= np.minimum(1, _MOST_LEAN * length / np.maximum(np.linalg.norm(wanted, axis=1, keepdims=True), 1e-30))
    goal = start + wanted
    both = np.linalg.norm(now, axis=1) * np.linalg.norm(goal, axis=1)
    tip = normalised(np.column_stack([np.cross(now, goal), both + (now * goal).sum(axis=1) + 1e-30]))
    tip = np.where(np.isnan(tip), IDENTITY, tip)
    base = replace(bent[0], rotations=multiply(tip, bent[0].rotations))
    return _facing([base, *bent[1:]], global_rotations(bent)[-1])


def added_rotations(body: list[ChainJoint], bent: list[ChainJoint]) -> Floats:
    """(S, 4): the inverse of `bend`."""
    return multiply(inverse(global_rotations(body)[-1]), global_rotations(bent)[-1])


def offsets(body: list[ChainJoint], bent: list[ChainJoint], translations: Floats, movable: int) -> Floats:
    """(S, 3): the offsets of one joint that complete the head's translations, beyond what bending gave."""
    missing = rotate(global_rotations(body)[-1], translations) - (reach(bent) - reach(body))
    return rotate(inverse(global_rotations(bent)[movable - 1]), missing) if movable else missing


def added_translations(body: list[ChainJoint], bent: list[ChainJoint], offsets: Floats, movable: int) -> Floats:
    """(S, 3): the inverse of `offsets`."""
    moved = rotate(global_rotations(bent)[movable - 1], offsets) if movable else offsets
    return rotate(inverse(global_rotations(body)[-1]), moved + reach(bent) - reach(body))


def _facing(chain: list[ChainJoint], rotation: Floats) -> list[ChainJoint]:
    """The chain with the head's own rotations changed so that its global ones are `rotation` (S, 4)."""
    *neck, head = chain
    rotations = multiply(inverse(_inherited(global_rotations(neck)[-1], head)), rotation) if neck else rotation
    return [*neck, replace(head, rotations=rotations)]


def _inherited(rotation: Floats, joint: ChainJoint) -> Floats:
    return rotation if joint.follows == 1 else scaled(rotation, joint.follows)
