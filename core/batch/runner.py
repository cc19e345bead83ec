"""A batch from start to end: name the jobs, do what is due, publish it, and report."""

import shutil
from collections import Counter, OrderedDict
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from os.path import normpath
from pathlib import Path
from queue import Empty, SimpleQueue
from time import perf_counter

from ..errors import FaceDynamicsError
from ..phrases import numbered
from ..progress import read_progress
from ..takes.sidecars import audio_beside
from .contact_sheet import write_contact_sheet
from .job import OUTPUTS, Job, is_capture
from .ledger import JobRecord, Ledger, State, in_the_way, outputs_in
from .paths import seen_from, without_folders
from .processes import LOG, JobOutcome, Submit
from .report import ReportRow, for_sharing, write_report
from .signatures import content_digest, signature, text_digest
from .sources import extent_of, inputs_of, is_video, shared_inputs

RowProgress = Callable[[ReportRow, str, int, int | None], None]

_REFRESH = 0.25  # seconds between looks at the jobs' progress
_MOST_WATCHED = 64  # jobs whose progress is looked at
_STILLS = ".stills"


@dataclass(frozen=True)
class BatchSummary:
    """A run's rows, and the files that report them."""

    rows: list[ReportRow]
    report: Path
    contact_sheet: Path


@dataclass(frozen=True)
class _Task:
    job: Job
    """With only the outputs that are due."""
    record: JobRecord
    row: ReportRow
    inputs: str
    """A digest of the settings and of the files read, taken before the job starts."""
    folder: Path


def run_batch(
    jobs: Sequence[Job],
    folder: Path,
    workers: Callable[[int], AbstractContextManager[Submit]],
    on_progress: RowProgress = lambda *_: None,
    on_finish: Callable[[ReportRow], None] = lambda _: None,
) -> BatchSummary:
    """Bring the jobs' outputs in `folder` up to date. A job that fails does not stop the others.

    All paths are absolute, and a job's stem is the name that it asks for. `workers` is told how many jobs are due.
    """
    start, ledger = perf_counter(), Ledger(folder)
    try:
        with ledger.locked():
            batch = _Batch(ledger, jobs, on_finish)
            try:
                if tasks := batch.plan():
                    with workers(len(tasks)) as submit:
                        batch.follow({submit(task.job, task.folder): task for task in tasks}, on_progress)
            finally:
                rows = batch.rows_for_sharing()
                report = _publish_own(ledger, "report.json", lambda to: write_report(rows, perf_counter() - start, to))
                sheet = _publish_own(ledger, "contact-sheet.png", lambda to: write_contact_sheet(rows, folder, to))
    except OSError as error:
        raise FaceDynamicsError(f"Cannot write in {folder}: {error.strerror}. Choose another folder.") from error
    return BatchSummary(batch.rows, report, sheet)


