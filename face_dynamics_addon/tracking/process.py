"""Tracking in a process of its own, which the window can watch and cancel.

Blender does not support Python threads. A new process is also free of the libraries that other add-ons have loaded.
"""

import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import bpy

from ...core.errors import FaceDynamicsError
from ...core.files import new_folder
from ...core.progress import read_progress
from ...core.tracking.exchange import Answer, Request, read_answer, write_request

_LOG = "log.txt"
# The package is loaded by its place: the name that it has in Blender means nothing outside.
_ENTRY = """
import importlib.util, pathlib, sys
folder, package, *paths = sys.argv[1:]
sys.path[:0] = paths
spec = importlib.util.spec_from_file_location("face_dynamics", package)
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
from face_dynamics.core.tracking.worker import serve
serve(pathlib.Path(folder))
"""


class TrackingProcess:
    """Starts at once, and has to be closed."""

    def __init__(self, request: Request) -> None:
        self.progress: tuple[str, int, int | None] = ("Starting", 0, None)
        self.closed = False
        package = Path(__file__).parents[2] / "__init__.py"
        try:
            self._folder = new_folder(Path(bpy.app.tempdir), "tracking-")
            write_request(self._folder, request)
            with (self._folder / _LOG).open("wb") as log:
                command = [sys.executable, "-I", "-c", _ENTRY, str(self._folder), str(package), *_module_paths()]
                self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log)
        except OSError as error:
            raise FaceDynamicsError(f"Tracking cannot start ({error}). Check that file's permissions.") from error

    def wait(self, seconds: float = 0) -> bool:
        """Whether it has ended within that time. Brings `progress` up to date."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        self.progress = read_progress(self._folder) or self.progress
        return self._process.returncode is not None

    def result(self) -> Answer:
        """Of a job that has ended. Raises what went wrong."""
        try:
            if not (status := self._process.returncode):
                return read_answer(self._folder)
            log = (self._folder / _LOG).read_text(errors="replace").strip()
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
        with self._process:  # which closes its pipe, and waits
            self._process.kill()
        shutil.rmtree(self._folder, ignore_errors=True)


def _module_paths() -> list[str]:
    """Blender's, with the extensions' wheels before any folder of libraries that an add-on has put in front."""
    wheels = bpy.utils.user_resource("EXTENSIONS", path=".local")
    return sorted(filter(None, map(str, sys.path)), key=lambda path: not Path(path).is_relative_to(wheels))
