"""A joint's channels, read and written in the head's axes, so that nothing else need know the rig's."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.geometry.orientation import nearest_rotation
from ...core.geometry.rotation_modes import from_channels, to_channels
from ...core.geometry.rotations import inverse, multiply, rotate
from ..scene.animation.tracks import Base, Track
from ..scene.armature.joints import Joint

_STILL = 1e-6  # Channels that differ by less than this hold the same pose.


@dataclass(frozen=True, eq=False)
class JointSpace:
    """Turns are quaternions (S, 4) away from the rest pose; slides (S, 3) are in world units."""

    joint: Joint
    """What is keyed."""
    moves: Joint
    """What turns as a result: the same joint, or one that copies it."""
    axes: Floats
    """(3, 3): the head's left, up and forward, at rest in the world."""

    def read(self, channel: str, frames: Floats, source: Base) -> Floats:
        """(S, 3 or 4): the values of a location or rotation property."""
        path, width = self.joint.path(channel), len(getattr(self.joint.part, channel))
        return np.column_stack([source(self.joint.owner, path, index, frames) for index in range(width)]).astype(float)

    def rotations(self, values: Floats) -> Floats:
        """The turns that values of the rotation property stand for."""
        own = multiply(inverse(self.joint.rest_rotation()), from_channels(values, self.joint.part.rotation_mode))
        return own @ self._to_own()

    def rotation_tracks(self, rotations: Floats, near: Floats) -> list[Track]:
        """Tracks that hold the turns, and run on from the values `near` of the rotation property."""
        own = multiply(self.joint.rest_rotation(), rotations @ self._to_own().T)
        return self._tracks(self.joint.rotation, to_channels(own, self.joint.part.rotation_mode, near))

    def offsets(self, locations: Floats) -> Floats:
        """The slides that values of the location property stand for."""
        return np.asarray(locations @ self.joint.location_frame().T @ self.axes)

    def positions(self, locations: Floats) -> Floats:
        """(S, 3): where values of the location property put the pivot. An object's rests where it is now."""
        rest = np.zeros(3) if self.joint.bone else np.array(self.joint.owner.location)
        return np.asarray(self.joint.pivot() @ self.axes + self.offsets(locations - rest))

    def offset_tracks(self, offsets: Floats, start: Floats) -> list[Track]:
        """Tracks that slide the joint away from the locations `start`."""
        return self._tracks("location", start + offsets @ self.axes.T @ np.linalg.pinv(self.joint.location_frame()).T)

    def pivot_offsets(self, position: Floats, before: Floats, after: Floats) -> Floats:
        """The slides that make a change of turns happen about a place (3,) in the world, and not about the pivot."""
        arm = (position - self.joint.pivot()) @ self.axes
        return rotate(before, arm) - rotate(after, arm)

    def _to_own(self) -> Floats:
        """(4, 4): takes a quaternion from the head's axes to the joint's. A mirror reverses the sense of a turn."""
        change = nearest_rotation(self.moves.rotation_frame()).T @ self.axes
        matrix = np.eye(4)
        matrix[:3, :3] = change * np.sign(np.linalg.det(change))
        return matrix

    def _tracks(self, channel: str, values: Floats) -> list[Track]:
        if np.isnan(values).all():
            return []
        joint = self.joint
        group, label = joint.bone or "Object Transforms", f"{joint.name} {channel.split('_', maxsplit=1)[0]}"
        return [Track(joint.owner, joint.path(channel), i, column, group, label) for i, column in enumerate(values.T)]


def differ(values: Floats, others: Floats) -> bool:
    """Whether two readings of a property are different animation."""
    return bool((np.abs(values - others) > _STILL).any())
