"""What the saved properties share: their options, and their callbacks, which `ui.fields` connects to features."""

from collections.abc import Callable
from typing import Any

SAVED: dict[str, Any] = {"options": set(), "override": {"LIBRARY_OVERRIDABLE"}}
"""It cannot be keyed, and a library override can change it."""

SAVED_LIST: dict[str, Any] = {"override": {"LIBRARY_OVERRIDABLE", "USE_INSERTION"}}
"""A library override can add rows, though not remove those of its library."""

handlers: dict[str, Callable[..., Any]] = {}
"""By name. It is filled while the extension is enabled."""


def name_edited(group: Any, _context: Any) -> None:
    """The `update` of a field that names a shape key or a bone."""
    handlers["name_edited"](group.id_data)
