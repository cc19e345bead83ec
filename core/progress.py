"""How long work reports its progress."""

import json
from collections.abc import Callable
from pathlib import Path

_FILE = "progress.json"

Progress = Callable[[str, int, int | None], None]
"""Is given the step's name, the count done and, if known, the total. It may raise, to cancel."""


def no_progress(step: str, done: int, total: int | None) -> None:
    """The default, for a caller that shows none."""


def write_progress(folder: Path, step: str, done: int, total: int | None) -> None:
    """Leave it in a folder, for another process to read."""
    (folder / _FILE).write_text(json.dumps([step, done, total]), encoding="utf-8")


def read_progress(folder: Path) -> tuple[str, int, int | None] | None:
    """None before the first is written, and while it is rewritten."""
    try:
        step, done, total = json.loads((folder / _FILE).read_bytes())
    except (OSError, ValueError):
        return None
    return step, done, total
