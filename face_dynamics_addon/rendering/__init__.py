"""One render job, from a rig's file and a take or capture to finished files."""

import shutil
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import bpy
from bpy.types import Object, Scene

from ...core.batch.job import SAMPLE, THUMBNAIL, Job, Result, is_capture
from ...core.batch.signatures import signature, text_digest
from ...core.errors import FaceDynamicsError
from ...core.files import scratch_folder
from ...core.progress import Progress
from ..bakes import bake_record, baking
from ..exporting.clips import export_clip
from ..importing import LAST_FRAME, ImportOptions, import_takes
from ..properties.analysis import require_record
from ..properties.takes import take_settings
from ..properties.tissue import tissue_settings
from ..scene.console import quietly
from ..simulation import simulate, staleness
from ..simulation.staleness import is_stale
from . import engines, rig_files, studio, video
from .farm_copy import save_copy
from .framing import frame_and_light

THUMBNAIL_SIZE = (320, 320)  # pixels, at most
_RENDERED = frozenset({"mp4", "frames", "heat"})


def run_job(job: Job, folder: Path, progress: Progress, threads: int | None = None) -> Result:
    """Write the job's outputs and its thumbnail into an existing, empty folder. Closes the open file.

    The whole take is simulated, framed and analysed, so that a frame is the same whichever others are asked for.
    """
    run, wanted = _Run(job, folder.absolute(), progress), set(job.outputs)
    with run.timed("load", "Opening the rig"):
        scene = rig_files.open_rig(None if job.rig == SAMPLE else Path(job.rig))
        face, linked = rig_files.choose_face(job.face), rig_files.linked_files()
        run.notes += [] if job.face else rig_files.other_face_notes(face)
        has_own_camera = Path(job.rig).suffix.lower() == ".blend" and scene.camera is not None
        if not has_own_camera:
            engines.use_preview_settings(scene)
        engines.override(scene, job.engine, job.size, job.samples)
        if wanted & _RENDERED:
            engines.require_engine(scene)

    played = run.import_source(face, scene)
    frames = run.chosen_frames(played)
    whole = range(min(played.start, frames.start), max(played.stop, frames.stop))
    _set_range(scene, whole)
    if job.tissue:
        tissue_settings(face).preset = job.tissue.upper()
    if job.simulate:
        with run.timed("simulate", "Simulating"):
            run.notes += simulate(face, scene, progress).warnings
    if wanted & {"blend", *_RENDERED}:
        with run.timed("frame", "Framing the face"):
            run.notes += frame_and_light(face, scene, has_own_camera)

    _set_range_within_bake(face, scene, frames)
    run.write_scene(face, scene)
    if wanted & _RENDERED:
        run.notes += engines.prepare_render(scene, video=bool(wanted & {"mp4", "heat"}))
        if threads:
            scene.render.threads, scene.render.threads_mode = min(threads, scene.render.threads), "FIXED"
        if not has_own_camera:
            rig_files.unlink_missing_images()
    with run.stills_folder(linked) as folder:
        stills = video.still_paths(folder / "face", frames, png="frames" in wanted)
        if wanted & {"mp4", "frames"}:
            run.render(scene, stills, "Rendering", run.path("mp4"))
        if wanted & {"heat", "units"}:
            _set_range_within_bake(face, scene, whole)
            run.analyse(face, scene, frames)
        if "heat" in wanted:
            studio.pin_legend(scene, require_record(face, scene).collection)
            run.render(scene, video.still_paths(folder / "heat", frames), "Rendering the heat map", run.path("heat"))
        if kept := run.path("frames"):  # Last, so that a job which is interrupted before finds them again.
            kept.mkdir()
            for still in stills.values():
                shutil.move(still, kept)

    notes = tuple(dict.fromkeys([*rig_files.rig_notes(), *run.notes]))
    thumbnail = THUMBNAIL if wanted & _RENDERED else None
    return Result(len(frames), dict(run.seconds), notes, thumbnail, tuple(map(str, linked)))


