"""The last part of Simulate: writing a solution as keys and a bake."""

from dataclasses import dataclass

from bpy.types import Object, Scene

from ...core.checksum import digest
from ...core.dynamics.reduced_model import fit_rig_keys
from ...core.phrases import counted
from ..bakes import baking, muscle_preview
from ..bakes.bake_record import find_bake
from ..edits import followed, note_shapes
from ..face.face import Face
from ..face.soft_key_records import Kind, read_key_record
from ..scene.animation import actions
from ..scene.character import character_meshes, key_names
from ..scene.mesh import shape_keys
from . import staleness
from .added_keys import replaceable
from .key_sharing import bake_curves, key_sharing_meshes
from .problem import Problem, Solution
from .soft_keys import write_soft_keys
from .touch_keys import fitted_note, touch_notes, write_touch_keys


@dataclass(frozen=True)
class Outcome:
    summary: str
    warnings: tuple[str, ...] = ()


def structure_fingerprint(face: Face) -> str:
    """Of what must stay the same between reading a problem and writing its solution: the meshes and their keys."""
    obj = face.obj
    meshes = sorted((mesh.session_uid, key_names(mesh)) for mesh in (obj, *key_sharing_meshes(obj)))
    added = [(read_key_record(obj, kind), replaceable(obj, kind)) for kind in Kind]
    return digest(face.checksum, meshes, repr(added), shape_keys.library_of(obj))


def write_solution(face: Face, scene: Scene, problem: Problem, solution: Solution, outdated: str = "") -> Outcome:
    """Replace the added keys and the bake.

    If the source has changed since the problem was read, `outdated` is the `source_fingerprint` that it had then.
    """
    obj, touch = face.obj, solution.touch
    simulated = dict(zip(problem.names, solution.values.T, strict=True))
    baking.require_finite(obj, simulated)
    with followed(obj):
        with baking.source_shown(obj, stay=True) as notes:
            notes += write_soft_keys(face, problem.soft_keys)
            touched, changes = write_touch_keys(face, None if problem.fit else touch)
            source = {
                mesh: {
                    name: values
                    for name, values in problem.sliders[mesh.session_uid].items()
                    if name not in touched and shape_keys.key_block(mesh, name)
                }
                for mesh in (obj, *character_meshes(obj))
                if mesh.session_uid in problem.sliders
            }
            curves, held = bake_curves(obj, simulated, source)
            for name, values in touched.items():
                for mesh in curves.keys() & {obj, *shape_keys.driven_meshes(obj, name)}:
                    curves[mesh][name] = values
            own_frames = dict.fromkeys(touched, (problem.frames[0] + touch.frames) * problem.stretch) if touch else {}
            frames = problem.frames * problem.stretch
            notes += changes + baking.write_bake(obj, frames, curves, held, problem.controls, own_frames)
        if problem.previewed and (bake := find_bake(obj)):
            muscle_preview.mark(bake)
        note_shapes(obj, key_names(obj))
        if outdated:
            baking.set_made_from(obj, outdated)
        else:
            inputs = staleness.inputs_fingerprint(face, scene, problem.motion)
            baking.set_made_from(obj, staleness.source_fingerprint(obj, scene), inputs)
    if problem.controls.rig_keys_only:
        shares = {name: fit_rig_keys(problem.model, problem.names.index(name))[1] for name in face.muscles}
        obj["face_dynamics_kept_share"] = shares
    summary = _summary(len(curves[obj]), len(frames), problem, bool(touch))
    return Outcome(summary, (*problem.notes, *notes, *_remarks(obj, problem, solution)))


def _remarks(obj: Object, problem: Problem, solution: Solution) -> list[str]:
    notes = []
    if (bake := find_bake(obj)) and any(curve.sampled_points for curve in actions.curves(actions.first_bag(bake))):
        notes.append(
            "To save memory, the bake's curves are samples. To edit one, use Samples to Keys in the Graph Editor."
        )
    if solution.touch:
        notes += [fitted_note(obj)] if problem.fit else []
        notes += touch_notes(solution.touch, int(problem.frames[0]))
    return notes


def _summary(curves: int, frames: int, problem: Problem, touched: bool) -> str:
    if not curves and touched:
        return "No collider or field has moved the skin"
    if not curves and problem.shot.moving.any():
        return "The face moves, but has no keys that could carry its flesh"
    if not curves:
        return "Nothing moves yet. Paint a muscle, key a slider or move the head, and simulate again"
    if problem.previewed:
        return "Nothing is animated, so each muscle plays in turn. Key their sliders to time them yourself"
    return f"Baked {counted(curves, 'key')} over {counted(frames, 'frame')}"
