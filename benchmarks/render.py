"""What a batch costs beside Blender's own rendering, and how it scales from one core to two. Needs Linux.

python benchmarks/render.py [--size WxH] [--frames N] [--takes N]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import face_dynamics
from face_dynamics.core.takes.formats import read_take, write_take
from face_dynamics.core.takes.take import Take

SCENE_FPS, TAKE_FPS = 24, 60
SHORT_TAKE = 6  # seconds
COMMAND = "import sys; from face_dynamics.cli import main; sys.exit(main())"


def write_performance(path: Path, seconds: float, offset: int = 0) -> None:
    """The sample take, over and over, from row `offset`."""
    sample = read_take(Path(face_dynamics.__file__).parent / "samples" / "take.csv")
    count = round(seconds * TAKE_FPS) + 1
    rows = (offset + np.arange(count)) % len(sample.times)
    times = np.arange(count) / TAKE_FPS
    write_take(Take(times, sample.weights[rows], sample.rotations[rows], sample.translations[rows]), path)


def render(takes: Path, cores: list[int], *options: str) -> tuple[float, list[dict]]:
    """The seconds of the whole command, held to some cores, and its report's jobs."""
    with tempfile.TemporaryDirectory() as output:
        os.sched_setaffinity(0, cores)
        start = time.perf_counter()
        command = [sys.executable, "-c", COMMAND, "render", "sample", takes, "-o", output, *options]
        run = subprocess.run(command, capture_output=True, text=True)
        seconds = time.perf_counter() - start
        if run.returncode:
            sys.exit(run.stderr)
        return seconds, json.loads(Path(output, "report.json").read_bytes())["jobs"]


def overhead(folder: Path, cores: list[int], size: str, frames: int) -> None:
    write_performance(take := folder / "long.csv", frames / SCENE_FPS)
    seconds, (job,) = render(take, cores, "--engine=cycles", f"--size={size}", f"--frames=1-{frames}")
    stages = job["seconds"]
    process, rendering = stages.pop("total"), stages.pop("render")
    stages |= {"start Blender": process - rendering - sum(stages.values()), "run the batch": seconds - process}
    print(f"{job['frames']} frames in Cycles at {size}: {seconds:.1f} s, of which Blender renders for {rendering:.1f}")
    print(f"  everything else: {seconds - rendering:.1f} s, or {1 - rendering / seconds:.1%}")
    print("  " + ", ".join(f"{stage} {spent:.2f}" for stage, spent in stages.items()), flush=True)


def scaling(folder: Path, cores: list[int], count: int) -> None:
    (takes := folder / "takes").mkdir()
    for number in range(count):
        write_performance(takes / f"take{number}.csv", SHORT_TAKE, offset=17 * number)
    one, two = (render(takes, cores[:used], "--outputs=blend", f"--jobs={used}")[0] for used in (1, 2))
    print(f"{count} takes of {SHORT_TAKE} s, imported, simulated and saved: {one:.1f} s on one core, {two:.1f} on two")
    print(f"  {one / two:.2f} times as fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", default="384x384", help="of the Cycles job (default: %(default)s)")
    parser.add_argument("--frames", type=int, default=300, help="of the Cycles job; 0 skips it (default: %(default)s)")
    parser.add_argument("--takes", type=int, default=20, help="with rendering off; 0 skips them (default: %(default)s)")
    arguments = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        sys.exit("This benchmark needs two cores.")
    with tempfile.TemporaryDirectory() as folder:
        if arguments.frames:
            overhead(Path(folder), cores, arguments.size, arguments.frames)
        if arguments.takes:
            scaling(Path(folder), cores, arguments.takes)


if __name__ == "__main__":
    main()
