"""Following one face while Live Flesh shows on it: which clock runs, and which solver answers."""

import math
import time
from typing import NamedTuple

import numpy as np
from bpy.types import Depsgraph, Object, Scene

from ....core.arrays import Floats
from ....core.channels import STILL
from ....core.dynamics import soft_keys
from ....core.dynamics.causal import CausalSolver
from ....core.dynamics.controls import Controls
from ...face.anatomy import find_bound_meshes
from ...face.face import Face
from ...properties.takes import current_take
from ...properties.tissue import tissue_settings
from ...scene.character import key_names, keys_of
from ...scene.clock import frame_rate
from ...simulation.bones.skinning import find_skinning
from ...simulation.skull import skull_bones
from .. import transport
from ..connection import Connection
from ..state import connections
from .bones import LiveBones
from .display import FleshDisplay
from .keys import read_flesh_keys
from .shots import SolvedShot

# Seconds.
_PAUSE = 0.1  # A performer who sends nothing for so long leaves the flesh to settle by the clock.
_LEAST_SETTLING = 0.3


class _Source(NamedTuple):
    values: Floats
    """(K,): the mesh's own sliders."""
    bones: Floats
    """The values of the bones' shapes."""
    pose: Floats
    controls: Controls

    def equals(self, other: "_Source") -> bool:
        return all(map(np.array_equal, self[:3], other[:3])) and self.controls == other.controls


class FleshPreview:
    """It lasts until the face's mesh or keys change, and has to be closed.

    Time is that of the frames while they change, or else the performer's, or else the clock's. So the flesh holds
    still on the frame where the animator stops, and settles after they let go of a slider.
    """

    def __init__(self, obj: Object, scene: Scene) -> None:
        self.obj, self.scene, self._face = obj, scene, Face(obj)
        skin, skull = self._face.anatomy.skin, skull_bones(self._face)
        skinning = find_skinning(self._face, skull)
        self._bones = skinning and LiveBones(skinning, scene)
        boned = Face(obj, self._bones.motion) if self._bones else self._face
        self._coarse, self._fine = (read_flesh_keys(boned, each) for each in (soft_keys.COARSE, soft_keys.FINE))
        self._keys, self._key_count = self._coarse, len(key_names(obj))
        meshes = {obj: (skin.spread, np.eye(3))} | find_bound_meshes(obj, skin)
        self.display = FleshDisplay(obj, meshes, skull)
        self.shot: SolvedShot | None = None
        self.wants_shot = True
        self._solver: CausalSolver | None = None
        self._source: _Source | None = None
        self._frame, self._solved_frame, self._performed = scene.frame_current_final, math.nan, math.nan
        self._departures: Floats = np.zeros(len(self._keys.shapes))
        self._stepped_at = self._performed_at = self._changed_at = -math.inf
        self._is_settling = False

    @property
    def quiet_for(self) -> float:
        """Seconds since the user changed a pose or a setting."""
        return time.monotonic() - self._changed_at

    def solve_shot(self) -> None:
        self.drop_shot()
        self.shot, self.wants_shot = SolvedShot(self._face, self.scene), False
        self._use_keys(head_moves=self.shot.tolerance == soft_keys.FINE)

    def drop_shot(self) -> None:
        if self.shot:
            self.shot.close()
        self.shot, self._solved_frame = None, math.nan

    def keyframes_changed(self) -> None:
        """The frame that is held may depend on them, even if its own pose is the same."""
        self.drop_shot()
        self.wants_shot, self._changed_at = True, time.monotonic()

    def close(self) -> None:
        self.drop_shot()
        self.display.remove()

    def frame_changing(self) -> None:
        """Before Blender evaluates a frame. What is solved already shows in that one pass."""
        self._show_solved(self.scene.frame_current_final)

    def follow(self, graph: Depsgraph, ticking: bool = False) -> None:
        """After Blender has evaluated the scene. A timer that is `ticking` also moves the flesh by the clock."""
        now, frame, connection = time.monotonic(), self.scene.frame_current_final, connections.get(self.obj.session_uid)
        performed = connection.performer.elapsed if connection else math.nan
        if (frames := abs(frame - self._frame)) or transport.is_playing(self.scene):
            interval = frames / frame_rate(self.scene)
        elif connection and performed != self._performed:
            interval, self._performed_at = math.inf if math.isnan(self._performed) else performed - self._performed, now
        else:
            interval = (now - self._stepped_at) * (ticking and now - self._performed_at > _PAUSE)
        if not interval:
            return
        before, source = self._source, self._read(graph)
        if len(source.values) != self._key_count:  # A key was added or deleted, and a new preview will take over.
            return
        if not all(np.isfinite(each).all() for each in (source.values, source.bones, source.pose)):
            return
        self._source, self._frame, self._performed, self._stepped_at = source, frame, performed, now

        is_edited = not frames and not (before and source.equals(before))
        if before and (is_edited or not source.controls.has_tissue_of(before.controls)):
            self._changed_at = now
        self._is_settling = not frames and (self._is_settling or is_edited)
        fits = not connection and self.shot and self.shot.fits(frame, source.values, source.pose, source.controls)
        if fits and not self._is_settling and self._show_solved(frame):
            self._solver = None
            return
        if not fits and (frames or (before and source.controls != before.controls)):
            self.drop_shot()
            self.wants_shot = True
        if frames or self._is_settling:
            self._advance(interval, before or source, source, connection)
            self._performed_at += time.monotonic() - now  # Setting up a solver is no pause of the performer's.

    def _advance(self, interval: float, before: _Source, source: _Source, connection: Connection | None) -> None:
        tracked, lost = bool(connection or current_take(self.obj)), bool(connection and connection.performer.is_lost)
        if not np.array_equal(before.pose, source.pose):
            self._use_keys(head_moves=True)
        if not self._solver or self._solver.tracked != tracked:
            self._solver = CausalSolver(self._keys.model, tracked)
            self._solver.advance(math.inf, self._with_bones(before), before.pose, source.controls)
        departures = self._solver.advance(interval, self._with_bones(source), source.pose, source.controls, lost)
        if self.quiet_for > _LEAST_SETTLING and np.abs(departures - self._departures).max(initial=0) < STILL:
            self._is_settling = False
        self._departures, self._solved_frame = departures, math.nan
        self.display.show(self._keys.displacement(departures))

    def _use_keys(self, head_moves: bool) -> None:
        """Those that Simulate would use. It adds fewer for a still head."""
        if (keys := self._fine if head_moves else self._coarse) is not self._keys:
            self._keys, self._solver, self._departures = keys, None, np.zeros(len(keys.shapes))

    def _with_bones(self, source: _Source) -> Floats:
        return np.concatenate([self._keys.in_order(source.values), source.bones])

    def _show_solved(self, frame: float) -> bool:
        """Whether the shot has the frame, and is solved by now."""
        if not (self.shot and self.shot.has(frame) and self.shot.departures.done()):
            return False
        if frame != self._solved_frame:
            self._solved_frame = frame
            self.display.show(self.shot.displacement(frame))
        return True

    def _read(self, graph: Depsgraph) -> _Source:
        keys = keys_of(self.obj)
        values = np.zeros(len(keys.key_blocks) if keys else 1, np.float32)
        if keys:
            keys.evaluated_get(graph).key_blocks.foreach_get("value", values)
        controls = tissue_settings(self.obj.evaluated_get(graph)).controls()
        bones = self._bones.values(graph) if self._bones else np.empty(0)
        return _Source(values[1:], bones, self.display.skull_pose(graph), controls)
