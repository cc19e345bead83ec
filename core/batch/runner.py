"""A batch from start to end: name the jobs, do what is due, publish it, and report."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from time import perf_counter

from ..errors import FaceDynamicsError
from ..takes.formats import audio_beside
from .contact_sheet import write_contact_sheet
from .job import OUTPUTS, Job, is_capture
from .ledger import Ledger, Record, State, in_the_way, outputs_in
from .processes import LOG, Outcome, Submit, progress_of
from .report import Row, write_report
from .signatures import digest, signature
from .sources import inputs_of

_REFRESH = 0.25  # seconds between looks at the jobs' progress
_MOST_WATCHED = 64  # jobs whose progress is looked at
_STILLS = ".stills"


@dataclass(frozen=True)
class Summary:
    """What a run did, and where it says so."""

    rows: list[Row]
    report: Path
    contact_sheet: Path


@dataclass(frozen=True)
class _Task:
    job: Job
    """With only the outputs that are due."""
    record: Record
    row: Row
    inputs: str
    """A digest of the settings and of the files read, taken before the job starts."""
    folder: Path


def run_batch(
    jobs: Sequence[Job],
    folder: Path,
    workers: Callable[[int], AbstractContextManager[Submit]],
    on_progress: Callable[[Row, str, int, int | None], None] = lambda *_: None,
    on_finish: Callable[[Row], None] = lambda _: None,
) -> Summary:
    """Bring the jobs' outputs in `folder` up to date. A job that fails costs nothing but its own row.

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
                rows = batch.rows
                report = _publish_own(ledger, "report.json", lambda to: write_report(rows, perf_counter() - start, to))
                sheet = _publish_own(ledger, "contact-sheet.png", lambda to: write_contact_sheet(rows, to))
    except OSError as error:
        raise FaceDynamicsError(f"Cannot write in {folder}: {error.strerror}. Choose another folder.") from error
    return Summary(rows, report, sheet)


