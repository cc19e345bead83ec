"""Writing pictures to an MP4 or a GIF, one at a time."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Any, cast

import av
import numpy as np
from PIL import Image

from ..errors import FaceDynamicsError
from ..files import atomic_path

_TICKS = {".mp4": 1000, ".gif": 50}  # in a second; browsers slow a faster GIF down


def write_movie(
    path: Path, pictures: Iterable[tuple[float, Image.Image]], size: tuple[int, int], rate: float, palette: bytes
) -> None:
    """Write RGB pictures, each at its time in seconds, whole or not at all. The suffix chooses the format.

    `rate` is the usual pictures a second. `palette` is the colours of a GIF: up to 256, as red, green and blue.
    """
    suffix = path.suffix.lower()
    tick, swatch = Fraction(1, _TICKS[suffix]), Image.new("P", (1, 1))
    swatch.putpalette(palette)
    colours = np.insert(np.frombuffer(palette.ljust(768, b"\0"), np.uint8).reshape(-1, 3), 0, 255, axis=1)
    codec, layout, options = ("gif", "pal8", {}) if suffix == ".gif" else ("libx264", "yuv420p", {"preset": "veryfast"})
    try:
        with atomic_path(path) as scratch, scratch.open("wb") as file, av.open(file, "w", suffix[1:]) as container:
            stream = cast(Any, container.add_stream(codec, Fraction(rate).limit_denominator(1001), options))
            encoder = stream.codec_context
            encoder.width, encoder.height, encoder.pix_fmt, encoder.time_base = *size, layout, tick
            last = -1
            for time, picture in pictures:
                if (ticks := round(time / tick)) <= last:
                    continue
                pixels: Any = np.asarray(picture)
                if suffix == ".gif":
                    pixels = np.asarray(picture.quantize(palette=swatch, dither=Image.Dither.NONE)), colours
                frame = av.VideoFrame.from_ndarray(pixels, "pal8" if suffix == ".gif" else "rgb24")
                frame.pts, frame.time_base, last = ticks, tick, ticks
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
    except av.FFmpegError as error:
        raise FaceDynamicsError(f"Cannot encode {path}: {error.strerror}.") from error
