"""What became of each job, as JSON for a pipeline."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, cast

from .paths import shown_from, without_folders

FORMAT_VERSION = 1
STATUSES = ("done", "current", "failed", "unfinished")


@dataclass
class ReportRow:
    """One job of a run."""

    name: str
    source: Path
    rig: Path | str
    status: Literal["done", "current", "failed", "unfinished"] = "unfinished"
    """"current" needed no work; "unfinished" was interrupted."""
    outputs: list[str] = field(default_factory=list)
    """Names in the output folder."""
    error: str | None = None
    log: Path | None = None
    """What Blender printed, if the job failed."""
    frames: int | None = None
    seconds: dict[str, float] = field(default_factory=dict)
    """By stage, and "total" for the whole process, when the job last ran."""
    notes: list[str] = field(default_factory=list)
    thumbnail: Path | None = None


def for_sharing(row: ReportRow, folder: Path, others: Sequence[Path]) -> ReportRow:
    """The row with its paths as they are `shown_from` the output folder. Its messages may also name `others`."""
    named = [path for path in (row.source, row.rig, *others) if isinstance(path, Path)]
    paths = {name: Path(shown_from(folder, path)) for name, path in vars(row).items() if isinstance(path, Path)}
    notes = [without_folders(note, folder, named) for note in row.notes]
    error = row.error and without_folders(row.error, folder, named)
    return replace(row, notes=notes, error=error, **cast(Any, paths))


def counts(rows: Sequence[ReportRow]) -> dict[str, int]:
    """How many jobs have each status."""
    return {status: sum(row.status == status for row in rows) for status in STATUSES}


def tally(rows: Sequence[ReportRow]) -> str:
    """As "2 done, 1 failed"."""
    return ", ".join(f"{number} {status}" for status, number in counts(rows).items() if number)


def write_report(rows: Sequence[ReportRow], seconds: float, path: Path) -> None:
    """`seconds` is how long the run took."""
    report = {"version": FORMAT_VERSION, "seconds": seconds, **counts(rows), "jobs": [asdict(row) for row in rows]}
    path.write_text(json.dumps(report, indent=2, default=Path.as_posix) + "\n", encoding="utf-8")
