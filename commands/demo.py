"""`face-dynamics demo`"""

import argparse
import sys
from pathlib import Path

from .arguments import Subparsers, add_landmarker_options, frames, size
from .blender import start_blender
from .landmarker import landmarker_file
from .progress import show_progress


def add(commands: Subparsers) -> None:
    parser = commands.add_parser(
        "demo",
        help="show the product on its sample head",
        description="Paint muscles on the sample head, simulate, and write a .blend and an MP4 of keyed against "
        "simulated, followed by a poke, a slap and wind. Then track the sample depth capture and, if the landmark "
        "model is at hand, the sample video, and write a take and a preview of each. "
        "Files that exist are kept: a second run writes demo-2.blend and so on.",
    )
    parser.add_argument(
        "-o", "--output", type=Path, default="demo-output", metavar="DIR", help="where to write (default: %(default)s)"
    )
    parser.add_argument("--size", type=size, default="480x320", metavar="WxH", help="in pixels (default: %(default)s)")
    parser.add_argument("--frames", type=frames, metavar="A-B", help="the frames to render (default: all)")
    add_landmarker_options(parser.add_argument_group("for the sample video"))
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    start_blender()
    from ..face_dynamics_addon.demo import make_demo

    landmarker = landmarker_file(arguments)
    paths, note = make_demo(arguments.output, arguments.size, arguments.frames, show_progress, landmarker)
    print(*(f"Wrote {path}" for path in paths), sep="\n", flush=True)
    if note:
        print(note, file=sys.stderr)
