"""One job of a batch: a rig, a source of motion, and what to make of them. Imports nothing heavy: `--help` reads it."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from ..captures.options import CaptureOptions
from ..dynamics.controls import PRESETS
from ..errors import FaceDynamicsError
from ..footage.options import VideoOptions
from ..takes.options import SUFFIXES as TAKE_SUFFIXES
from ..takes.options import TakeUnits

FORMAT_VERSION = 1
JOB_COMMAND = "render-job"

SAMPLE: Literal["sample"] = "sample"
"""Stands for the sample head, in place of a rig's file."""
RIG_SUFFIXES = (".blend", ".glb", ".gltf", ".fbx")

OUTPUTS = {
    "blend": ".blend",
    "mp4": ".mp4",
    "frames": "-frames",  # a folder of PNGs, each named by its frame: 0001.png
    "gltf": ".glb",
    "fbx": ".fbx",
    "heat": "-heat.mp4",
    "units": "-units.csv",
}
"""Each kind of output, and what its name adds to the job's stem."""
DEFAULT_OUTPUTS = ("blend", "mp4")
THUMBNAIL = ".thumbnail.png"
SAVING = ".face-dynamics-saving-"
"""Begins the name of a .blend while it is written in a job's `home`."""

ENGINES = ("cycles", "eevee", "workbench")
TISSUES = tuple(preset.name.lower() for preset in PRESETS)
_ALWAYS_WRITTEN = ("depth_unit", "fps", "intrinsics", "sensor")  # of the capture's options


@dataclass(frozen=True)
class Job:
    """Whatever is None comes from the rig's file, or else has a default that suits a preview."""

    rig: Path | Literal["sample"]
    source: Path
    """A take, a video or a capture."""
    stem: str
    outputs: tuple[str, ...] = DEFAULT_OUTPUTS
    """Keys of OUTPUTS."""
    size: tuple[int, int] | None = None
    """Width and height, in pixels."""
    frames: range | None = None
    """The scene's frames to put out. By default, those of the take."""
    engine: str | None = None
    samples: int | None = None
    face: str | None = None
    """The name of the face's object, or of any other of its character."""
    tissue: str | None = None
    simulate: bool = True
    capture: CaptureOptions = field(default_factory=CaptureOptions)
    """Its `fps` also times a take that has no times."""
    audio: bool = True
    """Whether to use the audio that comes with the source."""
    home: Path | None = None
    """The folder that the outputs will be moved to, if any. A .blend's relative paths start there."""
    stills: Path | None = None
    """A folder in which rendered frames outlive an interrupted job, for the same job with the same inputs."""
    units: TakeUnits = field(default_factory=TakeUnits)
    video: VideoOptions = field(default_factory=VideoOptions)

    def __post_init__(self) -> None:
        if not self.outputs:
            raise FaceDynamicsError(f"No output is asked for. Choose from {', '.join(OUTPUTS)}.")
        for kind in self.outputs:
            _check_choice("output", kind, tuple(OUTPUTS))
        _check_choice("engine", self.engine, ENGINES)
        _check_choice("tissue", self.tissue, TISSUES)
        if self.samples is not None and self.samples < 1:
            raise FaceDynamicsError(f"The number of samples cannot be {self.samples}. Give 1 or more.")
        if self.rig != SAMPLE and Path(self.rig).suffix.lower() not in RIG_SUFFIXES:
            raise FaceDynamicsError(f'{self.rig} is not a rig. Give a {", ".join(RIG_SUFFIXES)} file, or "{SAMPLE}".')

    def name_of(self, kind: str) -> str:
        """The name of the file or folder that one kind of output makes."""
        return self.stem + OUTPUTS[kind]

    @property
    def names(self) -> tuple[str, ...]:
        """The names of all that the job makes."""
        return tuple(self.name_of(kind) for kind in self.outputs)

    def to_json(self) -> str:
        """The same text for equal jobs, in every release: records hold its digest, so unused options add nothing."""
        frames = self.frames and (self.frames[0], self.frames[-1])
        fields = {"version": FORMAT_VERSION, **asdict(self), "frames": frames}
        capture = asdict(self.capture).items()
        fields["capture"] = {name: value for name, value in capture if value is not None or name in _ALWAYS_WRITTEN}
        if self.units == TakeUnits():
            del fields["units"]
        if self.video == VideoOptions():
            del fields["video"]
        return json.dumps(fields, default=str)

    @classmethod
    def from_json(cls, text: str) -> "Job":
        """The job that `to_json` wrote."""
        fields = json.loads(text)
        if fields.pop("version") != FORMAT_VERSION:
            raise FaceDynamicsError("This job is from another version of Face Dynamics. Install the same everywhere.")
        rig, size, frames, capture = (fields[name] for name in ("rig", "size", "frames", "capture"))
        video = fields.get("video", asdict(VideoOptions()))
        fields |= {
            "video": VideoOptions(video["face"], video["landmarker"] and Path(video["landmarker"])),
            "rig": SAMPLE if rig == SAMPLE else Path(rig),
            "source": Path(fields["source"]),
            "outputs": tuple(fields["outputs"]),
            "size": size and tuple(size),
            "frames": frames and range(frames[0], frames[1] + 1),
            "capture": CaptureOptions.from_plain(capture),
            "units": TakeUnits(**fields.get("units", {})),
            **{name: fields[name] and Path(fields[name]) for name in ("home", "stills")},
        }
        return cls(**fields)


@dataclass(frozen=True)
class Result:
    """What a finished job reports. `asdict` of it is plain JSON."""

    frames: int
    seconds: dict[str, float]
    """By stage. "render" is Blender's own rendering, and nothing else."""
    notes: tuple[str, ...]
    thumbnail: str | None
    """The name of a small PNG of the middle frame, in the job's folder. None if the job rendered nothing."""
    linked: tuple[str, ...] = ()
    """The libraries, textures and sounds that the rig points to."""


def is_capture(source: Path) -> bool:
    """Whether a job tracks this source, as it does every folder, or reads it as a take."""
    return source.is_dir() or source.suffix.lower() not in TAKE_SUFFIXES


def _check_choice(what: str, given: str | None, choices: tuple[str, ...]) -> None:
    if given is not None and given not in choices:
        raise FaceDynamicsError(f'There is no {what} called "{given}". Choose from {", ".join(choices)}.')
