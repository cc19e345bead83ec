"""Where a head has flesh, and a guess at that for a head that is not human."""

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Floats
from ...geometry.surface import lengths, nearest_points, smoothstep, unit
from ...skin.skin import Skin
from ..contact import Contacts
from ..softness import muscle_softness, off_the_lids, rig_softness

DEEPEST = 0.026
"""Metres of flesh over the back teeth, where a human face has the most."""

_ON_BONE = 0.02  # the softness of a scalp or a chin
_CHEEK = 0.6  # the softness of cheeks that no key moves
_CHEEK_HEIGHTS = (-0.12, 0.05)  # head widths above the centre, over which cheeks end
_BROW_HEIGHTS = (0.0, 0.2)  # the same, over which skin that keys move comes to lie on the skull
_NECK_HEIGHTS = (-0.55, -0.8)
_FRONT = (-0.1, -0.6)  # cosines from straight ahead, over which cheeks end
_ASIDE = (0.22, 0.04)  # head widths from the middle, where the nose and the chin are
_OFF_THE_LIP = (0.025, 0.012)  # metres
_ON_JAW = (0.9, 0.6)  # Shares of the jaw's largest displacement at which skin rides it, and hangs from it.


@dataclass(frozen=True, eq=False)
class FleshMap:
    """On the n nodes of a skin."""

    softness: Floats
    """(n,): from 0 on bone to 1 in the loosest flesh."""
    depth: Floats
    """(n,): metres on a real head down to bone or teeth; infinite for the neck, and skin that cannot be seen."""
    fat: Floats
    """(n,): from 0 to 1, how much a place fills out on a heavier face."""
    lids: Floats
    """(n,): 1 on the eyelids, falling to 0 around them."""

    def filled(self, fullness: float) -> "FleshMap":
        """The map of a leaner or a heavier face."""
        weight = self.weight(fullness)
        return replace(self, softness=np.minimum(self.softness * weight, 1), depth=self.depth * weight)

    def weight(self, fullness: float) -> Floats:
        """(n,): how many times as much flesh each place has on such a face."""
        return np.asarray(fullness**self.fat)


def guess_flesh(skin: Skin, forward: Floats, jaws: Floats, contacts: Contacts, muscles: Floats) -> FleshMap:
    """Flesh is in the lower front of the head, to either side, and where keys or muscles (M, n, 3) pull.

    What the jaws (J, n, 3) carry along whole is bone, other than the lip. So is the brow.
    """
    arms = (skin.points - skin.head.centre) / skin.head.width
    height = arms @ skin.head.up
    cheeks = smoothstep(height, *_CHEEK_HEIGHTS) * smoothstep(height, *_NECK_HEIGHTS)
    cheeks *= _CHEEK * smoothstep(unit(arms) @ forward, *_FRONT) * smoothstep(np.abs(arms[:, skin.head.side]), *_ASIDE)
    softness = np.maximum(rig_softness(skin), cheeks) * smoothstep(height, *_BROW_HEIGHTS)
    lips = skin.points[contacts.lower]
    to_lips = nearest_points(lips, skin.points, 1)[0][:, 0] if len(lips) else np.full(len(arms), np.inf)
    for way in lengths(jaws[:1]):
        softness *= 1 - smoothstep(way / way.max(), *_ON_JAW) * smoothstep(to_lips / skin.head.metre, *_OFF_THE_LIP)
    softness = np.maximum(np.maximum(softness, _ON_BONE), muscle_softness(muscles)) * off_the_lids(skin)
    outer = np.einsum("ni,ni->n", unit(arms), skin.normals) > 0
    outer &= height > _NECK_HEIGHTS[1]
    return FleshMap(softness, np.where(outer, DEEPEST * np.sqrt(softness), np.inf), softness, 1 - off_the_lids(skin))
