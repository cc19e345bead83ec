"""The whole `analyze` command, start-up and writing included, on ten minutes at 60 fps and on ten times that.

python benchmarks/analyze.py
"""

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

FPS, MINUTES, RUNS = 60, 10, 3
JITTER = 0.01
COMMAND = "import sys; from face_dynamics.cli import main; sys.exit(main())"


def long_take(minutes: float) -> Take:
    """The sample take over and over, with a tracker's jitter on all 52 channels."""
    sample = read_take(Path(face_dynamics.__file__).parent / "samples" / "take.csv")
    count = round(minutes * 60 * FPS)
    rows = np.arange(count) % len(sample.times)
    weights = np.abs(sample.weights[rows] + np.random.default_rng(0).normal(0, JITTER, (count, 52)))
    return Take(np.arange(count) / FPS, weights, sample.rotations[rows], sample.translations[rows])


def run_analyze(take: Path) -> tuple[float, float, float]:
    """Seconds, seconds of CPU, and peak gigabytes."""
    start = time.perf_counter()
    command = [sys.executable, "-c", COMMAND, "analyze", take, "-o", take.with_name("units.csv")]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"Analysing {take} failed.")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for minutes, runs in ((MINUTES, RUNS), (10 * MINUTES, 1)):
            write_take(long_take(minutes), path := Path(folder, "take.csv"))
            seconds, cpu, gigabytes = sorted(run_analyze(path) for _ in range(runs))[runs // 2]
            print(
                f"{minutes} minutes: {seconds:.2f} s ({cpu:.2f} s of CPU), {gigabytes:.2f} GB, "
                f"{60 * minutes / seconds:.0f} times real time"
            )


if __name__ == "__main__":
    main()
