"""One moment of a stream, in the sides and axes of a take."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..channel_names import channel_of
from ..channels import INDEX
from ..geometry import rotations
from ..takes.tables import head_pose
from ..takes.take import FACING_CAMERA, Take

WEIGHTS, ANGLES, POSITION = slice(0, 52), slice(52, 55), slice(55, 58)
WIDTH = POSITION.stop

_LARGEST = 10  # No weight, angle in radians or position in metres comes near this.


class BadPacket(ValueError):
    """The packet is not of the protocol, or is damaged."""


@dataclass(frozen=True, eq=False)
class Sample:
    values: Floats
    """(58,): weights, the angles of `head_pose.from_angles`, and the take's translation. NaN was not measured."""
    clock: float = np.nan
    """The sender's seconds, if it tells them."""
    name: str = ""
    """What the sender calls itself."""
    arrival: float = np.nan
    """Seconds of `time.perf_counter`."""

    @property
    def has_face(self) -> bool:
        return not np.isnan(self.values).all()


def no_values() -> Floats:
    return np.full(WIDTH, np.nan)


def plausible(numbers: object) -> Floats:
    """The numbers as an array. Raises BadPacket if one is wild, or is not a number."""
    array = np.asarray(numbers, float)
    if not (np.abs(array) <= _LARGEST).all():
        raise BadPacket
    return array


def named_values(weights: Iterable[tuple[str, float]]) -> Floats:
    """(58,) from weights by name, in any spelling. Raises BadPacket if no name is a channel."""
    known = {INDEX[channel]: weight for name, weight in weights if (channel := channel_of(name))}
    if not known:
        raise BadPacket
    values = no_values()
    values[list(known)] = plausible(list(known.values()))
    return values


def arkit_angles(x: float, y: float, z: float) -> Floats:
    """(3,): yaw, pitch and roll from degrees about the performer's left, up, and out of the face."""
    return plausible(np.radians([y, -x, z]))


def facing_camera(vector: Floats) -> Floats:
    """(3,): a vector in the axes of a head that faces the camera, in the camera's axes."""
    return rotations.rotate(FACING_CAMERA, vector)


def as_take(times: Floats, values: Floats) -> Take:
    """The take of samples' values (T, 58)."""
    weights, angles, positions = (values[:, part].astype(float) for part in (WEIGHTS, ANGLES, POSITION))
    return Take(times, weights, head_pose.from_angles(angles), positions)