class _Batch:
    def __init__(self, ledger: Ledger, jobs: Sequence[Job], on_finish: Callable[[ReportRow], None]) -> None:
        self._ledger, self._on_finish = ledger, on_finish
        self._named = {path.resolve() for job in jobs for path in (job.rig, job.source) if isinstance(path, Path)}
        self._written = cache(outputs_in)
        self._shared_signature = cache(lambda path: signature([path]))  # of what many jobs read, such as the rig
        self._content, self._shared_inputs = cache(content_digest), cache(shared_inputs)
        self._source_signature = cache(self._sign_source)
        repeats: Counter[str] = Counter()
        named = {}
        for index, job in sorted(enumerate(jobs), key=lambda each: is_video(each[1].source)):  # A take keeps its name.
            key = f"{seen_from(ledger.folder, job.source)}|{job.stem}"
            repeats[key] += 1
            record = ledger.record_of(f"{key}|{repeats[key]}", job.stem, (OUTPUTS[kind] for kind in job.outputs))
            named[index] = replace(job, stem=record.stem), record, ReportRow(record.stem, job.source, job.rig)
        self._jobs = [named[index] for index in sorted(named)]
        self.rows = [row for _, _, row in self._jobs]

    def rows_for_sharing(self) -> list[ReportRow]:
        return [for_sharing(row, self._ledger.folder, self._paths(job, record)) for job, record, row in self._jobs]

    def plan(self) -> list[_Task]:
        tasks = []
        for index, (job, record, row) in enumerate(self._jobs):
            try:
                inputs = self._inputs(job)
                due = self._due(job, record, row, self._made_from(inputs, record))
            except (FaceDynamicsError, OSError) as error:
                self._fail(row, str(error))
                continue
            if due:
                (folder := self._ledger.scratch / str(index)).mkdir(exist_ok=True)
                placed = self._placed(replace(job, outputs=due), record, inputs)
                tasks.append(_Task(placed, record, row, inputs, folder))
            else:
                row.status = "current"
                self._succeed(row, record)
        return tasks

    def follow(self, tasks: dict[Future[JobOutcome], _Task], on_progress: RowProgress) -> None:
        pending, finished = OrderedDict(tasks), SimpleQueue[Future[JobOutcome]]()
        for future in tasks:
            future.add_done_callback(finished.put)
        while pending:
            try:
                future = finished.get(timeout=_REFRESH)
            except Empty:
                for task in islice(pending.values(), _MOST_WATCHED):
                    if progress := read_progress(task.folder):
                        on_progress(task.row, *progress)
                continue
            task = pending.pop(future)
            try:
                self._collect(task, future.result())
            except CancelledError:
                self._fail(task.row, "The scheduler was lost, or cancelled the job. Run again.")
            except Exception as error:  # A worker may raise anything, and the other jobs must go on.
                self._fail(task.row, str(error) or type(error).__name__)
            shutil.rmtree(task.folder, ignore_errors=True)

    def _inputs(self, job: Job) -> str:
        if not job.source.exists():
            raise FaceDynamicsError(f"There is no file or folder at {job.source}. Check the path.")
        if str(job.source).encode(errors="replace").decode() != str(job.source):
            raise FaceDynamicsError(f"The name of {job.source} is not UTF-8, which Blender needs. Rename it.")
        rig = self._shared_signature(job.rig) if isinstance(job.rig, Path) else job.rig
        video = replace(job.video, landmarker=None)  # There is one model, wherever it lies.
        settings = replace(job, rig="sample", source=Path(), outputs=tuple(OUTPUTS), video=video).to_json()
        source = self._source_signature(extent_of(job.source), job.rig, job.capture.intrinsics)
        return text_digest(settings, rig, source)

    def _sign_source(self, extent: Path, rig: Path | str, intrinsics: Path | tuple[float, ...] | None) -> str:
        files = (*self._shared_inputs(rig, intrinsics), *inputs_of(extent))
        return signature([file for file in files if file != rig and not self._is_output(file)], self._content)

    def _paths(self, job: Job, record: JobRecord) -> list[Path]:
        """Those that the job's messages may name."""
        linked = (Path(normpath(self._ledger.folder / path)) for path in record.linked)
        paths = (job.source, job.rig, job.capture.intrinsics, job.video.landmarker, *linked)
        return [path for path in paths if isinstance(path, Path)]

    def _placed(self, job: Job, record: JobRecord, inputs: str) -> Job:
        """The job as a worker gets it. Frames that an earlier run rendered from other inputs are thrown away."""
        stills = self._ledger.state_path(record, _STILLS) / inputs
        for stale in set(stills.parent.glob("*")) - {stills}:
            shutil.rmtree(stale, ignore_errors=True)
        # Where outputs lie beside the takes, our own video would pass for a take's sound, now or once it is written.
        sound = None if is_video(job.source) else audio_beside(job.source)
        audio = not self._is_output(sound) if sound else is_capture(job.source)
        return replace(job, audio=audio, home=self._ledger.folder, stills=stills)

    def _is_output(self, file: Path) -> bool:
        written = any(path in self._written(path.parent) for path in (file, file.parent))
        return written and file.resolve() not in self._named

    def _made_from(self, inputs: str, record: JobRecord) -> str:
        linked = [self._shared_signature((self._ledger.folder / path).resolve()) for path in record.linked]
        return text_digest(inputs, *linked)

    def _due(self, job: Job, record: JobRecord, row: ReportRow, made_from: str) -> tuple[str, ...]:
        due = []
        for kind in job.outputs:
            path = self._ledger.folder / job.name_of(kind)
            state = self._ledger.state(record, path.name, made_from)
            if state is State.BLOCKED:
                raise in_the_way(path)
            if state is State.DUE:
                if path.resolve() in self._named:
                    raise FaceDynamicsError(f"{path} is an input, so it is not replaced. Choose another folder.")
                due.append(kind)
                continue
            row.outputs.append(path.name)
            if state is State.EDITED:
                row.notes.append(f"{path.name} was edited, and is kept.")
        return tuple(due)

    def _collect(self, task: _Task, outcome: JobOutcome) -> None:
        ledger, record, row, result = self._ledger, task.record, task.row, outcome.result
        if result:
            record.linked = sorted({seen_from(ledger.folder, Path(path)) for path in result.linked})
        log, paths = ledger.state_path(record, ".log"), self._paths(task.job, record)
        printed = (outcome.attempt / LOG).read_text(encoding="utf-8", errors="replace")
        log.write_text(without_folders(printed, ledger.folder, paths), encoding="utf-8", errors="replace")
        if result is None:
            row.log = log
            raise FaceDynamicsError(outcome.error)
        notes = [without_folders(note, ledger.folder, paths) for note in result.notes]
        seconds = {**result.seconds, "total": outcome.seconds}
        record.result = {"frames": result.frames, "seconds": seconds, "notes": notes}
        ledger.publish(record, [outcome.made / name for name in task.job.names], self._made_from(task.inputs, record))
        if result.thumbnail:
            (outcome.made / result.thumbnail).replace(ledger.state_path(record, ".png"))
        elif not row.outputs:
            ledger.state_path(record, ".png").unlink(missing_ok=True)
        row.status = "done"
        row.outputs += task.job.names
        self._succeed(row, record)

    def _succeed(self, row: ReportRow, record: JobRecord) -> None:
        shutil.rmtree(self._ledger.state_path(record, _STILLS), ignore_errors=True)
        row.frames, row.seconds = record.result["frames"], record.result["seconds"]
        row.notes += record.result["notes"]
        thumbnail = self._ledger.state_path(record, ".png")
        row.thumbnail = thumbnail if thumbnail.exists() else None
        self._on_finish(row)

    def _fail(self, row: ReportRow, error: str) -> None:
        row.status, row.error = "failed", error
        self._on_finish(row)


def _publish_own(ledger: Ledger, name: str, write: Callable[[Path], None]) -> Path:
    """Write a file about the whole run. If the user's is in its place, it takes the next name: report-2.json."""
    record, wanted = ledger.record_of("", ".batch", ()), ledger.scratch / name
    paths = map(wanted.with_stem, numbered(wanted.stem))
    path = next(path for path in paths if ledger.state(record, path.name, "") in (State.DUE, State.CURRENT))
    write(path)
    ledger.publish(record, [path], "")
    return ledger.folder / path.name
