"""The first two parts of Simulate: reading a face and its scene into arrays, and solving those without Blender."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import cast

import bpy
import numpy as np
from bpy.types import Mesh, Object, Scene
from threadpoolctl import threadpool_limits

from ...core.arrays import Floats, Indices
from ...core.channels import STILL
from ...core.dynamics import simulation, soft_keys
from ...core.dynamics.controls import Controls
from ...core.dynamics.reduced_model import ReducedModel, Role
from ...core.dynamics.shots.shot import Shot, head_is_loaded, with_muscle_preview
from ...core.dynamics.touch.solver import acts_on_skin, simulate_touch
from ...core.dynamics.touch.touched_skin import TouchedSkin
from ...core.dynamics.touch.world import Touch, World
from ...core.progress import Progress, no_progress
from .. import takes
from ..bakes import baking
from ..edits import follows_edits
from ..face.face import Face
from ..face.soft_key_records import KeyRecord, Kind, read_soft_keys, write_key_record
from ..muscles import drop_deleted_muscles
from ..properties.tissue import upgrade_settings
from ..scene.animation.keyed_controls import constant_controls
from ..scene.character import key_names, mesh_of
from ..scene.clock import time_stretch
from ..scene.mesh import shape_keys
from ..scene.temporary import temporarily
from . import source, staleness
from .added_keys import replaceable
from .colliders.sampling import sample_colliders
from .fields import sample_airflow
from .key_sharing import Curves, by_name, key_sharing_meshes
from .soft_keys import SoftKeyPlan, plan_soft_keys
from .stillness import is_still
from .touch_keys import KeyFit, has_own_touch_keys


@dataclass(frozen=True, eq=False)
class Solution:
    values: Floats
    """(F, K): the simulated sliders."""
    touch: Touch | None = None


@dataclass(frozen=True, eq=False)
class Problem:
    """All that Simulate has read. It holds no Blender data, so it outlasts edits and undo."""

    names: list[str]
    """The K keys that the face has once its soft keys are written, without the touch keys that are to be replaced."""
    model: ReducedModel
    shot: Shot
    """Like the model, it has the values of the face's bones after those of the K keys."""
    controls: Controls
    soft_keys: SoftKeyPlan | None
    world: World
    skin: TouchedSkin | None
    """None if nothing acts on it."""
    fit: KeyFit | None
    """For a face that cannot be given touch keys."""
    frames: Indices
    """(F,): the scene's."""
    stretch: float
    """From the scene's frames to those of curves."""
    sliders: Mapping[int, Curves]
    """The source of each mesh, by its object's `session_uid`."""
    previewed: bool
    motion: str
    """Its `motion_fingerprint`."""
    notes: list[str]

    def solve(self, progress: Progress) -> Solution:
        values = simulation.simulate(self.model, self.shot, self.controls, progress)
        if not self.skin:
            return self.with_touch(values, None)
        touch = simulate_touch(self.skin, self.shot, values, self.controls, self.world, progress)
        return self.with_touch(values, touch)

    def with_touch(self, values: Floats, touch: Touch | None) -> Solution:
        values = values[:, : len(self.names)]
        return Solution(self.fit.add(touch, values) if touch and self.fit else values, touch)


