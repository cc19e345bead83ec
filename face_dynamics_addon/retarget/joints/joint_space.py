"""A joint's channels, read and written in the head's axes, so that nothing else need know the rig's."""

from dataclasses import dataclass

import numpy as np

from ....core.arrays import Floats
from ....core.geometry.orientation import nearest_rotation
from ....core.geometry.rotation_modes import from_channels, to_channels
from ....core.geometry.rotations import inverse, multiply, rotate
from ....core.takes.gaze import rotations_between
from ....core.takes.take import unmeasured
from ...scene.animation.tracks import Base, Track
from ...scene.armature.constraints import aim_of, control_of, obstacle
from ...scene.armature.joints import Joint

_STILL = 1e-6  # Channels that differ by less than this hold the same pose.
_OFF_CENTRE = 0.25  # A mesh turns about its middle if its origin is this many of its sizes away from there.


@dataclass(frozen=True, eq=False)
class JointSpace:
    """Rotations are quaternions (S, 4) away from the rest pose; offsets (S, 3) are in world units."""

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
        """The rotations that values of the rotation property stand for."""
        own = multiply(inverse(self.joint.rest_rotation()), from_channels(values, self.joint.part.rotation_mode))
        return own @ self._to_own()

    def rotation_tracks(self, rotations: Floats, near: Floats) -> list[Track]:
        """Tracks that hold the rotations, and are continuous with the values `near` of the rotation property."""
        own = multiply(self.joint.rest_rotation(), rotations @ self._to_own().T)
        return self._tracks(self.joint.rotation, to_channels(own, self.joint.part.rotation_mode, near))

    def offsets(self, locations: Floats) -> Floats:
        """The offsets that values of the location property stand for."""
        return np.asarray(locations @ self.joint.location_frame().T @ self.axes)

    def positions(self, frames: Floats, source: Base) -> Floats:
        """(S, 3): where the location's animation puts the pivot. An object's rests where it is now."""
        rest = np.zeros(3) if self.joint.bone else np.array(self.joint.owner.location)
        return np.asarray(self.joint.pivot() @ self.axes + self.offsets(self.read("location", frames, source) - rest))

    def offset_tracks(self, offsets: Floats, frames: Floats, base: Base) -> list[Track]:
        """Tracks that add the offsets to the location's animation `base`."""
        added = offsets @ self.axes.T @ np.linalg.pinv(self.joint.location_frame()).T
        return self._tracks("location", self.read("location", frames, base) + added)

    def pivot_offsets(self, position: Floats, before: Floats, after: Floats) -> Floats:
        """The offsets that centre a change of rotation on a position (3,) in the world, in place of the pivot."""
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


def rotate_joint(joint: Joint, axes: Floats, frames: Floats, rotations: Floats, base: Base) -> list[Track]:
    """Tracks that rotate an eye or the jaw by rotations (S, 4) in the head's axes, on top of `base`.

    They are for the control that the joint copies, or the target that it looks at, if it has one.
    """
    control = control_of(joint)
    if target := aim_of(control):
        sights = _lines_of_sight(control, target, axes, frames, base)
        return JointSpace(target, target, axes).offset_tracks(rotate(rotations, sights) - sights, frames, base)
    space = JointSpace(control, joint, axes)
    values = space.read(control.rotation, frames, base)
    before = space.rotations(values)
    after = multiply(rotations, before)
    tracks = space.rotation_tracks(after, values)
    if np.linalg.norm(control.centre() - control.pivot()) > _OFF_CENTRE * control.sides().max():
        tracks += space.offset_tracks(space.pivot_offsets(control.centre(), before, after), frames, base)
    return tracks


def read_rotations(joint: Joint, axes: Floats, frames: Floats, evaluate: Base, base: Base) -> Floats:
    """(S, 4): the inverse of `rotate_joint`; NaN if `evaluate` adds nothing to `base`."""
    control = control_of(joint)
    if target := aim_of(control):
        before, after = (_lines_of_sight(control, target, axes, frames, each) for each in (base, evaluate))
        rotations = rotations_between(before, after)
    else:
        space = JointSpace(control, joint, axes)
        before, after = (space.read(control.rotation, frames, each) for each in (base, evaluate))
        rotations = multiply(space.rotations(after), inverse(space.rotations(before)))
    return rotations if differ(before, after) else unmeasured(len(frames), 4)


def rotation_obstacle(joint: Joint) -> str | None:
    """Why the tracks of `rotate_joint` would not play, as a clause that names the cause."""
    control = control_of(joint)
    target = aim_of(control)
    return obstacle(target, "location") if target and not target.connected else obstacle(control, control.rotation)


def _lines_of_sight(eye: Joint, target: Joint, axes: Floats, frames: Floats, source: Base) -> Floats:
    """(S, 3): from an eye to its target, which may itself hang from a control for both eyes."""
    sights = JointSpace(target, target, axes).positions(frames, source) - eye.pivot() @ axes
    if target.bone and (both := target.parent) and both.bone and both not in eye.lineage():
        parent = JointSpace(both, both, axes)
        sights += parent.offsets(parent.read("location", frames, source))
    return np.asarray(sights)


def differ(values: Floats, others: Floats) -> bool:
    """Whether two readings of a property are different animation."""
    return bool((np.abs(values - others) > _STILL).any())
