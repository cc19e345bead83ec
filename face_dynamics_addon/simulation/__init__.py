"""Simulate and Prepare Rig: from a face object and its source to soft keys and a bake."""

from dataclasses import dataclass, replace

import numpy as np
from bpy.types import Object, Scene

from ...core.dynamics import simulation
from ...core.dynamics.reduced_model import Role, fit_rig_keys
from ...core.dynamics.shot import Shot, head_is_loaded, with_muscle_preview
from ...core.dynamics.soft_keys import COARSE, FINE
from ...core.errors import FaceDynamicsError
from ...core.phrases import counted
from .. import takes
from ..bakes import bake_record, baking, muscle_preview
from ..bakes.bake_record import find_bake
from ..edits import follows_edits, note_shapes
from ..face.face import Face
from ..face.soft_key_records import read_soft_keys
from ..muscles import drop_deleted_muscles
from ..properties.tissue import upgrade_settings
from ..scene.animation import actions
from ..scene.animation.keyed_controls import constant_controls
from ..scene.character import key_names
from ..scene.mesh import shape_keys
from . import source, staleness
from .key_sharing import bake_curves, by_name, key_sharing_meshes
from .soft_keys import remove_soft_keys, update_soft_keys
from .stillness import is_still


@dataclass(frozen=True)
class Outcome:
    summary: str
    warnings: tuple[str, ...] = ()


@follows_edits
def prepare_rig(obj: Object) -> Outcome:
    """Add the soft keys now, so that files which link this one can simulate with them."""
    shape_keys.require_editable(obj)
    upgrade_settings(obj)
    face = Face(obj)
    with baking.source_shown(obj) as notes:
        notes += update_soft_keys(face, FINE)
    return Outcome(f'"{obj.name}" has {len(read_soft_keys(obj).in_use)} soft keys, ready for linking', tuple(notes))


@follows_edits
def simulate(obj: Object, scene: Scene) -> Outcome:
    """Bake the scene's frame range, on the face `obj` and on the meshes that share its keys.

    Returns a summary and warnings. Raises FaceDynamicsError if the mesh or its animation cannot be simulated.
    """
    upgrade_settings(obj)
    face = Face(obj)
    baking.check_bakeable([obj, *key_sharing_meshes(obj)])
    if not shape_keys.library_of(obj):
        drop_deleted_muscles(obj)
    updates = takes.update_takes(obj, scene)
    controls = constant_controls(obj)

    with baking.source_shown(obj) as notes:
        shot, sliders = source.sample_face(face, scene, key_sharing_meshes(obj))
        motion = staleness.motion_fingerprint(face, shot, sliders)
        keyed = {mesh: by_name(mesh, values) for mesh, values in {obj: shot.values[shot.on_frames], **sliders}.items()}
        names = key_names(obj)
        if previewed := _needs_preview(face, shot, scene):
            shot = with_muscle_preview(shot, np.array([names.index(name) for name in face.muscles]))
        if not controls.rig_keys_only and (tolerance := _soft_keys_needed(face, shot)):
            notes += _ensure_soft_keys(face, tolerance)
            shot = _with_keys(shot, names, key_names(obj))

        reduced = face.reduced_model()
        curves, held = bake_curves(obj, by_name(obj, simulation.simulate(reduced, shot, controls)), keyed)
        notes += baking.write_bake(obj, source.key_frames(scene), curves, held, controls)
        if previewed and (bake := find_bake(obj)):
            muscle_preview.mark(bake)

    if (bake := find_bake(obj)) and any(curve.sampled_points for curve in actions.curves(actions.first_bag(bake))):
        notes.append(
            "To save memory, the bake's curves are samples. To edit one, use Samples to Keys in the Graph Editor."
        )
    note_shapes(obj, key_names(obj))
    inputs = staleness.inputs_fingerprint(face, scene, motion)
    baking.set_made_from(obj, staleness.source_fingerprint(obj, scene), inputs)
    if controls.rig_keys_only:
        obj["face_dynamics_kept_share"] = {name: fit_rig_keys(reduced, names.index(name))[1] for name in face.muscles}
    return Outcome(_summary(len(curves[obj]), shot.frames, previewed), (*updates, *notes))


