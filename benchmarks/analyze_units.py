"""Mean F1 of the action units of tracked captures: with the force priors, without them, and by a plain threshold.

    python benchmarks/analyze_units.py SHARED CASE...

A case is a `talk` folder that SHARED/yardstick/make_capture.py wrote.
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from face_dynamics.core.action_units import level_of
from face_dynamics.core.analysis.analysis import Analysis, analyse
from face_dynamics.core.analysis.units import LABELS, Units
from face_dynamics.core.analysis.units_file import write_units
from face_dynamics.core.captures.readers import open_capture
from face_dynamics.core.dynamics.controls import Controls
from face_dynamics.core.dynamics.inverse import Priors
from face_dynamics.core.model.face_model import load_model
from face_dynamics.core.takes.take import Take
from face_dynamics.core.tracking.tracker import track

THRESHOLD = 0.2


def thresholded(take: Take) -> Analysis:
    levels = np.column_stack([level_of(take.weights, *label) for label in LABELS]).clip(0, 1)
    return Analysis(take.times, take.tracked, take.weights, Units(take.times, 5 * levels, levels > THRESHOLD))


METHODS = {
    "With the force priors": analyse,
    "Without them": lambda take: analyse(take, priors=Priors(smooth=False, sparse=False)),
    "With no tissue and no priors": lambda take: analyse(take, None, Controls(amount=0), Priors(False, False)),
    f"A threshold of {THRESHOLD} on the channels": thresholded,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("cases", type=Path, nargs="+")
    arguments = parser.parse_args()
    sys.path.insert(0, str(arguments.shared / "yardstick"))
    from score_units import score

    model = load_model()
    takes = {case: track(open_capture(case / "capture"), model).take for case in arguments.cases}
    for label, method in METHODS.items():
        figures = defaultdict(list)
        for case, take in takes.items():
            with tempfile.TemporaryDirectory() as folder:
                write_units(method(take), path := Path(folder, "units.csv"))
                for name, figure in score(case, path).items():
                    figures[name].append(figure)
        means = ", ".join(f"{name} {np.mean(values):.3f}" for name, values in figures.items())
        print(f"{label}: {means} (by case: {figures['mean_f1']})")


if __name__ == "__main__":
    main()
