"""`face-dynamics demo`"""

import argparse
from pathlib import Path

from .arguments import Subparsers, frames, size
from .blender import start_blender
from .progress import show_progress


def add(commands: Subparsers) -> None:
    parser = commands.add_parser(
        "demo",
        help="show the product on its sample head",
        description="Paint muscles on the sample head, simulate, and write a .blend and an MP4 of keyed against "
        "simulated, followed by a poke, a slap and wind. Then track the sample depth capture, and write its take "
        "and a preview. Files that exist are kept: a second run writes demo-2.blend and so on.",
    )
    parser.add_argument(
        "-o", "--output", type=Path, default="demo-output", metavar="DIR", help="where to write (default: %(default)s)"
    )
    parser.add_argument("--size", type=size, default="480x320", metavar="WxH", help="in pixels (default: %(default)s)")
    parser.add_argument("--frames", type=frames, metavar="A-B", help="the frames to render (default: all)")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    start_blender()
    from ..face_dynamics_addon.demo import make_demo

    for path in make_demo(arguments.output, arguments.size, arguments.frames, show_progress):
        print(f"Wrote {path}")
