"""Telling whether a file or a folder is what it was."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from .sources import visible

_MOST_READ = 64 * 2**20  # bytes; reading more would make resuming a night's batch slow


def signature(files: Sequence[Path]) -> str:
    """A digest of the files' names and contents. Past `_MOST_READ`, size and date stand for contents."""
    digest, allowance = hashlib.sha256(), _MOST_READ
    for file in files:
        digest.update(ascii(file.name).encode())
        if not file.is_file():
            continue
        status = file.stat()
        if status.st_size <= allowance:
            allowance -= status.st_size
            digest.update(hashlib.sha256(file.read_bytes()).digest())
        else:
            digest.update(f"{status.st_size} {status.st_mtime_ns}".encode())
    return digest.hexdigest()


def output_signature(path: Path) -> str:
    """Of a file, or of a folder of frames. Moving either within its disk does not change it."""
    return signature(visible(path) if path.is_dir() else [path])
