"""The few ROS messages in a RealSense recording, read by hand: the SDK's Image has fields that its definition lacks."""

import re
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...libraries import library
from ..checks import NotDepth, check_pixels

COLOUR_TOPIC = re.compile(r"(/device_\d+/sensor_\d+/Color_\d+)/image/data(/compressed)?")
NO_DEPTH = "{} has no RealSense depth stream. Record with the RealSense Viewer or SDK, with depth on."

_ENCODINGS = ("mono16", "16UC1", "Z16")
_PIXEL_FORMATS = {  # FFmpeg's names for the encodings of colour
    "rgb8": "rgb24",
    "bgr8": "bgr24",
    "rgba8": "rgba",
    "bgra8": "bgra",
    "yuyv": "yuyv422",
    "yuv422": "uyvy422",
    "mono8": "gray",
}
_LONGEST_TEXT = 1 << 16  # bytes


class Message:
    """The fields of a little-endian ROS 1 message, in turn."""

    _STAMP = "III"  # a sequence number, seconds and nanoseconds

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
        return str(self.array()[:_LONGEST_TEXT], "ascii").rstrip("\0")

    def header(self) -> float:
        """Its time, in seconds."""
        *_, seconds, nanoseconds = self.numbers(self._STAMP)
        self.array()
        return seconds + nanoseconds * 1e-9

    def depth_image(self, name: str) -> NDArray[Any]:
        """(rows, columns): the rest of an Image, after its header."""
        height, width, encoding, big_endian, step = self._layout(name)
        if encoding not in _ENCODINGS:
            raise NotDepth(f"{name} is {encoding[:40]}, not depth. Record the depth stream as Z16.")
        return np.frombuffer(self.array(), ">u2" if big_endian else "<u2").reshape(height, step // 2)[:, :width]

    def colour_image(self, name: str) -> NDArray[Any]:
        """(rows, columns, 3): the rest of an Image, after its header."""
        height, width, encoding, _, step = self._layout(name)
        rows, encoding = np.frombuffer(self.array(), np.uint8).reshape(height, step), encoding.lower()
        frame = library("av", "av").VideoFrame(width, height, _PIXEL_FORMATS[encoding])
        plane = np.frombuffer(frame.planes[0], np.uint8).reshape(height, -1)
        used = min(step, plane.shape[1])
        plane[:, :used] = rows[:, :used]
        return frame.to_ndarray(format="rgb24")

    def _layout(self, name: str) -> tuple[int, int, str, int, int]:
        """Height, width, encoding, whether it is big-endian, and the bytes in a row."""
        height, width = self.numbers("II")
        check_pixels(name, width, height)
        return height, width, self.text(), self.numbers("B")[0], self.numbers("I")[0]


class Ros2Message(Message):
    """After four bytes that name the encoding, each number lies at a multiple of its size."""

    _STAMP = "II"

    def __init__(self, data: bytes) -> None:
        super().__init__(data[4:])

    def numbers(self, layout: str) -> tuple[Any, ...]:
        self._start += -self._start % struct.calcsize(layout[0])
        return super().numbers(layout)
