"""The demo: paint muscles on two sample heads, key both alike, simulate one, and film them side by side.

The film goes on to the poke, the slap and the wind. Then track the sample capture and the sample video.
"""

from pathlib import Path

from bpy.types import Scene
from mathutils import Vector

from ...core.errors import FaceDynamicsError
from ...core.footage.inputs import open_input
from ...core.footage.options import VideoOptions
from ...core.model.face_model import load_model
from ...core.phrases import numbered
from ...core.progress import Progress
from ...core.takes.formats import write_take
from ...core.tracking.any_input import track_input
from ...core.tracking.preview.animation import write_preview
from ...core.tracking.video.landmarker_file import read_landmarker
from ...core.tracking.video.landmarks.networks import litert
from ..examples import LENGTH, ROOM, perform
from ..examples.keyframes import FPS, Keyframes, Timeline, both_sides, key_head, key_sliders
from ..muscles import add_muscle
from ..properties.tissue import tissue_settings
from ..rendering.video import render_video, use_quick_render
from ..simulation import simulate
from .staging import add_close_up, add_pair, new_scene, save_scene

CLOSE_UPS = {"POKE": 63, "SLAP": 63 + LENGTH, "WIND": 63 + 2 * LENGTH}
"""The frame at which each example starts."""
FRAMES = range(1, CLOSE_UPS["WIND"] + LENGTH)
SAMPLE_CAPTURE = Path(__file__).parents[2] / "samples" / "capture"
SAMPLE_VIDEO = SAMPLE_CAPTURE.with_name("video.mp4")
_ENDINGS = (".blend", ".mp4", "-tracking.csv", "-tracking.mp4", "-video.csv", "-video.mp4")

# Each is one mirrored dab on the head's left: name, place, pull and radius, in metres.
MUSCLES = (
    ("Smile", (0.028, -0.102, 0.094), (0.0065, 0.004, 0.008), 0.03),
    ("Brow Raise", (0.028, -0.102, 0.19), (0.0, 0.0, 0.0065), 0.04),
    ("Frown", (0.027, -0.102, 0.089), (0.001, 0.0, -0.009), 0.02),
)

# A hard shake of the head in slow motion and then, at full speed, a gasp and a grin.
TIME_SCALE = {38: 0.4, 44: 1}
SLIDERS: dict[str, Keyframes] = {
    "Frown": {0: 0.6, 6: 0},
    "Brow Raise": {41: 0, 43: 1, 50: 1, 53: 0.25},
    "Smile": {51: 0, 53: 1},
    "jawOpen": {1: 0, 7: 0.16, 40: 0.16, 43: 0.5, 50: 0.45, 53: 0.16},
    **both_sides(
        eyeBlink={2: 0, 6: 1, 39: 1, 42: 0}, cheekSquint={51: 0, 54: 0.45}, eyeWide={41: 0, 43: 0.7, 50: 0.7, 53: 0}
    ),
}
# Nod (down), turn (to its left) and tilt, in degrees.
HEAD_ANGLES = {
    0: (0, 0, 0),
    4: (0, 9, -2),
    10: (0, -13, 4),
    16: (0, 13, -4),
    22: (0, -13, 4),
    28: (0, 13, -4),
    34: (0, -13, 4),
    40: (0, 2, 0),
    44: (-7, 0, 0),
    50: (-7, -1, 0),
    54: (3, -8, 5),
}


def make_demo(
    folder: Path, size: tuple[int, int], frames: range | None, progress: Progress, landmarker: Path | None = None
) -> tuple[list[Path], str | None]:
    """Write a .blend, its MP4, and two takes with their previews, under free names. Closes the open file.

    `frames` are the ones to film, by default all. Returns the files and, if the video was not tracked, why.
    """
    rendered = frames or FRAMES
    if rendered[0] not in FRAMES or rendered[-1] not in FRAMES:
        raise FaceDynamicsError(f"The demo has frames {FRAMES[0]}-{FRAMES[-1]}. Choose frames among those.")
    blend, video, take, preview, video_take, video_preview = paths = _free_paths(folder)

    scene = _stage(size, progress)
    save_scene(scene, blend)
    render_video(scene, video, rendered, lambda done: progress("Rendering", done, len(rendered)))

    _track(SAMPLE_CAPTURE, take, preview, progress)
    try:
        litert()
        read_landmarker(landmarker)
    except FaceDynamicsError as error:
        return [blend, video, take, preview], f"The sample video was not tracked. {error}"
    _track(SAMPLE_VIDEO, video_take, video_preview, progress, landmarker)
    return paths, None


def _track(sample: Path, take: Path, preview: Path, progress: Progress, landmarker: Path | None = None) -> None:
    def told(step: str, done: int, total: int | None) -> None:
        progress(f"{step} the sample {sample.stem}", done, total)

    source = open_input(sample)
    tracking = track_input(source, load_model(), told, VideoOptions(landmarker=landmarker))
    write_preview(source, tracking, preview, progress)
    write_take(tracking.take, take)


def _stage(size: tuple[int, int], progress: Progress) -> Scene:
    """Start a new file, and build and simulate the whole film in it."""
    scene = new_scene(FRAMES, FPS)
    use_quick_render(scene, size)
    progress("Painting muscles", 1, 1)
    keyed, simulated = add_pair(scene, ("Keyed", "Simulated"))
    timing = Timeline(FRAMES[0], FPS)
    for face in (keyed, simulated):
        for name, place, pull, radius in MUSCLES:
            location, turned = face.matrix_world @ Vector(place), face.matrix_world.to_3x3() @ Vector(pull)
            add_muscle(face, name, location[:], turned[:], radius, mirror=True)
        key_sliders(face, SLIDERS, timing)
        key_head(face, HEAD_ANGLES, timing)
    settings = tissue_settings(simulated)
    settings.preset, settings.inertia, settings.slack = "HEAVY", 1, 1.35
    for time, settings.time_scale in TIME_SCALE.items():
        settings.keyframe_insert("time_scale", frame=timing.frame(time))

    faces = [simulated]
    for index, (name, start) in enumerate(CLOSE_UPS.items(), start=1):
        faces.append(add_close_up(scene, name.title(), index * ROOM, start))
        perform(faces[-1], name, Timeline(start, FPS))
    for done, face in enumerate(faces, start=1):
        simulate(face, scene)
        progress("Simulating", done, len(faces))
    return scene


def _free_paths(folder: Path) -> list[Path]:
    """Make the folder, and find the first of demo, demo-2 and so on under which every name is free."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        taken = {path.name.lower() for path in folder.iterdir()}
    except OSError as error:
        raise FaceDynamicsError(f"Cannot use {folder} as a folder: {error.strerror}. Choose another.") from error
    stem = next(stem for stem in numbered("demo") if taken.isdisjoint(stem + ending for ending in _ENDINGS))
    return [folder.absolute() / (stem + ending) for ending in _ENDINGS]
