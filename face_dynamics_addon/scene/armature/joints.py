"""A bone or an object as one kind of thing: where it rests, and which channels move it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from bpy.types import ID, Object

from ....core.arrays import Floats
from ....core.geometry.rotation_modes import IDENTITY, from_channels

_ROTATIONS = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}

AT_REST = {
    "location": (0, 0, 0),
    "rotation_euler": (0, 0, 0),
    "rotation_quaternion": (1, 0, 0, 0),
    "rotation_axis_angle": (0, 0, 1, 0),
    "scale": (1, 1, 1),
}
"""The channels of a bone that is not posed."""


@dataclass(frozen=True)
class Joint:
    """A bone of the armature `owner` or, with no bone named, the object itself."""

    owner: Object
    bone: str = ""

    @property
    def name(self) -> str:
        return self.bone or self.owner.name

    @property
    def part(self) -> Any:
        """The pose bone or object, which have their transform channels and constraints in common."""
        return self.owner.pose.bones[self.bone] if self.bone else self.owner

    @property
    def parent(self) -> "Joint | None":
        if self.bone:
            return Joint(self.owner, self.part.parent.name if self.part.parent else "")
        parent = self.owner.parent
        return joint_at(parent, self.owner.parent_bone if self.owner.parent_type == "BONE" else "")

    def lineage(self) -> Iterator["Joint"]:
        """The joint, then all that it hangs from."""
        joint: Joint | None = self
        while joint:
            yield joint
            joint = joint.parent

    @property
    def rotation(self) -> str:
        """The property that its rotation mode reads."""
        return _ROTATIONS.get(self.part.rotation_mode, "rotation_euler")

    def path(self, channel: str) -> str:
        """The data path, from the owner, of a property such as `location`."""
        return str(self.part.path_from_id(channel))

    @property
    def connected(self) -> bool:
        """Blender ignores the location of a connected bone."""
        return bool(self.bone and self.part.bone.use_connect)

    def rest_matrix(self) -> Floats:
        """(4, 4): where it is in the world while every bone is at rest. An object rests as it stands."""
        matrix = np.array(self.owner.matrix_world)
        if holder := next((joint for joint in Joint(self.owner).lineage() if joint.bone), None):
            posed = np.array(holder.owner.matrix_world @ holder.part.matrix)
            matrix = holder.rest_matrix() @ np.linalg.pinv(posed) @ matrix
        return matrix @ np.array(self.part.bone.matrix_local) if self.bone else matrix

    def rest_matrix_in(self, other: Object) -> Floats:
        """(3, 4): where it is in another object's space, while every bone is at rest."""
        return (np.linalg.pinv(Joint(other).rest_matrix()) @ self.rest_matrix())[:3]

    def pivot(self) -> Floats:
        """(3,): the place that it turns about, at rest."""
        return self.rest_matrix()[:3, 3]

    def centre(self) -> Floats:
        """(3,): the middle of a mesh object, or the pivot of anything else, at rest."""
        if self.owner.type != "MESH":
            return self.pivot()
        return (self.rest_matrix() @ np.append(np.array(self.owner.bound_box).mean(axis=0), 1))[:3]

    def sides(self) -> Floats:
        """(3,): the size of the object's bounding box in the world."""
        return np.array(self.owner.dimensions)

    def rest_rotation(self) -> Floats:
        """(4,): the rotation that its channels hold at rest."""
        if self.bone:
            return IDENTITY
        return np.asarray(from_channels(np.array([getattr(self.owner, self.rotation)]), self.owner.rotation_mode)[0])

    def rotation_frame(self) -> Floats:
        """(3, 3): its axes at rest in the world, after its own rotation and before its own scale."""
        frame = self.rest_matrix()[:3, :3]
        return frame if self.bone else frame * np.copysign(1, np.array(self.owner.scale) * self.owner.delta_scale)

    def location_frame(self) -> Floats:
        """(3, 3): the way that each location channel moves it in the world, at rest."""
        if not self.bone:
            return self.rest_matrix()[:3, :3] @ np.linalg.pinv(np.array(self.owner.matrix_basis)[:3, :3])
        along = self if self.part.bone.use_local_location else self.parent
        assert along
        return along.rest_matrix()[:3, :3]


def hides_pose(owner: ID) -> bool:
    """Whether it is an armature in Rest Position."""
    return isinstance(owner, Object) and owner.type == "ARMATURE" and owner.data.pose_position == "REST"


def joint_at(owner: Object | None, bone: str = "") -> Joint | None:
    """The joint that an object and a bone name stand for, if it exists. Only an armature heeds the name."""
    if owner is None:
        return None
    if owner.type != "ARMATURE" or not bone:
        return Joint(owner)
    return Joint(owner, bone) if bone in owner.pose.bones else None
