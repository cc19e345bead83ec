"""What a take's actions remember, as custom properties: they outlast the extension, and are local on an override."""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from bpy.types import Action

from ...core.errors import FaceDynamicsError
from ...core.takes.sheet import Sheet
from ...core.versions import require_readable
from . import actions
from .actions import Channel, Clip

FORMAT_VERSION = 1
ALL_FRAMES = (-1e9, 1e9)

_RECORD = "face_dynamics_take"
_EARLIER = "face_dynamics_earlier"
_SHEET = "face_dynamics_sheet"


@dataclass
class Record:
    """What is needed to tell the takes in an action from the animation under them."""

    take: str
    earlier_slot: int = 0
    fingerprint: str = ""  # of the curves as they were imported
    # For each channel that this take drives, or an earlier one whose curves it carries:
    covered: dict[Channel, list[tuple[float, float]]] = field(default_factory=dict)  # first and last frames
    unkeyed: dict[Channel, float] = field(default_factory=dict)  # the value that it had before any take


def is_take(clip: Clip | None) -> bool:
    """Whether a take made the clip. Blender may key the artist's own animation in another slot of its action."""
    if clip is None or clip.action.get(_RECORD) is None:
        return False
    return not clip.slot or clip == actions.first_clip(clip.action)


def read_record(clip: Clip | None) -> Record | None:
    """The record of a take's action, which must be one that this version understands; None for any other action."""
    if not clip or not is_take(clip):
        return None
    try:
        fields = json.loads(clip.action[_RECORD])
        require_readable(fields["version"], FORMAT_VERSION, f'The action "{clip.action.name}"')
        record = Record(fields["take"], fields["earlier_slot"], fields["fingerprint"])
        for path, index, value, spans in fields["channels"]:
            record.unkeyed[path, index] = float(value)
            record.covered[path, index] = [(first, last) for first, last in spans]
    except (ValueError, TypeError, KeyError) as error:
        raise _damaged(clip.action, _RECORD) from error
    return record


def write_record(action: Action, record: Record, earlier: Clip | None) -> None:
    """Store the record on the action, with the clip whose curves it carries over."""
    fields = {
        "version": FORMAT_VERSION,
        "take": record.take,
        "earlier_slot": earlier.slot if earlier else 0,
        "fingerprint": record.fingerprint,
        "channels": [(*channel, record.unkeyed[channel], spans) for channel, spans in record.covered.items()],
    }
    action[_RECORD] = json.dumps(fields)
    if earlier:
        action[_EARLIER] = earlier.action


def earlier_clip(clip: Clip, record: Record) -> Clip | None:
    """What played when the take arrived."""
    return actions.saved_clip(clip.action.get(_EARLIER), record.earlier_slot)


def write_sheet(action: Action, sheet: Sheet) -> None:
    """Store the take's sheet on one of its actions."""
    fields = {name: np.ravel(value) if np.ndim(value) else value for name, value in vars(sheet).items()}
    action[_SHEET] = {"version": FORMAT_VERSION, **{name: value for name, value in fields.items() if np.size(value)}}


def read_sheet(action: Action | None) -> Sheet | None:
    """The sheet that the action holds, if any."""
    stored: Any = action.get(_SHEET) if action else None
    if not action or stored is None:
        return None
    try:
        require_readable(stored["version"], FORMAT_VERSION, f'The action "{action.name}"')
        times = np.array(stored["times"])
        return Sheet(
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
        raise _damaged(action, _SHEET) from error


def _damaged(action: Action, name: str) -> FaceDynamicsError:
    return FaceDynamicsError(
        f'The custom property "{name}" of the action "{action.name}" is damaged. Delete that property.'
    )
