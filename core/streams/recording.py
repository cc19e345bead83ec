"""Samples on disk as they come, and the take that they make.

The file is a line with the format's version, a line of JSON, and then a row of fixed size for each sample. It is only
ever added to, so what a crash leaves is a whole recording.
"""

import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import FaceDynamicsError, require_readable
from ..takes.tables import head_pose
from ..takes.take import SAME_MOMENT, Take
from .sample import ANGLES, POSITION, WIDTH, Sample, as_take
from .timing import sample_times

VERSION = 1

_OPENING = b"Face Dynamics recording "
_LONGEST_LINE = 1 << 16
_ROW = np.dtype([("arrival", "<f8"), ("clock", "<f8"), ("values", "<f4", WIDTH)])


class EmptyRecording(FaceDynamicsError):
    """The recording is whole, and holds nothing worth keeping."""


class Recorder:
    """Makes a new file, and never replaces one. `about` is kept in it, with the name of the `source`."""

    def __init__(self, path: Path, source: str, about: Mapping[str, object] | None = None) -> None:
        self.path, self.count = path, 0
        try:
            self._file = path.open("xb", buffering=0)
        except OSError as error:
            raise FaceDynamicsError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
        self._write(b"%s%d\n%s\n" % (_OPENING, VERSION, json.dumps({**(about or {}), "source": source}).encode()))

    def add(self, samples: Sequence[Sample]) -> None:
        """The system has the samples when this returns, so they outlive the process."""
        if samples:
            self._write(np.array([(each.arrival, each.clock, each.values) for each in samples], _ROW).tobytes())
            self.count += len(samples)

    def close(self) -> None:
        self._file.close()

    def _write(self, content: bytes) -> None:
        try:
            while content:
                content = content[self._file.write(content) :]
        except OSError as error:
            self.close()
            cause = f"Cannot write {self.path}: {error.strerror}."
            raise FaceDynamicsError(f"{cause} What was recorded until now can be recovered.") from error


@dataclass(frozen=True, eq=False)
class Recording:
    take: Take
    arrival: float
    """When the take's first sample came, by the recorder's clock."""
    about: dict[str, Any]


def read_recording(path: Path) -> Recording:
    """The samples in order of time, each once. Raises EmptyRecording, or FaceDynamicsError for another file."""
    try:
        with path.open("rb") as file:
            if not (opening := re.fullmatch(_OPENING + rb"(\d{1,9})\n", file.readline(_LONGEST_LINE))):
                raise ValueError
            require_readable(int(opening[1]), VERSION, path.name)
            about = json.loads(file.readline(_LONGEST_LINE))
            source = str(about["source"])
            rows = np.fromfile(file, _ROW, (path.stat().st_size - file.tell()) // _ROW.itemsize)
    except OSError as error:
        raise FaceDynamicsError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise FaceDynamicsError(f"{path} is not a Face Dynamics recording, or its start is damaged.") from error
    rows = rows[rows["arrival"] > 0]  # A power cut can leave zeros at a file's end.
    seen = ~np.isnan(rows["values"]).all(axis=1)
    times = sample_times(rows["arrival"], rows["clock"])
    order = np.lexsort((~seen, times))[: np.count_nonzero(~np.isnan(times))]  # A packet cut short can look faceless.
    order = order[np.diff(times[order], prepend=-np.inf) > SAME_MOMENT]
    if not seen[order].any():
        raise EmptyRecording("No face was seen while recording. Check that the app shows one, and record again.")
    values = rows["values"][order]
    for part in (ANGLES, POSITION):
        values[:, part] = head_pose.recorded(values[:, part])
    take = replace(as_take(times[order] - times[order[0]], values), source_format=f"{source}_stream")
    return Recording(take, float(rows["arrival"][order[0]]), about)


def samples_from(path: Path, first: int) -> list[Sample]:
    """The samples from number `first` on, of a recording that another process is writing or has yet to begin."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        if all(file.readline().endswith(b"\n") for _ in range(2)):
            file.seek(first * _ROW.itemsize, os.SEEK_CUR)
            content = file.read()
            rows = np.frombuffer(content, _ROW, len(content) // _ROW.itemsize)
            return [Sample(values.astype(float), float(clock), arrival=float(then)) for then, clock, values in rows]
    return []
