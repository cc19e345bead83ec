"""Recognising an ARKit channel in any spelling."""

import re
from functools import lru_cache

from .channels import CHANNELS

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_SIDES = {"l": "left", "left": "left", "r": "right", "right": "right"}
_TRAILERS = {"div", "bs", "mesh", "shape"}  # what exporters append, beside numbers
_LONGEST_NAME = 256  # characters; the search takes time as the square of the length
_BY_LETTERS = {channel.lower(): channel for channel in CHANNELS}


@lru_cache(maxsize=4096)
def channel_of(name: str) -> str | None:
    """The channel that `name` spells, whatever its case, separators, prefix and numbering; None if there is none.

    `EyeBlinkLeft`, `eyeBlink_L`, `L_eye_blink`, `A14_Eye_Blink_Left` and `blendShape1.eyeBlink_L` are all
    eyeBlinkLeft. Half of a channel (`cheekPuff_L`) is none, nor is a corrective of two (`jawOpen_mouthClose`).
    """
    if len(name) > _LONGEST_NAME:
        return None
    words = [_SIDES.get(word, word) for word in map(str.lower, _WORD.findall(name))]
    while words and (words[-1].isdigit() or words[-1] in _TRAILERS):
        words.pop()
    for start in range(len(words)):
        if channel := _spelled(words[start:]):
            prefix = words[:start]
            qualified = any(word in _SIDES for word in prefix) or any(_spelled(prefix[i:]) for i in range(start))
            return None if qualified else channel
    return None


def _spelled(words: list[str]) -> str | None:
    """The channel made of exactly these words, with its side last or first."""
    if words[0] in _SIDES:
        return _BY_LETTERS.get("".join([*words[1:], words[0]]))
    return _BY_LETTERS.get("".join(words))
