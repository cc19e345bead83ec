"""`face-dynamics track`"""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import FaceDynamicsError
from ..core.footage.options import VideoOptions
from ..core.libraries import library
from ..core.takes.formats import write_take
from .arguments import (
    Subparsers,
    add_capture_options,
    add_video_options,
    capture_options,
    check_outputs,
    check_outside_capture,
    ending,
)
from .landmarker import landmarker_file
from .progress import end_progress, show_progress

if TYPE_CHECKING:
    from ..core.captures.capture import Capture
    from ..core.footage.footage import Footage
    from ..core.tracking.result import Tracking


def add(commands: Subparsers) -> None:
    parser = commands.add_parser(
        "track",
        help="track the face in a video or a depth capture, and write a take",
        description="Find the face in a video or a depth capture, and write its pose and expression in every frame. "
        "Needs no markers, no calibration take and no Blender.",
    )
    parser.add_argument(
        "capture", type=Path, metavar="INPUT", help="a video, a picture, a recording, or a folder of frames"
    )
    parser.add_argument(
        "-o", "--output", type=ending(".csv"), required=True, metavar="TAKE.csv", help="the take to write"
    )
    parser.add_argument(
        "--preview", type=ending(".mp4", ".gif"), metavar="FILE", help="also write an .mp4 or .gif of the fit"
    )
    parser.add_argument(
        "--mesh", type=ending(".obj", ".glb"), metavar="FILE", help="also write the fitted head; a .glb has 52 shapes"
    )
    parser.add_argument("--model", type=Path, metavar="FILE", help="a face model from the model command")
    add_video_options(parser)
    add_capture_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    options = capture_options(arguments)
    outputs = [path for path in (arguments.output, arguments.preview, arguments.mesh) if path]
    check_outputs(outputs, (arguments.capture, arguments.model, arguments.intrinsics, arguments.landmarker))
    check_outside_capture(outputs, arguments.capture)

    from ..core.footage.inputs import open_input
    from ..core.model.face_model import load_model
    from ..core.tracking.any_input import track_input

    capture = open_input(arguments.capture, options)
    for note in capture.notes:
        print(note, file=sys.stderr)
    landmarker = landmarker_file(arguments)
    tracking = track_input(
        capture, load_model(arguments.model), show_progress, VideoOptions(arguments.face, landmarker)
    )
    end_progress()

    # The slow file comes first, so that an interruption leaves none.
    failure = _try_preview(capture, tracking, arguments.preview) if arguments.preview else None
    write_take(tracking.take, arguments.output)
    if arguments.mesh:
        from ..core.tracking.head_files import write_head

        write_head(tracking.head, arguments.mesh)
    written = [path for path in outputs if not (failure and path == arguments.preview)]
    print(*tracking.summary(), *tracking.take.notes, *(f"Wrote {path}" for path in written), sep="\n")
    if failure:
        raise FaceDynamicsError(f"The take is written, but not its preview. {failure}")


def _try_preview(capture: "Capture | Footage", tracking: "Tracking", path: Path) -> str | None:
    """Returns why it could not be written, if so."""
    try:
        library("PIL.ImageDraw", "pillow")
        library("av", "av")
        from ..core.tracking.preview.animation import write_preview

        write_preview(capture, tracking, path, show_progress)
    except FaceDynamicsError as error:
        return str(error)
    except Exception as error:  # Whatever it is, it must not cost the take.
        return f"Pillow or av failed ({type(error).__name__}: {error}). Install their latest versions."
    return None
