"""Pictures and videos of the face model's people, and the landmark model that tracks them."""

import sys
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import numpy as np
import pytest

from face_dynamics.core.channels import CHANNELS
from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.core.model.face_model import load_model
from face_dynamics.core.tracking.video.landmarker_file import read_landmarker
from face_dynamics.core.tracking.video.landmarks.networks import litert

sys.path.append(str(Path(__file__).parents[2] / "tools"))
from portraits.sitter import Sitter, Studio
from portraits.sittings import view


def landmarker_or_skip():
    try:
        litert()
        return read_landmarker()
    except FaceDynamicsError as error:
        pytest.skip(f"needs LiteRT and the landmark model. {error}")


@cache
def _studio():
    return Studio(load_model())


def expression(**stems):
    """Weights, with each value given to all the channels that begin with its name."""
    return np.array([sum(value for stem, value in stems.items() if name.startswith(stem)) for name in CHANNELS], float)


@cache
def portrait(person=1, yaw=0, **stems):
    """224 pixels square. The correction was not learnt from these people."""
    sitter = Sitter(_studio(), np.random.default_rng([person, 2]))
    return sitter.photograph(expression(**stems), *view(np.array([yaw, 0, 0]), 0.6))


def scene(*placed, size=(480, 320), wall=90):
    """A picture of a wall, with each (picture, left, top) on it."""
    pixels = np.full((*size[::-1], 3), wall, np.uint8)
    for picture, left, top in placed:
        pixels[top : top + len(picture), left : left + picture.shape[1]] = picture
    return pixels


def write_video(path, pictures, times=None, codec="libx264", layout="yuv420p", options=None, prepare=None, muxing=None):
    with av.open(str(path), "w", options=muxing) as container:
        stream = container.add_stream(codec, 25, options or {})
        stream.height, stream.width = pictures[0].shape[:2]
        stream.pix_fmt = layout
        if times is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        if prepare:
            prepare(stream)
        for index, pixels in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            if times is not None:
                frame.pts, frame.time_base = round(1000 * times[index]), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
