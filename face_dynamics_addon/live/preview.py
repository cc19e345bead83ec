"""A pose that is only shown: putting it on a rig, and taking it off again.

Each data-block that shows one holds its own values in a custom property. So a copy of it, an undo step or an
auto-save that caught the pose also has what is needed to take it off.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import cast

import bpy
import numpy as np
from bpy.types import ID, Object, Scene

from ...core.arrays import Floats
from ...core.takes.cleanup import Performance
from ..retarget.binding import Binding
from ..retarget.preview_record import put_back
from ..scene.animation.playback import read_value
from ..scene.sliders import Slider, set_sliders
from ..takes.base_animation import TakePlayback
from .state import OWN_VALUES, previewed

_AUTO_KEYING = "tool_settings.use_keyframe_insert_auto"


class PosePreview(Binding):
    """A binding whose `show` can be undone by `restore_all`. The head turns from its pose under any take."""

    def __init__(self, face: Object, scene: Scene) -> None:
        super().__init__(face)
        self._scene, self._first_pose = scene, self._base
        self._bases: dict[Slider, float] = {}
        self._own: dict[Slider, float] = {}
        self._remembered = 0
        self._playback: TakePlayback | None = None
        self._is_busy = False

    def show(self, sample: Performance) -> None:
        """Pose the rig. Auto-keying is off meanwhile, since Blender keys whatever a control shows."""
        if self.face.get(OWN_VALUES) is None:  # It was restored, and the user may have changed the rig since.
            self.face[OWN_VALUES], self._applied, self._remembered, self._seen = "[]", {}, 0, set()
            self._own = {slider: read_value(slider.owner, slider.channel) for slider in self._bases}
        if self._scene.tool_settings.use_keyframe_insert_auto:
            remember({Slider(self._scene, _AUTO_KEYING): True})
            self._scene.tool_settings.use_keyframe_insert_auto = False
        self._is_busy = True
        try:
            self.apply(sample)
        finally:
            self._is_busy, self._playback = False, None
            if len(self._applied) > self._remembered:
                remember({slider: self._own[slider] for slider in self._applied})
                self._remembered = len(self._applied)
                bpy.context.view_layer.update()  # Trying out new controls has Blender play their animation once more.
                set_sliders(self._applied)

    def show_again(self, scene: Scene) -> None:
        """After a change of frame, which plays the rig's own animation."""
        if scene == self._scene and not self._is_busy and self.face.get(OWN_VALUES):
            set_sliders(self._applied)

    def bound_again(self) -> "PosePreview":
        """For a rig that was edited. What was measured is kept."""
        preview = PosePreview(self.face, self._scene)
        if self.is_measured:
            preview.use_measured(self.rig.measured)
        return preview

    def widen_keys(self) -> None:
        if keys := self._one_way_keys():
            remember({Slider(cast(ID, key.id_data), key.path_from_id("slider_min")): key.slider_min for key in keys})
            super().widen_keys()

    def _base(self, owner: ID, path: str, index: int, frames: Floats) -> Floats:
        """A channel is asked for before it is first written, which is when its own value is read."""
        if (slider := Slider(owner, path, index)) not in self._bases:
            self._playback = self._playback or TakePlayback(self._scene)
            self._own[slider] = read_value(owner, slider.channel)
            now = np.array([self._scene.frame_current_final])
            self._bases[slider] = float(self._playback.base(owner, path, index, now)[0])
        return np.full(len(frames), self._bases[slider])


def remember(values: Mapping[Slider, float]) -> None:
    """Keep sliders' own values for `restore_all`. What is kept already stays."""
    for owner in {slider.owner for slider in values}:
        own = {slider: value for slider, value in values.items() if slider.owner == owner} | _own_values(owner)
        owner[OWN_VALUES] = json.dumps([(*slider.channel, value) for slider, value in own.items()])


def restore_all(scene: Scene) -> None:
    """Take every preview off. An animated channel gets what it plays on the scene's frame."""
    for owner in previewed():
        put_back(scene, _own_values(owner))
        del owner[OWN_VALUES]


def _own_values(owner: ID) -> dict[Slider, float]:
    with suppress(KeyError, ValueError, TypeError):  # There are none, or they are damaged.
        return {
            Slider(owner, str(path), int(index)): float(value) for path, index, value in json.loads(owner[OWN_VALUES])
        }
    return {}
