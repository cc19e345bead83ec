"""Keying a sample head as an animator would, with Blender's default easing."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from bpy.types import Object

from ..scene.animation.actions import value_path
from ..scene.character import mesh_of

FPS = 24
"""Times here are in frames at this rate, counted from 0."""
NECK_SHARE = 0.3  # of each turn of the head

Keyframes = Mapping[int, float]


@dataclass(frozen=True)
class Timeline:
    """Where a performance starts in a scene, and that scene's frame rate."""

    start: int
    fps: float

    def frame(self, time: int) -> float:
        return self.start + time * self.fps / FPS


def both_sides(**sliders: Keyframes) -> dict[str, Keyframes]:
    """The same keyframes for the left and the right key of each name."""
    return {name + side: keyframes for name, keyframes in sliders.items() for side in ("Left", "Right")}


def key_sliders(face: Object, sliders: Mapping[str, Keyframes], timing: Timeline) -> None:
    keys = mesh_of(face).shape_keys
    for name, keyframes in sliders.items():
        for time, value in keyframes.items():
            keys.key_blocks[name].value = value
            keys.keyframe_insert(value_path(name), frame=timing.frame(time))


def key_head(face: Object, angles: Mapping[int, tuple[float, float, float]], timing: Timeline) -> None:
    """Key the neck and head bones, from the nod (down), turn (to its left) and tilt at each time, in degrees."""
    for name, share in (("neck", NECK_SHARE), ("head", 1 - NECK_SHARE)):
        bone = face.parent.pose.bones[name]
        bone.rotation_mode = "XYZ"
        for time, degrees in angles.items():
            bone.rotation_euler = [share * math.radians(angle) for angle in degrees]
            bone.keyframe_insert("rotation_euler", frame=timing.frame(time))
