"""The plot of an analysis: force maps at its peaks, above a timeline with a lane for each unit."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from ..action_units import FULL_INTENSITY, UNITS, Side
from ..arrays import Floats, Indices
from ..files import atomic_path
from ..geometry.surface import lengths
from ..pictures.fonts import font
from .analysis import Analysis
from .forces import heat_colours
from .highlights import peak_rows
from .portrait import portrait, skin_forces
from .units import NUMBERS, SIDES, Units, code_of, summary

_FINE = 2  # It is drawn at this many times its size, which smooths the edges.
_WIDTH, _MARGIN, _LEFT, _RIGHT = 1500, 30, 240, 1470  # pixels, as are all sizes here
_FACES, _FACE, _FACES_TOP = 6, (196, 250), 70
_LANES_TOP, _LANE, _FOOT = 410, 32, 78
_HOTTEST = 0.95  # The quantile of the middling face's forces that the colour scale ends at.

_PAPER, _STRIPE, _RULE, _INK, _FAINT = "#14161c", "#1b1e26", "#343947", "#e8eaf0", "#939aab"
_SIDE_COLOURS = {"Left": "#ffa94d", "Right": "#56b6f7", "": "#a5d6a7"}
_LOST = "#3a2a2e"
_ABSENT = 90  # The opacity, of 255, of intensity that is too weak or brief to be present.


class _Drawing:
    """A picture that is drawn on in its final pixels."""

    def __init__(self, height: int) -> None:
        self.image = Image.new("RGB", (_FINE * _WIDTH, _FINE * height), _PAPER)
        self._draw = ImageDraw.Draw(self.image)

    def text(self, x: float, y: float, text: str, colour: str = _INK, size: int = 14, anchor: str = "lm") -> None:
        self._draw.text((_FINE * x, _FINE * y), text, colour, font(_FINE * size), anchor)

    def box(self, left: float, top: float, right: float, bottom: float, colour: str) -> None:
        self._draw.rectangle([_FINE * edge for edge in (left, top, right, bottom)], colour)

    def line(self, colour: str, *coordinates: float) -> None:
        self._draw.line([_FINE * coordinate for coordinate in coordinates], colour, _FINE)

    def stencil(self, x: int, y: int, opacity: np.ndarray, colour: str) -> None:
        self.image.paste(colour, (_FINE * x, _FINE * y), Image.fromarray(opacity.astype(np.uint8)))

    def paste(self, x: int, y: int, pixels: Floats) -> None:
        picture = Image.fromarray(np.round(255 * pixels).astype(np.uint8)).convert("RGBA")
        self.image.paste(picture, (_FINE * x, _FINE * y), picture)


def write_plot(analysis: Analysis, path: Path, title: str = "Action units") -> None:
    """Write the plot as a PNG, whole or not at all."""
    units = analysis.units
    measured = units.measured
    bottom = _LANES_TOP + _LANE * len(measured)
    drawing = _Drawing(bottom + _FOOT)
    drawing.text(_MARGIN, 36, title, size=24)
    for lane, number in enumerate(measured):
        _draw_lane(drawing, units, number, lane)
    _draw_axis(drawing, units.times, bottom)
    _draw_peaks(drawing, analysis, peak_rows(units, _FACES), bottom)
    _draw_legend(drawing)
    drawing.text(_LEFT, bottom + 54, " ".join(summary(units)[1:]), _FAINT)
    with atomic_path(Path(path)) as scratch:
        drawing.image.reduce(_FINE).save(scratch, "PNG")


def _draw_lane(drawing: _Drawing, units: Units, number: int, lane: int) -> None:
    """The left side grows up from the middle and the right side down; a unit with no sides grows both ways."""
    top, half = _LANES_TOP + lane * _LANE, _LANE // 2
    if lane % 2 == 0:
        drawing.box(_MARGIN, top, _RIGHT, top + _LANE, _STRIPE)
    colour = _INK if np.nansum(units.presence_of(number)) else _FAINT
    drawing.text(_MARGIN + 8, top + half, code_of(number), colour)
    drawing.text(_MARGIN + 58, top + half, UNITS[number].name, colour)
    sides: tuple[Side, ...] = SIDES if units.has_sides(number) else ("", "")
    heights = (np.arange(_FINE * half)[:, None] + 0.5) / (_FINE * (half - 1)) * FULL_INTENSITY
    for down, side in enumerate(sides):
        intensity = _by_pixel(units.times, units.intensity_of(number, side))
        present = _by_pixel(units.times, units.presence_of(number, side)) >= 0.5
        opacity = (heights < intensity) * np.where(present, 255, _ABSENT)
        drawing.stencil(_LEFT, top + down * half, np.full(opacity.shape, 255) * np.isnan(intensity), _LOST)
        drawing.stencil(_LEFT, top + down * half, opacity if down else opacity[::-1], _SIDE_COLOURS[side])


def _by_pixel(times: Floats, values: Floats) -> Floats:
    """The values along the timeline. Where rows crowd, the highest counts, so that no blink is lost."""
    count = _FINE * (_RIGHT - _LEFT)
    places = (times - times[0]) / np.ptp(times) * (count - 1)
    result = np.interp(np.arange(count), places, values)
    pixels, firsts = np.unique(places.round().astype(int), return_index=True)
    result[pixels] = np.fmax.reduceat(values, firsts)
    return result


def _x_of(time: float, times: Floats) -> float:
    return float(_LEFT + (time - times[0]) / np.ptp(times) * (_RIGHT - _LEFT))


def _draw_axis(drawing: _Drawing, times: Floats, bottom: int) -> None:
    least = np.ptp(times) / 12
    step = next(step for step in 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10]) if step >= least)
    drawing.line(_RULE, _LEFT, bottom, _RIGHT, bottom)
    for time in step * np.arange(np.ceil(times[0] / step), np.floor(times[-1] / step + 1e-6) + 1):
        x = _x_of(time, times)
        drawing.line(_FAINT, x, bottom, x, bottom + 5)
        drawing.text(x, bottom + 18, f"{time:g} s", _FAINT, anchor="mm")


def _draw_peaks(drawing: _Drawing, analysis: Analysis, rows: Indices, bottom: int) -> None:
    width, height = _FACE
    if not len(rows):
        drawing.text((_LEFT + _RIGHT) / 2, _FACES_TOP + height / 2, "The face stays at rest", _FAINT, 18, "mm")
        return
    activations = analysis.activations[rows].clip(0, 1)
    forces = skin_forces(activations)
    most = max(float(np.median(np.quantile(lengths(forces), _HOTTEST, axis=1))), 1e-9)
    for place, row in enumerate(rows):
        middle, below = round(_LEFT + (place + 0.5) * (_RIGHT - _LEFT) / len(rows)), _FACES_TOP + height
        picture = portrait(activations[place], forces[place], most, (_FINE * width, _FINE * height))
        drawing.paste(middle - width // 2, _FACES_TOP, picture)
        drawing.text(middle, below + 16, _strongest(analysis.units, row), size=15, anchor="mm")
        drawing.text(middle, below + 36, f"{analysis.times[row]:.2f} s", _FAINT, 13, "mm")
        x = _x_of(analysis.times[row], analysis.times)
        drawing.line(_FAINT, middle, below + 48, middle, below + 54, x, _LANES_TOP - 8, x, _LANES_TOP)
        for y in range(_LANES_TOP, bottom, 8):
            drawing.line(_FAINT, x, y, x, y + 2)


def _strongest(units: Units, row: int) -> str:
    """As FACS writes a combination: AU 1+2+26."""
    present = [number for number in NUMBERS if units.presence_of(number)[row] == 1]
    present.sort(key=lambda number: -units.intensity_of(number)[row])
    return "AU " + "+".join(map(str, sorted(present[:5])))


def _draw_legend(drawing: _Drawing) -> None:
    top, width = _FACES_TOP + 30, 170
    drawing.text(_MARGIN, top, "Force on the skin")
    drawing.paste(_MARGIN, top + 14, heat_colours(np.tile(np.linspace(0, 1, _FINE * width), (_FINE * 10, 1))))
    drawing.text(_MARGIN, top + 36, "weak", _FAINT, 13)
    drawing.text(_MARGIN + width, top + 36, "strongest", _FAINT, 13, "rm")
    drawing.text(_MARGIN, top + 84, "Intensity, 0 to 5")
    keys = zip(
        (*_SIDE_COLOURS.values(), _LOST), ("Performer's left", "Performer's right", "No sides", "Lost"), strict=True
    )
    for place, (colour, label) in enumerate(keys):
        y = top + 108 + 22 * place
        drawing.box(_MARGIN, y - 6, _MARGIN + 12, y + 6, colour)
        drawing.text(_MARGIN + 22, y, label, _FAINT, 13)
    drawing.text(_MARGIN, top + 200, "Bright where present", _FAINT, 13)
