"""The controls that a face's poses move: tracks for a take, within the controls' limits, and the way back."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.channels import CHANNELS
from ...core.geometry.rotation_modes import from_channels, to_channels
from ...core.poses.pose import TRANSFORMS, ControlChannel, add_rotation
from ...core.retarget.links import Link
from ...core.retarget.pose_mixing import mix_poses, pose_matrix, unmix_poses
from ..scene.animation.tracks import Base, Track, laid_over
from ..scene.armature.joints import Joint
from ..scene.armature.limits import local_limits
from ..scene.sliders import Slider
from .control_channels import is_free, joint_of, read_offsets, read_sliders, sliders_of
from .rig import FaceRig

_STILL = 1e-6
_SLACK = 1.5  # A quaternion's four curves are reduced one by one, and their errors add.


def playable(rig: FaceRig, controls: Iterable[ControlChannel]) -> list[ControlChannel]:
    """Those of the controls that a pose may key: free ones that head motion and gaze do not have."""
    free = [each for each in dict.fromkeys(controls) if is_free(rig, each)]
    taken = _head_and_eyes(rig) if any(each.kind in TRANSFORMS for each in free) else set()
    return [each for each in free if each.kind not in TRANSFORMS or joint_of(rig, each) not in taken]


class Prior(NamedTuple):
    """What takes gave the poses, before any edit to their curves."""

    weights: Floats
    """(S, 52)"""
    tolerance: float
    """Of the key reduction."""


class PosedControls:
    """It looks each control up once, so that a live stream can ask for one sample after another."""

    def __init__(self, rig: FaceRig, links: Sequence[Link], replaced: Collection[Slider] = ()) -> None:
        """`replaced` are the sliders that other links set outright."""
        named = dict.fromkeys(control for link in links for control, _ in link.pose.offsets)
        self._rig, self._replaced, self.controls = rig, replaced, playable(rig, named)
        self.left_out = list(named.keys() - set(self.controls))
        self._matrix = pose_matrix(links, self.controls)
        self.channels = {name for name, row in zip(CHANNELS, self._matrix, strict=True) if row.any()}
        self._sliders = [[at for at in sliders_of(rig, each) if not at.driver] for each in self.controls]
        self._plain: list[tuple[int, Track, Floats]] = []
        turns: defaultdict[Joint, dict[int, int]] = defaultdict(dict)
        for row, (control, sliders) in enumerate(zip(self.controls, self._sliders, strict=True)):
            joint = joint_of(rig, control) if control.kind in TRANSFORMS else None
            if joint and len(sliders) > 1:
                turns[joint][control.axis] = row
            else:
                for slider in sliders:
                    limits = local_limits(joint, control.kind)[:, control.axis] if joint else np.array(slider.limits)
                    self._plain.append((row, _blank(slider, adds=slider not in replaced), limits))
        self._turns = [_Turn(joint, rows, self._sliders[min(rows.values())]) for joint, rows in turns.items()]

    def sliders(self, channels: Collection[str] = CHANNELS) -> list[Slider]:
        """What the poses of these channels move."""
        moved = map(np.any, self._matrix[np.isin(CHANNELS, list(channels))].T)
        return list(dict.fromkeys(slider for sliders in compress(self._sliders, moved) for slider in sliders))

    def tracks(self, weights: Floats, frames: Floats, base: Base) -> list[Track]:
        """Tracks that add the poses, at weights (S, 52), to the animation `base` at frames (S,)."""
        offsets, tracks = mix_poses(self._matrix, weights), []
        for row, track, limits in self._plain:
            before = base(track.owner, track.path, track.index, frames)
            tracks.append(replace(track, values=_limited(before + offsets[row], before, limits)))
        return tracks + [track for turn in self._turns for track in turn.tracks(offsets, frames, base)]

    def read(self, frames: Floats, evaluate: Base, base: Base, prior: Prior | None, shared: set[Slider]) -> Floats:
        """(S, 52): the weights nearest to `prior`, or to none, whose poses add to `base` what `evaluate` does.

        The `shared` sliders, which other links move too, are not read.
        """
        weights = np.nan_to_num(prior.weights) if prior else np.zeros((len(frames), len(CHANNELS)))
        expected = laid_over(self.tracks(weights, frames, base), base)
        found, known = (read_offsets(self._rig, self.controls, frames, each, base) for each in (evaluate, expected))
        own = np.array([shared.isdisjoint(sliders) for sliders in self._sliders])
        residuals = np.array([found[each] - known[each] for each in self.controls]) * own[:, None]
        if prior and prior.tolerance:  # What the reduction explains is no edit. Poses that are alike would magnify it.
            ranges = np.array([1 if each.kind == "key" else np.ptp(known[each]) for each in self.controls])
            residuals[np.abs(residuals) <= _SLACK * prior.tolerance * ranges[:, None]] = 0
        return unmix_poses(self._matrix, self.controls, residuals, weights)

    def added_to_replaced(self, weights: Floats) -> dict[Slider, Floats]:
        """What the poses add (S,), at weights (S, 52), to each slider that other links set."""
        rows = zip(self._sliders, np.nan_to_num(mix_poses(self._matrix, weights)), strict=True)
        return {slider: offsets for sliders, offsets in rows for slider in sliders if slider in self._replaced}


class _Turn:
    """A control whose rotation is a quaternion, or an axis and an angle, so that its three offsets go together."""

    def __init__(self, joint: Joint, rows: dict[int, int], sliders: list[Slider]) -> None:
        self._rows, self._sliders, self._mode = rows, sliders, joint.part.rotation_mode
        self._limits, self._locked = local_limits(joint, "rotation"), [False, *joint.part.lock_rotation]
        self._locks_parts = self._mode == "QUATERNION" and joint.part.lock_rotations_4d
        self._blanks = [_blank(slider, adds=True) for slider in sliders]

    def tracks(self, offsets: Floats, frames: Floats, base: Base) -> list[Track]:
        own, turn = offsets[list(self._rows.values())], np.zeros((len(frames), 3))
        turn[:, list(self._rows)] = np.nan_to_num(own).T
        before = read_sliders(self._sliders, frames, base)
        values = add_rotation(before, turn, self._mode)
        if np.isfinite(self._limits).any():
            start, end = (to_channels(from_channels(each, self._mode), "XYZ", 0 * turn) for each in (before, values))
            values = to_channels(from_channels(_limited(end, start, self._limits), "XYZ"), self._mode, before)
        idle = self._locked & ((np.abs(values - before).max(axis=0) < _STILL) | self._locks_parts)
        values[np.isnan(own).all(axis=0)] = np.nan
        return [replace(track, values=values[:, track.index]) for track in compress(self._blanks, ~idle)]


def _head_and_eyes(rig: FaceRig) -> set[Joint]:
    """What head motion and gaze key, and all that carries those, such as the spine and a target for both eyes."""
    return {above for joint in rig.skeleton.controls() for above in joint.lineage()}


def _blank(slider: Slider, adds: bool) -> Track:
    return Track(slider.owner, *slider.channel, np.empty(0), slider.group, slider.name, adds)


def _limited(values: Floats, before: Floats, limits: Floats) -> Floats:
    """Within the limits, or no further beyond them than the animator's own values `before` are."""
    return np.asarray(np.minimum(np.maximum(values, np.minimum(limits[0], before)), np.maximum(limits[1], before)))
