"""Score the tracker on cases with known truth, and with each of its parts turned off.

    python benchmarks/track_accuracy.py SHARED CASE... [--ablate]

A case is a folder that SHARED/yardstick/make_capture.py wrote, or one of SHARED/data/cases. Cases whose names differ
only in a last number are reported together, as their mean and range.
"""

import argparse
import re
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from face_dynamics.core.captures.readers import open_capture
from face_dynamics.core.model.face_model import load_model
from face_dynamics.core.takes.formats import write_take
from face_dynamics.core.tracking.depth.frame_fit import Terms
from face_dynamics.core.tracking.tracker import track

ABLATIONS = {
    "no visibility": Terms(visibility=False),
    "no identity": Terms(identity=False),
    "no flow": Terms(flow=False),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("cases", type=Path, nargs="+")
    parser.add_argument("--ablate", action="store_true")
    arguments = parser.parse_args()
    sys.path.insert(0, str(arguments.shared / "yardstick"))
    from score import score

    model = load_model()
    for label, terms in {"default": Terms(), **(ABLATIONS if arguments.ablate else {})}.items():
        kinds = defaultdict(lambda: defaultdict(list))
        for case in arguments.cases:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "take.csv")
                write_take(track(open_capture(case / "capture"), model, terms=terms).take, path)
                for name, figure in score(case, path).items():
                    kinds[re.sub(r"_\d+$", "", case.name)][name].append(figure)
        for kind, figures in kinds.items():
            print(f"{kind}, {label}:")
            for name, values in figures.items():
                print(
                    f"  {name} {np.mean(values):.3f} ({min(values)} to {max(values)}, median {np.median(values):.3f})"
                )


if __name__ == "__main__":
    main()
