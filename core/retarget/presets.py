"""Links as JSON, which is how presets hold them."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, get_args

from ..channels import INDEX
from ..errors import FaceDynamicsError, require_readable
from ..files import atomic_path
from ..poses.pose import ControlChannel, ControlKind, Pose
from .links import LARGEST_WEIGHT, Link, LinkKind

FORMAT = "face_dynamics_mapping"
FORMAT_VERSION = 2
"""Version 2 adds poses. A document without any is written as version 1."""
LARGEST_FILE = 4_000_000  # bytes

_LARGEST_OFFSET = 1e6
_UNSTORABLE = re.compile(r"[\0\ud800-\udfff]")


def to_json(links: Iterable[Link]) -> str:
    """A document with one link on each line."""
    rows = [
        {name: value for name, value in vars(link).items() if name != "pose" or link.kind == "POSE"} for link in links
    ]
    version = FORMAT_VERSION if any("pose" in row for row in rows) else 1
    lines = ",\n".join(json.dumps(row, ensure_ascii=False, default=_pose_fields) for row in rows)
    return f'{{"format": "{FORMAT}", "version": {version}, "links": [\n{lines}\n]}}\n'


def from_json(text: str | bytes, source: str) -> list[Link]:
    """The links in a document. `source` names it in errors."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise FaceDynamicsError(f"{source} is not JSON: {error}. Choose a file made by Save Preset.") from error
    match document:
        case {"format": str(kind), "version": int(version)} if kind == FORMAT:
            require_readable(version, FORMAT_VERSION, source)
            if isinstance(entries := document.get("links"), list):
                return [_link(entry, f"Link {number} of {source}") for number, entry in enumerate(entries, 1)]
    raise FaceDynamicsError(f"{source} is not a mapping preset. Choose a file made by Save Preset.")


def pose_to_json(pose: Pose) -> str:
    """One pose, as a row of the link list stores it; empty for an empty one."""
    return json.dumps(_pose_fields(pose), ensure_ascii=False) if pose.offsets else ""


@lru_cache(128)  # The list is drawn at every mouse move.
def pose_from_json(text: str, source: str) -> Pose:
    """The inverse of `pose_to_json`. `source` names it in errors."""
    try:
        return _pose(json.loads(text), source) if text else Pose()
    except (ValueError, RecursionError) as error:
        raise FaceDynamicsError(f"{source} has a damaged pose. Remove that link.") from error


def write_preset(links: Iterable[Link], path: Path) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(to_json(links), encoding="utf-8")


def read_preset(path: Path) -> list[Link]:
    try:
        with path.open("rb") as file:
            text = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise FaceDynamicsError(f"Cannot read {path}: {error.strerror or error}.") from error
    if len(text) > LARGEST_FILE:
        raise FaceDynamicsError(f"{path.name} is over 4 MB, too large for a preset. Choose a file made by Save Preset.")
    return from_json(text, path.name)


def _link(entry: Any, where: str) -> Link:
    try:
        link = Link(**entry)
    except TypeError as error:
        raise FaceDynamicsError(
            f"{where} needs a channel and a target, and may have a weight, kind and bone."
        ) from error
    if not all(map(_is_text, link.ends)):
        raise FaceDynamicsError(f"{where} has a name that is not plain text. Write each name in quotes.")
    if link.channel not in INDEX:
        raise FaceDynamicsError(f'{where} has the channel "{link.channel}". Use an ARKit name, such as jawOpen.')
    if link.kind not in get_args(LinkKind):
        raise FaceDynamicsError(f'{where} has the kind "{link.kind}". Use one of {", ".join(get_args(LinkKind))}.')
    if not _is_number(link.weight, LARGEST_WEIGHT):
        raise FaceDynamicsError(f"{where} has the weight {link.weight!r}. Give a number within ±{LARGEST_WEIGHT:g}.")
    if link.kind == "POSE":
        return replace(link, pose=_pose(entry.get("pose"), where))
    return replace(link, pose=Pose()) if "pose" in entry else link


def _pose_fields(pose: Pose) -> dict[str, Any]:
    rows = [{name: value for name, value in vars(at).items() if value} | {"offset": by} for at, by in pose.offsets]
    return {"quality": pose.quality, "offsets": rows}


def _pose(fields: Any, where: str) -> Pose:
    match fields:
        case {"offsets": list(rows)} if (quality := fields.get("quality")) is None or _is_number(quality, 1):
            return Pose.of(dict(_offset(row, where) for row in rows), quality)
    raise FaceDynamicsError(
        f"{where} has a damaged pose. A pose has a list of offsets, and may have a quality up to 1."
    )


def _offset(row: Any, where: str) -> tuple[ControlChannel, float]:
    match row:
        case {"kind": str(kind), "offset": offset, **rest} if kind in get_args(ControlKind):
            axis = rest.pop("axis", 0)
            named = rest.keys() <= {"bone", "name", "object"} and all(map(_is_text, rest.values()))
            if named and type(axis) is int and axis in range(3) and _is_number(offset, _LARGEST_OFFSET):
                return ControlChannel(row["kind"], axis=axis, **{name: row[name] for name in map(str, rest)}), offset
    raise FaceDynamicsError(
        f"{where} has a damaged pose. Each offset needs a kind ({', '.join(get_args(ControlKind))}) and a number, "
        "and may have a bone, an axis from 0 to 2, a name and an object."
    )


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and not _UNSTORABLE.search(value)


def _is_number(value: Any, largest: float) -> bool:
    return type(value) in (int, float) and abs(value) <= largest
