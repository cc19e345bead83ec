"""The command line, for both `face-dynamics` and `blender --command face_dynamics`.

A subcommand is a module in commands/, listed in `SUBCOMMANDS`.
"""

import argparse
import signal
import sys
from collections.abc import Sequence

from .commands import analyze, convert, demo, model, record, render, render_job, send, track
from .commands.progress import end_progress
from .core.errors import FaceDynamicsError

SUBCOMMANDS = (demo, convert, track, record, send, analyze, render, render_job, model)
INTERRUPTED = 130  # the shell's status for Ctrl+C


def parser_for(prog: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=prog,
        description="Track, convert and analyze facial performances, and render them on a rig with tissue dynamics.",
        epilog=f'"{prog} COMMAND --help" lists the options of a command.',
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for subcommand in SUBCOMMANDS:
        subcommand.add(commands)
    return parser


def main(argv: Sequence[str] | None = None, prog: str = "face-dynamics") -> int:
    """Run one command, and return its exit status: 0 for success, 1 for a failure and 2 for wrong usage."""
    parser, argv = parser_for(prog), sys.argv[1:] if argv is None else argv
    if not argv:
        parser.print_help(sys.stderr)
        return 2
    try:
        arguments = parser.parse_args(argv)
    except SystemExit as stop:
        return int(stop.code or 0)
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)  # as Ctrl+C, so that scratch files are removed
    try:
        arguments.run(arguments)
    except (FaceDynamicsError, KeyboardInterrupt) as error:
        end_progress()
        failed = isinstance(error, FaceDynamicsError)
        print(f"{prog}: {error}" if failed else f"\n{prog}: Interrupted.", file=sys.stderr)
        return 1 if failed else INTERRUPTED
    finally:
        signal.signal(signal.SIGTERM, earlier or signal.SIG_DFL)
    return 0
