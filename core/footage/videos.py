"""A video file's pictures, as a player shows them."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..captures.capture import Skipped
from ..captures.checks import check_frames, reading
from ..errors import FaceDynamicsError
from ..libraries import library
from .footage import USUAL_RATE, Footage, Picture, Pixels, check_size

# Playlists are not among these, since they make FFmpeg open other files and addresses.
_CONTAINERS = "mov,matroska,avi,asf,mpeg,mpegts,mpegvideo,mxf,flv,ogg,dv,gif,h264,hevc"
_SLACK = 0.5  # seconds by which a whole video may end before the length that it states
_LONGEST_GAP = 60.0  # seconds between frames, beyond which the clock is taken to have jumped


def open_video(path: Path) -> Footage:
    with reading(path.name), _opened(path) as (container, stream):
        check_size(path.name, stream.codec_context.width, stream.codec_context.height)
        audio = path if container.streams.audio else None
        return Footage(path.stem, path, stream.frames or None, partial(_pictures, path), audio)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    av, options = library("av", "av"), {"format_whitelist": _CONTAINERS}
    # Given a name, FFmpeg would read a colon in it as a protocol.
    with path.open("rb") as file, av.open(file, container_options=options, metadata_errors="ignore") as container:
        if not (stream := container.streams.best("video")) or not stream.codec_context:
            raise FaceDynamicsError(f"{path.name} holds no video that can be decoded. Export it as H.264 in an .mp4.")
        yield container, stream


def _pictures(path: Path) -> Iterator[Picture | Skipped]:
    """A video that is damaged in places, or breaks off, gives what it has, and then a Skipped that says so."""
    with reading(path.name), _opened(path) as (container, stream):
        interval, converter = 1 / float(stream.guessed_rate or USUAL_RATE), _Converter(stream)
        faults: list[str] = []
        count, time, origin = 0, -interval, None
        for frame in _decoded(container, stream, faults):
            check_frames(path.name, count)
            if frame.time is None:
                time += interval
            elif origin is not None and 0 < frame.time - origin - time < _LONGEST_GAP:
                time = frame.time - origin
            else:  # the first frame, or a clock that stood still or jumped
                time += interval
                origin = frame.time - time if origin is None or abs(frame.time - origin - time) > _SLACK else origin
            yield Picture(count, time, converter.pixels(frame))
            count += 1
        if not count:
            raise ValueError(faults[0] if faults else "it has no frames")
        if time + interval + _SLACK < (length := _stated_length(stream)):
            yield Skipped(count, time + interval, f"{path.name} breaks off at {time:.1f} of its {length:.1f} seconds.")
        elif faults:
            yield Skipped(count, time + interval, f"Part of {path.name} is damaged ({faults[0]}).")


def _decoded(container: Any, stream: Any, faults: list[str]) -> Iterator[Any]:
    """The frames that can be decoded. What is wrong with the others is added to `faults`."""
    failure = library("av", "av").FFmpegError
    if stream.codec_context.width * stream.codec_context.height > 1920 * 1080:
        stream.thread_type = "AUTO"
    try:
        for packet in container.demux(stream):
            try:
                yield from packet.decode()
            except failure as error:
                faults.append(error.strerror)
    except failure as error:
        faults.append(error.strerror)


def _stated_length(stream: Any) -> float:
    """Seconds, or 0 if the file does not say. Matroska says it in a tag, and AVI by counting frames."""
    if stream.container.format.name == "avi":
        return float(stream.frames * stream.time_base)
    if stream.container.format.name.startswith("mov"):
        return float((stream.duration or 0) * stream.time_base)
    hours, minutes, seconds = map(float, stream.metadata.get("DURATION", "0:0:0").split(":"))
    return 3600 * hours + 60 * minutes + seconds - float((stream.start_time or 0) * stream.time_base)


class _Converter:
    """Keeps FFmpeg's scaler from one frame to the next. All pictures get the size of the first."""

    def __init__(self, stream: Any) -> None:
        self._scaler = library("av.video.reformatter", "av").VideoReformatter()
        self._aspect = float(np.clip(float(stream.sample_aspect_ratio or 1), 0.25, 4))
        self._size: tuple[int, int] | None = None

    def pixels(self, frame: Any) -> Pixels:
        self._size = self._size or (round(frame.width * self._aspect), frame.height)
        pixels = self._scaler.reformat(frame, *self._size, "rgb24", threads=1).to_ndarray()
        if frame.interlaced_frame:  # The two fields show two moments. The odd rows are made from the even.
            pixels = pixels.copy()
            pixels[1:-1:2] = pixels[:-2:2] // 2 + pixels[2::2] // 2
        return np.rot90(pixels, round(frame.rotation / 90))
