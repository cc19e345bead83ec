"""The units CSV. It has OpenFace's columns, and no comment lines, so that scripts written for OpenFace read it."""

from pathlib import Path

import numpy as np

from ..action_units import FULL_INTENSITY
from ..arrays import Floats
from ..files import atomic_path
from .analysis import Analysis
from .units import LABELS, code_of

_BLOCK = 2048  # rows


def write_units(analysis: Analysis, path: Path) -> None:
    """Write a row for each sample, whole or not at all. Frames count from 1; an empty cell was not measured."""
    units, codes = analysis.units, [code_of(*label) for label in LABELS]
    names = ["frame", "timestamp", "success", *(f"{code}_{kind}" for kind in "rc" for code in codes)]
    with atomic_path(Path(path)) as scratch, scratch.open("w", encoding="ascii", newline="") as text:
        text.write(",".join(names) + "\n")
        for start in range(0, len(analysis.times), _BLOCK):
            block = slice(start, start + _BLOCK)
            scores = _cells(units.intensity[block], FULL_INTENSITY, 2), _cells(units.presence[block], 1, 0)
            rows = zip(analysis.times[block].tolist(), analysis.tracked[block].tolist(), *scores, strict=True)
            for frame, (time, tracked, intensity, presence) in enumerate(rows, start + 1):
                text.write(f"{frame},{time:.6f},{tracked:d},{intensity},{presence}\n")


def _cells(values: Floats, largest: float, decimals: int) -> list[str]:
    """Each row of (T, C), from 0 to `largest`, as text. There are few numbers, so each is formatted only once."""
    scale = 10**decimals
    texts = np.array([*(f"{step / scale:.{decimals}f}" for step in range(round(largest * scale) + 1)), ""], object)
    steps = np.where(np.isnan(values), -1, np.rint(values.astype(float) * scale)).astype(int)
    return list(map(",".join, texts[steps].tolist()))