@follows_edits
def clear_bake(face: Object, remove_keys: bool = False) -> list[str]:
    """Return to the source and, with `remove_keys`, remove the soft keys too. Returns notes for the user."""
    if remove_keys:
        shape_keys.require_editable(face)
    return baking.clear_bake(face) + (remove_soft_keys(face) if remove_keys else [])


@follows_edits
def update_bake(face: Object, scene: Scene) -> list[str]:
    """Bring the takes and the bake up to date, leaving the source or the bake on show. Returns notes for the user.

    Raises rather than put aside the user's corrections to a bake.
    """
    staleness.trust_edited_bake(face, scene)
    record = baking.record_of(face)
    unchanged = record and staleness.matches(record.made_from, face, scene)
    trusted = unchanged and record and not record.inputs
    takes_changed, notes = takes.is_stale(face, scene), takes.update_takes(face, scene)
    if trusted and takes_changed:
        baking.set_made_from(face, staleness.source_fingerprint(face, scene))
    if not record or trusted or (unchanged and not takes_changed and staleness.is_complete(face)):
        return notes
    corrected = next(filter(baking.has_corrections, bake_record.baked_meshes(face)), None)
    if corrected or unchanged:  # Sampling tells for certain, and takes nearly as long as simulating.
        read = Face(face)
        with baking.source_shown(face) as changes:
            motion = staleness.motion_fingerprint(read, *source.sample_face(read, scene, key_sharing_meshes(face)))
        notes += changes
        if staleness.inputs_fingerprint(read, scene, motion) == record.inputs:
            baking.set_made_from(face, staleness.source_fingerprint(face, scene))
            return notes
    if corrected:
        raise FaceDynamicsError(
            f'The animation has changed since Simulate, and you have edited the bake of "{corrected.name}". '
            "Undo the change, or press Simulate, which keeps the edited bake as an action of its own."
        )
    was_baked = bake_record.is_baked(face)
    changes = [*simulate(face, scene).warnings, *([] if was_baked else baking.show_source(face))]
    return [*notes, "The bake was out of date, so the face was simulated again.", *changes]


def _needs_preview(face: Face, shot: Shot, scene: Scene) -> bool:
    """Whether there are muscles, and nothing in the scene is animated."""
    moves = shot.moving.any() or np.ptp(shot.poses[: shot.last + 1], axis=0).any() or shot.keyed
    keyed = any(source.is_keyed(face.obj, name) for name in face.muscles)
    return bool(face.muscles) and not moves and not keyed and is_still(scene)


def _soft_keys_needed(face: Face, shot: Shot) -> float | None:
    """The tolerance that the shot asks of soft keys, or None if they would have nothing to carry."""
    if head_is_loaded(shot, face.anatomy.skin.head):
        return FINE
    states = zip(face.roles().values(), shot.moving, np.abs(shot.values).max(axis=0) > 0, strict=True)
    pulls = any(active if role is Role.MUSCLE else moving and role is not Role.APART for role, moving, active in states)
    return COARSE if pulls else None


def _ensure_soft_keys(face: Face, tolerance: float) -> list[str]:
    library = shape_keys.library_of(face.obj)
    if not library:
        return update_soft_keys(face, tolerance)
    if read_soft_keys(face.obj).in_use:
        return []
    return [f"For jiggle beyond what the rig's own keys can show, press Prepare Rig in {library}."]


def _with_keys(shot: Shot, old: list[str], new: list[str]) -> Shot:
    """The shot after soft keys were added or removed."""
    padded = np.pad(shot.values, ((0, 0), (0, 1)))
    return replace(shot, values=padded[:, [old.index(name) if name in old else -1 for name in new]])


def _summary(curves: int, frames: int, previewed: bool) -> str:
    if not curves:
        return "Nothing moves yet. Paint a muscle, key a slider or move the head, and simulate again"
    if previewed:
        return "Nothing is animated, so each muscle plays in turn. Key their sliders to time them yourself"
    return f"Baked {counted(curves, 'key')} over {counted(frames, 'frame')}"
