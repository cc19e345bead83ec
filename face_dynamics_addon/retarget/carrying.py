"""Keys that make eyes, teeth and hair go along with a head that they do not hang from."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.geometry.rotations import inverse, multiply, rotate
from ...core.phrases import listing
from ..scene.animation.tracks import Base, Track, laid_over
from ..scene.armature.constraints import obstacle
from ..scene.armature.joints import Joint
from .joint_space import JointSpace
from .neck import HeadPose, head_pose
from .skeleton import Skeleton


@dataclass(frozen=True, eq=False)
class _Move:
    """The rigid motion from one pose of the head to another."""

    start: HeadPose
    end: HeadPose

    def tracks(self, space: JointSpace, frames: Floats, base: Base, driven: Floats) -> list[Track]:
        """Tracks that add the motion to an object's animation, at the samples where `driven` (S, 1) is not NaN."""
        rotations = multiply(self.end.global_rotations, inverse(self.start.global_rotations))
        values, locations = (space.read(channel, frames, base) for channel in (space.joint.rotation, "location"))
        positions = space.positions(locations)
        offsets = rotate(rotations, positions - self.start.positions) + self.end.positions - positions
        turned = multiply(rotations, space.rotations(values))
        return space.rotation_tracks(turned * driven, values) + space.offset_tracks(offsets * driven, locations)


def carry_tracks(skeleton: Skeleton, frames: Floats, head: list[Track], base: Base) -> tuple[list[Track], list[str]]:
    """Tracks that move what the head leaves behind as its tracks `head` move it, and notes for the user."""
    if not head or not skeleton.loose:
        return [], []
    move = _Move(head_pose(skeleton, frames, base), head_pose(skeleton, frames, laid_over(head, base)))
    driven = np.where(np.isnan([track.values for track in head]).all(axis=0), np.nan, 1)[:, None]
    tracks, notes, carried = [], [], []
    for part in skeleton.loose:
        if cause := _obstacle(part):
            notes.append(f"A part of the head stays behind: {cause}.")
        else:
            tracks += move.tracks(JointSpace(part, part, skeleton.orientation.axes), frames, base, driven)
            carried.append(f'"{part.name}"')
    if carried:
        notes.append(f"These do not hang from the head, so they are keyed to go along with it: {listing(carried)}.")
    return tracks, notes


def _obstacle(part: Joint) -> str | None:
    if part.owner.library:
        return f'"{part.name}" is linked from another file'
    return obstacle(part, part.rotation) or obstacle(part, "location")
