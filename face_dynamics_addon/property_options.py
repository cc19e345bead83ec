"""Options that the properties saved on an object share."""

from collections.abc import Callable
from typing import Any

SAVED: dict[str, Any] = {"options": set(), "override": {"LIBRARY_OVERRIDABLE"}}
"""It cannot be keyed, and a library override can change it."""

SAVED_LIST: dict[str, Any] = {"override": {"LIBRARY_OVERRIDABLE", "USE_INSERTION"}}
"""A library override can add rows, though not remove those of its library."""

name_listeners: list[Callable[[Any], None]] = []
"""Each is called with the object, after a field of it that names a shape key or a bone has been edited."""


def name_edited(group: Any, _context: Any) -> None:
    """The `update` of such a field."""
    for listener in name_listeners:
        listener(group.id_data)
