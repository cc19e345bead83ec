"""`face-dynamics track`"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ..core.captures.options import (
    CALIBRATION_SUFFIXES,
    IMAGE_SUFFIXES,
    SENSORS,
    CaptureOptions,
)
from ..core.errors import FaceDynamicsError
from ..core.takes.formats import write_take
from .arguments import Subparsers
from .progress import end_progress, show_progress

_OUR_TAKE = b"# Face Dynamics take"
_IN_FOLDERS = (*IMAGE_SUFFIXES, *CALIBRATION_SUFFIXES, ".bin", ".txt")  # files that stand for their whole folder


def add(commands: Subparsers) -> None:
    parser = commands.add_parser(
        "track",
        help="track the face in a depth capture, and write a take",
        description="Find the face in a depth capture, and write its pose and expression in every frame. "
        "Needs no landmarks, no calibration take and no Blender.",
    )
    parser.add_argument("capture", type=Path, metavar="CAPTURE", help="its file, its folder, or any file in its folder")
    parser.add_argument(
        "-o", "--output", type=_ending(".csv"), required=True, metavar="TAKE.csv", help="the take to write"
    )
    parser.add_argument(
        "--preview", type=_ending(".mp4", ".gif"), metavar="FILE", help="also write an .mp4 or .gif of the fit"
    )
    parser.add_argument(
        "--mesh", type=_ending(".obj", ".glb"), metavar="FILE", help="also write the fitted head; a .glb has 52 shapes"
    )
    parser.add_argument("--model", type=Path, metavar="FILE", help="a face model from the model command")
    add_capture_options(parser)
    parser.set_defaults(run=run)


def add_capture_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("for a capture that does not say")
    group.add_argument("--depth-unit", type=float, metavar="METRES", help="metres for each count of depth")
    group.add_argument("--fps", type=float, help="the rate of frames that have no timestamps (default: 30)")
    group.add_argument(
        "--intrinsics", type=_intrinsics, metavar="FILE|FX,FY,CX,CY", help="a calibration file, or figures in pixels"
    )
    group.add_argument(
        "--sensor", choices=SENSORS, metavar="NAME", help="typical intrinsics and unit of one of: %(choices)s"
    )


def run(arguments: argparse.Namespace) -> None:
    try:
        _track(arguments)
    finally:
        end_progress()


def _track(arguments: argparse.Namespace) -> None:
    options = CaptureOptions(arguments.depth_unit, arguments.fps, arguments.intrinsics, arguments.sensor)
    outputs = [path for path in (arguments.output, arguments.preview, arguments.mesh) if path]
    for output in outputs:
        _check_output(output, arguments)

    from ..core.captures.readers import open_capture
    from ..core.model.face_model import load_model
    from ..core.tracking import findings
    from ..core.tracking.tracker import track

    capture = open_capture(arguments.capture, options)
    for note in capture.notes:
        print(note, file=sys.stderr)
    tracking = track(capture, load_model(arguments.model), partial(show_progress, "Tracking"))
    end_progress()

    if arguments.preview:  # The slow file comes first, so that an interruption leaves none.
        from ..core.tracking.preview import write_preview

        write_preview(capture, tracking, arguments.preview, partial(show_progress, "Drawing the preview"))
    if arguments.mesh:
        from ..core.tracking.head_files import write_head

        write_head(tracking.person, arguments.mesh)
    take, skipped = tracking.take, tracking.skipped
    write_take(take, arguments.output)
    lines = [findings.extent(take), *findings.skipped_frames(skipped), *findings.lost_stretches(take, skipped)]
    print(*lines, *take.notes, *(f"Wrote {path}" for path in outputs), sep="\n")


def _check_output(path: Path, arguments: argparse.Namespace) -> None:
    """Raise now, and not after the tracking, if the file cannot or must not be written."""
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
        if path.is_dir():
            raise FaceDynamicsError(f"{path} is a folder. Name a file.")
        if path.exists() and _is_input(path, arguments):
            raise FaceDynamicsError(f"{path} is an input, or lies in the capture's folder. Choose another name.")
    except OSError as error:
        raise FaceDynamicsError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error


def _is_input(path: Path, arguments: argparse.Namespace) -> bool:
    """Any file among a capture's frames counts, such as its colour video or its timestamps, but an earlier take."""
    capture = arguments.capture
    named = (capture, arguments.model, arguments.intrinsics)
    if any(isinstance(file, Path) and file.exists() and path.samefile(file) for file in named):
        return True
    folder = capture.parent if capture.suffix.lower() in _IN_FOLDERS else capture
    with path.open("rb") as file:
        return path.resolve().is_relative_to(folder.resolve()) and file.read(len(_OUR_TAKE)) != _OUR_TAKE


def _ending(*suffixes: str) -> Callable[[str], Path]:
    def path(text: str) -> Path:
        if Path(text).suffix.lower() not in suffixes:
            raise argparse.ArgumentTypeError(f'"{text}" does not end in {" or ".join(suffixes)}')
        return Path(text)

    return path


def _intrinsics(text: str) -> Path | tuple[float, ...]:
    try:
        figures = tuple(map(float, text.split(",")))
    except ValueError:
        return Path(text)
    if len(figures) != 4:
        raise argparse.ArgumentTypeError(f'"{text}" is not four numbers, as 525,525,319.5,239.5')
    return figures
