"""`face-dynamics record`"""

import argparse
import math
import time
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

from ..core.errors import FaceDynamicsError
from ..core.streams.options import APPS, EVERY_ADDRESS, RECORDING_SUFFIX
from ..core.takes.formats import write_take
from .arguments import Subparsers, check_outputs, port, positive

_NAP = 0.1  # seconds between looks at the clock while nothing arrives


def add(commands: Subparsers) -> None:
    parser = commands.add_parser(
        "record",
        help="record a phone's live stream as a take",
        description="Listen for a face-tracking app on the local network, follow the first sender, and write its "
        "performance as CSV. Ctrl+C ends the take and keeps it. Needs no Blender.",
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--protocol", choices=APPS, metavar="NAME", help="the app: one of %(choices)s")
    source.add_argument("--recover", type=Path, metavar="FILE", help=f"the {RECORDING_SUFFIX} file that a crash left")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="TAKE.csv", help="the file to write")
    parser.add_argument("--host", default=EVERY_ADDRESS, metavar="ADDRESS", help="this computer's (default: all)")
    parser.add_argument("--port", type=port, metavar="N", help="where to listen; 0 is any (default: the app's own)")
    parser.add_argument(
        "--phone", default="", metavar="ADDRESS", help="the only sender to follow; some apps wait for a hello there"
    )
    parser.add_argument(
        "--seconds",
        type=positive,
        default=math.inf,
        metavar="S",
        help="how long to record from the first sample, and to wait for it (default: until Ctrl+C)",
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from ..core.streams.recording import EmptyRecording, read_recording

    output = arguments.output
    check_outputs([output], [arguments.recover])
    path = arguments.recover or output.with_name(output.name + RECORDING_SUFFIX)
    if not arguments.recover:
        _record(arguments, path)
    try:
        take = read_recording(path).take
    except EmptyRecording:
        if not arguments.recover:
            path.unlink()
        raise
    _keep_earlier(output)
    write_take(take, output)
    if not arguments.recover:
        path.unlink()
    print(f"Wrote {output}: {len(take.times)} samples, {take.times[-1]:.2f} s, {take.measured.sum()} channels")


def _keep_earlier(output: Path) -> None:
    """A performance cannot be made again, so an earlier take gets a number and is not replaced."""
    if output.is_file() and output.stat().st_size:
        numbered = (output.with_stem(f"{output.stem}.{number}") for number in count(1))
        print(f"Kept the earlier take as {output.rename(next(each for each in numbered if not each.exists()))}")


def _record(arguments: argparse.Namespace, path: Path) -> None:
    from ..core.streams.receiver import Receiver
    from ..core.streams.recording import Recorder

    if path.exists():
        raise FaceDynamicsError(f"{path} is an unfinished recording. Make its take with --recover, or delete it.")
    app = APPS[arguments.protocol]
    chosen = app.port if arguments.port is None else arguments.port
    with (
        closing(Receiver(arguments.protocol, arguments.host, chosen, arguments.phone)) as receiver,
        closing(Recorder(path, arguments.protocol)) as recorder,
    ):
        with suppress(KeyboardInterrupt):
            print(f"Listening for {app.label} on {' or '.join(receiver.addresses)}, port {receiver.port}", flush=True)
            end = time.monotonic() + arguments.seconds
            while (left := end - time.monotonic()) > 0:
                receiver.wait(min(left, _NAP))
                is_first = not recorder.count
                recorder.add(receiver.poll())
                if is_first and recorder.count:
                    end = time.monotonic() + arguments.seconds
                    print(f"Recording {receiver.sender}", flush=True)
        recorder.add(receiver.drain())
    if not recorder.count:
        path.unlink()
        raise FaceDynamicsError(" ".join([f"No sample arrived on port {receiver.port}.", *receiver.advice()]))
