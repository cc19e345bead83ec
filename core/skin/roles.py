"""What a shape key's name says about the part of the face that it moves, and a mesh's about what it is."""

import re
from collections.abc import Mapping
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

_FACE = re.compile(r"(\b(face|head)|[顔頭])( (\d+|geo|mesh|lod|low|high|baked|skin|shape))*$")
_BESIDE_FACE = re.compile(
    r"\b((eye)?(lash|brow)(e?s)?|[lr]?eye(ball)?s?|iris|cornea|tear(line)?s?|teeth|tooth|gums?|tongue|hair\w*|ponytail"
    r"|bangs|beard|mo?ustache|glasses)\b|[髪歯舌眉目]|まつ[げ毛]"
)

EXACT_PARTS = frozenset({Part.GAZE, Part.EYELID, Part.JAW, Part.INSIDE, Part.CORRECTIVE, Part.BODY})
"""Keys of these parts follow the animation unchanged, unless the animator says otherwise."""


def words(name: str) -> list[str]:
    """A name's lower-case words: `AK_25_JawOpen` gives ak, 25, jaw, open."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return re.findall(r"\d+|[^\W\d_]+", spaced.lower())


def key_part(name: str, former_names: Mapping[str, str]) -> Part:
    """The part that a key moves, by its name or by the one that it had."""
    return part_of(former_names.get(name, name))


@lru_cache(maxsize=4096)
def part_of(name: str) -> Part:
    """The part that a key of this name moves."""
    text = " ".join(words(name))
    return next((part for part, pattern in _PATTERNS if re.search(pattern, text)), Part.UNKNOWN)


@lru_cache(maxsize=4096)
def names_a_face(name: str) -> bool:
    """Whether a mesh of this name is a face or head: `Wolf3D_Head` is, and `Head_Hair` is not."""
    return bool(_FACE.search(" ".join(words(name))))


@lru_cache(maxsize=4096)
def names_a_part(name: str) -> bool:
    """Whether a mesh of this name is something in or on a head, such as teeth, lashes or hair."""
    return bool(_BESIDE_FACE.search(" ".join(words(name)))) and not names_a_face(name)
