"""The whole `track` command on a video, against MediaPipe's own loop, which is timed without its start-up.

    python benchmarks/video_speed.py SHARED MEDIAPIPE_PYTHON VIDEO

The video is repeated to 2,000 frames, with FFmpeg.
"""

import argparse
import resource
import subprocess
import tempfile
from pathlib import Path

from track_speed import run_track

from face_dynamics.core.takes.formats import read_take


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("shared", "mediapipe_python", "video"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--frames", type=int, default=2000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, frames = Path(name), arguments.frames
        video = folder / "long.mp4"
        repeat = ["-stream_loop", "-1", "-i", arguments.video, "-an", "-frames:v", str(frames), "-c", "copy"]
        subprocess.run(["ffmpeg", "-v", "error", *repeat, video], check=True)

        start = cpu_seconds()
        seconds, gigabytes = run_track(video, folder)
        between, solved = cpu_seconds(), read_take(folder / "take.csv").posed.sum()
        print(f"Ours: {solved} solved, {frames / seconds:.0f} fps, {between - start:.1f} CPU s, {gigabytes:.2f} GB")
        script = arguments.shared / "yardstick/mediapipe_peer.py"
        command = [arguments.mediapipe_python, script, video, folder / "peer.csv"]
        peer = float(subprocess.run(command, check=True, capture_output=True, text=True).stdout)
        print(f"MediaPipe: {peer:.0f} fps, {cpu_seconds() - between:.1f} CPU s. Ratio: {frames / seconds / peer:.2f}")


if __name__ == "__main__":
    main()
