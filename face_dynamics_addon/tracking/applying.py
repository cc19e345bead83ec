"""From a video or a depth capture to curves on a character, in two halves: the long one runs in another process."""

from contextlib import closing
from dataclasses import replace

import numpy as np
from bpy.types import Object, Scene

from ...core.arrays import Floats
from ...core.channels import CHANNELS
from ...core.errors import FaceDynamicsError
from ...core.progress import Progress
from ...core.takes.take import FACING_CAMERA, Take
from ...core.tracking.exchange import Answer
from ...core.tracking.exchange import Request as Request
from ..edits import follows_edits
from ..importing import ImportOptions, apply_take, check_take
from ..importing.summary import ImportSummary
from ..properties.takes import current_take
from ..scene.clock import frame_rate, time_stretch
from ..scene.markers import add_markers
from ..scene.sounds import pack_audio
from . import performer
from .point_cloud import add_cloud
from .process import TrackingProcess
from .reference import add_reference

_GLANCE = 0.1  # seconds between looks at the progress


@follows_edits
def check_rig(face: Object, scene: Scene, options: ImportOptions) -> None:
    """Raise if the character could not play a tracked take, by planning one that moves every channel."""
    weights = np.outer([0.0, 1.0], np.ones(len(CHANNELS)))
    trial = Take(np.array([0, 1 / frame_rate(scene)]), weights, np.tile(FACING_CAMERA, (2, 1)), np.zeros((2, 3)))
    untrimmed = replace(options, cleanup=replace(options.cleanup, start=0, end=0), neutral_frame=0)
    check_take(face, scene, trial, "the capture", untrimmed)


def track_request(request: Request, progress: Progress) -> Answer:
    """Wait for the long half. `progress` may raise, to cancel."""
    with closing(TrackingProcess(request)) as job:
        told = job.progress
        while not job.wait(_GLANCE):
            if job.progress != told:
                progress(*(told := job.progress))
        return job.result()


def apply_tracked(
    face: Object, scene: Scene, tracked: Answer, options: ImportOptions, reference: bool = False
) -> ImportSummary:
    """Key the character, mark where the face was lost, and add the performer's head, points and footage if asked."""
    take, name = tracked.take, tracked.name
    summary = apply_take(face, scene, take, name, options, tracked.audio if options.audio else None)
    for first, last in summary.lost:
        add_markers(scene, [("Face lost", int(np.floor(first))), ("End of loss", int(np.ceil(last)))])
    if tracked.footage and (sound := current_take(face).sound):
        pack_audio(sound)  # Or Pack Resources would pack the whole video as the sound.
    start = take.times[np.searchsorted(take.times, options.cleanup.start - 1e-6)]

    def frames_at(seconds: Floats) -> Floats:
        return (summary.first + (seconds - start) * frame_rate(scene)) * time_stretch(scene)

    if tracked.head:
        head = performer.add_head(scene, face, name, *tracked.head)
        performer.key_head(head, take, frames_at(take.times))
        if tracked.cloud:
            points, seconds = tracked.cloud
            add_cloud(head, f"{name} Points", performer.to_blender(points), frames_at(seconds))
    if reference and tracked.footage and take.interval:
        span = np.array([start, start + summary.seconds])
        try:
            add_reference(scene, face, name, tracked.footage, span, frames_at(span), 1 / take.interval)
        except FaceDynamicsError as error:
            return summary.noting([str(error)])
    return summary
