"""A joint's channels, read and written in the head's axes, so that nothing else need know the rig's."""

from collections.abc import Callable
from functools import cache, partial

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


class JointSpace:
    """Rotations are quaternions (S, 4) away from the rest pose; offsets (S, 3) are in world units.

    An object rests where it stands when this is made.
    """

    def __init__(self, joint: Joint, moves: Joint, axes: Floats) -> None:
        """`joint` is keyed, and `moves` turns as a result: the same joint, or one that copies it.

        `axes` (3, 3) are the head's left, up and forward, at rest in the world.
        """
        self.joint, self.moves = joint, moves
        self.pivot, self.centre = joint.pivot() @ axes, joint.centre() @ axes
        self.is_off_centre = np.linalg.norm(self.centre - self.pivot) > _OFF_CENTRE * joint.sides().max()
        self._rest_rotation = joint.rest_rotation()
        self._rest_location = np.zeros(3) if joint.bone else np.array(joint.owner.location)
        self._to_offsets = joint.location_frame().T @ axes
        self._to_locations = np.linalg.pinv(self._to_offsets)
        change = nearest_rotation(moves.rotation_frame()).T @ axes
        self._to_own = np.eye(4)  # from a quaternion in the head's axes to one in the joint's
        self._to_own[:3, :3] = change * np.sign(np.linalg.det(change))  # A mirror reverses the sense of a turn.

    def read(self, channel: str, frames: Floats, source: Base) -> Floats:
        """(S, 3 or 4): the values of a location or rotation property."""
        path, width = self.joint.path(channel), len(getattr(self.joint.part, channel))
        return np.array([source(self.joint.owner, path, index, frames) for index in range(width)], float).T

    def rotations(self, values: Floats) -> Floats:
        """The rotations that values of the rotation property stand for."""
        own = multiply(inverse(self._rest_rotation), from_channels(values, self.joint.part.rotation_mode))
        return own @ self._to_own

    def rotation_tracks(self, rotations: Floats, near: Floats) -> list[Track]:
        """Tracks that hold the rotations, and are continuous with the values `near` of the rotation property."""
        own = multiply(self._rest_rotation, rotations @ self._to_own.T)
        return self._tracks(self.joint.rotation, to_channels(own, self.joint.part.rotation_mode, near))

    def offsets(self, locations: Floats) -> Floats:
        """The offsets that values of the location property stand for."""
        return np.asarray(locations @ self._to_offsets)

    def positions(self, frames: Floats, source: Base) -> Floats:
        """(S, 3): where the location's animation puts the pivot. An object's rests where it is now."""
        return self.pivot + self.offsets(self.read("location", frames, source) - self._rest_location)

    def offset_tracks(self, offsets: Floats, frames: Floats, base: Base) -> list[Track]:
        """Tracks that add the offsets to the location's animation `base`."""
        return self._tracks("location", self.read("location", frames, base) + offsets @ self._to_locations)

    def pivot_offsets(self, position: Floats, before: Floats, after: Floats) -> Floats:
        """The offsets that centre a change of rotation on a position (3,), in place of the pivot."""
        arm = position - self.pivot
        return rotate(before, arm) - rotate(after, arm)

    def _tracks(self, channel: str, values: Floats) -> list[Track]:
        if np.isnan(values).all():
            return []
        joint, path = self.joint, self.joint.path(channel)
        group, label = joint.bone or "Object Transforms", f"{joint.name} {channel.split('_', maxsplit=1)[0]}"
        return [Track(joint.owner, path, i, column, group, label) for i, column in enumerate(values.T)]


Spaces = Callable[[Joint, Joint], JointSpace]
"""The space of a keyed joint and of the joint that it moves."""


def joint_spaces(axes: Floats) -> Spaces:
    """Each space is made once, so the joints of a live rig may be posed between one use and the next."""
    return cache(partial(JointSpace, axes=axes))


def rotate_joint(joint: Joint, spaces: Spaces, frames: Floats, rotations: Floats, base: Base) -> list[Track]:
    """Tracks that rotate an eye or the jaw by rotations (S, 4) in the head's axes, on top of `base`.

    They are for the control that the joint copies, or the target that it looks at, if it has one.
    """
    control = control_of(joint)
    if target := aim_of(control):
        sights = _lines_of_sight(control, target, spaces, frames, base)
        return spaces(target, target).offset_tracks(rotate(rotations, sights) - sights, frames, base)
    space = spaces(control, joint)
    values = space.read(control.rotation, frames, base)
    before = space.rotations(values)
    after = multiply(rotations, before)
    tracks = space.rotation_tracks(after, values)
    if space.is_off_centre:
        tracks += space.offset_tracks(space.pivot_offsets(space.centre, before, after), frames, base)
    return tracks


def read_rotations(joint: Joint, spaces: Spaces, frames: Floats, evaluate: Base, base: Base) -> Floats:
    """(S, 4): the inverse of `rotate_joint`; NaN if `evaluate` adds nothing to `base`."""
    control = control_of(joint)
    if target := aim_of(control):
        before, after = (_lines_of_sight(control, target, spaces, frames, each) for each in (base, evaluate))
        rotations = rotations_between(before, after)
    else:
        space = spaces(control, joint)
        before, after = (space.read(control.rotation, frames, each) for each in (base, evaluate))
        rotations = multiply(space.rotations(after), inverse(space.rotations(before)))
    return rotations if differ(before, after) else unmeasured(len(frames), 4)


def rotation_obstacle(joint: Joint) -> str | None:
    """Why the tracks of `rotate_joint` would not play, as a clause that names the cause."""
    control = control_of(joint)
    target = aim_of(control)
    return obstacle(target, "location") if target and not target.connected else obstacle(control, control.rotation)


def _lines_of_sight(eye: Joint, target: Joint, spaces: Spaces, frames: Floats, source: Base) -> Floats:
    """(S, 3): from an eye to its target, which may itself hang from a control for both eyes."""
    sights = spaces(target, target).positions(frames, source) - spaces(eye, eye).pivot
    if target.bone and (both := target.parent) and both.bone and both not in eye.lineage():
        parent = spaces(both, both)
        sights += parent.offsets(parent.read("location", frames, source))
    return np.asarray(sights)


def differ(values: Floats, others: Floats) -> bool:
    """Whether two readings of a property are different animation."""
    return bool((np.abs(values - others) > _STILL).any())
