"""Laying the takes that play over the user's animation again, where that has changed."""

from functools import partial

import numpy as np
from bpy.types import Object, Scene

from ...core.arrays import Floats
from ...core.channels import CHANNELS
from ...core.errors import FaceDynamicsError
from ...core.retarget.links import Link
from ...core.takes import metadata
from ...core.takes.cleanup import Performance
from ...core.takes.gaze import IS_GAZE
from ...core.takes.take import unmeasured
from ..retarget.binding import Binding, bind
from ..retarget.posed_controls import Prior
from ..scene.animation.tracks import Base, Track
from . import switching
from .animated import AnimatedID, animated_ids
from .placement import strip_timing
from .take_record import JointMotion, read_motion
from .writing import playing_actions


def update_actions(face: Object, scene: Scene, take: str, reach: tuple[int, int]) -> list[str]:
    """Bring the strips and actions of the take that shows up to date. Returns notes for the user.

    `reach` is the range of frames over which animation that has no end, such as a cycle, is carried over.
    """
    notes = []
    for animated in animated_ids(face):
        for _ in range(2):  # An update can bring in channels, for which the strips have to be arranged again.
            notes += switching.arrange_strips(animated, take, reach)
            if not _update_pile(face, scene, animated, reach):
                break
    return notes


def _update_pile(face: Object, scene: Scene, animated: AnimatedID, reach: tuple[int, int]) -> bool:
    """Update each stale action from the bottom up, and return whether there was one."""
    pile, updated = playing_actions(animated), False
    for place in range(len(pile)):
        if pile[place].is_stale():
            if animated.unshare(pile[place].bag) != pile[place].bag:
                pile = playing_actions(animated)
            if pile[place].joints:  # Objects are measured where they stand.
                scene.view_layers[0].update()
            pile[place].update(scene, reach, partial(joint_tracks, face))
            updated = True
    return updated


def joint_motion(
    binding: Binding, frames: Floats, weights: Floats, rotations: Floats, translations: Floats | None
) -> JointMotion:
    """The columns of a performance that move joints: head pose, gaze, and channels that are linked to bones."""
    turning = IS_GAZE | np.isin(CHANNELS, list(binding.routing.joint_channels()))
    table = {int(column): weights[:, column] for column in np.flatnonzero(turning)}
    table |= enumerate(
        np.hstack([rotations] if translations is None else [rotations, translations]).T, metadata.ROTATIONS.start
    )
    poses = [link for link in binding.links if link.kind == "POSE"]
    return JointMotion(frames, np.array(list(table)), np.array(list(table.values()), np.float32).T, poses)


def played_poses(face: Object, frames: Floats) -> tuple[list[Link] | None, Prior | None]:
    """The poses of the topmost take that has any, and what takes gave poses at frames (S,)."""
    poses, weights, tolerance = None, unmeasured(len(frames), len(CHANNELS)), 0.0
    for take in (each for animated in animated_ids(face) for each in playing_actions(animated)):
        if (motion := read_motion(take.bag.action)) and motion.poses:
            timing = strip_timing(take.animated.source()[1], take.bag) if take.record.in_strip else None
            placed = timing.place(motion.frames) if timing else motion.frames
            order, poses, tolerance = np.argsort(placed), motion.poses, take.record.tolerance
            given = np.array(
                [np.interp(frames, placed[order], each[order]) for each in motion.table().T[metadata.WEIGHTS]]
            ).T
            covered = ((frames > placed.min() - 1) & (frames < placed.max() + 1))[:, None] | np.isnan(weights)
            np.copyto(weights, given, where=covered & ~np.isnan(given))
    return poses, Prior(weights, tolerance) if poses else None


def joint_tracks(face: Object, motion: JointMotion, frames: Floats, base: Base) -> list[Track]:
    """The tracks that add the motion, at frames (S,), to the bones', objects' and posed controls' animation `base`."""
    table = motion.table()
    parts = table[:, metadata.WEIGHTS], table[:, metadata.ROTATIONS], table[:, metadata.TRANSLATIONS]
    performance = Performance(frames, *parts, np.full(4, np.nan), np.full(3, np.nan))
    binding = bind(face, motion.poses)
    try:
        tracks = binding.tracks(performance, frames, base).tracks
    except FaceDynamicsError:  # The rig has nothing for the jaw or the gaze, so only the head is left.
        tracks = binding.head.tracks(frames, *parts[1:], None, base).tracks
    return [track for track in tracks if track.is_added]
