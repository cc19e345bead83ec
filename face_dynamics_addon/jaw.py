"""Channels as turns of a jaw bone, and back."""

import numpy as np
from bpy.types import Object

from ..core.arrays import Floats
from ..core.pose.gaze import AHEAD
from ..core.retarget.links import Feed, mix
from ..core.takes.rotations import aimed, bearing, rotate
from . import posing
from .scene.joints import Joint
from .scene.tracks import Base, Track

OPENING = np.radians(22)  # at a weight of 1
SWING = np.radians(6)

_SIDEWAYS = {"jawLeft": 1, "jawRight": -1}


def jaw_tracks(face: Object, jaw: Joint, feed: Feed, weights: Floats, frames: Floats, base: Base) -> list[Track]:
    """Tracks that add the opening and swing in channel weights (S, 52) to the bone's animation `base`."""
    angles = np.array([mix(part, weights) for part in _angle_feeds(feed)])
    opening, swing = np.where(np.isnan(angles).all(axis=0), np.nan, np.nan_to_num(angles))
    return posing.turn_tracks(jaw, posing.head_axes(face), frames, aimed(swing, -opening), base)


def read_jaw(
    face: Object, jaw: Joint, feed: Feed, frames: Floats, evaluate: Base, base: Base
) -> list[tuple[Feed, Floats]]:
    """The opening and the swing (S,) that `evaluate` adds to `base`, each with the channels that feed it."""
    turns = posing.read_turns(jaw, posing.head_axes(face), frames, evaluate, base)
    left, up = bearing(rotate(turns, AHEAD))
    return list(zip(_angle_feeds(feed), (-up, left), strict=True))


def _angle_feeds(feed: Feed) -> tuple[Feed, Feed]:
    """Radians of opening, and of swing to the left, for each channel."""
    opening = {channel: OPENING * weight for channel, weight in feed.items() if channel not in _SIDEWAYS}
    return opening, {channel: side * SWING * feed[channel] for channel, side in _SIDEWAYS.items() if channel in feed}
