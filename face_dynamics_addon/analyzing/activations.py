"""The activations behind a face's animation, of its keys and of the 52 channels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from bpy.types import ID, Object, Scene

from ...core.analysis.activations import by_blocks, simulated_activations, take_activations
from ...core.analysis.analysis import PRIORS
from ...core.analysis.channel_fit import ChannelFit, fit_channels, stabilise
from ...core.analysis.subject import standard_subject
from ...core.arrays import Floats, Indices, Mask
from ...core.channels import CHANNELS, STILL
from ...core.checksum import checksum
from ...core.dynamics.inverse import LEAST_FRAMES, find_activations
from ...core.dynamics.reduced_model import Role
from ...core.dynamics.shots.shot import Shot
from ...core.errors import FaceDynamicsError
from ...core.geometry.surface import lengths, nearest_points
from ...core.takes.metadata import WEIGHTS
from ..bakes import bake_record, baking
from ..face import cache
from ..face.face import Face
from ..face.soft_key_records import Kind, added_key_names
from ..properties.takes import current_take
from ..retarget.binding import Binding, bind
from ..retarget.posed_controls import Prior
from ..scene.animation import actions
from ..scene.animation.keyed_controls import constant_controls
from ..scene.animation.playback import Playback
from ..scene.character import existing_keys, key_names, keys_of
from ..scene.mesh import posed
from ..scene.mesh.reading import read_shapes
from ..simulation import source
from ..takes.base_animation import TakePlayback
from ..takes.layering import played_poses
from ..takes.placement import take_timing
from ..takes.take_record import read_metadata

_PROBED_FRAMES = 240  # Modifiers are taken to leave the face alone if they do at this many frames.
_LEAST_MOTION = 0.002  # metres: skin that they move less than this only follows the neck
_JAWLINE = 0.6  # head widths below its centre
_EXPRESSIVE = 0.1  # Deformation that changes no weighted channel by this much is also put down to the neck.
_PLAIN = 0.25  # The shape has to give this much of a channel that the take lacks, or that stays unmeasured.
_WORTH_A_MAP = 0.02  # A fitted channel that stays below this gets no force.


@dataclass(frozen=True, eq=False)
class FaceActivations:
    """Over the F frames of the scene's range."""

    muscles: list[tuple[str, Floats, Floats]]
    """The name, shape (n, 3) on the skin and activation (F,) of each key or fitted channel that acts."""
    channels: Floats
    """(F, 52): NaN where not measured."""
    weighted: Floats
    """(F, 52): the same, with fitted channels scaled by their salience, for the action units."""
    sources: dict[str, Floats]
    """The activation (F,) of each key that moves."""
    deformed: bool
    """Whether modifiers contribute to the motion."""
    notes: list[str]


def check_analysable(obj: Object, scene: Scene) -> None:
    """Raise what can be told without playing the animation."""
    frames = scene.frame_end - scene.frame_start + 1
    if frames < LEAST_FRAMES:
        raise FaceDynamicsError(
            f"The frame range is too short to analyse: forces need {LEAST_FRAMES} frames, and it has {frames}. "
            "Lengthen it."
        )
    if obj.show_only_shape_key and key_names(obj):
        raise FaceDynamicsError(
            f'Shape Key Lock is on for "{obj.name}", which hides its animation. Turn off the pin under the shape keys.'
        )


def face_activations(face: Face, scene: Scene, shot: Shot) -> FaceActivations:
    """Keys are read through the mapping. Other keys, bones and caches are read from the shape that they give."""
    motion = _Motion(face, scene, shot)
    deformed = motion.modifiers_deform()
    if not (deformed or motion.acting.any()):
        raise FaceDynamicsError(
            f'Nothing moves the face of "{face.obj.name}" in frames {scene.frame_start} to {scene.frame_end}. '
            "Import a take or key a slider, and analyse again."
        )
    names = [name for name, acts in zip(motion.names, motion.acting, strict=True) if acts]
    levels, shapes = motion.activations[:, motion.acting], read_shapes(face.obj, names)
    nodes, sources = face.anatomy.skin.vertices, dict(zip(names, levels.T, strict=True))
    muscles = list(zip(names, shapes[:, nodes], levels.T, strict=True))
    channels, notes = motion.mapped_channels(), []
    by_poses = motion.posed_channels()
    np.copyto(channels, by_poses, where=~np.isnan(by_poses))
    lost, lacking = motion.take_gaps()
    if lacking.any() and motion.jiggles_every_key():
        channels[:, lacking & ~motion.source_channels()] *= 0
    lacking &= ~channels.any(axis=0) | np.isnan(channels).all(axis=0)  # The artist may key what a take lacks.
    weighted = channels

    mapped = {link.target for link in bind(face.obj).links if link.kind == "KEY" and link.weight} | motion.posed_keys
    unnamed = np.array([name not in mapped for name in names], bool)
    if (deformed or unnamed.any()) and not motion.fit:
        if not muscles and np.isnan(by_poses).all():
            raise FaceDynamicsError(
                f'Found no human face at the top of "{face.obj.name}", so its motion cannot be read. '
                "Stand it upright, with the face at rest in its mesh."
            )
        notes.append(
            "Found no human face on the mesh, so only keys and poses that have a channel under Mapping give units."
        )
    elif (deformed or unnamed.any()) and (fit := motion.fit):
        found = np.full_like(channels, np.nan)
        if deformed:
            if np.isnan(by_poses).all():
                found = motion.modifier_channels(fit)
                lost |= np.isnan(found).all(axis=1, keepdims=True)
            bends = np.nan_to_num(np.fmax(found, by_poses))
            strong = np.flatnonzero(bends.max(axis=0) > _WORTH_A_MAP)
            muscles += [(CHANNELS[column], fit.shapes[column, nodes], bends[:, column]) for column in strong]
        if unnamed.any():
            found = np.fmax(found, fit.channels(levels[:, unnamed] @ fit.project(shapes[unnamed])))
        channels, weighted = np.fmax(channels, found), np.fmax(channels, found * fit.salience)
    empty = lost | (lacking & ~(weighted >= _PLAIN).any(axis=0))
    channels[empty] = weighted[empty] = np.nan
    return FaceActivations(muscles, channels, weighted, sources, deformed, notes)


