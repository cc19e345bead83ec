"""Paths in a batch's reports and logs. These get shared, so they must not reveal the user's folders."""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path


def seen_from(folder: Path, path: Path) -> str:
    """Relative where it can be, so that a project can move as a whole."""
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()


def shown_from(folder: Path, path: Path) -> str:
    """Relative, or else the bare name if the way there would spell out the whole path or the user's home folder."""
    return _prefix(folder, path.parent) + path.name


def without_folders(text: str, folder: Path, paths: Iterable[Path]) -> str:
    """The text with the folders of `paths`, the home, Python and this package shortened as by `shown_from`."""
    if os.sep not in text:
        return text
    known = (*paths, *(place / "*" for place in (folder, _home(), Path(sys.prefix))), Path(__file__))
    places = {f"{place}{os.sep}": place for path in known for place in path.parents if place.name}
    pattern = "|".join(map(re.escape, sorted(places, key=len, reverse=True)))
    return re.sub(rf"(?<![\w./\\])(?:{pattern})", lambda match: _prefix(folder, places[match[0]]), text)


def _prefix(folder: Path, place: Path) -> str:
    """What comes before the name of a file in `place`."""
    apart = place.parts[:2] != folder.parts[:2] and folder != Path(folder.anchor)
    if apart or place == folder or (place.is_relative_to(_home()) and not folder.is_relative_to(_home())):
        return ""
    return f"{seen_from(folder, place)}/"


def _home() -> Path:
    return Path(os.path.expanduser("~"))  # noqa: PTH111  Path.home() raises for a container's nameless user.
