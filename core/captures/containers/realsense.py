"""RealSense recordings: ROS 1 bags, as the RealSense Viewer and SDK write them."""

import bz2
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..calibration import Calibration, matrix_lens
from ..checks import NotDepth, check_bytes, check_pixels, library
from ..options import CaptureOptions
from ..recording import Exposure, Recording

_DEPTH_TOPIC = re.compile(r"(/device_\d+/sensor_\d+)(/Depth_\d+)/image/data")
_ENCODINGS = ("mono16", "16UC1", "Z16")
_PIECE = 4 << 20  # bytes decompressed at a time


class _Message:
    """The fields of a ROS 1 message, in turn. RealSense appends fields to Image that its definition lacks."""

    def __init__(self, data: bytes) -> None:
        self._data, self._start = memoryview(data), 0

    def numbers(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from(f"<{layout}", self._data, self._start)
        self._start += struct.calcsize(f"<{layout}")
        return values

    def array(self, item_size: int = 1) -> memoryview:
        size = self.numbers("I")[0] * item_size
        self._start += size
        return self._data[self._start - size : self._start]

    def text(self) -> str:
        return str(self.array()[:80], "ascii")

    def header(self) -> float:
        """The camera's own time, in seconds."""
        _, seconds, nanoseconds = self.numbers("III")
        self.array()
        return seconds + nanoseconds * 1e-9


def read(path: Path) -> Recording:
    with _opened(path) as bag:
        topics = sorted({connection.topic for connection in bag.connections})
        found = next(filter(None, map(_DEPTH_TOPIC.fullmatch, topics)), None)
        if found is None:
            raise NotDepth(f"{path.name} has no RealSense depth stream. Record it again with the stereo module on.")
        topic, sensor, stream = found[0], found[1], found[1] + found[2]
        count = sum(connection.msgcount for connection in _connections(bag, topic))
        units = _first(bag, f"{sensor}/option/Depth Units/value")
    # It is stored as float32, in which a millimetre is not quite 0.001.
    unit = CaptureOptions(float(f"{_Message(units).numbers('f')[0]:.6g}")).depth_unit if units else None
    return Recording(path, count, partial(_exposures, path, topic), partial(_calibration, path, stream), unit)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with library("rosbags.rosbag1", "rosbags").Reader(path) as bag:
        for place, chunk in bag.chunks.items():
            check_bytes(f"A chunk of {path.name}", chunk.datasize)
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
    message = _Message(data)
    message.header()
    height, width = message.numbers("II")
    model, distortion = message.text(), np.frombuffer(message.array(8), "<f8")
    return Calibration(matrix_lens(path.name, message.numbers("9d"), (width, height), distortion, model))


def _exposures(path: Path, topic: str) -> Iterator[Exposure]:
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
                message = _Message(next(bag.messages([connection]))[2])
                time = message.header() or arrival
            except Exception as error:
                yield Exposure(name, partial(_fail, error), arrival + offset)
            else:
                offset = time - arrival
                yield Exposure(name, partial(_image, name, message), time)


def _fail(error: Exception) -> NDArray[Any]:
    raise error


def _image(name: str, message: _Message) -> NDArray[Any]:
    height, width = message.numbers("II")
    encoding = message.text()
    big_endian, step = message.numbers("BI")
    if encoding not in _ENCODINGS:
        raise NotDepth(f"{name} is {encoding}, not depth. Record the depth stream as Z16.")
    check_pixels(name, width, height)
    rows = np.frombuffer(message.array(), ">u2" if big_endian else "<u2").reshape(height, step // 2)
    return rows[:, :width]
