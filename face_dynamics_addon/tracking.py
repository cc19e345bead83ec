"""From a depth capture to curves on a character, in two halves: the long one touches nothing of Blender's."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from bpy.types import Object, Scene

from ..core.captures.capture import Capture
from ..core.captures.options import CaptureOptions
from ..core.captures.readers import open_capture
from ..core.channels import CHANNELS
from ..core.model.face_model import load_model
from ..core.takes.take import FACING_CAMERA, Take, unmeasured
from ..core.tracking import findings
from ..core.tracking.cloud import Cloud, gather_cloud
from ..core.tracking.fitted_head import fitted_head
from ..core.tracking.probes import SEEN
from ..core.tracking.tracker import Tracking, track
from .background import Progress
from .importing import ImportOptions, apply_take, check_take
from .scene import performer
from .scene.clock import frame_rate, time_stretch
from .scene.markers import mark_losses
from .scene.point_cloud import add_cloud
from .take_summary import Summary


@dataclass(frozen=True)
class Request:
    path: Path
    options: CaptureOptions
    model: Path | None = None
    head: bool = False
    cloud: bool = False
    """Brings the head too, which carries it."""


@dataclass(frozen=True, eq=False)
class Tracked:
    request: Request
    capture: Capture
    tracking: Tracking
    cloud: Cloud | None


def check_rig(face: Object, scene: Scene, options: ImportOptions) -> None:
    """Raise if the character could not play a tracked take, by planning one that moves all that depth can see."""
    weights = unmeasured(2, len(CHANNELS))
    weights[:, SEEN] = [[0], [1]]
    trial = Take(np.array([0, 1 / frame_rate(scene)]), weights, np.tile(FACING_CAMERA, (2, 1)), np.zeros((2, 3)))
    untrimmed = replace(options, cleanup=replace(options.cleanup, start=0, end=0), neutral_frame=0)
    check_take(face, scene, trial, "the capture", untrimmed)


def track_request(request: Request, progress: Progress) -> Tracked:
    """The long half, which may run on another thread. `progress` may raise, to cancel."""
    capture = open_capture(request.path, request.options)
    tracking = track(capture, load_model(request.model), partial(progress, "Tracking"))
    cloud = gather_cloud(capture, tracking.take, partial(progress, "Gathering points")) if request.cloud else None
    return Tracked(request, capture, tracking, cloud)


def apply_tracked(face: Object, scene: Scene, tracked: Tracked, options: ImportOptions) -> Summary:
    """Key the character, mark where the face was lost, and add the performer's head and points if asked."""
    capture, tracking = tracked.capture, tracked.tracking
    notes = (*capture.notes, *tracking.take.notes, *findings.skipped_frames(tracking.skipped))
    take = replace(tracking.take, notes=notes)
    summary = apply_take(face, scene, take, capture.name, options, capture.audio if options.audio else None)
    mark_losses(scene, summary.lost)
    if tracked.request.head or tracked.cloud:
        start = take.times[np.searchsorted(take.times, options.cleanup.start - 1e-6)]
        rate, stretch = frame_rate(scene), time_stretch(scene)
        frames = (summary.first + (take.times - start) * rate) * stretch
        polygons = tracking.person.probes.model.polygons
        head = performer.add_head(scene, face, capture.name, *fitted_head(tracking.person), polygons)
        performer.key_head(head, take, frames)
        if tracked.cloud:
            spans = (summary.first + (tracked.cloud.spans - start) * rate) * stretch
            add_cloud(head, f"{capture.name} Points", performer.to_blender(tracked.cloud.points), spans)
    return summary
