"""Render samples/video.mp4: the sample head playing part of the sample take. Needs the bpy module."""

import shutil
import sys
import tempfile
from pathlib import Path

from face_dynamics.cli import main as run

SAMPLES = Path(__file__).parents[1] / "samples"
OPTIONS = ["--outputs", "mp4", "--no-simulate", "--size", "256x256", "--frames", "73-126"]


def main():
    with tempfile.TemporaryDirectory() as folder:
        if status := run(["render", "sample", str(SAMPLES / "take.csv"), "-o", folder, *OPTIONS]):
            sys.exit(status)
        shutil.copy(Path(folder, "take.mp4"), SAMPLES / "video.mp4")


if __name__ == "__main__":
    main()
