"""The process that tracks a capture or a video for Blender."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from ..captures.capture import Capture
from ..child_process import end_with_parent
from ..errors import FaceDynamicsError
from ..footage.inputs import open_input
from ..model.face_model import load_model
from ..progress import write_progress
from .any_input import track_input
from .exchange import Answer, read_request, write_answer, write_error
from .preview.cloud import gather_cloud
from .video.landmarker_file import download_landmarker


def serve(folder: Path) -> None:
    """Answer the request in `folder`."""
    end_with_parent(folder)
    progress = partial(write_progress, folder)
    try:
        request = read_request(folder)
        source, model = open_input(request.path, request.options), load_model(request.model)
        if request.download:
            download_landmarker(progress, request.download)
        tracking = track_input(source, model, progress, request.video)
        take = replace(tracking.take, notes=(*source.notes, *tracking.take.notes, *tracking.skipped_lines()))
        head = (tracking.head.points, tracking.head.shapes, model.polygons) if request.head or request.cloud else None
        cloud = gather_cloud(source, take, progress) if request.cloud and isinstance(source, Capture) else None
        footage = None if isinstance(source, Capture) else source.path
        write_answer(folder, Answer(source.name, take, source.audio, head, cloud, footage))
    except FaceDynamicsError as error:
        write_error(folder, error)
