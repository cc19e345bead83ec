"""Scratch folders beside an output, and writing a file so that it appears whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import FaceDynamicsError


def new_folder(parent: Path, prefix: str = "") -> Path:
    """Make a folder of a new name in `parent`, with the permissions that any other gets there.

    `tempfile` will not do on Windows. A file that is moved out of its folders stays private to its maker, and in a
    folder that refuses writing it tries new names without end.
    """
    folder = parent / f"{prefix}{os.urandom(6).hex()}"
    folder.mkdir()
    return folder


@contextmanager
def scratch_folder(parent: Path, prefix: str = ".writing-") -> Iterator[Path]:
    """A `new_folder`, which is removed with all that it holds when the block ends."""
    folder = new_folder(parent, prefix)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same name; it replaces `path` only if the block succeeds."""
    try:
        with scratch_folder(path.parent) as folder:
            scratch = folder / path.name
            yield scratch
            scratch.replace(path)
    except OSError as error:
        raise FaceDynamicsError(f"Cannot write {path}: {error.strerror or error}.") from error
