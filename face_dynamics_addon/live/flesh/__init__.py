"""Live Flesh: the dynamics as a preview, while the animator works. Nothing of it is keyed, rendered or saved.

It is on for a face until it is turned off or a file is opened. Meanwhile its preview is hidden whenever it could be
taken for the user's own data, and `advance_all`, which a timer calls, shows it again.
"""

import math
import time
from collections.abc import Callable
from typing import Any

import bpy
from bpy.types import Depsgraph, Object, Scene

from ....core.errors import FaceDynamicsError
from ...scene.animation.stepping import dependencies, needs_own_scene
from ...scene.armature.joints import hides_pose
from ...scene.mesh.reading import skinning_modifiers
from .. import transport
from ..state import connections, flesh_faults, live_flesh
from .display import remove_displays
from .keys import key_settings
from .preview import FleshPreview
from .waiting import is_hiding_time, modal_operators, reason_to_wait

_CHECK = 0.25  # seconds between looks at the keys' settings
_IN_A_MENU = 20  # seconds that a menu is thought to stay open
_QUIET = 0.5  # seconds without an edit before the shot is read
_PATIENCE = 10  # Reading the shot holds Blender up, so the next reading waits this many times as long as the last took.


class LiveFlesh:
    """It knows its face and scene by their `session_uid`, which outlasts undo."""

    def __init__(self, face: Object, scene: Scene) -> None:
        self.uid, self.scene_uid = face.session_uid, scene.session_uid
        self.preview: FleshPreview | None = None
        self._shown_for = self._last_seen = _state_of(face)
        self._checked_at = self._read_after = self._in_menu_until = 0.0
        self.waits = ""
        """Its `reason_to_wait`."""

    def file_menu_opened(self) -> None:
        """Blender does not tell when it closes again."""
        self._checked_at, self._in_menu_until = -math.inf, time.monotonic() + _IN_A_MENU

    def advance(self, check: bool = False) -> None:
        """With `check`, the keys' settings are looked at even if that was just done."""
        if is_hiding_time():
            self.hide()
            return
        if check or time.monotonic() - self._checked_at > _CHECK:
            self._checked_at = time.monotonic()
            self._check()
        if preview := self.preview:
            layer = transport.view_layer_of(preview.scene)
            if self._may_read_shot(preview):
                self._read_shot(preview)
            layer.update()
            assert layer.depsgraph
            preview.follow(layer.depsgraph, ticking=True)

    def hide(self) -> None:
        preview, self.preview = self.preview, None
        if preview:
            preview.close()

    def close(self) -> None:
        live_flesh.pop(self.uid, None)
        self.hide()

    def _check(self) -> None:
        """Show the preview for the face as it is, once that has stopped changing."""
        scene = next((each for each in bpy.data.scenes if each.session_uid == self.scene_uid), None)
        face = next((each for each in scene.objects if each.session_uid == self.uid), None) if scene else None
        if not scene or not face:
            self.close()
            return
        seen, self._last_seen = self._last_seen, _state_of(face)
        self.waits = reason_to_wait(face, time.monotonic() < self._in_menu_until)
        if self.waits:
            self.hide()
        elif seen == self._last_seen and not modal_operators():
            if seen != self._shown_for or not (self.preview and self.preview.display.is_whole):
                self.hide()
            self.preview, self._shown_for = self.preview or FleshPreview(face, scene), seen

    def _may_read_shot(self, preview: FleshPreview) -> bool:
        scene = preview.scene
        wanted = preview.wants_shot and scene.frame_start <= scene.frame_current <= scene.frame_end
        waited = preview.quiet_for > _QUIET and time.monotonic() > self._read_after
        is_free = wanted and waited and self.uid not in connections and not modal_operators()
        return is_free and _state_of(preview.obj) == self._shown_for

    def _read_shot(self, preview: FleshPreview) -> None:
        """Not if the user's own scene would have to be stepped through, which loses poses that have no key yet."""
        start, preview.wants_shot = time.monotonic(), False
        if not needs_own_scene(dependencies([preview.obj])):
            preview.solve_shot()
        self._read_after = time.monotonic() + _PATIENCE * (time.monotonic() - start)


def turn_on(face: Object, scene: Scene) -> None:
    """Raises FaceDynamicsError if the face cannot be simulated."""
    flesh = LiveFlesh(face, scene)
    flesh.advance(check=True)
    live_flesh[flesh.uid] = flesh
    flesh_faults.pop(flesh.uid, None)


def advance_all(check: bool = False) -> None:
    for flesh in list(live_flesh.values()):
        _guarded(flesh, LiveFlesh.advance, flesh, check)


def frame_changing(scene: Scene) -> None:
    for flesh, preview in _previews_in(scene):
        if flesh.uid not in connections:
            _guarded(flesh, preview.frame_changing)


def evaluating(scene: Scene) -> None:
    for flesh, preview in _previews_in(scene):
        _guarded(flesh, preview.display.withdraw_if_converting)


def evaluated(graph: Depsgraph, by_frame: bool) -> None:
    """After a change of frame or an edit. A performer's pose is put back after a change of frame, and read later."""
    for flesh, preview in _previews_in(graph.scene) if graph.scene and graph.mode == "VIEWPORT" else ():
        if not by_frame and graph.id_type_updated("ACTION"):
            preview.keyframes_changed()
        if by_frame != (flesh.uid in connections):
            _guarded(flesh, preview.follow, graph)


def hide_all() -> None:
    for flesh in live_flesh.values():
        flesh.hide()
    remove_displays()


def _previews_in(scene: Scene) -> list[tuple[LiveFlesh, FleshPreview]]:
    shown = [] if bpy.app.is_job_running("RENDER") else [each for each in live_flesh.values() if each.preview]
    return [(each, each.preview) for each in shown if each.scene_uid == scene.session_uid]


def _guarded(flesh: LiveFlesh, step: Callable[..., None], *arguments: Any) -> None:
    try:
        step(*arguments)
    except ReferenceError:  # Part of the character was deleted or renamed. The next check shows what is left.
        flesh.hide()
    except FaceDynamicsError as error:
        flesh_faults[flesh.uid] = str(error)
        flesh.close()
    except BaseException:
        flesh.close()
        raise


def _state_of(face: Object) -> list[object]:
    """It changes with the keys' settings, Rest Position, a performer's poses, and operators that may reshape it."""
    done = [each.as_pointer() for each in bpy.context.window_manager.operators if each.bl_idname.startswith("OBJECT_")]
    connection, resting = connections.get(face.session_uid), list(map(hides_pose, skinning_modifiers(face)))
    return [key_settings(face), resting, done[-1:], connection.preview.routing.poses.channels if connection else set()]
