"""A muscle preview is the bake of a face with no animation yet. Keyframes added to it start the source."""

from collections.abc import Mapping

import numpy as np
from bpy.types import Action

from ..scene.animation import actions
from . import bake_record
from .switch import Bake

_POINTS = "face_dynamics_rehearsal"


def mark(bake: Action) -> None:
    """Remember the bake's keyframes, so that the user's can be told from them."""
    curves = actions.value_curves(actions.first_bag(bake))
    bake[_POINTS] = {name: actions.read_points(curve).ravel().tolist() for name, curve in curves.items()}


def is_marked(bake: Action | None) -> bool:
    """Whether the bake is one that `mark` was given."""
    return bool(bake and bake.get(_POINTS) is not None)


def rename(bake: Action, names: Mapping[str, str]) -> None:
    """Follow keys from old names to new ones."""
    if (points := bake.get(_POINTS)) is not None:
        bake[_POINTS] = {names.get(name, name): values for name, values in points.to_dict().items()}


def adopt_keyframes(bake: Bake) -> None:
    """With the source showing, copy to it what the user keyed while a preview played."""
    if not is_marked(bake.action) or bake_record.fingerprints(bake.action) == bake.record.fingerprints:
        return
    baked, adopted = bake.action[_POINTS], False
    for name, curve in actions.value_curves(bake.bag).items():
        ours = set(map(tuple, np.reshape(baked.get(name, ()), (-1, 2)).tolist()))
        block = bake.keys.key_blocks.get(name)
        for frame, value in actions.read_points(curve).tolist():
            if block and (frame, value) not in ours:
                block.value, adopted = value, True
                block.keyframe_insert("value", frame=frame)
    if adopted:
        mark(bake.action)
        bake.record.fingerprints = bake_record.fingerprints(bake.action)
        bake.save()
