"""Links as JSON, which is how presets hold them."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_args

from ..channels import INDEX
from ..errors import FaceDynamicsError, require_readable
from ..files import atomic_path
from .links import LARGEST_WEIGHT, Kind, Link

FORMAT = "face_dynamics_mapping"
FORMAT_VERSION = 1
LARGEST_FILE = 1_000_000  # bytes

_UNSTORABLE = re.compile(r"[\0\ud800-\udfff]")


def to_json(links: Iterable[Link], indent: int | None = None) -> str:
    document = {"format": FORMAT, "version": FORMAT_VERSION, "links": [vars(link) for link in links]}
    return json.dumps(document, ensure_ascii=False, indent=indent) + "\n"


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


def write_preset(links: Iterable[Link], path: Path) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(to_json(links, indent=1), encoding="utf-8")


def read_preset(path: Path) -> list[Link]:
    try:
        with path.open("rb") as file:
            text = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise FaceDynamicsError(f"Cannot read {path}: {error.strerror or error}.") from error
    if len(text) > LARGEST_FILE:
        raise FaceDynamicsError(f"{path.name} is over 1 MB, too large for a preset. Choose a file made by Save Preset.")
    return from_json(text, path.name)


def _link(entry: Any, where: str) -> Link:
    try:
        link = Link(**entry)
    except TypeError as error:
        raise FaceDynamicsError(
            f"{where} needs a channel and a target, and may have a weight, kind and bone."
        ) from error
    if not all(isinstance(text, str) and not _UNSTORABLE.search(text) for text in link.ends):
        raise FaceDynamicsError(f"{where} has a name that is not plain text. Write each name in quotes.")
    if link.channel not in INDEX:
        raise FaceDynamicsError(f'{where} has the channel "{link.channel}". Use an ARKit name, such as jawOpen.')
    if link.kind not in get_args(Kind):
        raise FaceDynamicsError(f'{where} has the kind "{link.kind}". Use one of {", ".join(get_args(Kind))}.')
    if type(link.weight) not in (int, float) or not abs(link.weight) <= LARGEST_WEIGHT:
        raise FaceDynamicsError(f"{where} has the weight {link.weight!r}. Give a number within ±{LARGEST_WEIGHT:g}.")
    return link
