"""Azure Kinect recordings: Matroska files with a track of raw big-endian millimetres, and the calibration attached."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import FaceDynamicsError
from ...libraries import library
from ..calibration import Calibration, azure_lens, find_calibration
from ..checks import NotDepth, check_pixels, text_of
from ..colour import placed
from ..stored import StoredCapture, StoredColour, StoredFrame

_SLACK = 1.0  # seconds by which other tracks may outlast the depth
_MICROSECONDS = 1e6  # in a second


def read(path: Path) -> StoredCapture:
    with _opened(path) as video:
        _depth_track(path, video)
        has_colour = bool(_colour_tracks(video))
        attached = next((item.data for item in video.streams.attachments if item.name == "calibration.json"), None)

    def calibration(size: tuple[int, int]) -> Calibration:
        if attached is None:
            return find_calibration([path.parent], size)
        return Calibration(azure_lens(path.name, json.loads(text_of(attached).rstrip("\0")), size))

    colour = partial(_pictures, path) if has_colour else None
    return StoredCapture(path, None, partial(_stored_frames, path), calibration, unit=0.001, colour=colour)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    # Given a name, FFmpeg would read a colon in it as a protocol.
    with path.open("rb") as file, library("av", "av").open(file, format="matroska") as video:
        yield video


def _depth_track(path: Path, video: Any) -> Any:
    for track in video.streams.video:
        # The infrared track has the same format.
        if track.metadata.get("title") == "DEPTH" and track.codec_context.codec_tag == "b16g":
            check_pixels(path.name, track.codec_context.width, track.codec_context.height)
            return track
    raise NotDepth(
        f"{path.name} is a video with no raw DEPTH track. Choose an Azure Kinect recording that was made with depth on."
    )


def _stored_frames(path: Path) -> Iterator[StoredFrame]:
    with _opened(path) as video:
        track = _depth_track(path, video)
        shape = track.codec_context.height, track.codec_context.width
        packets = (packet for packet in video.demux(track) if packet.size)
        time = np.nan
        for index, packet in enumerate(packets):
            time = _time(packet)
            yield StoredFrame(f"Frame {index} of {path.name}", partial(_image, packet, *shape), time)
        if time + _SLACK < (length := (video.duration or 0) / _MICROSECONDS):  # FFmpeg ends a cut file in silence.
            raise FaceDynamicsError(f"{path.name} breaks off at {time:.1f} of its {length:.1f} seconds. Copy it again.")


def _colour_tracks(video: Any) -> list[Any]:
    return [track for track in video.streams.video if track.metadata.get("title") == "COLOR"]


def _pictures(path: Path) -> Iterator[StoredColour]:
    with _opened(path) as video:
        times = [_time(packet) for packet in video.demux(_depth_track(path, video)) if packet.size]
    with _opened(path) as video:
        track = _colour_tracks(video)[0]
        check_pixels(path.name, track.codec_context.width, track.codec_context.height)
        packets = (packet for packet in video.demux(track) if packet.size)
        yield from placed(times, (StoredFrame(path.name, partial(_picture, each), _time(each)) for each in packets))


def _time(packet: Any) -> float:
    return np.nan if packet.pts is None else float(packet.pts * packet.time_base)


def _picture(packet: Any) -> NDArray[Any]:
    return packet.decode()[0].to_ndarray(format="rgb24")


def _image(packet: Any, height: int, width: int) -> NDArray[Any]:
    return np.frombuffer(packet, ">u2").reshape(height, width).astype(np.uint16)
