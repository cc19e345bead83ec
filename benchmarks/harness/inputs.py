"""Write the inputs of everything.py into a folder: `python -m harness.inputs small|large FOLDER`."""

import shutil
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
from analyze import long_take

import face_dynamics
from face_dynamics.core.channels import INDEX
from face_dynamics.core.model.face_model import load_model
from face_dynamics.core.streams.protocols.live_link_face import decode, encode
from face_dynamics.core.streams.recording import Recorder
from face_dynamics.core.takes.formats import write_take
from face_dynamics.core.takes.take import Take

SAMPLES = Path(face_dynamics.__file__).parent / "samples"
# Usual are a take of one minute, a capture of ten seconds, and scans of five people.
TAKE_MINUTES = {"small": 0.1, "large": 10}
CAPTURE_FRAMES = {"small": 30, "large": 3000}
VIDEO_FRAMES = {"small": 30, "large": 1000}
PEOPLE = {"small": 2, "large": 50}


def write_capture(folder: Path, count: int) -> None:
    """The sample capture, forwards and backwards."""
    folder.mkdir()
    shutil.copy(SAMPLES / "capture" / "intrinsics.json", folder)
    frames = sorted((SAMPLES / "capture").glob("*.png"))
    frames += frames[-2:0:-1]
    for number in range(count):
        (folder / f"{number:05}.png").symlink_to(frames[number % len(frames)])


def write_video(path: Path, count: int) -> None:
    """The sample video, forwards and backwards."""
    with av.open(str(SAMPLES / "video.mp4")) as sample, av.open(str(path), "w") as video:
        pictures = [frame.to_ndarray(format="rgb24") for frame in sample.decode()]
        pictures += pictures[-2:0:-1]
        stream = video.add_stream("h264", 24, width=pictures[0].shape[1], height=pictures[0].shape[0])
        for number in range(count):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(pictures[number % len(pictures)])))
        video.mux(stream.encode(None))


def write_scans(folder: Path, people: int) -> None:
    """People from the shipped model's prior, each at rest and in four expressions."""
    model, random = load_model(), np.random.default_rng(0)
    faces = "".join("f {} {} {} {}\n".format(*corners) for corners in (model.polygons + 1).tolist())
    for person in range(people):
        identity = random.normal(size=len(model.identity_basis))
        shapes = model.expressions(identity)
        offsets = {name: shapes[INDEX[name]] for name in ("jawOpen", "cheekPuff", "mouthSmileLeft", "mouthSmileRight")}
        (folder / str(person)).mkdir(parents=True)
        for name, offset in {"neutral": 0, **offsets}.items():
            points = model.neutral(identity) + offset
            vertices = "v %.6f %.6f %.6f\n" * len(points) % tuple(points.ravel().tolist())
            (folder / str(person) / f"{name}.obj").write_text(vertices + faces)


def write_recording(path: Path, take: Take) -> None:
    """The take, as `record` has it on disk after listening to `send`."""
    with closing(Recorder(path, "live_link_face")) as recorder:
        for packet in encode(take, start=1):
            recorder.add([replace(sample, arrival=sample.clock) for sample in decode(packet)])


if __name__ == "__main__":
    size, folder = sys.argv[1], Path(sys.argv[2])
    write_take(long_take(TAKE_MINUTES[size]), folder / "take.csv")
    write_recording(folder / "take.recording", long_take(TAKE_MINUTES[size]))
    write_capture(folder / "capture", CAPTURE_FRAMES[size])
    write_video(folder / "video.mp4", VIDEO_FRAMES[size])
    write_scans(folder / "scans", PEOPLE[size])
