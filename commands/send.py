"""`face-dynamics send`"""

import argparse
import sys
from pathlib import Path

from ..core.streams.options import APPS
from ..core.takes.formats import read_take
from .arguments import Subparsers, add_unit_options, port, positive, take_units


def add(commands: Subparsers) -> None:
    parser = commands.add_parser(
        "send",
        help="play a take as a Live Link Face stream",
        description="Send a take of any known format, at its own pace, as the Live Link Face app would: to Unreal, "
        "or to Connect in the sidebar. Needs no Blender.",
    )
    parser.add_argument("take", type=Path, metavar="TAKE", help="the take to play")
    parser.add_argument("--host", required=True, metavar="ADDRESS", help="the receiver; 127.0.0.1 is this computer")
    parser.add_argument(
        "--port", type=port, default=APPS["live_link_face"].port, metavar="N", help="its port (default: %(default)s)"
    )
    parser.add_argument("--speed", type=positive, default=1.0, help="times the take's own pace; timecodes stay true")
    parser.add_argument("--fps", type=float, help="the frame rate of a file that has no times")
    add_unit_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from ..core.streams.sending import send_take

    take = read_take(arguments.take, arguments.fps, units=take_units(arguments))
    for note in take.notes:
        print(note, file=sys.stderr)
    count, seconds = len(take.times), take.times[-1] / arguments.speed
    print(f"Sending {count} samples in {seconds:.2f} s to {arguments.host}, port {arguments.port}", flush=True)
    send_take(take, arguments.host, arguments.port, arguments.speed)
