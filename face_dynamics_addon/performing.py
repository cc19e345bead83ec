"""A whole performance as tracks for a face's rig, and back: sliders, jaw, head and eyes together."""

import numpy as np
from bpy.types import Object

from ..core.arrays import Floats, Mask
from ..core.channels import CHANNELS
from ..core.errors import FaceDynamicsError
from ..core.pose.gaze import IS_GAZE, columns
from ..core.takes import sheet
from ..core.takes.cleanup import Performance
from ..core.takes.take import unmeasured
from . import posing, retargeting
from .scene.take_record import JointMotion
from .scene.tracks import Base, Track, is_joint


def performance_tracks(
    face: Object, motion: Performance, frames: Floats, translation: bool, long: bool, base: Base
) -> tuple[list[Track], Mask, list[str]]:
    """The tracks, which columns of the performance's table (59,) they play, and notes for the user."""
    used = np.zeros(sheet.SHIFTS.stop, bool)
    tracks: list[Track] = []
    notes: list[str] = []
    if not np.isnan(motion.weights[0]).all():
        retargeted = retargeting.channel_tracks(face, motion.weights, frames, base, sparing=long)
        tracks += retargeted.tracks
        notes += retargeted.notes
        used[sheet.WEIGHTS] = np.isin(CHANNELS, retargeted.matched)

    looks = not np.isnan(motion.weights[0, IS_GAZE]).all() and not retargeting.gaze_keys_turn_eyeballs(face)
    shifts, gaze = motion.shifts if translation else None, motion.weights if looks else None
    posed = posing.pose_tracks(face, frames, motion.turns, shifts, gaze, base)
    used[sheet.TURNS] = bool(posed.head) and not np.isnan(motion.turns[0]).any()
    used[sheet.SHIFTS] = translation and any(track.path.endswith("location") for track in posed.head)
    for side in posed.sides:
        used[columns(side)] = True

    tracks = [track for track in (*tracks, *posed.tracks) if not np.isnan(track.values).all()]
    return tracks, used, list(dict.fromkeys([*notes, *posed.notes]))


def read_performance(face: Object, frames: Floats, evaluate: Base, base: Base) -> Floats:
    """(F, 59): weights, turns and shifts. Bones and objects are read against `base`."""
    weights = retargeting.read_channels(face, frames, evaluate, base)
    turns, shifts, gaze = posing.read_pose(face, frames, evaluate, base)
    return np.hstack([np.where(np.isnan(weights), gaze, weights), turns, shifts])


def joint_motion(face: Object, frames: Floats, weights: Floats, turns: Floats, shifts: Floats | None) -> JointMotion:
    """What may turn a bone or an object, of weights (S, 52), turns (S, 4) and shifts (S, 3)."""
    turning = IS_GAZE | np.isin(CHANNELS, list(retargeting.joint_channels(face)))
    table = {int(column): weights[:, column] for column in np.flatnonzero(turning)}
    table |= enumerate(np.hstack([turns] if shifts is None else [turns, shifts]).T, sheet.TURNS.start)
    return JointMotion(frames, np.array(list(table)), np.array(list(table.values()), np.float32).T)


def joint_tracks(face: Object, motion: JointMotion, frames: Floats, base: Base) -> list[Track]:
    """The tracks that add the motion, at frames (S,), to the bones' and objects' animation `base`."""
    table = unmeasured(len(frames), sheet.SHIFTS.stop)
    table[:, motion.columns] = motion.values
    parts = table[:, sheet.WEIGHTS], table[:, sheet.TURNS], table[:, sheet.SHIFTS]
    performance = Performance(frames, *parts, np.full(4, np.nan), np.full(3, np.nan))
    try:
        tracks = performance_tracks(face, performance, frames, True, False, base)[0]
    except FaceDynamicsError:  # The rig has nothing for the jaw or the gaze, so only the head is left.
        tracks = posing.pose_tracks(face, frames, *parts[1:], None, base).tracks
    return [track for track in tracks if is_joint(track.path)]
