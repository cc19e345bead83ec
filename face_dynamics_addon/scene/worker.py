"""Running a module of the core in a process of its own, which is free of the libraries that other add-ons load."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import bpy

# The package is loaded by its place: the name that it has in Blender means nothing outside.
_ENTRY = """
import importlib, importlib.util, json, pathlib, sys
package, module, folder, arguments, sys.path[:0] = json.loads(sys.argv[1])
spec = importlib.util.spec_from_file_location("face_dynamics", package)
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
importlib.import_module(f"face_dynamics.core.{module}").serve(pathlib.Path(folder), *arguments)
"""


class Worker:
    """Calls `serve(folder, *arguments)` of a module at once, and has to be closed. It ends with Blender."""

    def __init__(self, module: str, folder: Path, *arguments: str) -> None:
        self.folder, self.log = folder, folder / "log.txt"
        given = str(Path(__file__).parents[2] / "__init__.py"), module, str(folder), arguments, _module_paths()
        with self.log.open("wb") as log:
            command = [sys.executable, "-I", "-c", _ENTRY, json.dumps(given)]
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log)

    def close(self) -> None:
        """End the process if it still runs, and remove its folder."""
        with self.process:  # which closes its pipe, and waits
            self.process.kill()
        shutil.rmtree(self.folder, ignore_errors=True)


def _module_paths() -> list[str]:
    """Blender's, with the extensions' wheels before any folder of libraries that an add-on has put in front."""
    wheels = bpy.utils.user_resource("EXTENSIONS", path=".local")
    return sorted(filter(None, map(str, sys.path)), key=lambda path: not Path(path).is_relative_to(wheels))
