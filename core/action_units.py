"""FACS action units and the channels that show them: one table, read in both directions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from .arrays import Floats
from .channels import CHANNELS, INDEX

Side: TypeAlias = Literal["", "Left", "Right"]
"""The performer's side; empty for both."""

FULL_INTENSITY = 5.0  # FACS scores intensity from A to E


@dataclass(frozen=True)
class Unit:
    name: str
    stems: tuple[str, ...]
    """Its channels, without Left or Right."""
    weight: float = 1.0
    """The weight of those channels when the unit is at full intensity."""

    @property
    def sided(self) -> bool:
        """Whether the channels tell left from right."""
        return all(stem not in INDEX for stem in self.stems)

    def columns(self, side: Side = "") -> list[int]:
        """The indices of the channels that show it on a side. A channel with no side serves both."""
        endings = ("", side) if side else ("", "Left", "Right")
        return [INDEX[stem + ending] for stem in self.stems for ending in endings if stem + ending in INDEX]


# ARKit has no channels of their own for 23, 25 and 43, which share those of 24, 16 and 45.
UNITS = {
    1: Unit("Inner brow raiser", ("browInnerUp",)),
    2: Unit("Outer brow raiser", ("browOuterUp",)),
    4: Unit("Brow lowerer", ("browDown",)),
    5: Unit("Upper lid raiser", ("eyeWide",)),
    6: Unit("Cheek raiser", ("cheekSquint",)),
    7: Unit("Lid tightener", ("eyeSquint",)),
    9: Unit("Nose wrinkler", ("noseSneer",)),
    10: Unit("Upper lip raiser", ("mouthUpperUp",)),
    12: Unit("Lip corner puller", ("mouthSmile",)),
    14: Unit("Dimpler", ("mouthDimple",)),
    15: Unit("Lip corner depressor", ("mouthFrown",)),
    16: Unit("Lower lip depressor", ("mouthLowerDown",)),
    17: Unit("Chin raiser", ("mouthShrugLower",)),
    18: Unit("Lip pucker", ("mouthPucker",)),
    19: Unit("Tongue show", ("tongueOut",)),
    20: Unit("Lip stretcher", ("mouthStretch",)),
    22: Unit("Lip funneler", ("mouthFunnel",)),
    23: Unit("Lip tightener", ("mouthPress",)),
    24: Unit("Lip pressor", ("mouthPress",)),
    25: Unit("Lips part", ("mouthLowerDown",), 0.5),
    26: Unit("Jaw drop", ("jawOpen",)),
    28: Unit("Lip suck", ("mouthRollLower", "mouthRollUpper")),
    29: Unit("Jaw thrust", ("jawForward",)),
    34: Unit("Cheek puff", ("cheekPuff",)),
    43: Unit("Eyes closed", ("eyeBlink",)),
    45: Unit("Blink", ("eyeBlink",)),
}


def weights_of(levels: Mapping[tuple[int, Side], Floats], count: int) -> Floats:
    """(count, 52) from the levels (count,), 0 to 1, of units by number and side.

    Where units share a channel the strongest counts. A channel that none of them shows is NaN.
    """
    weights = np.full((count, len(CHANNELS)), np.nan)
    for (number, side), level in levels.items():
        unit = UNITS[number]
        for column in unit.columns(side):
            weights[:, column] = np.fmax(weights[:, column], unit.weight * level)
    return weights


def level_of(weights: Floats, number: int, side: Side = "") -> Floats:
    """(T,): a unit's level, 1 at full intensity, as the strongest of its channels in (T, 52); NaN if none is known."""
    unit = UNITS[number]
    return np.fmax.reduce(weights[:, unit.columns(side)], axis=1) / unit.weight
