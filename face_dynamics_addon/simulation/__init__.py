"""Simulate and Prepare Rig: from a face object and its source to added keys and a bake."""

from bpy.types import Object, Scene

from ...core.dynamics.soft_keys import FINE
from ...core.errors import FaceDynamicsError
from ...core.progress import Progress, no_progress
from .. import takes
from ..bakes import bake_record, baking
from ..edits import follows_edits
from ..face.face import Face
from ..face.soft_key_records import Kind, read_soft_keys
from ..properties.tissue import upgrade_settings
from ..scene.mesh import shape_keys
from . import source, staleness
from .added_keys import remove_keys_of
from .colliders.sampling import sample_colliders
from .key_sharing import key_sharing_meshes
from .problem import read_problem
from .soft_keys import plan_soft_keys, write_soft_keys
from .touch_keys import has_own_touch_keys
from .writing import Outcome as Outcome
from .writing import write_solution


@follows_edits
def prepare_rig(obj: Object) -> Outcome:
    """Add the soft keys now, so that files which link this one can simulate with them."""
    shape_keys.require_editable(obj)
    upgrade_settings(obj)
    face = Face(obj)
    with baking.source_shown(obj) as notes:
        notes += write_soft_keys(face, plan_soft_keys(face, FINE))
    return Outcome(f'"{obj.name}" has {len(read_soft_keys(obj).in_use)} soft keys, ready for linking', tuple(notes))


@follows_edits
def simulate(obj: Object, scene: Scene, progress: Progress = no_progress) -> Outcome:
    """Bake the scene's frame range, on the face `obj` and on the meshes that share its keys.

    Returns a summary and warnings. Raises FaceDynamicsError if the mesh or its animation cannot be simulated.
    If `progress` raises, the keys and the earlier bake stay as they were.
    """
    face, problem = read_problem(obj, scene, progress)
    return write_solution(face, scene, problem, problem.solve(progress))


@follows_edits
def clear_bake(face: Object, remove_keys: bool = False) -> list[str]:
    """Return to the source, and remove the touch keys and, with `remove_keys`, the soft keys. Returns notes."""
    if remove_keys:
        shape_keys.require_editable(face)
    notes = baking.clear_bake(face) + (remove_keys_of(face, Kind.SOFT) if remove_keys else [])
    return notes + (remove_keys_of(face, Kind.TOUCH) if has_own_touch_keys(face) else [])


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
    if not record or trusted or (unchanged and not takes_changed and staleness.is_complete(face, scene)):
        return notes
    corrected = next(filter(baking.is_bake_edited, bake_record.baked_meshes(face)), None)
    if corrected or unchanged:  # Sampling tells for certain, and takes nearly as long as simulating.
        read = Face(face)
        with baking.source_shown(face) as changes:
            sampled = source.sample_source(read, scene, key_sharing_meshes(face))
            motion = staleness.motion_fingerprint(read, sampled, sample_colliders(read, scene, sampled.shot))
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
