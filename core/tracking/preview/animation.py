"""An animation of what the tracker saw and made of it: the depth or picture, the fitted face, and its points."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import cast

import numpy as np
from PIL import Image, ImageDraw
from threadpoolctl import threadpool_limits

from ...arrays import Floats
from ...captures.capture import Capture, Frame, Skipped
from ...captures.prefetch import in_parallel
from ...footage.footage import Footage, Picture
from ...pictures.fonts import font
from ...pictures.movies import write_movie
from ...progress import Progress, no_progress
from ..depth.surface_samples import TRACKED_CHANNELS
from ..depth.visibility import find_correspondences
from ..result import Tracking, poses_of
from ..tracker import DepthTracking
from ..video.alignment import rays_through
from ..video.landmarks.networks import CONTOURS
from ..video.tracker import VideoTracking
from .closeup import SIDE, Closeup, follow_head

Colour = tuple[int, int, int]

BACKGROUND, PLASTER, CLAY = (22, 24, 29), (226, 230, 236), (255, 214, 184)
VISIBLE, OCCLUDED, LOST = (40, 214, 255), (255, 138, 20), (240, 62, 84)  # apart to colour-blind eyes too

_MARGIN, _HEADER, _FOOTER = 8, 32, 48  # pixels
SIZE = (3 * SIDE + 4 * _MARGIN, _HEADER + SIDE + _FOOTER)
_TIMELINE = SIZE[0] - 2 * _MARGIN
_DOT = 1.5  # radius in pixels
_SHARPENING = 3  # Dots are drawn this many times too large, and scaled down.
_DIMMED = 0.5  # the depth's brightness behind what is drawn over it
_HOLLOW = 0.35  # the albedo inside the mouth, nostrils and eye sockets
_SHADES = {PLASTER: 80, CLAY: 80, VISIBLE: 32, OCCLUDED: 32, LOST: 32}  # of each in a GIF's palette


def write_preview(capture: Capture | Footage, tracking: Tracking, path: Path, progress: Progress = no_progress) -> None:
    """Read the input again, and write an .mp4 or a .gif that plays at its true speed."""
    take, painter = tracking.take, Painter(tracking)

    def pictures() -> Iterator[tuple[float, Image.Image]]:
        painted = in_parallel(partial(painter.paint, item) for item in islice(capture.frames(), len(take.times)))
        for done, shown in enumerate(zip(take.times, painted, strict=False), start=1):
            yield shown
            progress("Drawing the preview", done, len(take.times))

    ramps = [_tinted(np.linspace(0, 1, count), colour) for colour, count in _SHADES.items()]
    with threadpool_limits(1):  # Threads slow small matrices down.
        write_movie(path, pictures(), SIZE, 1 / (take.interval or 1), np.concatenate(ramps).tobytes())


class Painter:
    """Draws the frames of one tracked capture."""

    def __init__(self, tracking: Tracking) -> None:
        self._tracking, self._views = tracking, follow_head(tracking.take)
        self._font = font(15)
        self._blank = self._frame_of_panels()

    def paint(self, item: Frame | Picture | Skipped) -> Image.Image:
        take, picture = self._tracking.take, self._blank.copy()
        if not isinstance(item, Skipped):
            for place, panel in enumerate(self._panels(item)):
                picture.paste(panel, (_left_of(place), _HEADER))
        draw = ImageDraw.Draw(picture)
        if not take.posed[item.index]:
            words = "Frame unreadable" if isinstance(item, Skipped) else "Face lost"
            draw.text((SIZE[0] / 2, _HEADER + SIDE / 2), words, LOST, self._font, "mm", stroke_width=3, stroke_fill=0)
        clock = f"Frame {item.index}    {take.times[item.index]:.2f} s"
        draw.text((_MARGIN, SIZE[1] - 16), clock, PLASTER, self._font, "lm")
        x = _MARGIN + (item.index + 0.5) / len(take.times) * _TIMELINE
        draw.rectangle((x - 1, _HEADER + SIDE + 5, x + 1, _HEADER + SIDE + 18), PLASTER)
        return picture

    def _panels(self, frame: Frame | Picture) -> list[Image.Image]:
        view = self._views[frame.index]
        if isinstance(frame, Frame):
            depth = view.shade_depth(frame)
            seen, dimmed = _tinted(depth, PLASTER), _tinted(_DIMMED * depth, PLASTER)
        else:
            seen = view.crop_picture(frame.pixels, cast(VideoTracking, self._tracking).camera)
            dimmed = (_DIMMED * seen).astype(np.uint8)
        fitted, dotted = dimmed.copy(), Image.fromarray(dimmed)
        take = self._tracking.take
        if take.posed[frame.index]:
            weights, (pose,) = np.nan_to_num(take.weights[frame.index]), poses_of(take, np.array([frame.index]))
            face = self._face(view, pose, weights)
            covered = ~np.isnan(face)
            fitted[covered] = _tinted(face[covered], CLAY)
            for points, colour in zip(self._points(frame, pose, weights), (VISIBLE, OCCLUDED), strict=False):
                dotted.paste(colour, mask=_dots(view.project(points)))
        return [Image.fromarray(seen), Image.fromarray(fitted), dotted]

    def _points(self, frame: Frame | Picture, pose: Floats, weights: Floats) -> list[Floats]:
        """In the camera's space: the visible and the occluded samples of depth, or the landmarks of a picture."""
        if isinstance(frame, Picture):
            video = cast(VideoTracking, self._tracking)
            return [rays_through(video.sightings[frame.index].landmarks[CONTOURS], video.camera)]
        surface = cast(DepthTracking, self._tracking).person.surface(weights[TRACKED_CHANNELS])
        labels = find_correspondences(surface.points, surface.normals, pose, frame).labels(surface.variances)
        return [(pose[:, :3] @ surface.points + pose[:, 3:]).T[chosen] for chosen in labels[:2]]

    def _face(self, view: Closeup, pose: Floats, weights: Floats) -> Floats:
        head = self._tracking.head
        points = head.points + np.tensordot(weights[weights > 0], head.shapes[weights > 0], 1)
        albedo = np.where(head.model.outer, 1, _HOLLOW)
        return view.shade_mesh(points @ pose[:, :3].T + pose[:, 3], head.model.triangles, albedo)

    def _frame_of_panels(self) -> Image.Image:
        """What all pictures share: the titles, and a timeline that shows every lost frame."""
        picture, posed = Image.new("RGB", SIZE, BACKGROUND), self._tracking.take.posed
        draw, middle = ImageDraw.Draw(picture), _HEADER / 2
        is_video = isinstance(self._tracking, VideoTracking)
        for place, title in enumerate(("Video" if is_video else "Depth", "Fitted face")):
            draw.text((_left_of(place), middle), title, PLASTER, self._font, "lm")
        keys = ("Landmarks",) if is_video else ("Visible", "Occluded")
        for x, title, colour in zip((_left_of(2), _left_of(2) + 90), keys, (VISIBLE, OCCLUDED), strict=False):
            draw.ellipse((x, middle - 4, x + 8, middle + 4), colour)
            draw.text((x + 14, middle), title, PLASTER, self._font, "lm")
        tally = f"{posed.sum()} of {len(posed)} frames tracked"
        draw.text((SIZE[0] - _MARGIN, SIZE[1] - 16), tally, PLASTER, self._font, "rm")
        whole = np.logical_and.reduceat(posed, np.arange(_TIMELINE) * len(posed) // _TIMELINE)
        strip = np.where(whole[:, None], _tinted(np.array(0.3), PLASTER), np.array(LOST, np.uint8))
        picture.paste(Image.fromarray(np.tile(strip, (6, 1, 1))), (_MARGIN, _HEADER + SIDE + 9))
        return picture


def _left_of(panel: int) -> int:
    return _MARGIN + panel * (SIDE + _MARGIN)


def _tinted(brightness: Floats, colour: Colour) -> np.ndarray[tuple[int, ...], np.dtype[np.uint8]]:
    """(..., 3): from the background at 0 to the colour at 1."""
    ramp = np.linspace(BACKGROUND, colour, 256).astype(np.uint8)
    return ramp.take((np.clip(brightness, 0, 1) * 255).astype(np.uint8), axis=0)


def _dots(pixels: Floats) -> Image.Image:
    mask = Image.new("L", (_SHARPENING * SIDE,) * 2)
    ellipse = ImageDraw.Draw(mask).ellipse
    for box in (np.hstack([pixels + 0.5 - _DOT, pixels + 0.5 + _DOT]) * _SHARPENING).tolist():
        ellipse(box, 255)
    return mask.reduce(_SHARPENING)
