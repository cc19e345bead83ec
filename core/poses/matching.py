"""Telling which channel a ready-made shape is, such as a shape key or all that a slider does."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..arrays import Floats
from ..channels import CHANNELS, INDEX, opposite
from ..geometry.surface import lengths, unit
from .targets import TargetShapes

MEANINGS = (
    *((name,) for name in CHANNELS),
    *(
        (name, opposite(name))
        for name in CHANNELS
        if name.endswith("Left") and not name.startswith(("jaw", "mouthLeft", "eyeLookIn", "eyeLookOut"))
    ),
)
"""What a shape may be: one channel, or both sides of one together."""

PLAIN = 0.65
"""The likeness from which a shape is plainly a channel."""

_FULL_SET = 26  # Where this many shapes are plain, the rest are taken for the other channels of a full set,
_BY_ELIMINATION = 0.3  # from this likeness.
_SIZE_COST = 0.03  # of likeness, for the squared logarithm of a shape's size over the target's
_MOST_SIZE_COST = 0.3
_REGRET = 0.5  # A match counts less by this share of what the shape's best meaning would gain.
_MOST_REGRET = 0.25
_MUTUAL = 0.25  # A shape and a channel that are each other's best match count this much more.


class Match(NamedTuple):
    shape: int
    channels: tuple[str, ...]
    likeness: float


def likenesses(shapes: Floats, targets: TargetShapes) -> Floats:
    """(K, len(MEANINGS)): the cosines of shapes (K, P, 3) with the target shapes, less a little for an odd size.

    Eyeballs and teeth may be moved by other means, so the skin alone counts if it is more alike.
    """
    goals = np.array([targets.shapes[[INDEX[name] for name in names]].sum(axis=0) for names in MEANINGS])
    scores = []
    for areas in (targets.areas, targets.areas * targets.is_skin):
        own, wanted = ((each * np.sqrt(areas)[:, None]).reshape(len(each), -1) for each in (shapes, goals))
        ratios = np.log((lengths(own)[:, None] + 1e-12) / (lengths(wanted) + 1e-12))
        scores.append(unit(own) @ unit(wanted).T - np.minimum(_SIZE_COST * ratios**2, _MOST_SIZE_COST))
    return np.asarray(np.max(scores, axis=0))


def assign(scores: Floats, taken: set[str]) -> list[Match]:
    """The best assignment of shapes to channels that are not taken, by their `likenesses`. Each is used once."""
    regrets = scores.max(axis=1, keepdims=True) - scores
    is_open = np.array([taken.isdisjoint(names) for names in MEANINGS]) & (regrets < _MOST_REGRET)
    is_mutual = (regrets == 0) & (scores == scores.max(axis=0)) & (scores >= PLAIN)

    def best(least: float) -> list[Match]:
        gains = np.where(is_open & (scores >= least), scores - _REGRET * regrets + _MUTUAL * is_mutual, 0)
        alone = {MEANINGS[at][0] for _, at in _pairings(gains) if len(MEANINGS[at]) == 1}
        gains[:, [len(names) > 1 and alone.issuperset(names) for names in MEANINGS]] = 0  # Each side has its own.
        return [Match(row, MEANINGS[at], float(scores[row, at])) for row, at in _pairings(gains)]

    plain = best(PLAIN)
    found = best(_BY_ELIMINATION) if len(plain) + len(taken) >= _FULL_SET else plain
    both = {name for each in found if len(each.channels) > 1 for name in each.channels}
    return [each for each in found if len(each.channels) > 1 or each.channels[0] not in both]


def _pairings(gains: Floats) -> list[tuple[int, int]]:
    rows, columns = linear_sum_assignment(gains, maximize=True)
    return [(int(row), int(column)) for row, column in zip(rows, columns, strict=True) if gains[row, column]]
