"""Recognising an ARKit channel in any spelling."""

import re
from functools import lru_cache

from .channels import CHANNELS

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_SIDES = {"l": "left", "left": "left", "r": "right", "right": "right"}
_TRAILERS = {"div", "bs", "mesh", "shape", "fb"}  # what exporters and OpenXR append, beside numbers
_LONGEST_NAME = 256  # characters; the search takes time as the square of the length
_ENDINGS = ("s", "es", "d", "ed", "ing")


def _spellings() -> dict[str, str]:
    """The channels by their letters, also with L or R for the side and with the few other names in wide use."""
    names = {channel.lower(): channel for channel in CHANNELS} | {"jawfwd": "jawForward"}
    for side in ("Left", "Right"):
        names |= {f"{eye}closed{side}".lower(): f"eyeBlink{side}" for eye in ("eye", "eyes")}
        names[f"eyewiden{side}".lower()] = f"eyeWide{side}"
    return names | {re.sub(r"(l)eft$|(r)ight$", r"\1\2", letters): channel for letters, channel in names.items()}


def _inflections() -> dict[str, str]:
    """The words of the channels' names by their other forms, such as brows, closed, smiling and shrugged."""
    words = {word.lower() for channel in CHANNELS for word in _WORD.findall(channel)} - set(_SIDES)
    stems = {stem: word for word in words for stem in (word, word.removesuffix("e"), word + word[-1])}
    forms = {stem + ending: word for stem, word in stems.items() for ending in _ENDINGS}
    return forms | {"eyebrow": "brow", "eyebrows": "brow", "widened": "wide"}


_BY_LETTERS, _BY_FORM = _spellings(), _inflections()


@lru_cache(maxsize=4096)
def channel_of(name: str) -> str | None:
    """The channel that `name` spells, whatever its case, separators, prefix and numbering; None if there is none.

    `EyeBlinkLeft`, `eyeBlink_L`, `L_eye_blink`, `eyeBlinking_Left`, `A14_Eye_Blink_Left` and
    `blendShape1.eyeBlink_L` are all eyeBlinkLeft. Half of a channel (`cheekPuff_L`) is none, nor is a corrective
    of two (`jawOpen_mouthClose`).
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
    """The channel made of exactly these words in any of their forms, wherever its side stands."""
    ordered = sorted(words, key=_SIDES.__contains__)
    return _BY_LETTERS.get("".join(ordered)) or _BY_LETTERS.get("".join(_BY_FORM.get(word, word) for word in ordered))
