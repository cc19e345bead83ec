"""A rig at rest with its target shapes, ready for poses to be tried on it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import cast

import bpy
import numpy as np

from ....core.arrays import Floats, Indices
from ....core.errors import FaceDynamicsError
from ....core.fitting.landmark_detection import carry_landmarks
from ....core.fitting.landmarks import LANDMARKS
from ....core.poses.pose import ControlChannel
from ....core.skin.roles import Part, part_of
from ...scene.animation.actions import value_path
from ...scene.animation.playback import Playback, animated_channels, read_value
from ...scene.armature.joints import AT_REST, Joint
from ...scene.character import existing_keys
from ...scene.sliders import Slider
from ..control_channels import posed_values, sliders_of
from ..rig import FaceRig
from .detection import detect_landmarks, no_face
from .stage import Stage, staged

_GLANCES = 15  # frames at which a property's animation is read


@dataclass(frozen=True, eq=False)
class RestingRig:
    """In the world."""

    rig: FaceRig
    stage: Stage
    values: dict[Slider, float]
    """Of every slider that can be set."""
    points: Floats
    landmarks: Floats

    def motion(self, offsets: Mapping[ControlChannel, float], vertices: Indices) -> Floats:
        """(n, 3): how far a pose moves the sorted vertices (n,)."""
        values = posed_values(
            self.rig, offsets, lambda owner, path, index, _: np.array([self.values[Slider(owner, path, index)]])
        )
        return np.asarray(self.stage.points(values, vertices) - self.points[vertices])


@contextmanager
def resting(
    rig: FaceRig, bones: list[Joint], channels: list[ControlChannel], landmarks: Floats | None
) -> Iterator[RestingRig]:
    """The rig with its bones and expressions at rest. Landmarks (8, 3) are on the character as it is posed now."""
    if landmarks is not None and not (landmarks.shape == (len(LANDMARKS), 3) and np.isfinite(landmarks).all()):
        raise FaceDynamicsError(f"The landmarks are not {len(LANDMARKS)} finite points. Give points on the face.")
    values = _rest_values(rig, bones, channels)
    with staged(rig.meshes, list(values)) as stage:
        posed = stage.points({})
        stage.rest_at(values)
        points = stage.points({})
        if landmarks is not None:
            landmarks = carry_landmarks(landmarks, posed, points, stage.triangles)
        elif (landmarks := detect_landmarks(rig, points, stage.face_triangles)) is None:
            raise no_face(rig)
        yield RestingRig(rig, stage, values, points, landmarks)


def _rest_values(rig: FaceRig, bones: list[Joint], channels: list[ControlChannel]) -> dict[Slider, float]:
    """Bones are at rest, and expressions and animated sliders too. What shapes the character stays as it is."""
    sliders = [slider for channel in channels for slider in sliders_of(rig, channel)]
    keys = [Slider(existing_keys(obj), value_path(name)) for obj, names in rig.keys.items() for name in names]
    animated = {owner: animated_channels(owner) for owner in {slider.owner for slider in (*sliders, *keys)}}
    values = {slider: read_value(slider.owner, slider.channel) for slider in sliders}
    for slider in (*sliders, *keys):
        is_expression = slider.key and (slider in values or part_of(slider.name) not in {Part.UNKNOWN, Part.BODY})
        if (is_expression or slider.channel in animated[slider.owner]) and not (slider.joint or slider.driver):
            values[slider] = float(np.clip(0 if slider.key else _property_rest(slider), *slider.limits))
    for bone in bones:
        for name in ("location", bone.rotation, "scale"):
            for index, (now, rest) in enumerate(zip(getattr(bone.part, name), AT_REST[name], strict=True)):
                if now != rest:
                    values[Slider(bone.owner, bone.path(name), index)] = rest
    return values


def _property_rest(slider: Slider) -> float:
    """0 or its default, as for "eye open": the one that its animation is mostly nearer to."""
    if not (default := slider.property_settings["default"]):
        return 0
    scene = cast(bpy.types.Scene, bpy.context.scene)
    frames = np.linspace(scene.frame_start, scene.frame_end, _GLANCES)
    usual = np.median(Playback(scene).evaluate(slider.owner, *slider.channel, frames))
    return default if abs(usual - default) < abs(usual) else 0
