"""What a take's actions remember, as custom properties: they outlast the extension, and are local on an override."""

import json
from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from bpy.types import Action

from ...core.arrays import Floats, Indices
from ...core.errors import FaceDynamicsError, require_readable
from ...core.retarget import presets
from ...core.retarget.links import Link
from ...core.takes.metadata import TRANSLATIONS, TakeMetadata
from ...core.takes.take import unmeasured
from ..scene.animation import actions
from ..scene.animation.actions import Channelbag, CurvePath

FORMAT_VERSION = 2
METADATA_VERSION = 1

CORRECTIONS = "face_dynamics_corrections"

_RECORD = "face_dynamics_take"
_EARLIER = "face_dynamics_earlier"
_METADATA = "face_dynamics_sheet"
_MOTION = "face_dynamics_motion"
_POSES = "face_dynamics_poses"
_POINTS = "face_dynamics_points"


@dataclass
class ChannelRecord:
    """How one curve of a take's action came to be."""

    unkeyed: float | None = None  # the value without any take, if this take or an earlier one drives the channel
    driven: bool = False  # by this take. Otherwise the curve is a copy of the earlier action's.
    under: str = ""  # the fingerprint of the curve or strips that were under it
    written: str = ""  # the fingerprint of what was taken from those, which shows the user's edits to it
    keyframes: int = 0  # how many the curve was given, if the take drives it
    points: int = 0  # for a joint, how many rows of `read_points` are its own
    added: bool = False  # whether a pose adds it to what is under it. A joint's curve is added in any case.


@dataclass
class TakeRecord:
    """What is needed to tell a take from the animation under it, and to lay it over that again."""

    take: str
    earlier_slot: int = 0
    fingerprint: str = ""  # of the curves as they were written
    channels: dict[CurvePath, ChannelRecord] = field(default_factory=dict)
    span: tuple[int, int] | None = None  # the frames of the take. Version 1 has none, nor any of what follows.
    in_strip: bool = False  # whether it was written for an NLA strip, and so carries nothing over
    tolerance: float = 0.0
    packed: bool = False
    made_from: str = ""  # the fingerprint of all that was under it

    @property
    def unkeyed(self) -> dict[CurvePath, float]:
        """The channels that this take or an earlier one drives, with the values that they have without any."""
        return {channel: each.unkeyed for channel, each in self.channels.items() if each.unkeyed is not None}


@dataclass(frozen=True, eq=False)
class JointMotion:
    """The part of a performance that turns bones and objects. It is added to their animation, whatever that is."""

    frames: Floats
    """(S,), in the action's own time."""
    columns: Indices
    """(C,), of the performance's table."""
    values: Floats
    """(S, C)"""
    poses: list[Link] = field(default_factory=list)
    """The links of the poses that it was played with."""

    def table(self) -> Floats:
        """(S, 59): NaN in the columns that it lacks."""
        table = unmeasured(len(self.frames), TRANSLATIONS.stop)
        table[:, self.columns] = self.values
        return table


def is_take(bag: Channelbag | None) -> bool:
    """Whether a take made the bag. Blender may key the artist's own animation in another slot of its action."""
    if bag is None or bag.action.get(_RECORD) is None:
        return False
    return not bag.slot or bag == actions.first_bag(bag.action)


def is_corrections(bag: Channelbag | None) -> bool:
    """Whether the bag is the layer of corrections on a take."""
    return bool(bag and bag.action.get(CORRECTIONS))


def read_record(bag: Channelbag | None) -> TakeRecord | None:
    """The record of a take's action, which must be one that this version understands; None for any other action."""
    if not bag or not is_take(bag):
        return None
    try:
        fields = json.loads(bag.action[_RECORD])
        require_readable(fields["version"], FORMAT_VERSION, f'The action "{bag.action.name}"')
        version, rows = fields.pop("version"), fields.pop("channels")
        record = TakeRecord(**fields)
        record.span = record.span and (record.span[0], record.span[1])
        for path, index, *row in rows:
            record.channels[path, index] = ChannelRecord(*row[: 1 if version == 1 else None])
    except (ValueError, TypeError, KeyError) as error:
        raise _damaged(bag.action, _RECORD) from error
    return record


def first_animated(action: Action) -> set[CurvePath]:
    """From a record of version 1: the channels that had no curve when a take first drove them."""
    return {(path, index) for path, index, _, spans in json.loads(action[_RECORD])["channels"] if spans[0][1] >= 1e9}


