"""Tracking whatever `open_input` opened."""

from ..captures.capture import Capture
from ..footage.footage import Footage
from ..footage.options import VideoOptions
from ..model.face_model import FaceModel
from ..progress import Progress, no_progress
from .tracker import DepthTracking, track
from .video.tracker import VideoTracking, track_video

_DEFAULTS = VideoOptions()


def track_input(
    source: Capture | Footage, model: FaceModel, progress: Progress = no_progress, options: VideoOptions = _DEFAULTS
) -> DepthTracking | VideoTracking:
    """The take and the fitted head, by the tracker that suits `source`. Raises NoFace if no frame shows a face."""
    if isinstance(source, Footage):
        return track_video(source, model, progress, options)
    return track(source, model, progress)
