"""A pose: offsets of a rig's control channels. Poses add, so a take plays as their weighted sum."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..arrays import Floats
from ..geometry.rotation_modes import from_channels, to_channels
from ..geometry.rotations import from_vectors, inverse, multiply, to_vectors

ControlKind = Literal["location", "rotation", "scale", "property", "key"]
TRANSFORMS: tuple[ControlKind, ...] = ("location", "rotation", "scale")


@dataclass(frozen=True, order=True)
class ControlChannel:
    """One number that an animator can key. It holds only names, so it can be stored, and used on another rig."""

    kind: ControlKind
    bone: str = ""
    """The bone that has the transform or custom property, if a bone does."""
    axis: int = 0
    """Of a transform: 0, 1 or 2 for X, Y or Z, in any rotation mode."""
    name: str = ""
    """Of a custom property or a shape key."""
    object: str = ""
    """Empty for the character's own: a bone of its armature, a key on every mesh that has it, or a property of
    the face, the armature or their data. Otherwise the name of an object, such as a control board."""

    @property
    def label(self) -> str:
        """What the user knows the control as."""
        return self.name or self.bone or self.object


@dataclass(frozen=True)
class Pose:
    """What a channel at 1 adds to the controls, in their own units. See `add_rotation` for rotations."""

    offsets: tuple[tuple[ControlChannel, float], ...] = ()
    quality: float | None = None
    """How well it matches the channel's shape, from 0 to 1. None for a pose that was set by hand."""

    @classmethod
    def of(cls, offsets: Mapping[ControlChannel, float], quality: float | None = None) -> "Pose":
        """The pose with those of the offsets that are not 0, in a fixed order."""
        kept = sorted((channel, float(offset)) for channel, offset in offsets.items() if offset)
        return cls(tuple(kept), None if quality is None else float(quality))


def add_rotation(values: Floats, offsets: Floats, mode: str) -> Floats:
    """(S, 3 or 4): a rotation property's values with offsets (S, 3) added, in radians about X, Y and Z.

    Euler angles take them as they are, which leaves a locked angle alone. In the other modes they are a rotation
    vector v in the control's own axes, and the result is q exp(v). From rest, all modes agree to first order.
    """
    if values.shape[1] == offsets.shape[1]:
        return values + offsets
    turned = multiply(from_channels(values, mode), from_vectors(offsets))
    return turned[:, [3, 0, 1, 2]] if mode == "QUATERNION" else to_channels(turned, mode, values)


def rotation_offsets(values: Floats, before: Floats, mode: str) -> Floats:
    """(S, 3): the offsets with which `add_rotation` turns `before` into `values`."""
    if mode not in {"QUATERNION", "AXIS_ANGLE"}:
        return np.asarray(values - before)
    return to_vectors(multiply(inverse(from_channels(before, mode)), from_channels(values, mode)))
