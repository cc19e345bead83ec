"""`face-dynamics analyze`"""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.captures.options import SUFFIXES as CAPTURE_SUFFIXES
from ..core.errors import FaceDynamicsError
from ..core.footage.options import PICTURE_SUFFIXES, VIDEO_SUFFIXES, VideoOptions
from ..core.libraries import library
from ..core.takes.formats import read_take
from ..core.takes.options import SUFFIXES as TAKE_SUFFIXES
from .arguments import (
    Subparsers,
    add_capture_options,
    add_unit_options,
    add_video_options,
    capture_options,
    check_outputs,
    check_outside_capture,
    ending,
    take_units,
)
from .landmarker import landmarker_file
from .progress import end_progress, show_progress

if TYPE_CHECKING:
    from ..core.takes.take import Take

_TRACKED = {*CAPTURE_SUFFIXES, *VIDEO_SUFFIXES, *PICTURE_SUFFIXES} - set(TAKE_SUFFIXES)


def add(commands: Subparsers) -> None:
    parser = commands.add_parser(
        "analyze",
        help="find the FACS action units of a take, a video, a picture or a depth capture",
        description="Find the muscle forces behind a take of any known format, and write its action units, left and "
        "right, as CSV in OpenFace's layout. A video, a picture or a depth capture is tracked first. Needs no Blender.",
    )
    parser.add_argument("take", type=Path, metavar="INPUT", help="a take, a video, a picture or a capture")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="UNITS.csv", help="the file to write")
    parser.add_argument("--plot", type=ending(".png"), metavar="PNG", help="also draw a timeline with force maps")
    rest = parser.add_mutually_exclusive_group()
    rest.add_argument("--neutral", type=Path, metavar="INPUT", help="subtract this recording of the resting face")
    rest.add_argument(
        "--estimate-neutral", action="store_true", help="subtract the take's calmest face, even a mild expression"
    )
    rest.add_argument("--calibrated", action="store_true", help="the take rests at 0: give no note of held channels")
    add_unit_options(parser)
    add_video_options(parser)
    add_capture_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    outputs = [path for path in (arguments.output, arguments.plot) if path]
    check_outputs(outputs, (arguments.take, arguments.neutral, arguments.intrinsics, arguments.landmarker))
    for source in filter(_is_tracked, filter(None, (arguments.take, arguments.neutral))):
        check_outside_capture(outputs, source)
    take = _take_of(arguments.take, arguments.fps, arguments)
    neutral = arguments.neutral and _take_of(arguments.neutral, arguments.fps or 1.0, arguments)
    if neutral and not neutral.measured.any():
        raise FaceDynamicsError(f"{arguments.neutral} has no expression channels. Give --neutral a take of the face.")

    import numpy as np

    from ..core.analysis.analysis import analyse
    from ..core.analysis.resting import resting_face
    from ..core.analysis.still import as_second, one_row
    from ..core.analysis.units import summary
    from ..core.analysis.units_file import write_units
    from ..core.takes.rest import column_medians

    rest = column_medians(neutral.weights) if neutral else resting_face(take) if arguments.estimate_neutral else None
    is_still = _is_tracked(arguments.take) and len(take.times) == 1
    analysis = analyse(
        as_second(take) if is_still else take, np.zeros(take.measured.shape) if arguments.calibrated else rest
    )
    write_units(one_row(analysis) if is_still else analysis, arguments.output)
    if arguments.plot:
        library("PIL.ImageDraw", "pillow")
        from ..core.analysis.plot import write_plot

        write_plot(analysis, arguments.plot, f"Action units of {arguments.take.name}")
    for note in (*take.notes, *analysis.notes):
        print(note, file=sys.stderr)
    print(*summary(analysis.units), *(f"Wrote {path}" for path in outputs), sep="\n")


def _is_tracked(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in _TRACKED


def _take_of(path: Path, fps: float | None, arguments: argparse.Namespace) -> "Take":
    """Read or tracked. `fps` times a take that has no times."""
    if not _is_tracked(path):
        return read_take(path, fps, units=take_units(arguments))

    from ..core.footage.inputs import open_input
    from ..core.model.face_model import load_model
    from ..core.tracking.any_input import track_input

    source = open_input(path, capture_options(arguments))
    tracking = track_input(
        source, load_model(), show_progress, VideoOptions(arguments.face, landmarker_file(arguments))
    )
    end_progress()
    print(*source.notes, *tracking.summary(), sep="\n", file=sys.stderr)
    return tracking.take
