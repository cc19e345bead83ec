"""The landmark model's file, for the commands that track video."""

import argparse
from pathlib import Path

from .blender import runs_in_blender
from .progress import show_progress


def landmarker_file(arguments: argparse.Namespace) -> Path | None:
    """The file that is named, or the download if that is asked for. Blender's setting for online access holds."""
    if not arguments.download_landmarker:
        return arguments.landmarker
    if runs_in_blender():
        from ..face_dynamics_addon.tracking.landmarker import download_address

        if not download_address(None):
            return None
    from ..core.tracking.video.landmarker_file import download_landmarker

    return download_landmarker(show_progress)
