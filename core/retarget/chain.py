"""The joints from the base of the neck to the head. All is in the head's axes at rest, where no joint is turned."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..geometry.rotation_modes import IDENTITY
from ..geometry.rotations import inverse, multiply, normalised, rotate, scaled

_MOST_LEAN = 0.5  # The longest shift that a neck leans for, as a share of its length.


@dataclass(frozen=True, eq=False)
class ChainJoint:
    """One joint of the chain, at S samples. The head is the last."""

    pivot: Floats
    """(3,): where the joint rests."""
    turns: Floats
    """(S, 4): its own rotation."""
    follows: float = 1.0
    """The share of its parent's rotation that it inherits."""


def attitudes(chain: list[ChainJoint]) -> list[Floats]:
    """(S, 4) for each joint: its rotation with all that it inherits."""
    found = [chain[0].turns]
    for joint in chain[1:]:
        found.append(multiply(_inherited(found[-1], joint), joint.turns))
    return found


def reach(chain: list[ChainJoint]) -> Floats:
    """(S, 3): from the first pivot to the last."""
    steps = zip(attitudes(chain), chain, chain[1:], strict=False)
    spans = (rotate(attitude, child.pivot - joint.pivot) for attitude, joint, child in steps)
    return sum(spans, np.zeros((len(chain[0].turns), 3)))


def bend(body: list[ChainJoint], turns: Floats, shares: list[float]) -> list[ChainJoint]:
    """The chain with each joint given its share of the turns (S, 4), and the head exactly what is left."""
    bent = [
        replace(joint, turns=multiply(joint.turns, scaled(turns, share))) if share else joint
        for joint, share in zip(body, shares, strict=True)
    ]
    return _facing(bent, multiply(attitudes(body)[-1], turns))


def lean(body: list[ChainJoint], bent: list[ChainJoint], shifts: Floats) -> list[ChainJoint]:
    """The bent chain, tipped at its base to take the head towards shifts (S, 3). The head faces as it did."""
    start, now = reach(body), reach(bent)
    length = np.linalg.norm(start, axis=1, keepdims=True)
    wanted = rotate(attitudes(body)[-1], shifts)
    wanted *= np.minimum(1, _MOST_LEAN * length / np.maximum(np.linalg.norm(wanted, axis=1, keepdims=True), 1e-30))
    goal = start + wanted
    both = np.linalg.norm(now, axis=1) * np.linalg.norm(goal, axis=1)
    tip = normalised(np.column_stack([np.cross(now, goal), both + (now * goal).sum(axis=1) + 1e-30]))
    tip = np.where(np.isnan(tip), IDENTITY, tip)
    return _facing([replace(bent[0], turns=multiply(tip, bent[0].turns)), *bent[1:]], attitudes(bent)[-1])


def added_turns(body: list[ChainJoint], bent: list[ChainJoint]) -> Floats:
    """(S, 4): the inverse of `bend`."""
    return multiply(inverse(attitudes(body)[-1]), attitudes(bent)[-1])


def slides(body: list[ChainJoint], bent: list[ChainJoint], shifts: Floats, slider: int) -> Floats:
    """(S, 3): how far a joint must slide on its parent to shift the head, which the bent neck has moved already."""
    missing = rotate(attitudes(body)[-1], shifts) - (reach(bent) - reach(body))
    return rotate(inverse(attitudes(bent)[slider - 1]), missing) if slider else missing


def added_shifts(body: list[ChainJoint], bent: list[ChainJoint], slid: Floats, slider: int) -> Floats:
    """(S, 3): the inverse of `slides`."""
    moved = rotate(attitudes(bent)[slider - 1], slid) if slider else slid
    return rotate(inverse(attitudes(body)[-1]), moved + reach(bent) - reach(body))


def _facing(chain: list[ChainJoint], attitude: Floats) -> list[ChainJoint]:
    """The chain with the head's own turns changed so that it ends up at the attitudes (S, 4)."""
    *neck, head = chain
    turns = multiply(inverse(_inherited(attitudes(neck)[-1], head)), attitude) if neck else attitude
    return [*neck, replace(head, turns=turns)]


def _inherited(attitude: Floats, joint: ChainJoint) -> Floats:
    return attitude if joint.follows == 1 else scaled(attitude, joint.follows)
