"""Digests that tell whether a file or a folder has changed."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

_MOST_READ = 64 * 2**20  # bytes; reading more would make resuming a night's batch slow
_DIGITS = 16


def content_digest(file: Path) -> bytes:
    return hashlib.sha256(file.read_bytes()).digest()


def signature(files: Sequence[Path], content: Callable[[Path], bytes] = content_digest) -> str:
    """A digest of the files' names and contents. Past `_MOST_READ`, size and date stand for contents."""
    hashed, allowance = hashlib.sha256(), _MOST_READ
    for file in files:
        hashed.update(ascii(file.name).encode())
        if not file.is_file():
            continue
        status = file.stat()
        if status.st_size <= allowance:
            allowance -= status.st_size
            hashed.update(content(file))
        else:
            hashed.update(f"{status.st_size} {status.st_mtime_ns}".encode())
    return hashed.hexdigest()


def output_signature(path: Path) -> str:
    """Of a file, or of a folder of frames. Moving either within its disk does not change it."""
    return signature(visible(path) if path.is_dir() else [path])


def text_digest(*texts: str) -> str:
    """A digest of the texts, short enough to be part of a path."""
    return hashlib.sha256(ascii(texts).encode()).hexdigest()[:_DIGITS]


def visible(folder: Path) -> list[Path]:
    """What is in a folder, in order, but for the hidden files that file browsers leave."""
    return sorted(item for item in folder.iterdir() if not item.name.startswith(".") and item.name != "Thumbs.db")
