"""Tracking in a process of its own, which the window can watch and cancel.

Blender does not support Python threads.
"""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import bpy

from ...core.errors import FaceDynamicsError
from ...core.files import new_folder
from ...core.progress import read_progress
from ...core.tracking.exchange import Answer, Request, read_answer, write_request
from ..scene.worker import Worker


class TrackingProcess:
    """Starts at once, and has to be closed."""

    def __init__(self, request: Request) -> None:
        self.progress: tuple[str, int, int | None] = ("Starting", 0, None)
        self.closed = False
        try:
            write_request(folder := new_folder(Path(bpy.app.tempdir), "tracking-"), request)
            self._worker = Worker("tracking.worker", folder)
        except OSError as error:
            raise FaceDynamicsError(f"Tracking cannot start ({error}). Check that file's permissions.") from error

    def wait(self, seconds: float = 0) -> bool:
        """Whether it has ended within that time. Brings `progress` up to date."""
        with suppress(subprocess.TimeoutExpired):
            self._worker.process.wait(seconds)
        self.progress = read_progress(self._worker.folder) or self.progress
        return self._worker.process.returncode is not None

    def result(self) -> Answer:
        """Of a job that has ended. Raises what went wrong."""
        try:
            if not (status := self._worker.process.returncode):
                return read_answer(self._worker.folder)
            log = self._worker.log.read_text(errors="replace").strip()
            print(log, file=sys.stderr)
            cause = log.rpartition("\n")[2] if status == 1 and log else f"exit status {status}"
        except OSError:
            cause = "Blender's temporary folder was emptied"
        raise FaceDynamicsError(
            f"The tracking process stopped ({cause}). Check that memory and disk are not full, "
            "and that the installed zip is the one for this Blender and system."
        )

    def close(self) -> None:
        """End the process if it still runs, and remove its files."""
        self.closed = True
        self._worker.close()
