"""Track videos of known performances, and score motion, rotation and all the action units; then real blinks.

    python benchmarks/video_accuracy.py SHARED CASE... [--peer MEDIAPIPE_PYTHON]

With --peer, MediaPipe's takes are scored in place of ours.
"""

import argparse
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from face_dynamics.core.action_units import UNITS, level_of
from face_dynamics.core.analysis.analysis import analyse
from face_dynamics.core.channels import CHANNELS
from face_dynamics.core.footage.inputs import open_input
from face_dynamics.core.model.face_model import load_model
from face_dynamics.core.takes.formats import read_take, write_take
from face_dynamics.core.tracking.any_input import track_input

ON, OFF = 0.3, 0.1  # true levels; the frames between are not scored


def unit_scores(pairs: list[tuple[np.ndarray, Path]]) -> dict[int, float]:
    """F1 of each unit that shows in any of the true weights (T, 52), given the takes that were tracked for them."""
    counts = defaultdict(lambda: np.zeros(3))
    for truth, path in pairs:
        units = analyse(read_take(path), np.zeros(len(CHANNELS))).units
        for number in UNITS.keys() - {43}:  # Closed eyes differ from a blink by their length, which truth lacks.
            level, found = level_of(truth, number), units.presence_of(number) > 0
            counts[number] += (found & (level > ON)).sum(), (level > ON).sum(), (found & (level < OFF)).sum()
    return {number: 2 * hits / (hits + on + false) for number, (hits, on, false) in sorted(counts.items()) if on}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("cases", type=Path, nargs="+")
    parser.add_argument("--peer", type=Path)
    arguments = parser.parse_args()
    sys.path.append(str(yardstick := arguments.shared / "yardstick"))
    import performances
    import score_blinks
    import score_performance

    def tracked(video: Path, take: Path) -> Path:
        if arguments.peer:
            subprocess.run(
                [arguments.peer, yardstick / "mediapipe_peer.py", video, take], check=True, capture_output=True
            )
        else:
            write_take(track_input(open_input(video), load_model()).take, take)
        return take

    with tempfile.TemporaryDirectory() as name:
        folder, pairs, order = Path(name), [], [performances.CHANNELS.index(channel) for channel in CHANNELS]
        for case in arguments.cases:
            take = tracked(case / "video.mp4", folder / f"{case.name}.csv")
            print(case.name, figures := score_performance.score(case, take))
            if "recognised" not in figures:
                pairs.append((np.load(case / "truth.npz")["weights"][:, order], take))
        print("F1:", *(f"AU{number} {score:.2f}," for number, score in unit_scores(pairs).items()))
        blinks = arguments.shared / "data/videos/blinks"
        for clip in blinks.glob("0*"):
            tracked(clip, folder / f"{clip.stem}.csv")
        print(score_blinks.score(blinks / "blinks.csv", folder))


if __name__ == "__main__":
    main()
