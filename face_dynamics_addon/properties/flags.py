"""Options that the properties saved on an object share."""

from typing import Any

SAVED: dict[str, Any] = {"options": set(), "override": {"LIBRARY_OVERRIDABLE"}}
"""It cannot be keyed, and a library override can change it."""

SAVED_LIST: dict[str, Any] = {"override": {"LIBRARY_OVERRIDABLE", "USE_INSERTION"}}
"""A library override can add rows, though not remove those of its library."""
