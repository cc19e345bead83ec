"""Track known performances from depth, and from colour with depth. Score motion, rotation and all the action units.

    python benchmarks/depth_performances.py SHARED CASE...

A case is a folder that SHARED/yardstick/make_performance.py wrote.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from video_accuracy import unit_scores

from face_dynamics.core.captures.readers import open_capture
from face_dynamics.core.channels import CHANNELS
from face_dynamics.core.model.face_model import load_model
from face_dynamics.core.takes.formats import write_take
from face_dynamics.core.tracking.any_input import track_input


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("cases", type=Path, nargs="+")
    arguments = parser.parse_args()
    sys.path.append(str(arguments.shared / "yardstick"))
    import performances
    import score_performance

    order = [performances.CHANNELS.index(channel) for channel in CHANNELS]
    for source in ("capture", "rgbd"):
        with tempfile.TemporaryDirectory() as folder:
            pairs = []
            for case in arguments.cases:
                path = Path(folder, f"{case.name}.csv")
                write_take(track_input(open_capture(case / source), load_model()).take, path)
                print(case.name, source, figures := score_performance.score(case, path))
                if "recognised" not in figures:
                    pairs.append((np.load(case / "truth.npz")["weights"][:, order], path))
            print("F1:", *(f"AU{number} {score:.2f}," for number, score in unit_scores(pairs).items()))


if __name__ == "__main__":
    main()
