"""Channels as turns of a jaw bone, and back."""

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.geometry.rotations import from_yaw_and_pitch, rotate, yaw_and_pitch
from ...core.retarget.links import Factors, Link, mix
from ...core.retarget.schemes.character_creator import JAW_BONE, JAW_OPENING
from ...core.takes.gaze import AHEAD
from ..scene.animation.tracks import Base, Track
from ..scene.armature.joints import Joint
from . import head_and_eyes
from .rig import FaceRig

OPENING = np.radians(22)  # at a weight of 1
SWING = np.radians(6)

_SIDEWAYS = {"jawLeft": 1, "jawRight": -1}
_ONLY_LIPS = 0.25  # A key that moves the jaw's skin by less than this share of the bone's turn leaves it to the bone.
_ONLY_LIPS_EXPECTED = 0.5  # The same, on a rig whose keys are known to do so.


def jaw_links(rig: FaceRig, shown: list[Link]) -> list[Link]:
    """Links to the jaw bone, unless the links that move something already open the jaw."""
    joint = rig.bone(rig.jaw_bone() or "")
    if not joint:
        return []
    is_known = joint.bone.endswith(JAW_BONE)

    def is_left(channel: str, angle: float) -> bool:
        links = [link for link in shown if link.channel == channel]
        if not links:
            return True
        if any(link.kind != "KEY" for link in links) or rig.drives(links, head_and_eyes.turned_with(joint)):
            return False
        return rig.travel(joint, links) < angle * (_ONLY_LIPS_EXPECTED if is_known else _ONLY_LIPS)

    weight = round(JAW_OPENING / float(np.degrees(OPENING)), 1) if is_known else 1
    if not is_left("jawOpen", weight * OPENING):
        return []
    sideways = (Link(channel, joint.bone, kind="JAW") for channel in _SIDEWAYS if is_left(channel, SWING))
    return [Link("jawOpen", joint.bone, weight, "JAW"), *sideways]


def jaw_tracks(face: Object, jaw: Joint, factors: Factors, weights: Floats, frames: Floats, base: Base) -> list[Track]:
    """Tracks that add the opening and swing in channel weights (S, 52) to the bone's animation `base`."""
    angles = np.array([mix(part, weights) for part in _angle_feeds(factors)])
    opening, swing = np.where(np.isnan(angles).all(axis=0), np.nan, np.nan_to_num(angles))
    return head_and_eyes.rotation_tracks(
        jaw, head_and_eyes.head_axes(face), frames, from_yaw_and_pitch(swing, -opening), base
    )


def read_jaw(
    face: Object, jaw: Joint, factors: Factors, frames: Floats, evaluate: Base, base: Base
) -> list[tuple[Factors, Floats]]:
    """The opening and the swing (S,) that `evaluate` adds to `base`, each with the channels that feed it."""
    rotations = head_and_eyes.read_rotations(jaw, head_and_eyes.head_axes(face), frames, evaluate, base)
    left, up = yaw_and_pitch(rotate(rotations, AHEAD))
    return list(zip(_angle_feeds(factors), (-up, left), strict=True))


def _angle_feeds(factors: Factors) -> tuple[Factors, Factors]:
    """Radians of opening, and of swing to the left, for each channel."""
    opening = {channel: OPENING * weight for channel, weight in factors.items() if channel not in _SIDEWAYS}
    return opening, {
        channel: side * SWING * factors[channel] for channel, side in _SIDEWAYS.items() if channel in factors
    }
