"""Analyze, and what can be done with its result: the heat map, the units file, and activations as the source."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from bpy.types import Object, Scene
from mathutils import Matrix

from ...core.analysis.analysis import Analysis, read_units, subtract_rest
from ...core.analysis.forces import muscle_forces
from ...core.analysis.highlights import bar_columns, brightest_force, marked_onsets
from ...core.analysis.resting import resting_face
from ...core.analysis.units_file import write_units
from ...core.arrays import Floats, Indices
from ...core.channels import CHANNELS
from ...core.checksum import digest
from ...core.dynamics.shots.inertia import least_scales
from ...core.dynamics.shots.shot import Shot
from ...core.errors import FaceDynamicsError
from ...core.geometry.surface import nearest_points
from ...core.phrases import counted
from ...core.takes import formats, metadata
from ...core.takes.cleanup import prepare
from ...core.takes.options import Cleanup
from ...core.takes.take import Take, unmeasured
from .. import takes
from ..bakes import bake_record, baking
from ..edits import follows_edits
from ..face.face import Face
from ..properties.analysis import (
    AnalysisOptions,
    AnalysisRecord,
    find_record,
    new_collection,
    require_record,
    write_record,
)
from ..properties.takes import current_take
from ..retarget.binding import bind
from ..scene import markers
from ..scene.animation import actions
from ..scene.animation.stepping import frame_kept
from ..scene.animation.tracks import Track
from ..scene.armature.joints import Joint
from ..scene.character import existing_keys, key_names
from ..scene.clock import frame_rate, time_stretch
from ..scene.mesh import posed
from ..scene.node_trees import is_preview
from ..scene.sliders import Slider
from ..simulation import Outcome, source, staleness, update_bake
from ..simulation.key_sharing import key_sharing_meshes
from ..takes.animated import AnimatedID
from ..takes.writing import Keying
from .activations import FaceActivations, check_analysable, face_activations
from .heat_map import Heat, add_heat_map

_LEGEND_ASIDE = 0.72  # head widths from the middle of the head
_FULL_SIZE = 0.9  # of a head's usual scale


@follows_edits
def analyze(obj: Object, scene: Scene, mark_onsets: bool = True, estimate_neutral: bool = False) -> Outcome:
    """Analyse what the face plays over the scene's frame range, and show its heat map in place of any earlier one.

    `mark_onsets` adds timeline markers, and `estimate_neutral` subtracts the calmest face before units are read.
    A stale bake or take is updated first. Returns a summary and warnings, and raises FaceDynamicsError if the
    range is too short or nothing moves the face.
    """
    check_analysable(obj, scene)
    updates = update_bake(obj, scene) if bake_record.is_baked(obj) else takes.update_takes(obj, scene)
    found, heat, top, legend = _examine(obj, scene)
    bars, onsets, notes = _highlights(found.weighted, frame_rate(scene), estimate_neutral)
    marks = [(name, scene.frame_start + row) for name, row in onsets if mark_onsets]

    remove_analysis(obj, scene)
    collection = new_collection(obj, scene)
    made = add_heat_map(collection, obj, heat, legend, f"{round(top * 1000, 1):g} mm")
    marks = markers.add_markers(scene, marks)
    channels = dict(zip(CHANNELS, found.channels.T, strict=True))
    weighted = dict(zip(CHANNELS, found.weighted.T, strict=True))
    tables = {"bars": bars, "channels": channels, "evidence": weighted, "sources": found.sources}
    options = AnalysisOptions(mark_onsets, estimate_neutral)
    timing = frame_rate(scene), time_stretch(scene)
    write_record(collection, obj, scene, timing, tables, made, marks, options, _fingerprint(obj, scene), found.deformed)
    present = {code[:4] for code, column in bars.items() if np.nan_to_num(column).any()}
    summary = f"Analysed {counted(len(found.channels), 'frame')}: {counted(len(present), 'action unit')}"
    return Outcome(summary, (*updates, *found.notes, *notes))


def is_stale(face: Object, scene: Scene) -> bool:
    """Whether something that the face's analysis was made from has changed."""
    return require_record(face, scene).made_from != _fingerprint(face, scene) or takes.is_stale(face, scene)


