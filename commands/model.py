"""`face-dynamics model`"""

import argparse
import sys
from pathlib import Path

from ..core.errors import FaceDynamicsError
from .arguments import Subparsers
from .progress import show_progress


def add(commands: Subparsers) -> None:
    parser = commands.add_parser(
        "model",
        help="build a face model from registered scans",
        description="Build a face model for `track --model`. FOLDER holds a folder for each person, with OBJ or PLY "
        "files of one topology: neutral, jawOpen, and any other ARKit channels in any spelling; or FaceWarehouse's "
        "shape_0 to shape_46. Any unit and axes will do. Needs no Blender.",
    )
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="the scans")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL.npz", help="the file to write")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from ..core.model.face_model import save_model
    from ..core.model.scans import model_from_scans

    output = arguments.output
    if output.suffix.lower() != ".npz" or not output.parent.is_dir():
        raise FaceDynamicsError(f"Cannot write a model to {output}. Give -o a .npz file in a folder that exists.")
    model, notes = model_from_scans(arguments.folder, show_progress)
    save_model(model, output)
    for note in notes:
        print(note, file=sys.stderr)
    print(
        f"Wrote {output}: {len(model.identity_factors)} people, {len(model.mean)} vertices, "
        f"{len(model.identity_basis)} identity modes, {model.has_channel.sum()} channels"
    )