def write_record(action: Action, record: TakeRecord) -> None:
    """Store the record on the action."""
    rows = [(*channel, *vars(each).values()) for channel, each in record.channels.items()]
    action[_RECORD] = json.dumps({"version": FORMAT_VERSION, **vars(record), "channels": rows})


def set_earlier(action: Action, record: TakeRecord, earlier: Channelbag | None) -> None:
    """Store the record, with the bag whose curves the action carries over."""
    record.earlier_slot = earlier.slot if earlier else 0
    write_record(action, record)
    if earlier:
        action[_EARLIER] = earlier.action
    else:
        action.pop(_EARLIER, None)


def earlier_clip(bag: Channelbag, record: TakeRecord) -> Channelbag | None:
    """The action that the take is laid over: another take's, or the user's own."""
    return actions.saved_bag(bag.action.get(_EARLIER), record.earlier_slot)


def chain(bag: Channelbag | None, until: Container[Channelbag] = ()) -> list[Channelbag]:
    """The bag and, if it is a take's, all that it is laid over, from the top down to the first of `until`."""
    found: list[Channelbag] = []
    while bag and bag not in found:
        found.append(bag)
        bag = earlier_clip(bag, record) if bag not in until and (record := read_record(bag)) else None
    return found


def write_motion(action: Action, motion: JointMotion) -> None:
    """Store the motion on an action that has curves for joints."""
    action[_MOTION] = {"frames": motion.frames, "columns": motion.columns.tolist(), "values": _floats(motion.values)}
    write_poses(action, motion.poses)


def write_poses(action: Action, poses: list[Link]) -> None:
    """Store the poses of the action's motion, if it has any."""
    if poses:
        action[_POSES] = presets.to_json(poses)


def read_poses(action: Action) -> list[Link]:
    """What `write_poses` stored."""
    return presets.from_json(action[_POSES], f'The action "{action.name}"') if action.get(_POSES) else []


def read_motion(action: Action) -> JointMotion | None:
    """The motion that the action holds, if any."""
    if (stored := action.get(_MOTION)) is None:
        return None
    frames = np.array(stored["frames"])
    values = np.array(stored["values"]).reshape(len(frames), -1)
    return JointMotion(frames, np.array(stored["columns"], int), values, read_poses(action))


def write_points(action: Action, record: TakeRecord, points: dict[CurvePath, Floats]) -> None:
    """Store the frames and values (P, 2) that each joint's curve was given, and their counts in the record."""
    for channel, each in record.channels.items():
        each.points = len(points.get(channel, ()))
    action.pop(_POINTS, None)  # Blender would copy a new array into the old one, whatever their lengths.
    if points:
        action[_POINTS] = _floats(np.vstack([points[channel] for channel in record.channels if channel in points]))


def read_points(action: Action, record: TakeRecord) -> dict[CurvePath, Floats]:
    """What `write_points` stored."""
    counts = {channel: each.points for channel, each in record.channels.items() if each.points}
    rows = np.array(action.get(_POINTS, ()), np.float32).reshape(-1, 2)
    return dict(zip(counts, np.split(rows, np.cumsum(list(counts.values()), dtype=int)), strict=False))


def write_metadata(action: Action, metadata: TakeMetadata) -> None:
    """Store the take's metadata on one of its actions."""
    fields = {name: np.ravel(value) if np.ndim(value) else value for name, value in vars(metadata).items()}
    action[_METADATA] = {
        "version": METADATA_VERSION,
        **{name: value for name, value in fields.items() if np.size(value)},
    }


def read_metadata(action: Action | None) -> TakeMetadata | None:
    """The metadata that the action holds, if any."""
    stored: Any = action.get(_METADATA) if action else None
    if not action or stored is None:
        return None
    try:
        require_readable(stored["version"], METADATA_VERSION, f'The action "{action.name}"')
        times = np.array(stored["times"])
        return TakeMetadata(
            times,
            stored["start_frame"],
            stored["fps"],
            stored["longest_gap"],
            stored["tolerance"],
            np.array(stored["rest_rotation"]),
            np.array(stored["rest_translation"]),
            np.array(stored.get("gaps", ()), np.int32).reshape(-1, 3),
            np.array(stored.get("spare_columns", ()), np.int32),
            np.array(stored.get("spare", ()), np.float32).reshape(len(times), -1),
        )
    except (ValueError, TypeError, KeyError) as error:
        raise _damaged(action, _METADATA) from error


def _floats(values: Floats) -> Floats:
    return values.astype(np.float32).ravel()


def _damaged(action: Action, name: str) -> FaceDynamicsError:
    return FaceDynamicsError(
        f'The custom property "{name}" of the action "{action.name}" is damaged. Delete that property.'
    )
