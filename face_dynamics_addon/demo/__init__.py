"""The demo: paint muscles on two sample heads, key both alike, simulate one, and film them side by side.

Then track the sample capture.
"""

from pathlib import Path

from mathutils import Vector

from ...core.captures.readers import open_capture
from ...core.errors import FaceDynamicsError
from ...core.model.face_model import load_model
from ...core.phrases import numbered
from ...core.progress import Progress
from ...core.takes.formats import write_take
from ...core.tracking.preview.animation import write_preview
from ...core.tracking.tracker import track
from ..muscles import add_muscle
from ..rendering.video import render_video, use_quick_render
from ..simulation import simulate
from .staging import add_heads, key_head, key_sliders, new_scene, save_scene

FPS = 24
FRAMES = range(1, 73)
SAMPLE_CAPTURE = Path(__file__).parents[2] / "samples" / "capture"
_ENDINGS = (".blend", ".mp4", "-tracking.csv", "-tracking.mp4")

# Each is one mirrored dab on the head's left: name, place, pull and radius, in metres.
MUSCLES = (
    ("Smile", (0.028, -0.102, 0.094), (0.0065, 0.004, 0.008), 0.03),
    ("Brow Raise", (0.028, -0.102, 0.19), (0.0, 0.0, 0.0065), 0.04),
    ("Frown", (0.027, -0.102, 0.089), (0.001, 0.0, -0.009), 0.02),
)

# A glance and a sulk, a shake of the head, a gasp, and a grin. Values by frame.
_BLINKS = {3: 0, 5: 1, 8: 0, 18: 0, 20: 1, 29: 1, 32: 0, 63: 0, 65: 1, 68: 0}
_SCOWL = {5: 0, 8: 0.9, 30: 0.9, 33: 0}
_SQUINT = {45: 0, 48: 0.45, 63: 0.45, 67: 0}
_WIDE = {31: 0, 34: 0.7, 43: 0.7, 46: 0}
SLIDERS = {
    "Frown": {6: 0, 8: 1, 17: 1, 20: 0},
    "Brow Raise": {32: 0, 34: 1, 44: 1, 47: 0.25, 63: 0.25, 66: 0},
    "Smile": {45: 0, 47: 1, 63: 1, 66: 0},
    "jawOpen": {18: 0, 21: 0.1, 31: 0.1, 35: 0.55, 44: 0.5, 47: 0.16, 63: 0.16, 66: 0},
    "eyeLookInLeft": {3: 0, 7: 0.8, 18: 0.8, 21: 0},
    "eyeLookOutRight": {3: 0, 7: 0.8, 18: 0.8, 21: 0},
    **{
        name + side: keyframes
        for name, keyframes in (
            ("eyeBlink", _BLINKS),
            ("browDown", _SCOWL),
            ("cheekSquint", _SQUINT),
            ("eyeWide", _WIDE),
        )
        for side in ("Left", "Right")
    },
}
# Nod (down), turn (to its left) and tilt, in degrees.
HEAD_ANGLES = {
    3: (0, 0, 0),
    9: (5, 21, -3),
    16: (6, 22, -4),
    21: (3, -11, 1),
    25: (3, 10, -1),
    29: (3, -6, 1),
    36: (-7, 0, 0),
    43: (-7, -2, 0),
    49: (2, -13, 6),
    63: (1, -12, 7),
    70: (0, 0, 0),
}


def make_demo(folder: Path, size: tuple[int, int], frames: range | None, progress: Progress) -> list[Path]:
    """Write a .blend, its MP4, a take and its preview under free names, and return those. Closes the open file.

    `frames` are the ones to film, by default all.
    """
    rendered = frames or FRAMES
    if rendered[0] not in FRAMES or rendered[-1] not in FRAMES:
        raise FaceDynamicsError(f"The demo has frames {FRAMES[0]}-{FRAMES[-1]}. Choose frames among those.")
    blend, video, take, preview = paths = _free_paths(folder)

    scene = new_scene(FRAMES, FPS)
    use_quick_render(scene, size)
    progress("Painting muscles", 1, 1)
    keyed, simulated = add_heads(scene, ("Keyed", "Simulated"))
    for face in (keyed, simulated):
        for name, place, pull, radius in MUSCLES:
            location, turned = face.matrix_world @ Vector(place), face.matrix_world.to_3x3() @ Vector(pull)
            add_muscle(face, name, location[:], turned[:], radius, mirror=True)
        key_sliders(face, SLIDERS)
        key_head(face, HEAD_ANGLES)
    progress("Simulating", 1, 1)
    simulate(simulated, scene)
    save_scene(scene, blend)
    render_video(scene, video, rendered, lambda done: progress("Rendering", done, len(rendered)))

    capture = open_capture(SAMPLE_CAPTURE)
    tracking = track(
        capture, load_model(), lambda step, done, total: progress(f"{step} the sample capture", done, total)
    )
    write_preview(capture, tracking, preview, progress)
    write_take(tracking.take, take)
    return paths


def _free_paths(folder: Path) -> list[Path]:
    """Make the folder, and find the first of demo, demo-2 and so on under which every name is free."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        taken = {path.name.lower() for path in folder.iterdir()}
    except OSError as error:
        raise FaceDynamicsError(f"Cannot use {folder} as a folder: {error.strerror}. Choose another.") from error
    stem = next(stem for stem in numbered("demo") if taken.isdisjoint(stem + ending for ending in _ENDINGS))
    return [folder.absolute() / (stem + ending) for ending in _ENDINGS]
