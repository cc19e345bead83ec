"""The tissue controls that keyframes, strips or drivers animate. They are channels of the face's object."""

from dataclasses import replace
from typing import Any, cast

from bpy.types import Object, Scene

from ....core.arrays import Floats
from ....core.dynamics.controls import KEYABLE, Controls
from ...properties.tissue import tissue_settings
from .playback import Playback, animated_channels

CHANNELS = {name: (f"face_dynamics.{name}", 0) for name in KEYABLE}


def animated_controls(face: Object) -> list[str]:
    """The names of the controls that are animated."""
    animated = animated_channels(face)
    return [name for name, channel in CHANNELS.items() if channel in animated]


def constant_controls(face: Object) -> Controls:
    """The face's controls, with the animated ones at their defaults, so that they are the same at every frame."""
    defaults = {name: getattr(Controls(), name) for name in animated_controls(face)}
    return replace(tissue_settings(face).controls(), **defaults)


def sample_controls(face: Object, scene: Scene, frames: Floats) -> dict[str, Floats]:
    """Each animated control (T,) at the curves' frames (T,), within the range that Blender clamps it to."""
    playback, fields = Playback(scene), cast(Any, tissue_settings(face).bl_rna.properties)
    return {
        name: playback.evaluate(face, *CHANNELS[name], frames).clip(fields[name].hard_min, fields[name].hard_max)
        for name in animated_controls(face)
    }
