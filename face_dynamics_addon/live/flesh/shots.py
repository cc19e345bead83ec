"""The flesh of animation that exists already, solved as Simulate solves it, and kept in memory only.

A take holds detail between frames, and its jitter can be told from movement only by what comes next. With the solution
at hand, scrubbing and playing backwards also show what the bake would.
"""

from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
from bpy.types import Scene

from ....core.arrays import Floats
from ....core.dynamics.controls import Controls
from ....core.dynamics.simulation import simulate
from ...face.face import Face
from ...scene.animation.keyed_controls import constant_controls
from ...scene.clock import frame_rate
from ...scene.temporary import temporarily
from ...simulation.problem import soft_keys_needed
from ...simulation.source import sample_source
from .keys import read_flesh_keys

# Seconds.
_BEFORE, _AFTER = 3, 18  # Of a longer range, only so much is solved around the current frame.
_WARM_UP = 1  # at the start of such a part, which is not shown
_SAME = 2e-3  # Sliders, and matrices over their scale, that differ by less are the same source.


class SolvedShot:
    """Reads the scene, and solves it in a thread. It has to be closed."""

    def __init__(self, face: Face, scene: Scene) -> None:
        fps, whole = frame_rate(scene), (scene.frame_start, scene.frame_end)
        first, last = whole
        if last - first > (_BEFORE + _AFTER) * fps:
            first = max(first, scene.frame_current - round(_BEFORE * fps))
            last = min(last, scene.frame_current + round(_AFTER * fps))
        is_whole = (first, last) == whole
        with nullcontext() if is_whole else temporarily(scene, frame_start=first, frame_end=last):
            source = sample_source(face, scene)
        face = Face(face.obj, source.bones) if source.bones else face
        self._first, self._frames = first, range(first + (first > whole[0]) * round(_WARM_UP * fps), last + 1)
        self._source, self._controls = source.shot, constant_controls(face.obj)
        self.tolerance = soft_keys_needed(face, source.shot)
        self._keys = read_flesh_keys(face, self.tolerance)
        shot = replace(source.shot, values=self._keys.in_order(source.shot.values))
        shot = face.bones.added_to(shot) if face.bones else shot
        controls = replace(self._controls, loop=self._controls.loop and is_whole)
        self._is_closed, self._thread = False, ThreadPoolExecutor(1)
        self.departures = self._thread.submit(
            lambda: simulate(self._keys.model, shot, controls, self._report) - shot.values[shot.on_frames]
        )
        """The future of c - a (F, K)."""

    def has(self, frame: float) -> bool:
        return frame in self._frames

    def fits(self, frame: float, values: Floats, pose: Floats, controls: Controls) -> bool:
        """Whether it was solved for these sliders (K,), this pose (3, 4) of the skull and these controls."""
        if not self.has(frame):
            return False
        shot, sample = self._source, (int(frame) - self._first) * self._source.stride
        constant = replace(controls, **{name: getattr(self._controls, name) for name in shot.keyed})
        changes = values - shot.values[sample], (pose - shot.poses[sample]).ravel() / (np.abs(pose[:, :3]).max() or 1)
        return constant == self._controls and bool(np.abs(np.concatenate(changes)).max() < _SAME)

    def displacement(self, frame: float) -> Floats:
        """(n, 3), at a frame that it has."""
        return self._keys.displacement(self.departures.result()[int(frame) - self._first])

    def close(self) -> None:
        self._is_closed = True
        self._thread.shutdown()

    def _report(self, *_: object) -> None:
        if self._is_closed:
            raise CancelledError