@follows_edits
def read_problem(obj: Object, scene: Scene, progress: Progress = no_progress) -> tuple[Face, Problem]:
    """It brings settings, muscles and takes up to date, and changes no key and no bake."""
    upgrade_settings(obj)
    face = Face(obj)
    baking.check_bakeable([obj, *key_sharing_meshes(obj)])
    if not (library := shape_keys.library_of(obj)):
        drop_deleted_muscles(obj)
    notes, controls = takes.update_takes(obj, scene), constant_controls(obj)

    # BLAS threads that wait for their next product take cores from Blender and from the sparse solvers.
    with baking.source_shown(obj, only_to_read=True), threadpool_limits(1):
        sampled = source.sample_source(face, scene, key_sharing_meshes(obj))
        shot, face = sampled.shot, Face(obj, sampled.bones) if sampled.bones else face
        colliders = sample_colliders(face, scene, shot, progress)
        motion = staleness.motion_fingerprint(face, sampled, colliders)
        tables = {obj: shot.values[shot.on_frames], **sampled.sliders}
        sliders = {mesh.session_uid: by_name(mesh, values) for mesh, values in tables.items()}
        before = key_names(obj)
        world, plan = World(colliders, sample_airflow(face, scene, shot)), None
        if previewed := not world.airflow and _needs_preview(face, shot, scene):
            shot = with_muscle_preview(shot, np.array([before.index(name) for name in face.muscles]))
        if not controls.rig_keys_only and (tolerance := soft_keys_needed(face, shot)):
            if not library:
                plan = plan_soft_keys(face, tolerance)
            elif not read_soft_keys(obj).in_use:
                notes.append(f"For jiggle beyond what the rig's own keys can show, press Prepare Rig in {library}.")
        with keys_as_planned(face, plan):
            names, model = key_names(obj), face.reduced_model()
            skin = face.touched_skin() if acts_on_skin(world, controls) else None
            fit = KeyFit.of(face, model) if library or controls.rig_keys_only else None
    shot, frames = _with_keys(shot, before, names), np.arange(scene.frame_start, scene.frame_end + 1)
    shot = face.bones.added_to(shot) if face.bones else shot
    return face, Problem(
        names,
        model,
        shot,
        controls,
        plan,
        world,
        skin,
        fit,
        frames,
        time_stretch(scene),
        sliders,
        previewed,
        motion,
        notes,
    )


def _needs_preview(face: Face, shot: Shot, scene: Scene) -> bool:
    """Whether there are muscles, and nothing in the scene is animated."""
    moves = shot.moving.any() or np.ptp(shot.poses[: shot.last + 1], axis=0).any() or shot.keyed
    keyed = any(source.is_keyed(face.obj, name) for name in face.muscles)
    return bool(face.muscles) and not moves and not keyed and is_still(scene)


def soft_keys_needed(face: Face, shot: Shot) -> float | None:
    """The tolerance that the shot asks of soft keys, or None if they would have nothing to carry."""
    if head_is_loaded(shot, face.anatomy.skin.head):
        return soft_keys.FINE
    states = zip(face.roles().values(), shot.moving, np.abs(shot.values).max(axis=0) > 0, strict=True)
    pulls = any(active if role is Role.MUSCLE else moving and role is not Role.APART for role, moving, active in states)
    return soft_keys.COARSE if pulls or (face.bones and np.ptp(face.bones.values, axis=0).max() > STILL) else None


@contextmanager
def keys_as_planned(face: Face, plan: SoftKeyPlan | None) -> Iterator[None]:
    """Inside the block the face has a copy of its mesh, with the planned soft keys and without its touch keys."""
    obj = face.obj
    dropped = replaceable(obj, Kind.TOUCH) if has_own_touch_keys(obj) else []
    if not plan and not dropped:
        yield
        return
    dropped += [name for name in replaceable(obj, Kind.SOFT) if name not in plan.shapes] if plan else []
    draft = cast(Mesh, mesh_of(obj).copy())
    try:
        if draft.shape_keys:
            draft.shape_keys.animation_data_clear()
        with temporarily(obj, data=draft, active_shape_key_index=0):
            for name in dropped:
                shape_keys.remove_key(obj, name)
            if plan:
                for name, shape in plan.shapes.items():
                    shape_keys.write_key(obj, name, face.anatomy.skin.spread @ shape, soft_keys.RANGE)
                write_key_record(obj, Kind.SOFT, KeyRecord(in_use=dict.fromkeys(plan.shapes, "")))
            yield
    finally:
        bpy.data.meshes.remove(draft)


def _with_keys(shot: Shot, old: list[str], new: list[str]) -> Shot:
    """The shot after keys were added or removed."""
    if old == new:
        return shot
    padded = np.pad(shot.values, ((0, 0), (0, 1)))
    return replace(shot, values=padded[:, columns_of(old, new)])


def columns_of(old: list[str], new: list[str]) -> Indices:
    """The place of each of the new keys among the old, or -1."""
    return np.array([old.index(name) if name in old else -1 for name in new], int)
