"""What fields do when they are edited or drawn. The work belongs to features, which `ui.fields` connects."""

from collections.abc import Callable
from typing import Any

handlers: dict[str, Callable[..., Any]] = {}
"""By name. It is filled while the extension is enabled."""


def name_edited(group: Any, _context: Any) -> None:
    """The `update` of a field that names a shape key or a bone."""
    handlers["name_edited"](group.id_data)
