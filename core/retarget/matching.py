"""Finding, by name, the keys or properties that express each channel."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache

from ..channel_names import channel_of
from ..skin.roles import Part, part_of, words
from .links import Link
from .schemes import ROWS

# Sides become marks, or Cheek_Raise_R would spell CheekRaiser. UL is upper left, and DR down right.
_SIDES = {"left": "<", "l": "<", "ul": "u<", "dl": "d<", "right": ">", "r": ">", "ur": "u>", "dr": "d>"}
_SEPARATOR = re.compile(r"[._:| ]+")
_REMEMBERED_NAMES = 4096


def match_names(names: Sequence[str], works: Callable[[str], bool] = lambda _: True) -> list[Link]:
    """Links to one mesh's keys. A channel gets one row of one scheme, so no movement is made twice.

    Keys for which `works` is false are taken only where no others express the channel.
    """
    if not (index := _by_spelling(names)):
        return []
    rows = [ROWS[number] for number in sorted({number for key in index for number in _rows_by_spelling().get(key, ())})]
    chosen: dict[str, list[Link]] = {}
    for usable in (works, lambda _: True):
        for row in rows:
            if row.channel not in chosen:
                found = (next(filter(usable, index.get(spelling(key), ())), None) for key in row.keys)
                if links := [Link(row.channel, name, row.weight) for name in found if name]:
                    chosen[row.channel] = links
    return [link for channel in sorted(chosen) for link in chosen[channel]]


def match_meshes(meshes: Sequence[Sequence[str]], works: Callable[[str], bool]) -> list[Link]:
    """Links for the key names of several meshes, the face first.

    A link reaches every mesh that has its key, so a later mesh adds links only for channels that do not reach it yet.
    """
    links: list[Link] = []
    seen: set[str] = set()
    for names in meshes:
        if fresh := [name for name in names if name not in seen]:
            reached = {link.channel for link in links if link.target in names and works(link.target)}
            links += [link for link in match_names(fresh, works) if link.channel not in reached]
            seen.update(fresh)
    return links


@cache
def _rows_by_spelling() -> dict[str, list[int]]:
    """The places in `ROWS` that name each key."""
    numbers = defaultdict(list)
    for number, row in enumerate(ROWS):
        for key in row.keys:
            numbers[spelling(key)].append(number)
    return numbers


def _by_spelling(names: Sequence[str]) -> dict[str, list[str]]:
    """The names that each spelling may mean: first those of the largest set with one prefix, then the shortest."""
    readings = [(spelling, prefix, name) for name in names for spelling, prefix in _readings(name)]
    sizes = Counter(prefix for _, prefix, name in readings if channel_of(name))
    index = defaultdict(list)
    for spelling, _, name in sorted(readings, key=lambda reading: (-sizes[reading[1]], len(reading[2]))):
        index[spelling].append(name)
    return index


@lru_cache(_REMEMBERED_NAMES)
def _readings(name: str) -> tuple[tuple[str, str], ...]:
    """Each spelling that the name has with or without a prefix, and the prefix's first word."""
    if part_of(name) is Part.CORRECTIVE:
        return ()
    tails = list(_tails(name))
    first = "".join(words(name)[:1])
    found = {spelling(tail): first for tail in tails} | {spelling(name): ""}
    if channel := channel_of(name):
        found.setdefault(spelling(channel), first)
    return tuple(found.items())


def _tails(name: str) -> Iterator[str]:
    """What follows each possible prefix. One word alone, as in `Fcl_MTH_A`, says too little."""
    for separator in _SEPARATOR.finditer(name):
        if channel_of(name[: separator.start()]):  # A combination, such as jawOpen_mouthClose.
            return
        tail = name[separator.end() :]
        if len(words(tail)) > 1:
            yield tail


@lru_cache(_REMEMBERED_NAMES)
def spelling(name: str) -> str:
    """The name without its case, separators, character widths, or Daz's mark of a subdivided morph."""
    name = unicodedata.normalize("NFKC", name).removesuffix("_div2")
    return "".join(_SIDES.get(word, word) for word in words(name)) if name.isascii() else name
