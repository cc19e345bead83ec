"""One picture of a whole batch: a tile for each job, with its middle frame or the reason why it failed."""

import math
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from PIL import Image, ImageDraw, ImageOps

from ..pictures.fonts import font
from .report import ReportRow, tally

MOST_TILES = 400  # 6,400 pixels across
_WIDTH, _HEIGHT, _CAPTION, _GAP, _HEADING = 304, 228, 48, 16, 56  # pixels
_FEWEST_COLUMNS = 3
_LINE, _LINES = 38, 10  # characters and lines of a message
_PAPER, _TILE, _FAILED, _INK, _FAINT, _ALARM = "#14161c", "#1f232d", "#3d2227", "#e8eaf0", "#939aab", "#ff8f87"


def write_contact_sheet(rows: Sequence[ReportRow], folder: Path, path: Path) -> None:
    """The rows' paths start at `folder`. Of a batch too large for one sheet, it shows the failures first."""
    shown = rows if len(rows) <= MOST_TILES else sorted(rows, key=lambda row: row.status != "failed")[:MOST_TILES]
    columns = min(len(shown), max(_FEWEST_COLUMNS, math.ceil(math.sqrt(len(shown)))))
    across, down = _WIDTH + _GAP, _HEIGHT + _CAPTION + _GAP
    sheet = Image.new("RGB", (_GAP + columns * across, _HEADING + math.ceil(len(shown) / columns) * down), _PAPER)
    heading = tally(rows) + (f" ({len(shown)} shown)" if len(shown) < len(rows) else "")
    ImageDraw.Draw(sheet).text((_GAP, _HEADING / 2), heading, _INK, font(20), "lm")
    for index, row in enumerate(shown):
        sheet.paste(_tile(row, folder), (_GAP + index % columns * across, _HEADING + index // columns * down))
    sheet.save(path, compress_level=3)


def _tile(row: ReportRow, folder: Path) -> Image.Image:
    failed = row.status == "failed"
    tile = Image.new("RGB", (_WIDTH, _HEIGHT + _CAPTION), _FAILED if failed else _TILE)
    draw, small = ImageDraw.Draw(tile), font(14)
    if row.thumbnail:
        with suppress(OSError), Image.open(folder / row.thumbnail) as picture:
            tile.paste(ImageOps.pad(picture.convert("RGB"), (_WIDTH, _HEIGHT), color=_TILE))
    elif row.error:
        message = row.error.replace(row.source.as_posix(), row.source.name)
        draw.text((12, 12), textwrap.fill(message, _LINE, max_lines=_LINES, placeholder=" ..."), _ALARM, small)
    else:
        draw.text((_WIDTH / 2, _HEIGHT / 2), "Not rendered", _FAINT, small, "mm")
    draw.text((12, _HEIGHT + 15), _shortened(row.name), _INK, font(16), "lm")
    facts = row.status if row.frames is None else f"{row.status}, {row.frames} frames, {row.seconds['total']:.1f} s"
    draw.text((12, _HEIGHT + 35), facts, _ALARM if failed else _FAINT, small, "lm")
    return tile


def _shortened(name: str) -> str:
    """The name without its middle, since takes' names differ at the end."""
    return name if len(name) <= 30 else f"{name[:12]}...{name[-15:]}"
