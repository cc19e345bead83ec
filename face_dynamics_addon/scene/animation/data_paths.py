"""Shape keys and bones in data paths. Blender renames them only in the actions that play."""

import re
from collections.abc import Collection, Mapping

import bpy

from . import actions
from .actions import Channelbag

_NAMED = re.compile(r'(?:key_blocks|pose\.bones)\["((?:[^"\\]|\\.)*)"\]')


def name_in(path: str) -> str:
    """The key or bone that a data path leads to, or ""."""
    match = _NAMED.match(path)
    return bpy.utils.unescape_identifier(match[1]) if match else ""


def names_in(bag: Channelbag | None) -> set[str]:
    """The keys or bones that the bag has curves for."""
    return {name_in(curve.data_path) for curve in actions.curves(bag)} - {""}


def mentions(bag: Channelbag | None, names: Collection[str]) -> bool:
    """Whether the bag has a curve for any setting of one of these keys or bones."""
    return not names_in(bag).isdisjoint(names)


def renamed(path: str, names: Mapping[str, str]) -> str:
    """The data path, with its key or bone under the new name."""
    if (match := _NAMED.match(path)) and (new := names.get(bpy.utils.unescape_identifier(match[1]))):
        return path[: match.start(1)] + bpy.utils.escape_identifier(new) + path[match.end(1) :]
    return path


def rename_curves(bag: Channelbag, names: Mapping[str, str]) -> None:
    """Point the bag's curves from old names to new ones."""
    for curve in actions.curves(bag):
        if (path := renamed(curve.data_path, names)) != curve.data_path:
            curve.data_path = path
