"""The command line of the tools that build a file from MakeHuman's assets."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from makehuman import MakeHuman

from face_dynamics.core.errors import FaceDynamicsError


def run(description: str, write: Callable[[MakeHuman, Path], None], output: Path) -> None:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path, help="the anny wheel, or the folder that it was unpacked into")
    parser.add_argument("-o", "--output", type=Path, default=output)
    arguments = parser.parse_args()
    try:
        write(MakeHuman(arguments.source), arguments.output)
    except FaceDynamicsError as error:
        sys.exit(str(error))
