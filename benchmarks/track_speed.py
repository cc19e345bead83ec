"""The whole `track` command against Open3D's ICP, which solves pose alone and is handed the first pose.

    python benchmarks/track_speed.py SHARED OPEN3D_PYTHON CASE...

Use cases of 1,200 frames. The first is also played forwards and backwards to ten times its length.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

RUNS = 3
COMMAND = "import sys; from face_dynamics.cli import main; sys.exit(main())"


def run_track(capture: Path, folder: Path) -> tuple[float, float]:
    """Seconds, and peak gigabytes."""
    start = time.perf_counter()
    command = [sys.executable, "-c", COMMAND, "track", capture, "-o", folder / "take.csv"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Tracking {capture} failed.")
    return time.perf_counter() - start, usage.ru_maxrss / 2**20


def lengthened(capture: Path, folder: Path) -> Path:
    frames = sorted(capture.resolve().glob("*.png"))
    folder.mkdir()
    shutil.copy(capture / "intrinsics.json", folder)
    for index, frame in enumerate(islice(cycle(frames + frames[::-1]), 10 * len(frames))):
        (folder / f"{index:05}.png").symlink_to(frame)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("open3d_python", type=Path)
    parser.add_argument("cases", type=Path, nargs="+")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for case in arguments.cases:
            command = [
                arguments.open3d_python,
                arguments.shared / "yardstick/open3d_peer.py",
                case,
                folder / "peer.csv",
            ]
            peer = float(subprocess.run(command, check=True, capture_output=True, text=True).stdout)
            seconds, gigabytes = sorted(run_track(case / "capture", folder) for _ in range(RUNS))[RUNS // 2]
            rate = len(list(case.glob("capture/*.png"))) / seconds
            print(
                f"{case.name}: {seconds:.2f} s, {gigabytes:.2f} GB, {rate:.0f} fps, {rate / peer:.2f} times {peer:.0f}"
            )
        seconds, gigabytes = run_track(lengthened(arguments.cases[0] / "capture", folder / "long"), folder)
        print(f"Ten times as long: {seconds:.1f} s, {gigabytes:.2f} GB")


if __name__ == "__main__":
    main()