@follows_edits
def update_analysis(face: Object, scene: Scene) -> list[str]:
    """Analyse the face again as it was before, unless nothing can have changed. Returns notes for the user."""
    record, stale = require_record(face, scene), is_stale(face, scene)
    if not (stale or record.reads_shape) and staleness.is_complete(face, scene):
        return []
    shown = not record.collection.hide_viewport
    notes = [*analyze(face, scene, *record.options).warnings]
    show_heat_map(face, scene, shown)
    return ["The analysis was out of date, so the face was analysed again.", *notes] if stale else notes


def show_heat_map(face: Object, scene: Scene, shown: bool = True) -> None:
    """Show or hide the heat map and legend, in the viewport and in renders. Raises if the face has no analysis."""
    require_record(face, scene).show(shown)


def remove_analysis(face: Object, scene: Scene) -> None:
    """Delete the heat map, the stored units and their markers, if there are any."""
    if record := find_record(face, scene):
        markers.remove_markers(scene, record.markers)
        record.remove(scene)


def read_analysis(face: Object, scene: Scene) -> Analysis:
    """The stored analysis, with a row for each frame, even if it is stale. Raises if there is none."""
    record = require_record(face, scene)
    return _analysis(_channels(record, "evidence"), record.fps, record.less_neutral)


def export_units(face: Object, scene: Scene, path: Path) -> list[str]:
    """Update the analysis, write its units CSV to `path`, and return notes. Raises if the face has no analysis."""
    notes, analysis = update_analysis(face, scene), read_analysis(face, scene)
    write_units(analysis, path)
    return list(dict.fromkeys([*notes, *analysis.notes]))


def export_activations(face: Object, scene: Scene, path: Path) -> list[str]:
    """Write an analysed face's activations, up to date, as a take that any rig can play. Returns notes for the user."""
    notes, record = update_analysis(face, scene), require_record(face, scene)
    formats.write_take(_take(_channels(record), record.fps), path, "face_dynamics")
    return notes


@follows_edits
def use_as_source(face: Object, scene: Scene) -> Outcome:
    """Add the activations, up to date, to the take list, and play them. What played before stays in the list."""
    updates = update_analysis(face, scene)
    record = require_record(face, scene)
    sources = record.table("sources")
    if not sources:
        raise FaceDynamicsError(
            f'Bones or a cache move "{face.name}", and only shape keys can be simulated. '
            "Export the activations, and import them onto a face with keys."
        )
    listed, stretch = current_take(face), record.stretch
    title = f"{listed.title.removesuffix(' Activations')} Activations" if listed else "Activations"
    keying = Keying((record.first_frame + np.arange(record.frames)) * stretch, stretch, 0, in_strip=False)
    with baking.source_shown(face, stay=True) as notes:
        tracks = {
            AnimatedID(obj, "KEYS"): own for obj in (face, *key_sharing_meshes(face)) if (own := _tracks(obj, sources))
        }
        written = {track.label for track in tracks.get(AnimatedID(face, "KEYS"), ())}
        if not written:
            raise FaceDynamicsError(
                f'The analysed keys of "{face.name}" are driven. Mute any drivers, and analyse again.'
            )
        take = _take(_channels(record), record.fps)
        used = np.ones(metadata.TRANSLATIONS.stop, bool)
        kept = metadata.make_metadata(
            take, Cleanup(), prepare(take, Cleanup()), used, keying.frames[0], record.fps * stretch, 0
        )
        _, changes = takes.add(face, scene, [takes.ImportPlan(title, tracks, keying, kept)])
    if left := sorted(sources.keys() - written):
        changes.append(f"These keys are driven, and stay as they are: {', '.join(left)}.")
    return Outcome(f'"{title}" is now the source. Choose a tissue, and simulate', (*updates, *notes, *changes))


def _fingerprint(face: Object, scene: Scene) -> str:
    """Of the animation, and of what only an analysis reads: the mapping, the modifiers and the take's gaps."""
    modifiers = [
        actions.settings_of(modifier) | {"is_active": None} for modifier in face.modifiers if not is_preview(modifier)
    ]
    listed, links = current_take(face), bind(face).links
    return digest(staleness.animation_fingerprint(face, scene), links, modifiers, listed and listed.name)


def _tracks(obj: Object, sources: dict[str, Floats]) -> list[Track]:
    sliders = (Slider(existing_keys(obj), actions.value_path(name)) for name in key_names(obj) if name in sources)
    return [Track(each.owner, each.path, 0, sources[each.name], "", each.name) for each in sliders if not each.driver]


