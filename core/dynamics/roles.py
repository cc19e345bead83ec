"""What a shape key's name says about the part of the face that it moves."""

import re
from enum import Enum
from functools import lru_cache


class Part(Enum):
    GAZE = "gaze"
    EYELID = "eyelid"
    JAW = "jaw"
    INSIDE = "tongue or teeth"
    CORRECTIVE = "corrective"
    BODY = "body"
    MOUTH = "mouth"
    FLESH = "brow, cheek or nose"
    UNKNOWN = "unknown"


# The first match wins. Visemes and mouthClose go with the jaw: lip sync must stay on time, and
# mouthClose only makes sense against the jawOpen of the same instant.
_PATTERNS = (
    (Part.CORRECTIVE, r"correct|\bfix\b|\bjcm\b|\bcbs\b|\bcombo\b"),
    (Part.BODY, r"chest|abdom|breath|breast|belly"),
    (Part.INSIDE, r"tongue|teeth|tooth|\bfcl ha\b"),
    (Part.FLESH, r"brow|\bbrw\b|cheek|nose|nostril|sneer|forehead"),
    (Part.GAZE, r"look|gaze|pupil|\biris\b|\beyes (horiz|vert|turn|up|down|left|right)"),
    (Part.EYELID, r"eye|blink|wink|\blids?\b|lash|まばたき|ウィンク|ｳｨﾝｸ"),
    (Part.JAW, r"jaw|mouth (open|close|stretch$)|viseme|^(vrc )?v |\bvi \d|\bmth [aiueo]$|^[aiueoあいうえお]$"),
    (Part.MOUTH, r"mouth|\bmth\b|\blips?\b|smile|frown|pucker|dimple|chin"),
)

EXACT_PARTS = frozenset({Part.GAZE, Part.EYELID, Part.JAW, Part.INSIDE, Part.CORRECTIVE, Part.BODY})
"""Keys of these parts follow the animation unchanged, unless the animator says otherwise."""


def words(name: str) -> list[str]:
    """A name's lower-case words: `AK_25_JawOpen` gives ak, 25, jaw, open."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return re.findall(r"\d+|[^\W\d_]+", spaced.lower())


@lru_cache(maxsize=4096)
def part_of(name: str) -> Part:
    """The part that a key of this name moves."""
    text = " ".join(words(name))
    return next((part for part, pattern in _PATTERNS if re.search(pattern, text)), Part.UNKNOWN)
