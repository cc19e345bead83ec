"""A webcam as a source of samples. It is opened and tracked in a process of its own, which ends with Blender."""

import shutil
import subprocess
import sys
from pathlib import Path

import bpy

from ...core.errors import FaceDynamicsError
from ...core.files import new_folder
from ...core.streams.options import WEBCAM, WEBCAM_FAULT, WEBCAM_SAMPLES
from ...core.streams.recording import samples_from
from ...core.streams.sample import Sample
from ...core.tracking.video.landmarker_file import URL, NeedsLandmarker, find_landmarker, stored_path
from ..tracking.process import _module_paths

_LOG = "log.txt"
# The package is loaded by its place: the name that it has in Blender means nothing outside.
_ENTRY = """
import importlib.util, pathlib, sys
folder, camera, package, *paths = sys.argv[1:]
sys.path[:0] = paths
spec = importlib.util.spec_from_file_location("face_dynamics", package)
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
from face_dynamics.core.streams.webcam import serve
serve(pathlib.Path(folder), camera)
"""


class Webcam:
    """Starts at once, and has to be closed. `camera` is a number from 1, or a video that plays in its place."""

    protocol = WEBCAM

    def __init__(self, camera: str) -> None:
        try:
            find_landmarker()
        except NeedsLandmarker as error:
            cause = "A webcam needs Google's Face Landmarker model."
            raise FaceDynamicsError(f"{cause} Track a video once, or save {URL} as {stored_path()}.") from error
        self._name, self._count = f"Camera {camera}" if camera.isdecimal() else Path(camera).name, 0
        package = Path(__file__).parents[2] / "__init__.py"
        try:
            self._folder = new_folder(Path(bpy.app.tempdir), "webcam-")
            with (self._folder / _LOG).open("wb") as log:
                command = [
                    sys.executable,
                    "-I",
                    "-c",
                    _ENTRY,
                    str(self._folder),
                    camera,
                    str(package),
                    *_module_paths(),
                ]
                self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log)
        except OSError as error:
            raise FaceDynamicsError(f"The webcam cannot start ({error}). Check that file's permissions.") from error

    @property
    def sender(self) -> str:
        return self._name if self._count else ""

    def advice(self) -> list[str]:
        return ["The camera takes a few seconds to start. Answer the system if it asks whether Blender may use it."]

    def poll(self) -> list[Sample]:
        """The new samples. Once the process has ended and all are read, raises FaceDynamicsError with the cause."""
        status = self._process.poll()
        if (samples := self.drain()) or status is None:
            return samples
        if (fault := self._folder / WEBCAM_FAULT).exists():
            raise FaceDynamicsError(fault.read_text(encoding="utf-8"))
        if (log := self._folder / _LOG).exists():
            print(log.read_text(errors="replace"), file=sys.stderr)
        raise FaceDynamicsError(f"The webcam's process stopped with status {status}. The system console has the cause.")

    def drain(self) -> list[Sample]:
        samples = samples_from(self._folder / WEBCAM_SAMPLES, self._count)
        self._count += len(samples)
        return samples

    def close(self) -> None:
        with self._process:  # which closes its pipe, and waits
            self._process.kill()
        shutil.rmtree(self._folder, ignore_errors=True)
