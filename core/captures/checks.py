"""The checks for sizes and damage that every reader makes."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import FaceDynamicsError

MOST_PIXELS = 4096 * 3072
MOST_FRAMES = 500_000
MOST_FRAME_BYTES = 128 << 20  # one frame or one chunk of frames, as stored and as decompressed
MOST_INDEX_BYTES = 64 << 20  # a list of frames, or their metadata


class NotDepth(FaceDynamicsError):
    """An undamaged file that holds something other than depth."""


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn any exception into an error that calls the file or frame `name` damaged."""
    try:
        yield
    except FaceDynamicsError:
        raise
    except Exception as error:  # Given damaged bytes, the decoders raise errors of every class.
        cause = f"{error} is missing" if isinstance(error, KeyError) else getattr(error, "strerror", None) or error
        detail = " ".join(str(cause).split())[:160].rstrip(".") or type(error).__name__
        raise FaceDynamicsError(f"{name} is damaged or unreadable ({detail}). Copy or export it again.") from error


def check_pixels(name: str, width: int, height: int) -> None:
    if min(width, height) < 1 or width * height > MOST_PIXELS:
        raise FaceDynamicsError(
            f"{name} is {width}x{height} pixels, and a frame can have 1 to {MOST_PIXELS:,}. "
            "Export depth at the sensor's own size."
        )


def check_frames(name: str, count: int) -> None:
    if count > MOST_FRAMES:
        raise FaceDynamicsError(f"{name} has more than {MOST_FRAMES:,} frames. Split it into shorter captures.")


def check_bytes(name: str, size: int, most: int = MOST_FRAME_BYTES) -> None:
    if size > most:
        raise FaceDynamicsError(
            f"{name} holds more than the limit of {most >> 20} MB. Check that it is whole, and the right file."
        )


def contents(path: Path, most: int = MOST_FRAME_BYTES) -> bytes:
    check_bytes(path.name, path.stat().st_size, most)
    return path.read_bytes()


def text_of(data: bytes) -> str:
    """Stray bytes in comments and names do no harm."""
    return data.decode(json.detect_encoding(data), errors="replace")
