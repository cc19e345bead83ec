"""Tracking whatever `open_input` opened."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ..captures.capture import Capture
from ..footage.footage import Footage
from ..footage.options import VideoOptions
from ..model.face_model import FaceModel
from ..progress import Progress, no_progress

if TYPE_CHECKING:
    from .tracker import DepthTracking
    from .video.tracker import VideoTracking

_DEFAULTS = VideoOptions()


def track_input(
    source: Capture | Footage, model: FaceModel, progress: Progress = no_progress, options: VideoOptions = _DEFAULTS
) -> "DepthTracking | VideoTracking":
    """The take and the fitted head, by the tracker that suits `source`. Raises NoFace if no frame shows a face.

    A capture's colour is used if the landmark model is at hand. Each tracker is imported only if it is needed.
    """
    if isinstance(source, Footage):
        from .video.tracker import track_video

        return track_video(source, model, progress, options)

    from .tracker import track

    if not source.colour:
        return track(source, model, progress)

    from .colour import weights_in_colour, why_colour_is_unused

    if not (note := why_colour_is_unused(options)):
        return track(source, model, progress, colour=partial(weights_in_colour, source, model, progress, options))
    tracking = track(source, model, progress)
    return replace(tracking, take=replace(tracking.take, notes=(*tracking.take.notes, note)))
