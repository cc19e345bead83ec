"""RealSense recordings from the older SDKs: ROS 1 bags."""

import bz2
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from ...errors import FaceDynamicsError
from ...libraries import library
from ..calibration import Calibration, matrix_lens
from ..checks import check_bytes
from ..codecs.ros_messages import COLOUR_TOPIC, NO_DEPTH, Message
from ..colour import on_one_clock
from ..options import CaptureOptions
from ..stored import StoredCapture, StoredFrame

_DEPTH_TOPIC = re.compile(r"(/device_\d+/sensor_\d+)(/Depth_\d+)/image/data")
_PIECE = 4 << 20  # bytes decompressed at a time


def read(path: Path) -> StoredCapture:
    with _opened(path) as bag:
        topics = sorted({connection.topic for connection in bag.connections})
        found = next(filter(None, map(_DEPTH_TOPIC.fullmatch, topics)), None)
        if found is None:
            raise FaceDynamicsError(NO_DEPTH.format(path.name))
        topic, sensor, stream = found[0], found[1], found[1] + found[2]
        count = sum(connection.msgcount for connection in _connections(bag, topic))
        units = _first(bag, f"{sensor}/option/Depth Units/value")
    # It is stored as float32, in which a millimetre is not quite 0.001.
    unit = CaptureOptions(float(f"{Message(units).numbers('f')[0]:.6g}")).depth_unit if units else None
    frames, colour = partial(_stored_frames, path, topic, Message.depth_image), None
    if colour_topic := next(filter(COLOUR_TOPIC.fullmatch, topics), None):
        colour = partial(on_one_clock, frames, partial(_stored_frames, path, colour_topic, Message.colour_image))
    return StoredCapture(path, count, frames, partial(_calibration, path, stream), unit, colour=colour)


class _LimitedFile(io.BufferedReader):
    """The library reads as many bytes as a record claims to have, which is gigabytes if that figure is damaged."""

    def read(self, size: int | None = -1, /) -> bytes:
        check_bytes(f"A record of {Path(self.name).name}", size or 0)
        return super().read(size)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    source = SimpleNamespace(exists=path.exists, open=lambda mode: _LimitedFile(io.FileIO(path)))
    with library("rosbags.rosbag1", "rosbags").Reader(source) as bag:
        for place, chunk in bag.chunks.items():
            bag.chunks[place] = chunk._replace(decompressor=partial(_unpack, path.name))
        yield bag


def _unpack(name: str, chunk: bytes) -> bytes:
    """In place of the library's own decompression, which has no limit."""
    if chunk.startswith(b"\x04\x22\x4d\x18"):
        decompressor = library("lz4.frame", "lz4").LZ4FrameDecompressor()
    elif chunk.startswith(b"BZh"):
        decompressor = bz2.BZ2Decompressor()
    else:
        return chunk
    parts = [decompressor.decompress(chunk, _PIECE)]
    while not decompressor.eof and parts[-1]:
        check_bytes(f"A chunk of {name}", len(parts) * _PIECE)
        parts.append(decompressor.decompress(b"", _PIECE))
    return b"".join(parts)


def _connections(bag: Any, topic: str) -> list[Any]:
    return [connection for connection in bag.connections if connection.topic == topic]


def _first(bag: Any, topic: str) -> bytes | None:
    connections = _connections(bag, topic)
    return next((data for _, _, data in bag.messages(connections)), None) if connections else None


def _calibration(path: Path, stream: str, size: tuple[int, int]) -> Calibration:
    with _opened(path) as bag:
        data = _first(bag, f"{stream}/info/camera_info")
    if data is None:
        return Calibration()
    message = Message(data)
    message.header()
    height, width = message.numbers("II")
    model, distortion = message.text(), np.frombuffer(message.array(8), "<f8")
    return Calibration(matrix_lens(path.name, message.numbers("9d"), (width, height), distortion, model))


def _stored_frames(path: Path, topic: str, image: Callable[[Message, str], Any]) -> Iterator[StoredFrame]:
    """Times are the camera's. The bag's own, taken as each frame arrives, stand in where those are missing."""
    with _opened(path) as bag:
        connections = _connections(bag, topic)
        entries = [(entry, connection) for connection in connections for entry in bag.indexes[connection.id]]
        offset = 0.0
        for index, (entry, connection) in enumerate(sorted(entries, key=lambda pair: pair[0])):
            name, arrival = f"Frame {index} of {path.name}", entry.time * 1e-9
            # The library stops for good at a damaged chunk. Asked for one frame at a time, it loses only that chunk's.
            bag.indexes[connection.id] = [entry]
            try:
                message = Message(next(bag.messages([connection]))[2])
                time = message.header() or arrival
            except Exception as error:
                yield StoredFrame.unreadable(name, error, arrival + offset)
            else:
                offset = time - arrival
                yield StoredFrame(name, partial(image, message, name), time)