def _channels(record: AnalysisRecord, table: str = "channels") -> Floats:
    return np.array(list(record.table(table).values())).T


def _take(channels: Floats, fps: float) -> Take:
    count = len(channels)
    return Take(np.arange(count) / fps, channels, unmeasured(count, 4), unmeasured(count, 3))


def _analysis(channels: Floats, fps: float, estimate_neutral: bool) -> Analysis:
    take = _take(channels, fps)
    return read_units(take, take.tracked, *subtract_rest(take, resting_face(take) if estimate_neutral else None))


def _highlights(
    channels: Floats, fps: float, estimate_neutral: bool
) -> tuple[dict[str, Floats], list[tuple[str, int]], tuple[str, ...]]:
    """The bars, the markers and the notes of an analysis, whose own arrays are too large to keep."""
    analysis = _analysis(channels, fps, estimate_neutral)
    bars = {code: column.astype(np.float32) for code, column in bar_columns(analysis.units).items()}
    return bars, marked_onsets(analysis.units), analysis.notes


def _examine(obj: Object, scene: Scene) -> tuple[FaceActivations, Heat, float, Matrix]:
    """The activations, the heat map with the top of its scale, and the legend's place. Nothing is changed."""
    first = Face(obj)
    shot = source.sample_face(first, scene)
    with _at_full_size(obj, scene, shot) as frame:
        face = first if frame is None else Face(obj)
        if face.anatomy is not first.anatomy:
            shot = source.sample_face(face, scene)
        found = face_activations(face, scene, shot)
        frame = scene.frame_start if frame is None else frame
        return found, *_heat(face, scene, found, frame), _legend_place(face, scene, frame)


@contextmanager
def _at_full_size(obj: Object, scene: Scene, shot: Shot) -> Iterator[int | None]:
    """Go to a frame that shows the size of a head which pops in or out, and which way up it stands. Else give None."""
    scales = least_scales(shot.poses[shot.on_frames])
    scales *= -1 if scales.sum() < 0 else 1  # A head that is mirrored for a moment would swap its sides.
    full = scales >= _FULL_SIZE * np.median(scales[scales > 0] if scales.any() else 0)
    if full.all() and obj.matrix_world.determinant():
        yield None
        return
    with frame_kept(scene):
        scene.frame_set(scene.frame_start + int(full.argmax()))
        yield scene.frame_current


def _heat(face: Face, scene: Scene, found: FaceActivations, frame: int) -> tuple[Heat, float]:
    """The heat map, and the force at the top of its scale in metres."""
    skin = face.anatomy.skin
    names = [name for name, _, _ in found.muscles]
    shapes = np.reshape([shape for _, shape, _ in found.muscles], (-1, *skin.points.shape))
    levels = np.reshape([level for _, _, level in found.muscles], (-1, len(found.channels))).T
    forces = muscle_forces(face.anatomy.painting_tissue, shapes)
    top = brightest_force(levels, forces, skin.areas) or skin.head.metre / 1000
    heat = Heat(skin, _shown_vertices(face, scene, frame), names, forces / top, source.key_frames(scene), levels)
    return heat, top / skin.head.metre


def _shown_vertices(face: Face, scene: Scene, frame: int) -> Indices:
    """(n,): each node's vertex in the face as its modifiers leave it."""
    nodes, shown = face.anatomy.skin.vertices, posed.shown_points(face.obj, scene, frame)
    if len(shown) in (0, len(face.anatomy.mesh.points)):
        return nodes
    (whole,) = posed.deformed_points(face.obj, scene, [frame])
    return nearest_points(shown, whole[nodes], 1)[1][:, 0]


def _legend_place(face: Face, scene: Scene, frame: int) -> Matrix:
    """Upright beside the head as it is at a frame, and turned as the character is."""
    skin = face.anatomy.skin
    (points,) = posed.deformed_points(face.obj, scene, [frame])
    moved = np.average(points[skin.vertices] - skin.points, axis=0, weights=skin.areas * skin.freedom)
    matrix = np.eye(4)
    matrix[:3, :3] = face.axes(Joint(face.obj).rest_matrix())
    matrix[:3, :3] *= skin.head.width * face.obj.matrix_world.median_scale
    world = np.array(face.obj.matrix_world)[:3]
    matrix[:3, 3] = world @ np.r_[skin.head.centre + moved, 1] + _LEGEND_ASIDE * matrix[:3, 0]
    return Matrix(matrix.tolist())
