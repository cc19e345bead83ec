"""Trackers' own names for movements of the face, and the channels that those curves make."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from ...arrays import Floats
from ...channels import CHANNELS, INDEX, opposite

# A row is a channel and the curves that are its parts. A channel that ends in * stands for its Left and its Right,
# and a * in its curves for L or R alike. For any other channel, a * stands for both.
# A curve whose name spells its channel, such as MetaHuman's eyeBlinkL, needs no row.
_QUEST = (
    ("browDown*", "BrowLowerer*"),
    ("browInnerUp", "InnerBrowRaiser*"),
    ("browOuterUp*", "OuterBrowRaiser*"),
    ("cheekSquint*", "CheekRaiser*"),
    ("eyeLookInLeft", "EyesLookRightL"),
    ("eyeLookInRight", "EyesLookLeftR"),
    ("eyeLookOutLeft", "EyesLookLeftL"),
    ("eyeLookOutRight", "EyesLookRightR"),
    ("eyeSquint*", "LidTightener*"),
    ("eyeWide*", "UpperLidRaiser*"),
    ("jaw*", "JawSideways*"),
    ("jawForward", "JawThrust"),
    ("jawOpen", "JawDrop"),
    ("mouthClose", "LipsToward"),
    ("mouthDimple*", "Dimpler*"),
    ("mouthFrown*", "LipCornerDepressor*"),
    ("mouthFunnel", "LipFunneler*B LipFunneler*T"),
    ("mouthLowerDown*", "LowerLipDepressor*"),
    ("mouthPress*", "LipPressor*"),
    ("mouthPucker", "LipPucker*"),
    ("mouthRollLower", "LipSuck*B"),
    ("mouthRollUpper", "LipSuck*T"),
    ("mouthShrugLower", "ChinRaiserB"),
    ("mouthShrugUpper", "ChinRaiserT"),
    ("mouthSmile*", "LipCornerPuller*"),
    ("mouthStretch*", "LipStretcher*"),
    ("mouthUpperUp*", "UpperLipRaiser*"),
    ("noseSneer*", "NoseWrinkler*"),
)
_AUDIO2FACE = (  # those of its 46 that are not named as Quest's are
    ("browDown*", "browLower*"),
    ("eyeBlink*", "eyesClose*"),
    ("eyeLookDown*", "eyesLookDown"),
    ("eyeLookUp*", "eyesLookUp"),
    ("eyeLookInLeft", "eyesLookR"),
    ("eyeLookInRight", "eyesLookL"),
    ("eyeLookOut*", "eyesLook*"),
    ("eyeSquint*", "squint*"),
    ("eyeWide*", "eyesUpperLidRaiser*"),
    ("jaw*", "jawSlide*"),
    ("mouth*", "mouthSlide*"),
    ("mouthDimple*", "dimple*"),
    ("mouthFunnel", "funneler"),
    ("mouthPress*", "lipPressor"),
    ("mouthPucker", "pucker"),
    ("mouthRollLower", "lipSuck"),
    ("mouthRollUpper", "lipSuck"),
    ("mouthShrugLower", "chinRaiser"),
)
_METAHUMAN = (
    ("browInnerUp", "browRaiseIn*"),
    ("browOuterUp*", "browRaiseOuter*"),
    ("cheekPuff", "mouthCheekBlow*"),
    ("cheekSquint*", "eyeCheekRaise*"),
    ("eyeLookInLeft", "eyeLookRightL"),
    ("eyeLookInRight", "eyeLookLeftR"),
    ("eyeLookOutLeft", "eyeLookLeftL"),
    ("eyeLookOutRight", "eyeLookRightR"),
    ("eyeSquint*", "eyeSquintInner*"),
    ("eyeWide*", "eyeUpperLidUp*"),
    ("mouthFrown*", "mouthCornerDepress*"),
    ("mouthFunnel", "mouthFunnelU* mouthFunnelD*"),
    ("mouthLowerDown*", "mouthLowerLipDepress*"),
    ("mouthPress*", "mouthLipsPress*"),
    ("mouthPress*", "mouthPressU* mouthPressD*"),
    ("mouthPucker", "mouthLipsPurseU* mouthLipsPurseD*"),
    ("mouthRollLower", "mouthLowerLipRollIn*"),
    ("mouthRollLower", "mouthLowerLipBite*"),
    ("mouthRollUpper", "mouthUpperLipRollIn*"),
    ("mouthRollUpper", "mouthUpperLipBite*"),
    ("mouthShrugLower", "jawChinRaiseD*"),
    ("mouthShrugUpper", "jawChinRaiseU*"),
    ("mouthSmile*", "mouthCornerPull*"),
    ("mouthUpperUp*", "mouthUpperLipRaise*"),
    ("noseSneer*", "noseWrinkle*"),
)
_HALVES = tuple((channel, f"{channel}*") for channel in CHANNELS if opposite(channel) == channel)

_LIPS_TOGETHER = tuple(f"mouthlipstogether{part}" for part in ("ul", "ur", "dl", "dr"))  # MetaHuman's
_DROP_WITH_LIPS_SHUT = "jawdropliptowards"  # Audio2Face's
_DROP_SHARE = 0.6  # of jawDrop's travel, as in NVIDIA's own mapping to MetaHuman
_WORD = re.compile(r"[^\W_]+")
_SIDE = re.compile(r"(l)eft$|(r)ight$")
_MOST_WORDS = 6  # in a curve's name, without its prefix


def _parts_by_channel() -> dict[str, list[list[str]]]:
    found = defaultdict(list)
    for channel, curves in (*_QUEST, *_AUDIO2FACE, *_METAHUMAN, *_HALVES):
        for side, letters in (("Left", "l"), ("Right", "r")) if "*" in channel else (("", "lr"),):
            parts = {curve.replace("*", letter) for curve in curves.lower().split() for letter in letters}
            found[channel.replace("*", side)].append(sorted(parts))
    return dict(found)


_PARTS = _parts_by_channel()
CURVES = {key for rows in _PARTS.values() for parts in rows for key in parts} | {*_LIPS_TOGETHER, _DROP_WITH_LIPS_SHUT}
"""The keys of the curves that are read."""


def curve_of(name: str) -> str | None:
    """The key of the curve that `name` spells, in any case and behind any prefix; None if there is none.

    `JawDrop`, `FaceExpression.JawDrop` and OpenXR's `XR_FACE_EXPRESSION2_JAW_DROP_FB` are all jawdrop.
    """
    words = _WORD.findall(name.lower().removesuffix("_fb"))[-_MOST_WORDS:]
    tails = (_SIDE.sub(r"\1\2", "".join(words[start:])) for start in range(len(words)))
    return next((tail for tail in tails if tail in CURVES), None)


def channel_weights(columns: Mapping[str, Floats], count: int) -> Floats:
    """(count, 52) from channels and curves (count,) by key. NaN for a channel that none of them makes.

    A channel is its own column, or else the mean of its parts. Where several rows make it, the strongest counts.
    """
    weights = np.full((count, len(CHANNELS)), np.nan)
    for channel, index in INDEX.items():
        for parts in [[channel]] if channel in columns else _PARTS.get(channel, []):
            weights[:, index] = np.fmax(weights[:, index], _mean(columns, parts))
    jaw, lips = weights[:, INDEX["jawOpen"]], weights[:, INDEX["mouthClose"]]
    if "mouthClose" not in columns:
        # MetaHuman gives the share of the jaw's opening that the lips close, and ARKit the amount.
        lips[:] = np.fmax(lips, _mean(columns, _LIPS_TOGETHER) * np.nan_to_num(jaw, nan=1))
        if _DROP_WITH_LIPS_SHUT in columns:
            drop = _DROP_SHARE * columns[_DROP_WITH_LIPS_SHUT]
            jaw[:], lips[:] = np.minimum(np.nan_to_num(jaw) + drop, np.fmax(jaw, 1)), drop
    return weights


def _mean(columns: Mapping[str, Floats], keys: Sequence[str]) -> Floats | float:
    found = [columns[key] for key in keys if key in columns]
    return np.mean(found, axis=0) if found else np.nan
