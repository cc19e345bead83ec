"""The units CSV. It has OpenFace's columns, and no comment lines, so that scripts written for OpenFace read it."""

from pathlib import Path

import numpy as np

from ..files import atomic_path
from ..takes.tables.delimited import write_rows
from .analysis import Analysis
from .units import LABELS, code_of


def write_units(analysis: Analysis, path: Path) -> None:
    """Write a row for each sample, whole or not at all. Frames count from 1; an empty cell was not measured."""
    units, codes = analysis.units, [code_of(*label) for label in LABELS]
    names = ["frame", "timestamp", "success", *(f"{code}_{kind}" for kind in "rc" for code in codes)]
    pattern = "%d,%.6f,%d" + ",%.2f" * len(codes) + ",%.0f" * len(codes) + "\n"
    frames = np.arange(len(analysis.times)) + 1.0
    columns = frames, analysis.times, 1.0 * analysis.tracked, units.intensity, units.presence
    with atomic_path(Path(path)) as scratch, scratch.open("w", encoding="ascii", newline="") as text:
        text.write(",".join(names) + "\n")
        write_rows(text, pattern, *columns)
