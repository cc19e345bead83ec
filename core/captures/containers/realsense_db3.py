"""RealSense recordings from versions 2.58 and 2.59 of the SDK: ROS 2 bags, which are SQLite databases of messages."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from numpy.typing import NDArray

from ...errors import FaceDynamicsError
from ...libraries import library
from ..calibration import Calibration, matrix_lens
from ..checks import MOST_FRAME_BYTES, MOST_FRAMES, check_bytes, reading
from ..codecs.images import decode_png
from ..codecs.ros_messages import COLOUR_TOPIC, NO_DEPTH, Ros2Message
from ..colour import decode_picture, on_one_clock
from ..options import CaptureOptions
from ..stored import StoredCapture, StoredFrame

_AS_PNG = "/compressedDepth"
_DEPTH_TOPIC = re.compile(rf"(/device_\d+/sensor_\d+)(/Depth_\d+)/image/data({_AS_PNG})?")
_BEFORE_PNG = 12  # bytes
_ZSTD = b"\x28\xb5\x2f\xfd"  # Version 2.58 compresses every message with it.


def read(path: Path) -> StoredCapture:
    with _opened(path) as bag:
        topics = sorted(name for (name,) in bag.execute("SELECT name FROM topics"))
        found = next(filter(None, map(_DEPTH_TOPIC.fullmatch, topics)), None)
        if found is None:
            raise FaceDynamicsError(NO_DEPTH.format(path.name))
        topic, sensor, stream = found[0], found[1], found[1] + found[2]
        count = len(_index(bag, topic))
        units = _first_text(bag, f"{sensor}/option/Depth_Units/value")
    unit = CaptureOptions(float(units)).depth_unit if units else None
    frames, colour = partial(_stored_frames, path, topic, stream), None
    if pictures := next(filter(None, map(COLOUR_TOPIC.fullmatch, topics)), None):
        colour = partial(on_one_clock, frames, partial(_stored_frames, path, pictures[0], pictures[1]))
    return StoredCapture(path, count, frames, partial(_calibration, path, stream), unit, colour=colour)


def _stored_frames(path: Path, topic: str, stream: str) -> Iterator[StoredFrame]:
    """Times are the camera's. The bag's own, taken as each frame arrives, stand in where those are missing."""
    with _opened(path) as bag:
        details = {arrival: row for row, arrival in _index(bag, f"{stream}/image/metadata")}
        offset = 0.0
        for index, (row, arrival) in enumerate(_index(bag, topic)):
            name = f"Frame {index} of {path.name}"
            with suppress(FaceDynamicsError), reading(name):
                stamp = _fields(_message(bag, details[arrival]).text())["timestamp"]
                offset = float(stamp) * 1e-3 - arrival * 1e-9
            yield StoredFrame(name, partial(_image, name, bag, row, topic), arrival * 1e-9 + offset)


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    # One thread reads the frames, and another may be the one to let go of them.
    with closing(sqlite3.connect(f"file:{quote(os.fsencode(path))}?mode=ro", uri=True, check_same_thread=False)) as bag:
        bag.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MOST_FRAME_BYTES)
        # A view of either name would be a query of the file's own, which need never end.
        tables = {name for (name,) in bag.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        if not {"topics", "messages"} <= tables:
            raise FaceDynamicsError(NO_DEPTH.format(path.name))
        yield bag


def _index(bag: sqlite3.Connection, topic: str, most: int = MOST_FRAMES + 1) -> list[tuple[int, int]]:
    """The row of each of a topic's messages, and its arrival in nanoseconds."""
    query = "SELECT id, timestamp FROM messages WHERE topic_id = (SELECT id FROM topics WHERE name = ?) LIMIT ?"
    return bag.execute(query, (topic, most)).fetchall()


def _message(bag: sqlite3.Connection, row: int) -> Ros2Message:
    (data,) = bag.execute("SELECT data FROM messages WHERE id = ?", (row,)).fetchone()
    if data.startswith(_ZSTD):
        zstandard = library("zstandard", "zstandard")
        check_bytes("A message", zstandard.frame_content_size(data))
        data = zstandard.ZstdDecompressor().decompress(data)
    return Ros2Message(data)


def _first_text(bag: sqlite3.Connection, topic: str) -> str | None:
    return next((_message(bag, row).text() for row, _ in _index(bag, topic, 1)), None)


def _fields(text: str) -> dict[str, str]:
    return dict(re.findall("(?:^|;)([^=;]+)=([^;]*)", text))


def _calibration(path: Path, stream: str, size: tuple[int, int]) -> Calibration:
    with _opened(path) as bag:
        text = _first_text(bag, f"{stream}/camera_info")
    if text is None:
        return Calibration()
    info = _fields(text)
    matrix = [info["fx"], 0, info["ppx"], 0, info["fy"], info["ppy"], 0, 0, 1]
    stated = int(info["width"]), int(info["height"])
    return Calibration(matrix_lens(path.name, matrix, stated, info["coeffs"].split(","), info["model"]))


def _image(name: str, bag: sqlite3.Connection, row: int, topic: str) -> NDArray[Any]:
    message = _message(bag, row)
    message.header()
    is_colour = COLOUR_TOPIC.fullmatch(topic)
    if topic.endswith("/data"):
        return message.colour_image(name) if is_colour else message.depth_image(name)
    message.text()
    data = bytes(message.array())
    return decode_picture(name, data) if is_colour else decode_png(name, data[_BEFORE_PNG:])