class _Motion:
    """The played animation of a face, and the ways to read activations from it."""

    def __init__(self, face: Face, scene: Scene, shot: Shot) -> None:
        self.face, self.obj, self.scene, self.names = face, face.obj, scene, key_names(face.obj)
        self.controls = baking.playing_controls(self.obj, constant_controls(self.obj))
        self.keyed = shot.part(0, shot.frames).keyed
        self.fps, self.moving = shot.fps, shot.moving
        self.played = self.activations = shot.values[: shot.last + 1 : shot.stride]
        self.acting: Mask = self.moving
        if self.moving.any():
            reduced = face.reduced_model()
            if bake_record.is_baked(self.obj):
                self.activations = simulated_activations(reduced, shot, self.controls)
            else:  # Only a bake holds this tissue's response to the head's motion.
                still = replace(self.controls, inertia=0, gravity=0)
                keyed = {name: values for name, values in shot.keyed.items() if name not in ("inertia", "gravity")}
                self.activations = by_blocks(
                    replace(shot, keyed=keyed, tracked=False),
                    lambda part: find_activations(reduced, part, still, PRIORS),
                )
            self.activations[:, [block.mute for block in existing_keys(self.obj).key_blocks[1:]]] = 0
            active = np.abs(self.activations).max(axis=0) > STILL
            soft = np.array([role is Role.SOFT for role in reduced.roles])
            self.acting = self.moving & active & ~soft & ~np.isin(self.names, added_key_names(self.obj, Kind.TOUCH))

    @cached_property
    def rest(self) -> Floats:
        """(N, 3), with the keys that never move: they are part of the character's shape."""
        held = np.flatnonzero(~self.moving & (self.played[0] != 0))
        shapes = read_shapes(self.obj, [self.names[key] for key in held])
        return self.face.anatomy.mesh.points + np.tensordot(self.played[0, held], shapes, 1)

    @cached_property
    def fit(self) -> ChannelFit | None:
        anatomy = self.face.anatomy
        given = self.rest, self._shown_triangles(), anatomy.skin.head.up, self.face.forward
        return cache.recent("channel fit", checksum(*given), lambda: fit_channels(*given), most=1)

    def _shown_triangles(self) -> Indices:
        """Those that no Mask hides. A character may have helper geometry in front of its face."""
        triangles, frame = self.face.anatomy.mesh.triangles, self.scene.frame_start
        if not any(each.type == "MASK" and each.show_viewport for each in self.obj.modifiers):
            return triangles
        shown, (whole,) = (
            posed.shown_points(self.obj, self.scene, frame),
            posed.deformed_points(self.obj, self.scene, [frame]),
        )
        kept = len(shown) and (nearest_points(shown, whole, 1)[0][:, 0] == 0)[triangles].all(axis=1)
        return triangles[kept] if np.any(kept) else triangles

    def modifiers_deform(self) -> bool:
        """Whether modifiers change the face's shape over time, other than by stretching the throat."""
        if not posed.is_deformed(self.obj):
            return False
        skin = self.face.anatomy.skin
        arms = (skin.points - skin.head.centre) / skin.head.width
        front = skin.vertices[(arms @ self.face.forward > 0) & (arms @ skin.head.up > -_JAWLINE)]
        rows = np.unique(np.linspace(0, len(self.played) - 1, _PROBED_FRAMES).round().astype(int))
        offsets = np.array([each[front] for each in self._modifier_offsets(rows)], np.float32)
        shown = ~np.isnan(offsets).any(axis=(1, 2))
        rows, offsets = rows[shown], offsets[shown]
        if lengths(offsets - offsets[:1]).max(initial=0) <= _LEAST_MOTION * skin.head.metre:
            return False
        fit = self.fit
        return not fit or bool((np.ptp(self._fitted(fit, rows), axis=0) * fit.salience > _EXPRESSIVE).any())

    def modifier_channels(self, fit: ChannelFit) -> Floats:
        """(F, 52): the activations of the channels that would deform the face as its modifiers do."""
        return self._activations(self._fitted(fit, np.arange(len(self.played))))

    def posed_channels(self) -> Floats:
        """(F, 52): the activations of the channels that a take plays as poses; NaN for the others.

        They are read from the controls, so they include polish, and what the animator has keyed under the take.
        """
        binding, prior = self._posing
        if not binding or not binding.routing.poses.controls:
            return np.full((len(self.played), len(CHANNELS)), np.nan, np.float32)
        frames, playback = source.key_frames(self.scene), TakePlayback(self.scene)

        def first(owner: ID, path: str, index: int, at: Floats) -> Floats:
            return np.repeat(playback.base(owner, path, index, at[:1]), len(at))

        with baking.source_shown(self.obj):
            weights = binding.routing.poses.read(frames, playback.evaluate, first, prior, binding.routing.others())
        return np.where(np.isnan(weights), np.nan, self._activations(np.nan_to_num(weights))).astype(np.float32)

    @cached_property
    def posed_keys(self) -> set[str]:
        """The keys that the poses of a take move, directly or through drivers."""
        binding, _ = self._posing
        return set(binding.rig.keys_following(set(binding.routing.poses.sliders()))) if binding else set()

    @cached_property
    def _posing(self) -> tuple[Binding | None, Prior | None]:
        poses, prior = played_poses(self.obj, source.key_frames(self.scene))
        return bind(self.obj, poses) if poses else None, prior

    def _activations(self, weights: Floats) -> Floats:
        """(F, 52): what would move the standard face as these weights (F, 52) do."""
        rows, model = np.arange(len(weights)), standard_subject().reduced
        medians: dict[str, Any] = {name: float(np.median(values)) for name, values in self.keyed.items()}
        controls = replace(self.controls, **medians)
        return take_activations(rows / self.fps, weights, model, controls, PRIORS)

    def mapped_channels(self) -> Floats:
        """(F, 52): the activations through the mapping; NaN for a channel that has no target."""
        frames, playback, keys = source.key_frames(self.scene), Playback(self.scene), keys_of(self.obj)
        own = dict(zip(map(actions.value_path, self.names), self.activations.T, strict=True))

        def evaluate(owner: ID, path: str, index: int, at: Floats) -> Floats:
            return own[path] if owner == keys and path in own else playback.evaluate(owner, path, index, at)

        return np.maximum(bind(self.obj).read_weights(frames, evaluate), 0, dtype=np.float32)

    def jiggles_every_key(self) -> bool:
        """Whether a bake plays in which the rig's keys carry the jiggle, and no painted muscle's pull."""
        return self.controls.rig_keys_only and bake_record.is_baked(self.obj) and not self.face.muscles

    def source_channels(self) -> Mask:
        """(52,): the channels that the bake's source uses."""
        with baking.source_shown(self.obj):
            played = bind(self.obj).read_weights(source.key_frames(self.scene), Playback(self.scene).evaluate)
        return np.asarray((played > 0).any(axis=0))

    def take_gaps(self) -> tuple[Mask, Mask]:
        """Of the take that plays: where it lost a channel (F, 52), and the channels (52,) that it never had."""
        frames, listed = source.key_frames(self.scene), current_take(self.obj)
        lost, lacking = np.zeros((len(frames), len(CHANNELS)), bool), np.zeros(len(CHANNELS), bool)
        if listed and (sheet := read_metadata(listed.sheet)):
            timing = take_timing(self.obj, listed.name)
            between = timing.place((sheet.frames[1:] + sheet.frames[:-1]) / 2)
            edges = np.r_[frames[0] - 1, between, frames[-1] + 1]
            for column, first, stop in sheet.gaps[sheet.gaps[:, 0] < WEIGHTS.stop]:
                if stop - first == len(sheet.times):
                    lacking[column] = True
                elif timing.is_linear:
                    lost[slice(*np.searchsorted(frames, edges[[first, stop]])), column] = True
            lost[~timing.plays(frames)] = False
        return lost, lacking

    def _fitted(self, fit: ChannelFit, rows: Indices) -> Floats:
        """(R, 52): the weights of the channels that come nearest to the modifiers' offsets at each row."""
        return fit.channels(np.array([fit.project(each) for each in self._modifier_offsets(rows)]))

    def _modifier_offsets(self, rows: Indices) -> Iterator[Floats]:
        """At each row: how far the vertices (N, 3) are from where the keys put them, with the head held still."""
        skin, moving = self.face.anatomy.skin, np.flatnonzero(self.moving)
        shapes = read_shapes(self.obj, [self.names[key] for key in moving])
        frames = (self.scene.frame_start + rows).tolist()
        for points, row in zip(posed.deformed_points(self.obj, self.scene, frames), rows, strict=True):
            keyed = self.rest + np.tensordot(self.played[row, moving].astype(np.float32), shapes, 1)
            yield stabilise(points, keyed, skin.vertices, skin.areas * skin.freedom, self.face.anatomy.crown)
