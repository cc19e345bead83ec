"""Record an hour of Live Link Face at 60 Hz, sent over loopback faster than real time.

    python benchmarks/live.py [--minutes N]

Prints Markdown. Exits with 1 if a sample is lost, or if the recorder passes its budget of memory. Needs Linux.
"""

import argparse
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from everything import COMMAND

from face_dynamics.core.streams.protocols.live_link_face import encode
from face_dynamics.core.takes.formats import read_take
from face_dynamics.core.takes.tables import head_pose
from face_dynamics.core.takes.take import Take, unmeasured

LOOPBACK = "127.0.0.1"
RATE = 60
BURST = 100  # packets, which the smallest usual queue of a socket holds
ROW_BYTES = 248  # of a sample in a recording
MOST_MEGABYTES = 500


def performance(seconds: float) -> Take:
    times = np.arange(round(seconds * RATE)) / RATE
    waves = np.sin(np.outer(times, np.linspace(1, 9, 55)))
    return Take(times, 0.3 + 0.3 * waves[:, :52], head_pose.from_angles(0.2 * waves[:, 52:]), unmeasured(len(times), 3))


def record(minutes: float, folder: Path) -> list[str]:
    """Each burst is sent once the last is on disk, so that a busy machine only makes it slower."""
    output, partial = folder / "take.csv", folder / "take.csv.recording"
    arguments = ["record", "--protocol", "live_link_face", "--host", LOOPBACK, "--port", "0", "-o", str(output)]
    process = subprocess.Popen([sys.executable, "-c", COMMAND, *arguments], stdout=subprocess.PIPE)
    try:
        port, empty = int(process.stdout.readline().split()[-1]), partial.stat().st_size
        take, start = performance(60 * minutes), time.perf_counter()
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as phone:
            for count, packet in enumerate(encode(take), 1):
                phone.sendto(packet, (LOOPBACK, port))
                deadline = time.monotonic() + 30
                while (
                    count % BURST == 0 or count == len(take.times)
                ) and partial.stat().st_size < empty + count * ROW_BYTES:
                    if time.monotonic() > deadline:
                        return [f"A sample before number {count} was lost."]
                    time.sleep(0.001)
        seconds = time.perf_counter() - start
    finally:
        process.terminate()
        usage = os.wait4(process.pid, 0)[2]
    megabytes, found = usage.ru_maxrss * 1024 / 1e6, read_take(output)
    print("| Samples sent | Recorded | Times real time | Recorder's CPU s | Peak MB |\n|---|---|---|---|---|")
    cells = f"{60 * minutes / seconds:.0f} | {usage.ru_utime + usage.ru_stime:.1f} | {megabytes:.0f}"
    print(f"| {len(take.times):,} | {len(found.times):,} | {cells} |")
    is_same = len(found.times) == len(take.times) and np.abs(found.weights - take.weights).max() < 1e-6
    return ["The take differs from what was sent."] * (not is_same) + ["Memory is over budget."] * (
        megabytes > MOST_MEGABYTES
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=60, help="the length of the recording")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sys.exit("\n".join(record(options.minutes, Path(folder))) or None)


if __name__ == "__main__":
    main()
