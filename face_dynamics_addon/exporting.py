"""From a character's animation, as it now plays, to a take file."""

from pathlib import Path

import numpy as np
from bpy.types import Object, Scene

from ..core.arrays import Floats
from ..core.errors import FaceDynamicsError
from ..core.takes import formats, rotations, sheet
from ..core.takes.take import FACING_CAMERA, Take
from . import posing, retargeting
from .scene.clock import frame_rate, time_stretch
from .scene.playback import Playback
from .scene.take_record import read_sheet
from .scene.takes import follow_bones
from .scene.tracks import Base
from .take_settings import current_take


def export_take(face: Object, scene: Scene, path: Path, file_format: str = "face_dynamics") -> Take:
    """Write the face's animation, and return what was written."""
    take = read_animation(face, scene)
    formats.write_take(take, path, file_format)
    return take


def read_animation(face: Object, scene: Scene) -> Take:
    """What plays, at the current take's own samples or, with no take, at each frame of the scene's range."""
    follow_bones(face)
    listed = current_take(face)
    kept = read_sheet(listed.sheet) if listed else None
    stretch = time_stretch(scene)
    frames = kept.frames if kept else np.arange(scene.frame_start, scene.frame_end + 1) * stretch
    playback = Playback(scene)
    values = _played(face, frames, playback.evaluate, playback.base if kept else playback.rest)
    rotation: Floats = FACING_CAMERA
    translation: Floats = np.zeros(3)
    if kept:
        values = sheet.restore(kept, values)
        rotation, translation = _known(kept.rest_rotation, rotation), _known(kept.rest_translation, translation)
    if np.isnan(values).all():
        raise FaceDynamicsError(f'No key of "{face.name}" stands for a channel. Add some to its mapping.')
    return Take(
        (frames - frames[0]) / (frame_rate(scene) * stretch),
        values[:, sheet.WEIGHTS],
        rotations.multiply(rotation, values[:, sheet.TURNS]),
        translation + rotations.rotate(rotation, values[:, sheet.SHIFTS]),
    )


def _played(face: Object, frames: Floats, evaluate: Base, base: Base) -> Floats:
    """(F, 59): weights, turns and shifts. Bones and objects are read against `base`."""
    weights = retargeting.read_channels(face, frames, evaluate, base)
    turns, shifts, gaze = posing.read_pose(face, frames, evaluate, base)
    return np.hstack([np.where(np.isnan(weights), gaze, weights), turns, shifts])


def _known(values: Floats, otherwise: Floats) -> Floats:
    return otherwise if np.isnan(values).any() else values
