"""The length of one count of depth, where a capture does not state it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .capture import Capture
from .options import NeedsUnit

_NEAREST_FACE, _FARTHEST_FACE = 0.08, 2.8  # metres
_SMALLEST_FACE = 0.2  # percent of the measured pixels
_OPTION = "--depth-unit"
_ADVICE = f"give the metres for each count with {_OPTION} (Depth Unit in Blender): 0.001 is 1 mm, 0.0001 is 0.1 mm"


def usual_unit(depth: NDArray[Any]) -> float:
    """Whole numbers are millimetres, and fractions are metres."""
    return 1.0 if depth.dtype.kind == "f" else 0.001


def check_unit(name: str, unit: float, samples: Iterable[NDArray[Any]]) -> None:
    """Refuse an assumed unit by which none of these frames has anything at a distance where a face could be."""
    found = None
    for depth in samples:
        measured = depth[np.isfinite(depth) & (depth > 0) & (depth != 65535) & (depth != 9999)]
        if measured.size:
            near, far = np.percentile(measured.astype(float), [_SMALLEST_FACE, 100 - _SMALLEST_FACE]) * unit
            if near <= _FARTHEST_FACE and far >= _NEAREST_FACE:
                return
            found = f"{near:.3g} to {far:.3g} m"
    if found:
        raise NeedsUnit(
            f"{name} does not state its depth unit. At {_length(unit)} for each count the scene is {found} away, "
            f"where no face can be tracked. Please {_ADVICE}."
        )


def unit_note(unit: float) -> str:
    return f"The depth unit is taken to be {_length(unit)}. If it is not, {_ADVICE}."


def unit_hint(capture: Capture) -> str:
    """What to add to the news that no face was found: empty, unless the capture's unit was only assumed."""
    return " ".join(note for note in capture.notes if _ADVICE in note)


def _length(metres: float) -> str:
    return f"{metres:g} m" if metres >= 1 else f"{metres * 1000:g} mm"