class _Batch:
    def __init__(self, ledger: Ledger, jobs: Sequence[Job], on_finish: Callable[[Row], None]) -> None:
        self._ledger, self._on_finish = ledger, on_finish
        self._named = {path.resolve() for job in jobs for path in (job.rig, job.source) if isinstance(path, Path)}
        self._written = cache(outputs_in)
        self._shared_signature = cache(lambda path: signature([path]))  # of what many jobs read, such as the rig
        repeats: Counter[str] = Counter()
        self._jobs = []
        for job in jobs:
            key = f"{_seen_from(ledger.folder, job.source)}|{job.stem}"
            repeats[key] += 1
            record = ledger.record_of(f"{key}|{repeats[key]}", job.stem, (OUTPUTS[kind] for kind in job.outputs))
            self._jobs.append((replace(job, stem=record.stem), record, Row(record.stem, job.source, job.rig)))
        self.rows = [row for _, _, row in self._jobs]

    def plan(self) -> list[_Task]:
        tasks = []
        for index, (job, record, row) in enumerate(self._jobs):
            try:
                inputs = self._inputs(job)
                due = self._due(job, record, row, self._recipe(inputs, record))
            except (FaceDynamicsError, OSError) as error:
                self._fail(row, str(error))
                continue
            if due:
                (folder := self._ledger.scratch / str(index)).mkdir(exist_ok=True)
                tasks.append(
                    _Task(self._placed(replace(job, outputs=due), record, inputs), record, row, inputs, folder)
                )
            else:
                row.status = "current"
                self._succeed(row, record)
        return tasks

    def follow(
        self, pending: dict[Future[Outcome], _Task], on_progress: Callable[[Row, str, int, int | None], None]
    ) -> None:
        while pending:
            finished = wait(pending, _REFRESH, FIRST_COMPLETED).done
            # Dask cancels the jobs of a lost scheduler in a way that `wait` may not notice.
            for future in [future for future in pending if future in finished or future.cancelled()]:
                task = pending.pop(future)
                try:
                    self._collect(task, future.result())
                except CancelledError:
                    self._fail(task.row, "The scheduler was lost, or cancelled the job. Run again.")
                except Exception as error:  # A worker may raise anything, and the other jobs must go on.
                    self._fail(task.row, str(error) or type(error).__name__)
                shutil.rmtree(task.folder, ignore_errors=True)
            for task in list(pending.values())[:_MOST_WATCHED]:
                if progress := progress_of(task.folder):
                    on_progress(task.row, *progress)

    def _inputs(self, job: Job) -> str:
        if not job.source.exists():
            raise FaceDynamicsError(f"There is no file or folder at {job.source}. Check the path.")
        if str(job.source).encode(errors="replace").decode() != str(job.source):
            raise FaceDynamicsError(f"The name of {job.source} is not UTF-8, which Blender needs. Rename it.")
        files = [file for file in inputs_of(job) if file != job.rig and not self._is_output(file)]
        rig = self._shared_signature(job.rig) if isinstance(job.rig, Path) else job.rig
        settings = replace(job, rig="sample", source=Path(), outputs=tuple(OUTPUTS)).to_json()
        return digest(settings, rig, signature(files))

    def _placed(self, job: Job, record: Record, inputs: str) -> Job:
        """The job as a worker gets it. Frames that an earlier run rendered from other inputs are thrown away."""
        stills = self._ledger.keepsake(record, _STILLS) / inputs
        for stale in set(stills.parent.glob("*")) - {stills}:
            shutil.rmtree(stale, ignore_errors=True)
        # Where outputs lie beside the takes, our own video would pass for a take's sound, now or once it is written.
        sound = audio_beside(job.source)
        audio = not self._is_output(sound) if sound else is_capture(job.source)
        return replace(job, audio=audio, home=self._ledger.folder, stills=stills)

    def _is_output(self, file: Path) -> bool:
        written = any(path in self._written(path.parent) for path in (file, file.parent))
        return written and file.resolve() not in self._named

    def _recipe(self, inputs: str, record: Record) -> str:
        linked = [self._shared_signature((self._ledger.folder / path).resolve()) for path in record.linked]
        return digest(inputs, *linked)

    def _due(self, job: Job, record: Record, row: Row, recipe: str) -> tuple[str, ...]:
        due = []
        for kind in job.outputs:
            path = self._ledger.folder / job.name_of(kind)
            state = self._ledger.state(record, path.name, recipe)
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

    def _collect(self, task: _Task, outcome: Outcome) -> None:
        ledger, record, row, result = self._ledger, task.record, task.row, outcome.result
        log = ledger.keepsake(record, ".log")
        (outcome.attempt / LOG).replace(log)
        if result is None:
            row.log = log
            raise FaceDynamicsError(outcome.error)
        record.linked = sorted({_seen_from(ledger.folder, Path(path)) for path in result.linked})
        seconds = {**result.seconds, "total": outcome.seconds}
        record.result = {"frames": result.frames, "seconds": seconds, "notes": list(result.notes)}
        ledger.publish(record, [outcome.made / name for name in task.job.names], self._recipe(task.inputs, record))
        if result.thumbnail:
            (outcome.made / result.thumbnail).replace(ledger.keepsake(record, ".png"))
        elif not row.outputs:
            ledger.keepsake(record, ".png").unlink(missing_ok=True)
        row.status = "done"
        row.outputs += task.job.names
        self._succeed(row, record)

    def _succeed(self, row: Row, record: Record) -> None:
        shutil.rmtree(self._ledger.keepsake(record, _STILLS), ignore_errors=True)
        row.frames, row.seconds = record.result["frames"], record.result["seconds"]
        row.notes += record.result["notes"]
        thumbnail = self._ledger.keepsake(record, ".png")
        row.thumbnail = thumbnail if thumbnail.exists() else None
        self._on_finish(row)

    def _fail(self, row: Row, error: str) -> None:
        row.status, row.error = "failed", error
        self._on_finish(row)


def _seen_from(folder: Path, path: Path) -> str:
    """Relative where it can be, so that a project can move as a whole."""
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()


def _publish_own(ledger: Ledger, name: str, write: Callable[[Path], None]) -> Path:
    """Write a file about the whole run. If the user's is in its place, it takes the next name: report-2.json."""
    record, path, number = ledger.record_of("", ".batch", ()), ledger.scratch / name, 1
    while ledger.state(record, path.name, "") in (State.EDITED, State.BLOCKED):
        number += 1
        path = path.with_stem(f"{Path(name).stem}-{number}")
    write(path)
    ledger.publish(record, [path], "")
    return ledger.folder / path.name
