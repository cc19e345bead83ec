"""Simulate and Prepare Rig: from a face object and its source to soft keys and a bake."""

from dataclasses import dataclass, replace

import numpy as np
from bpy.types import Object, Scene

from ..core.dynamics import simulation
from ..core.dynamics.rig import Role, imitate
from ..core.dynamics.shot import Shot, head_is_loaded, rehearse
from ..core.dynamics.soft_keys import COARSE, FINE
from ..core.errors import FaceDynamicsError
from ..core.phrases import counted
from .face import Face, remove_soft_keys
from .followers import bake_curves, by_name, followers
from .muscles import drop_deleted_muscles
from .scene import actions, bakes, fingerprints, keys, rehearsal, source, takes
from .scene.bake_record import find_bake
from .scene.character import key_names
from .scene.edits import follows_edits
from .scene.soft_keys import read_soft_keys
from .settings import FORMAT_VERSION, tissue_settings


@dataclass(frozen=True)
class Outcome:
    summary: str
    warnings: tuple[str, ...] = ()


@follows_edits
def prepare_rig(obj: Object) -> Outcome:
    """Add the soft keys now, so that files which link this one can simulate with them."""
    keys.require_editable(obj)
    face = Face(obj)
    with bakes.source_shown(obj) as notes:
        notes += face.update_soft_keys(FINE)
    return Outcome(f'"{obj.name}" has {len(read_soft_keys(obj).in_use)} soft keys, ready for linking', tuple(notes))


@follows_edits
def simulate(obj: Object, scene: Scene) -> Outcome:
    """Bake the scene's frame range, on the face and on the meshes that share its keys."""
    settings = tissue_settings(obj)
    controls = settings.controls()
    face = Face(obj)
    bakes.check_bakeable([obj, *followers(obj)])
    if not keys.library_of(obj):
        drop_deleted_muscles(obj)
    updates = takes.update_takes(obj, scene)

    with bakes.source_shown(obj) as notes:
        shot, sliders = source.sample_shot(scene, obj, source.skull_bones(obj, face.anatomy.crown), followers(obj))
        keyed = {mesh: by_name(mesh, values) for mesh, values in {obj: shot.values[shot.on_frames], **sliders}.items()}
        names = key_names(obj)
        if rehearsed := _needs_rehearsal(face, shot):
            shot = rehearse(shot, np.array([names.index(name) for name in face.muscles]))
        if not controls.rig_keys_only and (tolerance := _soft_keys_needed(face, shot)):
            notes += _soften(face, tolerance)
            shot = _with_keys(shot, names, key_names(obj))

        rig = face.rig()
        curves, held = bake_curves(obj, by_name(obj, simulation.simulate(rig, shot, controls)), keyed)
        notes += bakes.write_bake(obj, source.key_frames(scene), curves, held, controls)
        if rehearsed and (bake := find_bake(obj)):
            rehearsal.mark(bake)

    if (bake := find_bake(obj)) and any(curve.sampled_points for curve in actions.curves(actions.first_clip(bake))):
        notes.append(
            "To save memory, the bake's curves are samples. To edit one, use Samples to Keys in the Graph Editor."
        )
    settings.version = FORMAT_VERSION
    bakes.set_made_from(obj, fingerprints.source_fingerprint(obj, scene))
    if controls.rig_keys_only:
        obj["face_dynamics_kept_share"] = {name: imitate(rig, names.index(name))[1] for name in face.muscles}
    return Outcome(_summary(len(curves[obj]), shot.frames, rehearsed), (*updates, *notes))


@follows_edits
def clear_bake(face: Object, remove_keys: bool = False) -> list[str]:
    """Return to the source and, with `remove_keys`, remove the soft keys too. Returns notes for the user."""
    if remove_keys:
        keys.require_editable(face)
    return bakes.clear_bake(face) + (remove_soft_keys(face) if remove_keys else [])


def is_stale(face: Object, scene: Scene) -> bool:
    """Whether the face has a bake, and something that it was simulated from has changed."""
    if not bakes.has_bake(face):
        return False
    return bakes.made_from(face) != fingerprints.source_fingerprint(face, scene) or takes.is_stale(face, scene)


@follows_edits
def update_bake(face: Object, scene: Scene) -> list[str]:
    """Bring the takes and the bake up to date, leaving the source or the bake on show. Returns notes for the user.

    Raises rather than put aside the user's corrections to a bake.
    """
    if not bakes.has_bake(face):
        return takes.update_takes(face, scene)
    stale = is_stale(face, scene)
    if corrected := next(filter(bakes.has_corrections, bakes.baked_meshes(face)), None):
        if stale and bakes.made_from(face):  # A bake of the first release cannot tell, and goes as it plays.
            raise FaceDynamicsError(
                f'The animation has changed since Simulate, and you have edited the bake of "{corrected.name}". '
                "Undo the change, or press Simulate, which keeps the edited bake as an action of its own."
            )
        return []
    if not stale and fingerprints.is_complete(face):
        return []
    was_baked = bakes.is_baked(face)
    notes = [*simulate(face, scene).warnings, *([] if was_baked else bakes.show_source(face))]
    return ["The bake was out of date, so the face was simulated again.", *notes] if stale else notes


def _needs_rehearsal(face: Face, shot: Shot) -> bool:
    """Whether there are muscles, and nothing is animated."""
    moves = shot.moving.any() or np.ptp(shot.poses[: shot.last + 1], axis=0).any()
    return bool(face.muscles) and not moves and not any(source.is_keyed(face.obj, name) for name in face.muscles)


def _soft_keys_needed(face: Face, shot: Shot) -> float | None:
    """The tolerance that the shot asks of soft keys, or None if they would have nothing to carry."""
    if head_is_loaded(shot, face.anatomy.skin.head):
        return FINE
    states = zip(face.roles().values(), shot.moving, np.abs(shot.values).max(axis=0) > 0, strict=True)
    pulls = any(active if role is Role.MUSCLE else moving and role is not Role.APART for role, moving, active in states)
    return COARSE if pulls else None


def _soften(face: Face, tolerance: float) -> list[str]:
    library = keys.library_of(face.obj)
    if not library:
        return face.update_soft_keys(tolerance)
    if read_soft_keys(face.obj).in_use:
        return []
    return [f"For jiggle beyond what the rig's own keys can show, press Prepare Rig in {library}."]


def _with_keys(shot: Shot, old: list[str], new: list[str]) -> Shot:
    """The shot after soft keys were added or removed."""
    padded = np.pad(shot.values, ((0, 0), (0, 1)))
    return replace(shot, values=padded[:, [old.index(name) if name in old else -1 for name in new]])


def _summary(curves: int, frames: int, rehearsed: bool) -> str:
    if not curves:
        return "Nothing moves yet. Paint a muscle, key a slider or move the head, and simulate again"
    if rehearsed:
        return "Nothing is animated, so each muscle plays in turn. Key their sliders to time them yourself"
    return f"Baked {counted(curves, 'key')} over {counted(frames, 'frame')}"
