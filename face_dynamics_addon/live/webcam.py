"""A webcam as a source of samples. It is opened and tracked in a process of its own, which ends with Blender."""

import sys
from pathlib import Path

import bpy

from ...core.errors import FaceDynamicsError
from ...core.files import new_folder
from ...core.streams.options import WEBCAM, WEBCAM_FAULT, WEBCAM_SAMPLES
from ...core.streams.recording import samples_from
from ...core.streams.sample import Sample
from ...core.tracking.video.landmarker_file import URL, NeedsLandmarker, find_landmarker, stored_path
from ..scene.worker import Worker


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
        try:
            self._worker = Worker("streams.webcam", new_folder(Path(bpy.app.tempdir), "webcam-"), camera)
        except OSError as error:
            raise FaceDynamicsError(f"The webcam cannot start ({error}). Check that file's permissions.") from error

    @property
    def sender(self) -> str:
        return self._name if self._count else ""

    def advice(self) -> list[str]:
        return ["The camera takes a few seconds to start. Answer the system if it asks whether Blender may use it."]

    def poll(self) -> list[Sample]:
        """The new samples. Once the process has ended and all are read, raises FaceDynamicsError with the cause."""
        status = self._worker.process.poll()
        if (samples := self.drain()) or status is None:
            return samples
        if (fault := self._worker.folder / WEBCAM_FAULT).exists():
            raise FaceDynamicsError(fault.read_text(encoding="utf-8"))
        if (log := self._worker.log).exists():
            print(log.read_text(errors="replace"), file=sys.stderr)
        raise FaceDynamicsError(f"The webcam's process stopped with status {status}. The system console has the cause.")

    def drain(self) -> list[Sample]:
        samples = samples_from(self._worker.folder / WEBCAM_SAMPLES, self._count)
        self._count += len(samples)
        return samples

    def close(self) -> None:
        self._worker.close()
