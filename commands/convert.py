"""`face-dynamics convert`"""

import argparse
import sys
from pathlib import Path

from ..core.errors import FaceDynamicsError
from ..core.takes.formats import changes_on_writing, read_take, write_take
from ..core.takes.options import FLIPS, WRITTEN
from .arguments import Subparsers, add_unit_options, take_units


def add(commands: Subparsers) -> None:
    parser = commands.add_parser(
        "convert",
        help="convert a take of any known format to CSV",
        description="Read a take from Live Link Face, Face Cap, OpenFace, MediaPipe, Audio2Face, BEAT, py-feat, "
        "LibreFace or any table of ARKit, Meta Quest or MetaHuman curves, and write it as CSV. The format is "
        "recognised by content. Needs no Blender.",
    )
    parser.add_argument("file", type=Path, metavar="FILE", help="the take to read")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="TAKE.csv", help="the file to write")
    parser.add_argument("--fps", type=float, help="the frame rate of a file that has no times")
    parser.add_argument("--format", choices=WRITTEN, default=WRITTEN[0], help="what to write (default: %(default)s)")
    parser.add_argument(
        "--flip", choices=FLIPS, action="append", default=[], help="reverse a direction that arrives wrong; repeatable"
    )
    add_unit_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    source, output = arguments.file, arguments.output
    take = read_take(source, arguments.fps, arguments.flip, take_units(arguments))
    if output.exists() and output.samefile(source):
        raise FaceDynamicsError(f"{output} is the file being converted. Give -o another name.")
    write_take(take, output, arguments.format)
    for note in (*take.notes, *changes_on_writing(take, arguments.format)):
        print(note, file=sys.stderr)
    print(f"Wrote {output}: {len(take.times)} samples, {take.times[-1]:.2f} s, {take.measured.sum()} channels")
