"""What the tracking process is asked and what it answers, as JSON and plain arrays in a folder of its own."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from ..arrays import Floats, Indices
from ..captures.options import QUESTIONS, CaptureOptions
from ..errors import FaceDynamicsError
from ..footage.options import VideoOptions
from ..takes.take import Take
from .video.landmarker_file import NeedsLandmarker

_REQUEST, _ANSWER, _ARRAYS = "request.json", "answer.json", "arrays.npz"


@dataclass(frozen=True)
class Request:
    path: Path
    options: CaptureOptions
    model: Path | None = None
    head: bool = False
    cloud: bool = False
    """Brings the head too, which carries it. A video has none."""
    video: VideoOptions = field(default_factory=VideoOptions)
    download: str | None = None
    """The address from which to fetch the landmark model first. Only for a user who has asked for that."""


@dataclass(frozen=True, eq=False)
class Answer:
    name: str
    take: Take
    """Its notes include the capture's, and the skipped frames."""
    audio: Path | None
    head: tuple[Floats, Floats, Indices] | None
    """The fitted head's vertices, shapes and polygons."""
    cloud: tuple[Floats, Floats] | None
    """The points and spans of a Cloud."""
    footage: Path | None = None
    """The video, or the first image, if that is what was tracked."""


def write_request(folder: Path, request: Request) -> None:
    _write(folder / _REQUEST, asdict(request))


def read_request(folder: Path) -> Request:
    fields = json.loads((folder / _REQUEST).read_bytes())
    path, options, model = Path(fields["path"]), CaptureOptions.from_plain(fields["options"]), fields["model"]
    face, landmarker = fields["video"]["face"], fields["video"]["landmarker"]
    video = VideoOptions(face, landmarker and Path(landmarker))
    return Request(path, options, model and Path(model), fields["head"], fields["cloud"], video, fields["download"])


def write_answer(folder: Path, answer: Answer) -> None:
    take = answer.take
    groups = (take.times, take.weights, take.rotations, take.translations), answer.head or (), answer.cloud or ()
    np.savez(folder / _ARRAYS, *(array for group in groups for array in group))
    about = {"notes": take.notes, "format": take.source_format, "sizes": list(map(len, groups))}
    _write(folder / _ANSWER, {"name": answer.name, "audio": answer.audio, "footage": answer.footage, **about})


def write_error(folder: Path, error: FaceDynamicsError) -> None:
    _write(folder / _ANSWER, {"error": str(error), "kind": type(error).__name__})


def read_answer(folder: Path) -> Answer:
    """Raises the error that was written, as its own kind if an option can cure it."""
    answer = json.loads((folder / _ANSWER).read_bytes())
    if "error" in answer:
        kinds = {kind.__name__: kind for kind in (*QUESTIONS, NeedsLandmarker)}
        raise kinds.get(answer["kind"], FaceDynamicsError)(answer["error"])
    with np.load(folder / _ARRAYS, allow_pickle=False) as stored:
        arrays = iter(stored.values())
        take, head, cloud = (tuple(next(arrays) for _ in range(size)) for size in answer["sizes"])
    times, weights, rotations, translations = take
    whole = Take(times, weights, rotations, translations, tuple(answer["notes"]), answer["format"])
    audio, footage = (answer[name] and Path(answer[name]) for name in ("audio", "footage"))
    return Answer(answer["name"], whole, audio, head or None, cloud or None, footage)


def _write(path: Path, document: object) -> None:
    path.write_text(json.dumps(document, default=str), encoding="utf-8")
