"""Time a live sample from packet to pose, the webcam's tracker, or an hour's recording that is sent at speed.

    python benchmarks/live.py pose [--shared PATH]
    python benchmarks/live.py camera --video FILE
    python benchmarks/live.py record [--minutes N]

All packets stay on loopback. Prints Markdown, and exits with 1 if a figure is over its budget. Needs Linux.
"""

import argparse
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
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


def timed(seconds: list[float], function: Callable[..., object], *arguments: object) -> None:
    start = time.thread_time()
    function(*arguments)
    seconds.append(time.thread_time() - start)


def pose(shared: Path | None) -> list[str]:
    """With Live Flesh. A packet is read at the timer's next tick, so a whole tick is added to its delay."""
    import bpy

    import face_dynamics
    from face_dynamics.face_dynamics_addon.live.state import connections, live_flesh
    from face_dynamics.face_dynamics_addon.ui.live import flesh, running, settings

    face_dynamics.register()
    if shared:
        from simulate import add_face

        face = add_face(shared)
        bpy.context.view_layer.objects.active = face
    else:
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        bpy.ops.face_dynamics.add_sample_head()
    fields = settings.live_settings()
    fields.host, fields.port, fields.countdown = LOOPBACK, 0, 0
    bpy.ops.face_dynamics.connect()
    bpy.ops.face_dynamics.toggle_live_flesh()
    spent = []
    for place, handler in enumerate(bpy.app.handlers.depsgraph_update_post):
        bpy.app.handlers.depsgraph_update_post[place] = partial(timed, spent, handler)
    (connection,) = connections.values()
    fields.performers[0].smoothing = 0.02
    rows = []
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as phone:
        for packet in encode(performance(10)):
            time.sleep(1 / RATE)
            start = time.perf_counter()
            phone.sendto(packet, (LOOPBACK, connection.source.port))
            connection.source.wait(1)
            timed(spent, running.tick)
            posed = time.perf_counter() - start + running.TICK
            bpy.context.view_layer.update()
            deformed = time.perf_counter() - start + running.TICK
            timed(spent, flesh.tick)
            rows.append((sum(spent), posed, deformed))
            spent.clear()
    assert connections, "the connection ended"
    assert all(each.preview for each in live_flesh.values()) and live_flesh, "Live Flesh ended"
    ours, posed, deformed = 1000 * np.array(rows[1:]).T  # The first sample binds the rig.
    own, latency = np.median(ours), np.percentile(posed, 99)
    print(
        "| Rig | Our CPU ms a sample | Packet to pose, 99th percentile, ms | To the deformed mesh |\n|---|---|---|---|"
    )
    print(f"| {'ICT' if shared else 'Sample head'} | {own:.1f} | {latency:.1f} | {np.percentile(deformed, 99):.1f} |")
    return ["A sample is over its budget."] * bool(own > (8 if shared else 4)) + [
        "The delay is over its budget."
    ] * bool(latency > 20)


def camera(video: Path) -> list[str]:
    """The work of the webcam's process for each picture, on one core. Decoding is on another thread there."""
    from face_dynamics.core.footage.videos import open_video
    from face_dynamics.core.model.face_model import load_model
    from face_dynamics.core.tracking.video.causal import CausalTracker

    tracker, seconds = CausalTracker(load_model()), []
    for picture in open_video(video).frames():
        start = time.process_time()
        if tracker.advance(picture.pixels):
            seconds.append(time.process_time() - start)
    rate = 1 / np.mean(seconds[1:])
    print(f"| Pictures with a face | Pictures a CPU second |\n|---|---|\n| {len(seconds)} | {rate:.0f} |")
    return ["The camera's tracker is too slow."] * bool(rate < 30)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=("pose", "camera", "record"))
    parser.add_argument("--video", type=Path, help="what plays in the camera's place")
    parser.add_argument("--shared", type=Path, help="the folder of real data: time its ICT rig, not the sample head")
    parser.add_argument("--minutes", type=float, default=60, help="the length of the recording")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        faults = {
            "pose": lambda: pose(options.shared),
            "camera": lambda: camera(options.video),
            "record": lambda: record(options.minutes, Path(folder)),
        }[options.part]()
    print(*faults, sep="\n", flush=True)
    os._exit(bool(faults))  # bpy 4.x hangs as Python shuts down if anything still refers to it.


if __name__ == "__main__":
    main()
