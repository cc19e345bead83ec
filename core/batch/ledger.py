"""The record of the outputs in a folder: their names, their inputs, and whether the user has edited them.

Each job has a record of its own, which is saved before its outputs move into place and knows both the old ones and the
new. So wherever a run is killed, the next one can tell our files from the user's.
"""

import json
import os
import shutil
import sqlite3
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any

from ..errors import FaceDynamicsError
from ..files import atomic_path
from ..phrases import numbered
from .job import OUTPUTS, SAVING
from .signatures import output_signature, text_digest

FORMAT_VERSION = 2
STATE = ".face-dynamics"
"""The folder of records, inside a folder of outputs."""
_LONGEST_STEM = 200  # bytes, of the 255 that file systems allow a name


class State(Enum):
    """Of one output."""

    DUE = auto()  # missing, or ours and out of date
    CURRENT = auto()
    EDITED = auto()  # by the user, since we made it from the same inputs
    BLOCKED = auto()  # due, but the user's file is in its place


@dataclass
class JobRecord:
    """What earlier runs of one job wrote."""

    key: str
    """A digest of the job's source path and requested name."""
    stem: str
    files: dict[str, list[list[str]]] = field(default_factory=dict)
    """By name, the signature and the `made_from` of each version that may be there, the newest last."""
    linked: list[str] = field(default_factory=list)
    """The libraries, textures and sounds that Blender's scene pointed to."""
    result: dict[str, Any] = field(default_factory=dict)


class Ledger:
    """The records of an output folder. Reading them changes nothing."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.scratch = folder / STATE / "scratch"
        self._read()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs out, and give this one an empty `scratch`. The lock ends with the process."""
        (self.folder / STATE).mkdir(parents=True, exist_ok=True)
        # SQLite is the standard library's one portable file lock.
        try:
            with closing(sqlite3.connect(self.folder / STATE / "lock", timeout=1)) as lock:
                lock.execute("PRAGMA journal_mode = OFF")
                lock.execute("BEGIN EXCLUSIVE")
                self._read()
                self._remove_scratch()
                self.scratch.mkdir(exist_ok=True)
                try:
                    yield
                finally:
                    self._remove_scratch()
        except sqlite3.OperationalError as error:
            raise FaceDynamicsError(
                f"Cannot lock {self.folder} ({error}). If a batch is running there, wait or choose another folder."
            ) from error

    def record_of(self, key: str, stem: str, endings: Iterable[str]) -> JobRecord:
        """The job's record. A new job gets `stem`, or else `stem-2` and so on, and keeps that from then on."""
        key = text_digest(key)
        if key not in self._records:
            stem, endings = os.fsencode(stem)[:_LONGEST_STEM].decode(errors="ignore"), tuple(endings)
            numbers = self._untried.setdefault((_folded(stem), endings), numbered(""))
            free = next(
                name
                for name in (stem + number for number in numbers)
                if self._claimed.isdisjoint(_claims(name))
                and self._present.isdisjoint(_folded(name + ending) for ending in endings)
            )
            self._records[key] = JobRecord(key, free)
            self._claimed |= _claims(free)
            self._save(self._records[key])
        return self._records[key]

    def state(self, record: JobRecord, name: str, made_from: str) -> State:
        """`made_from` is a digest of all that the output would be made from now."""
        if not os.path.lexists(self.folder / name):
            return State.DUE
        if version := self._version(record, name):
            return State.CURRENT if version[1] == made_from else State.DUE
        return State.EDITED if name in record.files and record.files[name][-1][1] == made_from else State.BLOCKED

    def publish(self, record: JobRecord, outputs: list[Path], made_from: str) -> None:
        """Move files and folders from `scratch` into place, each in one step. Raises rather than replace the user's."""
        versions = {}
        for output in outputs:
            earlier = self._version(record, output.name)
            if not earlier and os.path.lexists(self.folder / output.name):
                raise in_the_way(self.folder / output.name)
            versions[output.name] = [*([earlier] if earlier else []), [output_signature(output), made_from]]
        record.files |= versions
        self._save(record)
        for output in outputs:
            place = self.folder / output.name
            if place.is_dir():
                place.rename(output.with_name(f".{output.name}"))
            output.replace(place)

    def state_path(self, record: JobRecord, suffix: str) -> Path:
        """Where a job's record, thumbnail, log or unfinished frames are kept."""
        return self.folder / STATE / f"{record.stem}{suffix}"

    def _version(self, record: JobRecord, name: str) -> list[str] | None:
        path = self.folder / name
        if name not in record.files or path.is_symlink() or not path.exists():
            return None
        found = output_signature(path)
        return next((version for version in reversed(record.files[name]) if version[0] == found), None)

    def _read(self) -> None:
        self._records = {record.key: record for record in _records_in(self.folder)}
        self._claimed = {name for record in self._records.values() for name in _claims(record.stem)}
        self._present = {_folded(item.name) for item in self.folder.glob("*")}
        self._untried: dict[tuple[str, tuple[str, ...]], Iterator[str]] = {}  # the numbers left to each stem

    def _save(self, record: JobRecord) -> None:
        fields = {"version": FORMAT_VERSION, **asdict(record)}
        del fields["stem"]
        with atomic_path(self.state_path(record, ".json")) as path:
            path.write_text(json.dumps(fields), encoding="utf-8")

    def _remove_scratch(self) -> None:
        for folder in (self.scratch, *(self.folder / STATE).glob(".writing-*")):
            shutil.rmtree(folder, ignore_errors=True)
        for file in self.folder.glob(f"{SAVING}*"):
            with suppress(OSError):  # On Windows, a job that is ending may still hold it.
                file.unlink()


def outputs_in(folder: Path) -> set[Path]:
    """Everything that batches have written in a folder."""
    return {folder / name for record in _records_in(folder) for name in record.files}


def in_the_way(path: Path) -> FaceDynamicsError:
    """The error for an output whose place holds the user's work."""
    return FaceDynamicsError(
        f"{path} was edited, or is not from this batch, so it is not replaced. Move it away, and run again."
    )


def _records_in(folder: Path) -> list[JobRecord]:
    return [_load(path) for path in sorted((folder / STATE).glob("*.json"))]


def _load(path: Path) -> JobRecord:
    try:
        fields = json.loads(path.read_bytes())
        version = fields.pop("version")
        if version == 1:
            fields["key"] = text_digest(fields["key"])
        elif version != FORMAT_VERSION:
            raise ValueError("it is from another version of Face Dynamics")
        return JobRecord(stem=path.name.removesuffix(".json"), **fields)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise FaceDynamicsError(f"Cannot read the record {path}: {error}. Delete it, or use another folder.") from error


def _claims(stem: str) -> set[str]:
    return {_folded(stem + ending) for ending in OUTPUTS.values()}


def _folded(name: str) -> str:
    """Equal for names that Windows or macOS take for one."""
    return unicodedata.normalize("NFC", name).casefold()
