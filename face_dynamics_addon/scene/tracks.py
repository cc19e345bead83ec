"""What a take asks of a rig: values for its animatable channels, not yet written anywhere."""

from collections.abc import Callable
from dataclasses import dataclass

from bpy.types import ID

from ...core.arrays import Floats

Base = Callable[[ID, str, int, Floats], Floats]
"""(owner, path, index, frames) to what that channel is without any take: its earlier animation, or unkeyed value."""


@dataclass(frozen=True, eq=False)
class Track:
    """One channel of one data-block, such as a mesh's shape keys or an armature object, at each of S samples."""

    owner: ID
    path: str
    index: int
    values: Floats
    """(S,): NaN where the take does not drive the channel."""
    group: str
    """The group of its F-curve."""
    label: str
    """What the summary calls it."""