class _Run:
    """The steps of a job, with their timings and notes."""

    def __init__(self, job: Job, folder: Path, progress: Progress) -> None:
        self.job, self.folder, self.progress = job, folder, progress
        self.seconds: defaultdict[str, float] = defaultdict(float)
        self.notes: list[str] = []

    @contextmanager
    def timed(self, name: str, step: str | None = None) -> Iterator[None]:
        """Time a block, and announce it if it reports no progress of its own."""
        if step:
            self.progress(step, 1, 1)
        start = time.perf_counter()
        yield
        self.seconds[name] += time.perf_counter() - start

    def path(self, kind: str) -> Path | None:
        """Where a kind of output goes, if it is wanted."""
        return self.folder / self.job.name_of(kind) if kind in self.job.outputs else None

    def import_source(self, face: Object, scene: Scene) -> range:
        """Put the take or the capture on the face, and return its frames."""
        source = self.job.source.absolute()
        options = ImportOptions(fps=self.job.capture.fps, audio=self.job.audio, units=self.job.units)
        if is_capture(source):
            with self.timed("track"):
                from ..tracking import applying  # A job with a take is spared the capture readers' libraries.

                applying.check_rig(face, scene, options)
                request = applying.Request(source, self.job.capture, video=self.job.video)
                tracked = applying.track_request(request, self.progress)
                summary = applying.apply_tracked(face, scene, tracked, options)
        else:
            with self.timed("import", "Importing the take"):
                (summary,) = import_takes(face, scene, [source], options, self.progress)
        self.notes += [summary.extent, *summary.findings, *summary.notes]
        return range(summary.first, summary.last + 1)

    def chosen_frames(self, played: range) -> range:
        frames = self.job.frames or played
        covered = f"The take covers frames {played[0]}-{played[-1]}"
        if frames[0] > played[-1] or frames[-1] < played[0] or frames[-1] > LAST_FRAME:
            raise FaceDynamicsError(f"{covered}, not {frames[0]}-{frames[-1]}. Choose frames among those.")
        if frames[0] < played[0] or frames[-1] > played[-1]:
            self.notes.append(f"{covered}, and does not move the face on the others.")
        return frames

    def write_scene(self, face: Object, scene: Scene) -> None:
        if path := self.path("blend"):
            with self.timed("save", "Saving"):
                sounds = [take.sound for obj in bpy.data.objects for take in take_settings(obj).takes if take.sound]
                save_copy(scene, path, self.job.home or self.folder, sounds)
        for path in filter(None, map(self.path, ("gltf", "fbx"))):
            with self.timed("export", f"Exporting {path.suffix}"), quietly(f"export {path.name}"):
                self.notes += export_clip(bpy.context, face, path)

    @contextmanager
    def stills_folder(self, linked: list[Path]) -> Iterator[Path]:
        """Where to render. It holds the frames of an interrupted job, if they would come out the same now."""
        if self.job.stills and _RENDERED.intersection(self.job.outputs):
            yield self.job.stills / text_digest(signature(linked), bpy.app.version_string, *self.job.outputs)
        else:
            with scratch_folder(self.folder, ".stills-") as scratch:
                yield scratch

    def render(self, scene: Scene, stills: dict[int, Path], step: str, movie: Path | None) -> None:
        """Render stills into one folder, and join them if there is a movie to make."""
        with self.timed("video"):
            middle = list(stills.values())[len(stills) // 2]
            middle.parent.mkdir(parents=True, exist_ok=True)
            self.progress(step, 0, len(stills))
            rendering = video.render_stills(scene, stills, lambda done: self.progress(step, done, len(stills)))
            self.seconds["render"] += rendering
            self.seconds["video"] -= rendering
            if not (self.folder / THUMBNAIL).exists():
                _write_thumbnail(middle, self.folder / THUMBNAIL)
            if movie:
                video.encode(scene, stills, movie)

    def analyse(self, face: Object, scene: Scene, frames: range) -> None:
        from ...core.analysis.units_file import write_units
        from .. import analyzing

        with self.timed("analyze", "Analysing"):
            self.notes += analyzing.analyze(face, scene, mark_onsets=False).warnings
            if path := self.path("units"):
                rows = slice(frames.start - scene.frame_start, frames.stop - scene.frame_start)
                whole = analyzing.read_analysis(face, scene)
                times, units = whole.times[: len(frames)], whole.units
                units = replace(units, times=times, intensity=units.intensity[rows], presence=units.presence[rows])
                tracked, activations = whole.tracked[rows], whole.activations[rows]
                write_units(replace(whole, times=times, tracked=tracked, activations=activations, units=units), path)


def _set_range(scene: Scene, frames: range) -> None:
    scene.frame_start, scene.frame_end = frames[0], frames[-1]


def _set_range_within_bake(face: Object, scene: Scene, frames: range) -> None:
    """Choose among the simulated frames. An up-to-date bake stays so, or an export would redo just those."""
    current = bake_record.has_bake(face) and not is_stale(face, scene)
    _set_range(scene, frames)
    if current:
        baking.set_made_from(face, staleness.source_fingerprint(face, scene))


def _write_thumbnail(still: Path, path: Path) -> None:
    from PIL import Image

    with Image.open(still) as picture:
        small = (picture.point(lambda grey: grey / 257) if picture.mode.startswith("I") else picture).convert("RGB")
    small.thumbnail(THUMBNAIL_SIZE)
    small.save(path)
