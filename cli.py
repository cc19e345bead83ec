"""The command line, for both `face-dynamics` and `blender --command face_dynamics`.

A subcommand is a function that adds its parser, listed in `SUBCOMMANDS`, and one that imports its job and runs it.
"""

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

from .core.errors import FaceDynamicsError
from .core.takes.formats import FLIPS, WRITTEN, NeedsRate, read_take, write_take

Subparsers: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

SIDES = range(16, 4097, 2)  # pixels; H.264 needs even sides
INTERRUPTED = 130  # the shell's status for Ctrl+C


def main(argv: Sequence[str] | None = None, prog: str = "face-dynamics") -> int:
    """Run one command, and return its exit status: 0 for success, 1 for a failure and 2 for wrong usage."""
    parser = argparse.ArgumentParser(prog=prog, description="Painted muscles and tissue dynamics for shape-key faces.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for add in SUBCOMMANDS:
        add(commands)
    try:
        arguments = parser.parse_args(argv)
    except SystemExit as stop:
        return int(stop.code or 0)
    try:
        arguments.run(arguments)
    except FaceDynamicsError as error:
        print(f"{prog}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"\n{prog}: Interrupted.", file=sys.stderr)
        return INTERRUPTED
    return 0


def _add_demo(commands: Subparsers) -> None:
    parser = commands.add_parser(
        "demo",
        help="show the product on its sample head",
        description="Paint muscles on the sample head, simulate, and write a .blend and an MP4 of keyed against "
        "simulated. Files that exist are kept: a second run writes demo-2.blend and demo-2.mp4.",
    )
    parser.add_argument(
        "-o", "--output", type=Path, default="demo-output", metavar="DIR", help="where to write (default: %(default)s)"
    )
    parser.add_argument("--size", type=_size, default="600x400", metavar="WxH", help="in pixels (default: %(default)s)")
    parser.add_argument("--frames", type=_frames, metavar="A-B", help="the frames to render (default: all)")
    parser.set_defaults(run=_run_demo)


def _run_demo(arguments: argparse.Namespace) -> None:
    _start_blender()
    from .face_dynamics_addon.demo import make_demo

    for path in make_demo(arguments.output, arguments.size, arguments.frames, _show_progress):
        print(f"Wrote {path}")


def _add_convert(commands: Subparsers) -> None:
    parser = commands.add_parser(
        "convert",
        help="convert a take of any known format to CSV",
        description="Read a take from Live Link Face, Face Cap, OpenFace, MediaPipe, Audio2Face, BEAT, py-feat or any "
        "table of ARKit channels, and write it as CSV. The format is recognised by content. Needs no Blender.",
    )
    parser.add_argument("file", type=Path, metavar="FILE", help="the take to read")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="TAKE.csv", help="the file to write")
    parser.add_argument("--fps", type=float, help="the frame rate of a file that has no times")
    parser.add_argument("--format", choices=WRITTEN, default=WRITTEN[0], help="what to write (default: %(default)s)")
    parser.add_argument(
        "--flip", choices=FLIPS, action="append", default=[], help="reverse a direction that arrives wrong; repeatable"
    )
    parser.set_defaults(run=_run_convert)


def _run_convert(arguments: argparse.Namespace) -> None:
    source, output = arguments.file, arguments.output
    try:
        take = read_take(source, arguments.fps, arguments.flip)
    except NeedsRate as error:
        raise FaceDynamicsError(f"{error} For example: --fps 30") from error
    if output.exists() and output.samefile(source):
        raise FaceDynamicsError(f"{output} is the file being converted. Give -o another name.")
    write_take(take, output, arguments.format)
    for note in take.notes:
        print(note, file=sys.stderr)
    print(f"Wrote {output}: {len(take.times)} samples, {take.times[-1]:.2f} s, {take.measured.sum()} channels")


SUBCOMMANDS = (_add_demo, _add_convert)


def _size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)[xX](\d+)", text)
    if not match or any(int(side) not in SIDES for side in match.groups()):
        raise argparse.ArgumentTypeError(f'"{text}" is not two even numbers from {SIDES[0]} to {SIDES[-1]}, as 640x400')
    return int(match[1]), int(match[2])


def _frames(text: str) -> range:
    match = re.fullmatch(r"(\d+)-(\d+)", text)
    if not match or int(match[1]) > int(match[2]):
        raise argparse.ArgumentTypeError(f'"{text}" is not a first and a last frame, as 1-24')
    return range(int(match[1]), int(match[2]) + 1)


def _start_blender() -> None:
    """Load Blender, with Face Dynamics enabled in it."""
    try:
        import bpy
    except ImportError as error:
        raise FaceDynamicsError(
            f"This command needs Blender, which did not load ({error}). "
            'In the Face Dynamics folder, run: pip install ".[blender]"'
        ) from error
    if not hasattr(bpy.types.Object, "face_dynamics"):
        from . import register

        register()


def _show_progress(step: str, done: int, total: int) -> None:
    """One line for each step. A terminal sees it count up; a log gets a line for each tenth."""
    line = f"{step} {done}/{total}" if total > 1 else step
    if sys.stderr.isatty():
        print(f"\r{line}", end="\n" if done == total else "", file=sys.stderr, flush=True)
    elif done * 10 // total > (done - 1) * 10 // total:
        print(line, file=sys.stderr, flush=True)
