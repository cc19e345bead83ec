"""A whole performance as tracks for a face's rig, and back: sliders, jaw, head and eyes together."""

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats, Mask
from ...core.channels import CHANNELS
from ...core.takes import metadata
from ...core.takes.cleanup import Performance
from ...core.takes.gaze import IS_GAZE, columns
from ..scene.animation.tracks import Base, Track
from . import head_and_eyes, retargeting


def performance_tracks(
    face: Object, motion: Performance, frames: Floats, translation: bool, long: bool, base: Base
) -> tuple[list[Track], Mask, list[str]]:
    """The tracks, which columns of the performance's table (59,) they play, and notes for the user."""
    used = np.zeros(metadata.TRANSLATIONS.stop, bool)
    tracks: list[Track] = []
    notes: list[str] = []
    if not np.isnan(motion.weights[0]).all():
        retargeted = retargeting.channel_tracks(face, motion.weights, frames, base, sparing=long)
        tracks += retargeted.tracks
        notes += retargeted.notes
        used[metadata.WEIGHTS] = np.isin(CHANNELS, retargeted.matched)

    looks = not np.isnan(motion.weights[0, IS_GAZE]).all() and not retargeting.gaze_keys_turn_eyeballs(face)
    translations, gaze = motion.translations if translation else None, motion.weights if looks else None
    posed = head_and_eyes.pose_tracks(face, frames, motion.rotations, translations, gaze, base)
    used[metadata.ROTATIONS] = bool(posed.head) and not np.isnan(motion.rotations[0]).any()
    used[metadata.TRANSLATIONS] = translation and any(track.path.endswith("location") for track in posed.head)
    for side in posed.sides:
        used[columns(side)] = True

    tracks = [track for track in (*tracks, *posed.tracks) if not np.isnan(track.values).all()]
    return tracks, used, list(dict.fromkeys([*notes, *posed.notes]))


def read_performance(face: Object, frames: Floats, evaluate: Base, base: Base) -> Floats:
    """(F, 59): weights, turns and shifts. Bones and objects are read against `base`."""
    weights = retargeting.read_channels(face, frames, evaluate, base)
    rotations, translations, gaze = head_and_eyes.read_pose(face, frames, evaluate, base)
    return np.hstack([np.where(np.isnan(weights), gaze, weights), rotations, translations])
