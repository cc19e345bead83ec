"""The process that tracks a capture for Blender."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..captures.readers import open_capture
from ..child_process import end_with_parent
from ..errors import FaceDynamicsError
from ..model.face_model import load_model
from ..progress import write_progress
from .exchange import Answer, read_request, write_answer, write_error
from .preview.cloud import gather_cloud
from .tracker import track


def serve(folder: Path) -> None:
    """Answer the request in `folder`."""
    end_with_parent(partial(shutil.rmtree, folder, ignore_errors=True))
    progress = partial(write_progress, folder)
    try:
        request = read_request(folder)
        capture, model = open_capture(request.path, request.options), load_model(request.model)
        tracking = track(capture, model, progress)
        take = replace(tracking.take, notes=(*capture.notes, *tracking.take.notes, *tracking.skipped_lines()))
        head = (tracking.head.points, tracking.head.shapes, model.polygons) if request.head or request.cloud else None
        cloud = gather_cloud(capture, take, progress) if request.cloud else None
        write_answer(folder, Answer(capture.name, take, capture.audio, head, cloud))
    except FaceDynamicsError as error:
        write_error(folder, error)
