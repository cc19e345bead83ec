"""Recordings on disk until they are takes."""

import os
import time
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene

from ...core.arrays import Floats
from ...core.errors import FaceDynamicsError
from ...core.files import scratch_folder
from ...core.streams.options import RECORDING_SUFFIX
from ...core.streams.recording import Recorder, read_recording
from ...core.streams.sample import WIDTH, as_take
from ...core.takes.formats import write_take
from ...core.takes.options import Cleanup
from ..importing import ImportOptions, apply_take
from ..importing.summary import ImportSummary
from ..scene.clock import frame_rate
from .state import recordings_folder

_TITLE = "Live"
_KEPT = ("smoothing", "mirror", "gains")


def new_recorder(frame: int, start: float, source: str, cleanup: Cleanup, resting: Floats) -> Recorder:
    """For a take over a scene that plays `frame` when `time.perf_counter` reads `start`."""
    options = {name: getattr(cleanup, name) for name in _KEPT}
    about = {"frame": frame, "start": start, "resting": resting.tolist(), "cleanup": options}
    name = f"{time.strftime('%Y-%m-%d %H.%M.%S')} {os.urandom(3).hex()}{RECORDING_SUFFIX}"
    return Recorder(recordings_folder(create=True) / name, source, about)


def add_recording(face: Object, scene: Scene, path: Path, resting: Floats | None = None) -> ImportSummary:
    """Add a recording to the face's takes as it was shown live, where it was performed, and remove its file.

    `resting` is the performer's rest (58,), if more is known of it than when the recording began.
    """
    recording, size = read_recording(path), path.stat().st_size
    try:
        about = recording.about
        start = about["frame"] + round(max(recording.arrival - about["start"], 0) * frame_rate(scene))
        resting = np.array(about["resting"] if resting is None else resting, float).reshape(1, WIDTH)
        cleanup = Cleanup(**{name: about["cleanup"][name] for name in _KEPT})
    except (KeyError, TypeError, ValueError) as error:
        raise FaceDynamicsError(f"{path} is damaged. Try face-dynamics record --recover on it.") from error
    with scratch_folder(Path(bpy.app.tempdir)) as folder:
        neutral: dict[str, Any] = {}
        if not np.isnan(resting).all():
            write_take(as_take(np.zeros(1), resting), folder / "neutral.csv")
            neutral = {"neutral": "FILE", "neutral_file": folder / "neutral.csv"}
        summary = apply_take(face, scene, recording.take, _TITLE, ImportOptions(cleanup, start_frame=start, **neutral))
    if path.stat().st_size == size:  # Otherwise another Blender is still recording into it.
        path.unlink()
    return summary
