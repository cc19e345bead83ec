"""Argument types and options that several commands share."""

import argparse
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TypeAlias

from ..core.captures.options import RECORDING_SUFFIXES, SENSORS, SUFFIXES, TIME_UNITS, CaptureOptions
from ..core.errors import FaceDynamicsError
from ..core.files import new_folder
from ..core.streams.options import LAST_PORT
from ..core.takes.options import ANGLE_UNITS, TakeUnits

Subparsers: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

SIDES = range(16, 4097, 2)  # pixels; H.264 needs even sides

_OURS = (b"# Face Dynamics take", b"frame,timestamp,success,")  # how a take and a file of action units begin
_IN_FOLDERS = set(SUFFIXES) - set(RECORDING_SUFFIXES)  # files that stand for their whole folder


def size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)[xX](\d+)", text)
    if not match or any(int(side) not in SIDES for side in match.groups()):
        raise argparse.ArgumentTypeError(f'"{text}" is not two even numbers from {SIDES[0]} to {SIDES[-1]}, as 640x400')
    return int(match[1]), int(match[2])


def frames(text: str) -> range:
    match = re.fullmatch(r"(\d+)-(\d+)", text)
    if not match or int(match[1]) > int(match[2]):
        raise argparse.ArgumentTypeError(f'"{text}" is not a first and a last frame, as 1-24')
    return range(int(match[1]), int(match[2]) + 1)


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f'"{text}" is not a whole number, 1 or more')
    return int(text)


def port(text: str) -> int:
    if not text.isdecimal() or int(text) > LAST_PORT:
        raise argparse.ArgumentTypeError(f'"{text}" is not a port, from 0 to {LAST_PORT}')
    return int(text)


def positive(text: str) -> float:
    if not float(text) > 0:
        raise argparse.ArgumentTypeError(f'"{text}" is not a number above 0')
    return float(text)


def ending(*suffixes: str) -> Callable[[str], Path]:
    def path(text: str) -> Path:
        if Path(text).suffix.lower() not in suffixes:
            raise argparse.ArgumentTypeError(f'"{text}" does not end in {" or ".join(suffixes)}')
        return Path(text)

    return path


def intrinsics(text: str) -> Path | tuple[float, ...]:
    try:
        figures = tuple(map(float, text.split(",")))
    except ValueError:
        return Path(text)
    if len(figures) not in {2, 4}:
        raise argparse.ArgumentTypeError(f'"{text}" is not two or four numbers, as 525,525,319.5,239.5')
    return figures


def add_capture_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("for a capture that does not say")
    group.add_argument("--depth-unit", type=float, metavar="METRES", help="metres for each count of depth")
    group.add_argument("--fps", type=float, help="the rate of frames that have no timestamps (default: 30)")
    group.add_argument(
        "--intrinsics", type=intrinsics, metavar="FILE|FX,FY[,CX,CY]", help="a calibration file, or figures in pixels"
    )
    group.add_argument(
        "--sensor", choices=SENSORS, metavar="NAME", help="typical intrinsics and unit of one of: %(choices)s"
    )
    group.add_argument("--time-unit", choices=TIME_UNITS, help="what the numbers in the names of the frames count")
    group.add_argument(
        "--mirrored",
        action=argparse.BooleanOptionalAction,
        help="whether the frames are mirror images (default: only for the sensor kinect-2)",
    )


def capture_options(arguments: argparse.Namespace) -> CaptureOptions:
    return CaptureOptions(**{field.name: getattr(arguments, field.name) for field in fields(CaptureOptions)})


def add_video_options(parser: argparse.ArgumentParser, whom: str = "--face") -> None:
    group = parser.add_argument_group("for a video")
    group.add_argument(whom, type=count, metavar="N", help="whom to follow, from the left (default: the largest)")
    add_landmarker_options(group)


def add_landmarker_options(group: argparse._ArgumentGroup) -> None:
    model = group.add_mutually_exclusive_group()
    model.add_argument("--landmarker", type=Path, metavar="FILE", help="Google's face_landmarker.task")
    model.add_argument(
        "--download-landmarker", action="store_true", help="fetch that file from Google (3.8 MB), unless it is here"
    )


def add_unit_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("for a take that does not say")
    group.add_argument("--angle-unit", choices=ANGLE_UNITS, help="of the head's angles")
    group.add_argument(
        "--weight-scale", type=float, metavar="N", help="the number for a full weight: 1, 5 (FACS) or 100 (percent)"
    )


def take_units(arguments: argparse.Namespace) -> TakeUnits:
    return TakeUnits(arguments.angle_unit, arguments.weight_scale)


def check_outputs(outputs: Sequence[Path], inputs: Iterable[object]) -> None:
    """Raise before the work starts if an output is unwritable, or is an input. Inputs that are no paths are ignored."""
    files = [file for file in inputs if isinstance(file, Path) and file.exists()]
    for index, path in enumerate(outputs):
        try:
            new_folder(path.parent, ".writing-").rmdir()
            if path.is_dir():
                raise FaceDynamicsError(f"{path} is a folder. Name a file.")
            if path.exists() and any(map(path.samefile, files)):
                raise FaceDynamicsError(f"{path} is an input. Choose another name.")
        except OSError as error:
            raise FaceDynamicsError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
        if path.resolve() in map(Path.resolve, outputs[:index]):
            raise FaceDynamicsError(f"Two outputs are named {path}. Give each a file of its own.")


def check_outside_capture(outputs: Sequence[Path], capture: Path) -> None:
    """Raise if an output would replace one of a capture's files."""
    for output in outputs:
        if output.exists() and _is_of_capture(output, capture):
            raise FaceDynamicsError(f"{output} lies in the capture's folder. Choose another name.")


def _is_of_capture(path: Path, capture: Path) -> bool:
    """Any file among a capture's frames counts, such as its colour video or its timestamps, but an earlier result."""
    folder = capture.parent if capture.suffix.lower() in _IN_FOLDERS else capture
    if not path.resolve().is_relative_to(folder.resolve()):
        return False
    try:
        with path.open("rb") as file:
            return not file.read(max(map(len, _OURS))).startswith(_OURS)
    except OSError:
        return True
