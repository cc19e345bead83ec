"""From a character's animation, as it now plays, to a take file."""

from pathlib import Path

import numpy as np
from bpy.types import Object, Scene

from ...core.arrays import Floats
from ...core.errors import FaceDynamicsError
from ...core.geometry import rotations
from ...core.takes import formats, metadata
from ...core.takes.take import FACING_CAMERA, Take
from .. import edits, takes
from ..bakes import bake_record
from ..properties.takes import current_take
from ..retarget.binding import bind
from ..retarget.preview_record import end_preview
from ..scene.animation.tracks import Base
from ..scene.clock import frame_rate, time_stretch
from ..takes.base_animation import TakePlayback
from ..takes.layering import played_poses
from ..takes.placement import take_timing
from ..takes.take_record import read_metadata


@edits.follows_edits
def export_take(face: Object, scene: Scene, path: Path, file_format: str = "face_dynamics") -> Take:
    """Bring the takes and a playing bake up to date, write what plays to `path`, and return that.

    `file_format` is "face_dynamics" or "live_link_face". Raises FaceDynamicsError if no key stands for a channel, if
    the file cannot be written, or if an edited bake is out of date.
    """
    end_preview(face, scene)
    if bake_record.is_baked(face):
        from ..simulation import update_bake  # It loads the solver.

        update_bake(face, scene)
    else:
        takes.update_takes(face, scene)
    take = read_animation(face, scene)
    formats.write_take(take, path, file_format)
    return take


def read_animation(face: Object, scene: Scene) -> Take:
    """What plays now, at the current take's own samples or, with no take, at each frame of the scene's range.

    It changes nothing. Raises FaceDynamicsError if no key stands for a channel, or if the result would be wrong
    because the rig or the animation under a take was edited since our last job.
    """
    if edits.has_renames(face) or takes.joints_are_stale(face):
        raise FaceDynamicsError(
            f'The rig of "{face.name}", or the animation under its take, has been edited. '
            "Press the take again, or use export_take, which brings it up to date."
        )
    listed = current_take(face)
    kept = read_metadata(listed.sheet) if listed else None
    stretch, playback = time_stretch(scene), TakePlayback(scene)

    def read(frames: Floats, base: Base) -> Floats:
        poses, prior = played_poses(face, frames)
        return bind(face, poses).read(frames, playback.evaluate, base, prior)

    if not listed or not kept:
        frames = np.arange(scene.frame_start, scene.frame_end + 1) * stretch
        values = read(frames, playback.rest)
    elif (timing := take_timing(face, listed.name)).is_linear:
        played = timing.plays(timing.place(kept.frames))
        frames = timing.place(kept.frames).clip(timing.first, timing.last)
        values = metadata.restore(kept, read(frames, playback.base))
        frames, values = frames[played], values[played]
    else:
        frames = np.arange(*np.add(takes.frame_span(face, scene, listed.name), (0, 1))) * stretch
        values = read(frames, playback.base)
    rotation = kept.rest_rotation if kept and not np.isnan(kept.rest_rotation).any() else FACING_CAMERA
    translation = kept.rest_translation if kept and not np.isnan(kept.rest_translation).any() else np.zeros(3)
    if np.isnan(values).all():
        raise FaceDynamicsError(f'No key of "{face.name}" stands for a channel. Add some to its mapping.')
    return Take(
        (frames - frames[0]) / (frame_rate(scene) * stretch),
        values[:, metadata.WEIGHTS],
        rotations.multiply(rotation, values[:, metadata.ROTATIONS]),
        translation + rotations.rotate(rotation, values[:, metadata.TRANSLATIONS]),
    )
