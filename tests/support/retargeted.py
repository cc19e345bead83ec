from itertools import compress
from types import SimpleNamespace

import bpy
import numpy as np

from face_dynamics.core.channels import CHANNELS, INDEX
from face_dynamics.core.takes.cleanup import Performance
from face_dynamics.core.takes.take import unmeasured
from face_dynamics.face_dynamics_addon.retarget.binding import bind
from face_dynamics.face_dynamics_addon.takes.base_animation import TakePlayback


def sample(rotation=np.nan, translation=np.nan, **values):
    """A performance of one sample, in which only what is given was measured."""
    weights = unmeasured(1, 52)
    weights[0, [INDEX[name] for name in values]] = list(values.values())
    pose = np.full((1, 4), rotation, float), np.full((1, 3), translation, float)
    return Performance(np.zeros(1), weights, *pose, np.full(4, np.nan), np.full(3, np.nan))


def retarget(face, **values):
    tracks, used, notes = bind(face).tracks(sample(**values), np.ones(1), TakePlayback(bpy.context.scene).base)
    matched = set(compress(CHANNELS, used))
    left = tuple(sorted(values.keys() - matched))
    return SimpleNamespace(tracks=tracks, notes=notes, matched=tuple(sorted(matched)), left=left)
