"""What the numbers in a depth image mean: the length of one count, and which of them are holes."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .capture import FARTHEST, Capture
from .options import NeedsUnit

_NEAREST_FACE, _FARTHEST_FACE = 0.08, 2.8  # metres
_SMALLEST_FACE = 0.2  # percent of the measured pixels
_SATURATED, _NO_RETURN = 65535, 9999  # marks for holes, among whole numbers and among floats
_ADVICE = "give the metres for each count with --depth-unit (Depth Unit in Blender): 0.001 is 1 mm, 0.0001 is 0.1 mm"


def check_unit(name: str, unit: float, samples: Iterable[NDArray[Any]]) -> None:
    """Refuse a unit by which none of these frames has anything at a distance where a face could be."""
    found = None
    for depth in samples:
        values = depth.astype(float)
        measured = values[np.isfinite(values) & (values > 0) & (values != _SATURATED) & (values != _NO_RETURN)]
        if measured.size:
            near, far = np.percentile(measured, [_SMALLEST_FACE, 100 - _SMALLEST_FACE]) * unit
            if near <= _FARTHEST_FACE and far >= _NEAREST_FACE:
                return
            found = f"{near:.3g} to {far:.3g} m"
    if found:
        raise NeedsUnit(
            f"At {_length(unit)} for each count, the scene in {name} is {found} away, where no face can be tracked. "
            f"Please {_ADVICE}."
        )


def unit_note(unit: float) -> str:
    return f"The depth unit is taken to be {_length(unit)}. If it is not, {_ADVICE}."


def unit_hint(capture: Capture) -> str:
    """A hint for the error that no face was found: empty, unless the capture's unit was only assumed."""
    return " ".join(note for note in capture.notes if _ADVICE in note)


def plain_depth(depth: NDArray[Any], unit: float) -> NDArray[Any]:
    """The image in the form of `Frame.depth`. The usual frame, of millimetres in uint16, is not touched."""
    if depth.dtype == np.uint16 and _SATURATED * unit > FARTHEST:
        return np.require(depth, requirements=["C", "A", "W"])
    with np.errstate(all="ignore"):
        measured = (depth > 0) & (depth < FARTHEST / unit)
        if depth.dtype.kind != "f":
            measured &= depth != _SATURATED
        plain = np.zeros(depth.shape, np.uint16 if depth.dtype.kind != "f" and depth.itemsize == 2 else np.float32)
        np.copyto(plain, depth, casting="unsafe", where=measured)
    return plain


def _length(metres: float) -> str:
    return f"{metres:g} m" if metres >= 1 else f"{metres * 1000:g} mm"
