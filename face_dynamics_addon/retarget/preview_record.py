"""What a preview of one channel has set on a rig, so that it can be blended and taken off again."""

import json
from collections.abc import Mapping
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Object, Scene

from ...core.errors import FaceDynamicsError, require_readable
from ..properties.mapping import mapping_settings
from ..scene.animation.playback import Playback, animated_channels, exists
from ..scene.character import armature_of
from ..scene.sliders import Slider, set_sliders

FORMAT_VERSION = 1

_LISTS = {"OBJECT": "objects", "KEY": "shape_keys", "ARMATURE": "armatures", "MESH": "meshes"}


class Held(NamedTuple):
    """One slider's values."""

    own: float
    """Without any take or preview."""
    start: float
    end: float
    """With the previewed channel at 0, and at 1."""


def write_held(face: Object, held: Mapping[Slider, Held]) -> None:
    """The face's armature is stored with no name, so that it can be renamed or copied meanwhile."""
    armature = armature_of(face)
    rows = [
        (at.owner.id_type, "" if at.owner == armature else at.owner.name, *at.channel, *each)
        for at, each in held.items()
        if at.owner.id_type in _LISTS
    ]
    mapping_settings(face).held = json.dumps({"version": FORMAT_VERSION, "sliders": rows})


def read_held(face: Object) -> dict[Slider, Held]:
    """Empty while there is no preview."""
    if not (text := mapping_settings(face).held):
        return {}
    try:
        fields, armature = json.loads(text), armature_of(face)
        require_readable(fields["version"], FORMAT_VERSION, f'The preview on "{face.name}"')
        return {
            Slider(owner, path, index): Held(*values)
            for kind, name, path, index, *values in fields["sliders"]
            if (owner := getattr(bpy.data, _LISTS[kind]).get((name, None)) if name else armature)
        }
    except (ValueError, TypeError, KeyError) as error:
        raise FaceDynamicsError(f'"face_dynamics_mapping.held" of "{face.name}" is damaged. Empty it.') from error


def end_preview(face: Object, scene: Scene) -> None:
    """Put the controls back as they were before the preview, if there is one."""
    if (settings := mapping_settings(face)).held:
        put_back(scene, {slider: each.own for slider, each in read_held(face).items()})
        settings.held, settings.preview = "", 0


def put_back(scene: Scene, values: Mapping[Slider, float]) -> None:
    """Set the sliders to these values or, if they are animated, to what they play on the current frame."""
    playback, frames = Playback(scene), np.array([scene.frame_current_final])
    animated = {owner: animated_channels(owner) for owner in {slider.owner for slider in values}}
    keyed = (at for at in values if at.channel in animated[at.owner] and exists(at.owner, at.channel))
    set_sliders({**values, **{at: float(playback.evaluate(at.owner, *at.channel, frames)[0]) for at in keyed}})
