"""Playing a left and a right channel on a rig that has a key for both sides, and keys for one side or each."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from ..channels import opposite
from .links import Link
from .matching import match_names, spelling
from .schemes.mmd import BLINK, WINKS
from .sides import Movement, leftwards

_BLINKS = ("eyeBlinkLeft", "eyeBlinkRight")
_ALIKE = 0.2  # A wink is half of a blink if their lids' travels differ by less than this share.
_ASIDE = 1.0  # A wink lies further from the middle of the face than this many of its lid's travels.


def place_winks(links: Sequence[Link], names: Sequence[str], movement: Callable[[str], Movement | None]) -> list[Link]:
    """The links, with each of MMD's winks among `names` on the eye that it closes. Models name them either way.

    A smiling wink is no blink. Where a model has nothing else for one eye, its blink plays what both eyes do.
    """
    spelled = {spelling(name): name for name in reversed(names)}
    known = [spelled[each] for each in (*WINKS, BLINK) if each in spelled]
    others = [link for link in links if link.channel not in _BLINKS or link.target not in known]
    winks = {name: moved for name in known if spelling(name) != BLINK and (moved := movement(name))}
    blink = movement(both := spelled.get(BLINK, ""))
    mouth = next(filter(None, (movement(link.target) for link in links if link.channel == "jawOpen")), None)
    if not winks or len(others) == len(links):
        return list(links)
    centre = blink or mouth
    middle = centre.position if centre else np.mean([each.position for each in winks.values()], axis=0)
    left = leftwards(list(winks.values()), mouth)
    offsets = {name: (each.position - middle) @ left for name, each in winks.items()}
    sided = [name for name, each in winks.items() if abs(offsets[name]) > _ASIDE * np.linalg.norm(each.offset)]
    if not sided:
        return list(links)
    halves = [name for name in sided if not blink or _alike(winks[name], blink)]
    chosen = {_BLINKS[int(offsets[name] < 0)]: name for name in reversed(halves or sided)}
    if len(chosen) == 2 and not halves:
        apart = [Link(each, name, 0.5 if each == side else -0.5) for side, name in chosen.items() for each in _BLINKS]
        return [*others, *(Link(side, both, 0.5) for side in _BLINKS), *apart]
    shared = [Link(side, both, 0.5) for side in _BLINKS if side not in chosen and both]
    return [*others, *(Link(side, name) for side, name in chosen.items()), *shared]


def complete_pairs(links: Sequence[Link]) -> list[Link]:
    """Where one side has only a key for both, it plays all of that key, and the other side's key the difference."""
    found = list(links)
    for link in filter(_is_for_both_sides, links):
        own = [each for each in links if each.channel == opposite(link.channel) and each.kind == "KEY"]
        if own and link.target not in (each.target for each in own):
            found[found.index(link)] = Link(link.channel, link.target, 2 * link.weight)
            found += [Link(link.channel, each.target, -each.weight) for each in own]
    return found


@lru_cache(4096)
def _is_for_both_sides(link: Link) -> bool:
    """Whether the link's key, on a rig with no other, would play the opposite channel alike."""
    twin = Link(opposite(link.channel), link.target, link.weight)
    if link.channel in (twin.channel, link.target):  # It has no sides, or the key is named for this one.
        return False
    return {link, twin} <= set(match_names([link.target]))


def _alike(wink: Movement, blink: Movement) -> bool:
    """Whether they travel alike, but for the sideways part, which cancels between two eyes."""
    size = np.linalg.norm(blink.offset)
    return bool(abs(wink.offset @ blink.offset - size**2) < _ALIKE * size**2)
