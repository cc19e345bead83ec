"""Analyze, and what can be done with its result: the heat map, the units file, and activations as the source."""

from pathlib import Path

import numpy as np
from bpy.types import Object, Scene
from mathutils import Matrix

from ..core.analysis.analysis import Analysis, read_units
from ..core.analysis.forces import muscle_forces
from ..core.analysis.highlights import bar_columns, brightest_force, marked_onsets
from ..core.analysis.resting import rest_notes, resting_face
from ..core.analysis.units_file import write_units
from ..core.arrays import Floats, Indices
from ..core.channels import CHANNELS
from ..core.errors import FaceDynamicsError
from ..core.phrases import counted
from ..core.surface import nearest_points, unit
from ..core.takes import formats, sheet
from ..core.takes.cleanup import calibrate, prepare
from ..core.takes.options import Cleanup
from ..core.takes.take import Take, unmeasured
from .causes import Causes, find_causes, forward_of
from .face import Face
from .followers import followers
from .scene import actions, bakes, deformation, markers, source, takes
from .scene.analysis_record import Record, find_record, new_collection, require_record, write_record
from .scene.bake_record import existing_keys
from .scene.character import key_names
from .scene.clock import frame_rate
from .scene.heat_map import Heat, add_heat_map
from .scene.joints import Joint
from .scene.sliders import Slider
from .scene.take_actions import Keying
from .scene.take_parts import Player
from .scene.tracks import Track
from .simulation import Outcome
from .take_settings import current_take

_LEGEND_ASIDE = 0.72  # head widths from the middle of the head


def analyze(obj: Object, scene: Scene, mark_onsets: bool = True) -> Outcome:
    """Analyse what the face plays over the scene's frame range, and show its heat map in place of any earlier one."""
    face = Face(obj)
    causes = find_causes(face, scene)
    analysis = _analysis(causes.evidence, frame_rate(scene))
    heat, top = _heat(face, scene, causes)
    legend = _legend_place(face, scene)
    onsets = marked_onsets(analysis.units) if mark_onsets else []
    marks = [(name, scene.frame_start + row) for name, row in onsets]

    remove_analysis(obj, scene)
    collection = new_collection(obj, scene)
    made = add_heat_map(collection, obj, heat, legend, f"{round(top * 1000, 1):g} mm")
    marks = markers.add_markers(scene, marks)
    bars = bar_columns(analysis.units)
    channels = dict(zip(CHANNELS, causes.channels.T, strict=True))
    evidence = dict(zip(CHANNELS, causes.evidence.T, strict=True))
    tables = {"bars": bars, "channels": channels, "evidence": evidence, "sources": causes.sources}
    write_record(collection, obj, scene, tables, made, marks)
    present = {code[:4] for code, column in bars.items() if np.nan_to_num(column).any()}
    summary = f"Analysed {counted(len(analysis.times), 'frame')}: {counted(len(present), 'action unit')}"
    return Outcome(summary, (*causes.notes, *analysis.notes))


def show_heat_map(face: Object, scene: Scene, shown: bool = True) -> None:
    """Switch an analysed face's heat map and legend on or off, in the viewport and in renders."""
    require_record(face, scene).show(shown)


def remove_analysis(face: Object, scene: Scene) -> None:
    """Delete the heat map, the stored units and their markers, if there are any."""
    if record := find_record(face, scene):
        markers.remove_markers(scene, record.markers)
        record.remove()


def read_analysis(face: Object, scene: Scene) -> Analysis:
    """The stored analysis, with a row for each frame."""
    record = require_record(face, scene)
    return _analysis(_channels(record, "evidence"), record.fps)


def export_units(face: Object, scene: Scene, path: Path) -> None:
    """Write an analysed face's units CSV."""
    write_units(read_analysis(face, scene), path)


def export_activations(face: Object, scene: Scene, path: Path) -> None:
    """Write an analysed face's activations as a take, which any rig can play."""
    record = require_record(face, scene)
    formats.write_take(_take(_channels(record), record.fps), path, "face_dynamics")


