"""How freely skin slides when muscles pull it, read from how far the keys move each place."""

import numpy as np

from ..arrays import Floats, Mask
from ..geometry.surface import lengths, smoothstep
from ..skin.roles import EXACT_PARTS, Part
from ..skin.skin import Skin

PAINTABLE = 0.2
"""The least softness under the brush, so that an ear or a scalp that no key moves can still be painted."""

_LOOSE = 0.014  # metres: skin that an expression moves this far is the softest
_EYELID = 0.05
_PULLED = (0.7, 0.05)  # Shares of a muscle's largest displacement at which the skin is all flesh, and none.
_JAW_SHARE = 0.25  # The jaw moves bone as well as flesh, so its reach counts for less.
_OF_THE_FACE = 0.6  # The least share of a face key's motion that is on the head.


def face_keys(skin: Skin) -> Mask:
    """(K,): the keys that move the skin of the head, and little else of a body."""
    on_head = np.zeros(len(skin.mesh.names), bool)
    radius = lengths(skin.points - skin.head.centre)[skin.freedom > 0.5].max()
    far = lengths(skin.mesh.points - skin.head.centre) > radius
    for index, shape in enumerate(skin.mesh.shapes):
        way = lengths(shape)
        moves_skin = way[skin.vertices].max() > max(0.1 * way.max(), 1e-5 * skin.head.metre)
        on_head[index] = moves_skin and way[~far].sum() >= _OF_THE_FACE * way.sum()
    return on_head


def rig_softness(skin: Skin) -> Floats:
    """(n,): softness from the rig's own expressions; zero throughout if it has none."""
    reach = np.zeros(len(skin.points))
    for index in np.flatnonzero(face_keys(skin)):
        part = skin.key_parts[index]
        share = _JAW_SHARE if part is Part.JAW else part not in EXACT_PARTS
        reach = np.maximum(reach, share * lengths(skin.mesh.shapes[index, skin.vertices]))
    if not reach.any():
        return reach
    return np.minimum(reach / min(_LOOSE * skin.head.metre, 0.7 * reach.max()), 1)


def painting_softness(skin: Skin) -> Floats:
    """(n,): the softness that muscles are shaped in. A mesh without expressions is soft all over."""
    softness = rig_softness(skin)
    return PAINTABLE + (1 - PAINTABLE) * softness if softness.any() else np.ones(len(softness))


def expression_softness(skin: Skin, muscles: Floats) -> Floats:
    """(n,): the softness in which keys and muscles (M, n, 3) overshoot. Lids that no muscle pulls are taut."""
    return np.maximum(np.minimum(rig_softness(skin), _EYELID + off_the_lids(skin)), muscle_softness(muscles))


def off_the_lids(skin: Skin) -> Floats:
    """(n,): 0 on the skin that the eyelid keys move, and 1 elsewhere."""
    share = np.ones(len(skin.points))
    for part, shape in zip(skin.key_parts, skin.mesh.shapes, strict=True):
        if part is Part.EYELID and (way := lengths(shape[skin.vertices])).max() > 0.004 * skin.head.metre:
            share = np.minimum(share, smoothstep(way / way.max(), 0.05, 0.3))
    return share


def muscle_softness(muscles: Floats) -> Floats:
    """(n,): 1 wherever muscles (M, n, 3) pull."""
    ways = lengths(muscles)
    shares = ways / np.maximum(ways.max(axis=1, keepdims=True), 1e-30)
    return smoothstep(shares.max(axis=0, initial=0), *_PULLED)
