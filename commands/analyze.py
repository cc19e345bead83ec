"""`face-dynamics analyze`"""

import argparse
import sys
from pathlib import Path

from ..core.errors import FaceDynamicsError
from ..core.libraries import library
from ..core.takes.formats import read_take
from .arguments import Subparsers, add_unit_options, check_outputs, ending, take_units


def add(commands: Subparsers) -> None:
    parser = commands.add_parser(
        "analyze",
        help="find the FACS action units of a take",
        description="Find the muscle forces behind a take of any known format, and write its action units, left and "
        "right, as CSV in OpenFace's layout. Needs no Blender.",
    )
    parser.add_argument("take", type=Path, metavar="TAKE", help="the take to read")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="UNITS.csv", help="the file to write")
    parser.add_argument("--plot", type=ending(".png"), metavar="PNG", help="also draw a timeline with force maps")
    parser.add_argument("--fps", type=float, help="the frame rate of a file that has no times")
    rest = parser.add_mutually_exclusive_group()
    rest.add_argument("--neutral", type=Path, metavar="TAKE", help="subtract this recording of the resting face")
    rest.add_argument(
        "--estimate-neutral", action="store_true", help="subtract the take's calmest face, even a mild expression"
    )
    rest.add_argument("--calibrated", action="store_true", help="the take rests at 0: give no note of held channels")
    add_unit_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    take = read_take(arguments.take, arguments.fps, units=take_units(arguments))
    neutral = arguments.neutral and read_take(arguments.neutral, arguments.fps or 1.0, units=take_units(arguments))
    if neutral and not neutral.measured.any():
        raise FaceDynamicsError(f"{arguments.neutral} has no expression channels. Give --neutral a take of the face.")
    outputs = [path for path in (arguments.output, arguments.plot) if path]
    check_outputs(outputs, (arguments.take, arguments.neutral))

    import numpy as np

    from ..core.analysis.analysis import analyse
    from ..core.analysis.resting import resting_face
    from ..core.analysis.units import summary
    from ..core.analysis.units_file import write_units
    from ..core.takes.rest import column_medians

    rest = column_medians(neutral.weights) if neutral else resting_face(take) if arguments.estimate_neutral else None
    analysis = analyse(take, np.zeros(take.measured.shape) if arguments.calibrated else rest)
    write_units(analysis, arguments.output)
    if arguments.plot:
        library("PIL.ImageDraw", "pillow")
        from ..core.analysis.plot import write_plot

        write_plot(analysis, arguments.plot, f"Action units of {arguments.take.name}")
    for note in (*take.notes, *analysis.notes):
        print(note, file=sys.stderr)
    print(*summary(analysis.units), *(f"Wrote {path}" for path in outputs), sep="\n")
