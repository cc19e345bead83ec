"""Running each case of a benchmark in a process of its own, so that its imports and memory are its own."""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import face_dynamics

Result = dict[str, float]


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


@contextmanager
def separate_cases(
    description: str, frames: int, run_case: Callable[[str, Path | None, int, Path], Result]
) -> Iterator[tuple[Callable[[str, int], Result], int]]:
    """Read the command line. Gives a function from a case's name and frames to its result, and the frames asked for.

    That function runs the script again, which then only calls `run_case` with the name, the shared folder, the frames,
    and a folder that all cases share.
    """
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("shared", type=Path, nargs="?", help="the folder that holds the ICT rig")
    parser.add_argument("--frames", type=int, default=frames)
    parser.add_argument("--case", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.case:
        name, folder = arguments.case
        face_dynamics.register()
        result = run_case(name, arguments.shared, arguments.frames, Path(folder))
        Path(folder, "result.json").write_text(json.dumps(result))
        os._exit(0)  # bpy 4.x can hang as Python shuts down.

    with tempfile.TemporaryDirectory() as folder:

        def case(name: str, frames: int) -> Result:
            command = [sys.executable, *sys.argv, f"--frames={frames}", "--case", name, folder]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            return json.loads(Path(folder, "result.json").read_text())

        yield case, arguments.frames