def use_as_source(face: Object, scene: Scene) -> Outcome:
    """Add the activations to the take list, and play them. What played before stays in the list."""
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
    with bakes.source_shown(face) as notes:
        tracks = {Player(obj, "KEYS"): own for obj in (face, *followers(face)) if (own := _tracks(obj, sources))}
        written = {track.label for track in tracks.get(Player(face, "KEYS"), ())}
        if not written:
            raise FaceDynamicsError(
                f'The analysed keys of "{face.name}" are driven, renamed or gone. Mute any drivers, and analyse again.'
            )
        take = _take(_channels(record), record.fps)
        used = np.ones(sheet.SHIFTS.stop, bool)
        kept = sheet.make_sheet(
            take, Cleanup(), prepare(take, Cleanup()), used, keying.frames[0], record.fps * stretch, 0
        )
        arrivals = [takes.Arrival(title, tracks, keying, kept)]
        takes.check_arrivals(face, arrivals)
    (name,), changes = takes.add_takes(face, scene, arrivals)
    takes.play_take(face, scene, name)
    if left := sorted(sources.keys() - written):
        changes.append(f"These keys are driven, renamed or gone, and stay as they are: {', '.join(left)}.")
    return Outcome(f'"{title}" is now the source. Choose a tissue, and simulate', (*notes, *changes))


def _tracks(obj: Object, sources: dict[str, Floats]) -> list[Track]:
    sliders = (Slider(existing_keys(obj), actions.value_path(name)) for name in key_names(obj) if name in sources)
    return [Track(each.owner, each.path, 0, sources[each.name], "", each.name) for each in sliders if not each.driver]


def _channels(record: Record, table: str = "channels") -> Floats:
    return np.column_stack(list(record.table(table).values()))


def _take(channels: Floats, fps: float) -> Take:
    count = len(channels)
    return Take(np.arange(count) / fps, channels, unmeasured(count, 4), unmeasured(count, 3))


def _analysis(channels: Floats, fps: float) -> Analysis:
    take = _take(channels, fps)
    rest = resting_face(take) if take.tracked.any() else np.zeros(len(CHANNELS))
    return read_units(take, take.tracked, np.maximum(calibrate(take, rest).weights, 0), tuple(rest_notes(rest)))


def _heat(face: Face, scene: Scene, causes: Causes) -> tuple[Heat, float]:
    """The heat map, and the force at the top of its scale in metres."""
    skin = face.anatomy.skin
    names = [name for name, _, _ in causes.muscles]
    shapes = np.reshape([shape for _, shape, _ in causes.muscles], (-1, *skin.points.shape))
    levels = np.reshape([level for _, _, level in causes.muscles], (-1, len(causes.channels))).T
    forces = muscle_forces(face.anatomy.painting_tissue, shapes)
    top = brightest_force(levels, forces, skin.areas) or skin.head.metre / 1000
    vertices, metre, frames = _shown_vertices(face, scene), skin.head.metre, source.key_frames(scene)
    return Heat(skin.points, skin.triangles, vertices, metre, names, forces / top, frames, levels), top / metre


def _shown_vertices(face: Face, scene: Scene) -> Indices:
    """(n,): each node's vertex in the face as its modifiers leave it."""
    nodes, shown = face.anatomy.skin.vertices, deformation.shown_points(face.obj, scene)
    if len(shown) in (0, len(face.anatomy.mesh.points)):
        return nodes
    (whole,) = deformation.deformed_points(face.obj, scene, [scene.frame_start])
    return nearest_points(shown, whole[nodes], 1)[1][:, 0]


def _legend_place(face: Face, scene: Scene) -> Matrix:
    """Upright beside the head as it is at the first frame, and turned as the character is."""
    skin = face.anatomy.skin
    (points,) = deformation.deformed_points(face.obj, scene, [scene.frame_start])
    moved = np.average(points[skin.vertices] - skin.points, axis=0, weights=skin.areas * skin.freedom)
    turn = Joint(face.obj).rest_matrix()[:3, :3]
    up, forward = unit(turn @ skin.head.up), unit(turn @ forward_of(face))
    matrix = np.eye(4)
    matrix[:3, :3] = np.column_stack([np.cross(up, forward), up, forward])
    matrix[:3, :3] *= skin.head.width * face.obj.matrix_world.median_scale
    world = np.array(face.obj.matrix_world)[:3]
    matrix[:3, 3] = world @ np.r_[skin.head.centre + moved, 1] + _LEGEND_ASIDE * matrix[:3, 0]
    return Matrix(matrix.tolist())
