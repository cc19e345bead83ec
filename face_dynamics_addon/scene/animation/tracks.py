"""What a take asks of a rig: values for its animatable channels, not yet written anywhere."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from bpy.types import ID

from ....core.arrays import Floats

Base = Callable[[ID, str, int, Floats], Floats]
"""(owner, path, index, frames) to what that channel is without any take: its earlier animation, or unkeyed value."""

_TRANSFORMS = frozenset({"location", "rotation_quaternion", "rotation_euler", "rotation_axis_angle", "scale"})


@dataclass(slots=True, eq=False)  # A frozen one takes several times as long to make, and a live sample makes sixty.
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
    adds: bool = False
    """Whether a pose adds it to the channel's earlier animation. A joint's track is added in any case."""

    @property
    def has_values(self) -> bool:
        return not (math.isnan(self.values[0]) and np.isnan(self.values).all())

    @property
    def is_added(self) -> bool:
        return self.adds or is_joint(self.path)


def laid_over(tracks: Iterable[Track], base: Base) -> Base:
    """The animation `base` with the tracks in its place. It must be asked for the tracks' own frames."""
    held = {(track.owner, track.path, track.index): track.values for track in tracks}

    def evaluate(owner: ID, path: str, index: int, frames: Floats) -> Floats:
        under = base(owner, path, index, frames)
        values = held.get((owner, path, index), under)
        return np.where(np.isnan(values), under, values)

    return evaluate


def is_joint(path: str) -> bool:
    """Whether a data path leads to a bone's or an object's transform. A take adds to those, and replaces sliders."""
    return path.rpartition(".")[2] in _TRANSFORMS
