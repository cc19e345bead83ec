"""The sample video and what it shows, variants of it, and the mark for tests that need the landmark model."""

from itertools import islice
from pathlib import Path

import av
import numpy as np
import pytest

from face_dynamics.core.channels import INDEX
from face_dynamics.core.takes.formats import read_take
from face_dynamics.core.tracking.video.landmarker_file import VARIABLE, NeedsLandmarker, find_landmarker

VIDEO = Path(__file__).parents[2] / "samples" / "video.mp4"
RATE, COUNT = 24, 54
START = 3.0  # seconds into the sample take

try:
    LANDMARKER = find_landmarker()
except NeedsLandmarker:
    LANDMARKER = None
needs_landmarker = pytest.mark.skipif(not LANDMARKER, reason=f"needs the landmark model: set {VARIABLE}")


def hide_landmarker(monkeypatch, home):
    """Make this a machine that has never had the model."""
    monkeypatch.delenv(VARIABLE, raising=False)
    for name in ("XDG_DATA_HOME", "LOCALAPPDATA", "HOME"):
        monkeypatch.setenv(name, str(home))


def shown(channel):
    """(54,): a channel's weight in each picture."""
    take = read_take(VIDEO.with_name("take.csv"))
    return np.interp(START + np.arange(COUNT) / RATE, take.times, take.weights[:, INDEX[channel]])


def pictures(count=COUNT):
    with av.open(str(VIDEO)) as video:
        return [frame.to_ndarray(format="rgb24") for frame in islice(video.decode(), count)]


def write_with_tone(path, frames):
    """A video of these pictures, with a second of sound."""
    with av.open(str(path), "w") as video:
        height, width, _ = frames[0].shape
        seen = video.add_stream("mpeg4", RATE, width=width, height=height, bit_rate=4_000_000)
        heard = video.add_stream("aac", 8000, layout="mono")
        tone = av.AudioFrame.from_ndarray(np.sin(np.arange(8000, dtype="f4") / 3)[None] / 2, "fltp", "mono")
        tone.rate = 8000
        for frame in (*map(av.VideoFrame.from_ndarray, frames), None):
            video.mux(seen.encode(frame))
        for frame in (tone, None):
            video.mux(heard.encode(frame))
    return path
