"""LibreFace's CSV: action units as intensities from 0 to 5, beside flags that say only whether a unit is there."""

from ...action_units import FULL_INTENSITY, UNITS
from ..tables.table import Table
from ..take import Take
from . import py_feat

_INTENSITIES = {f"au{number:02}intensity": f"au{number:02}" for number in UNITS}
COLUMNS = set(_INTENSITIES)


def recognises(table: Table) -> bool:
    return any(map(table.has, _INTENSITIES))


def read(table: Table, fps: float | None) -> Take:
    levels = {unit: table.columns[key] / FULL_INTENSITY for key, unit in _INTENSITIES.items() if table.has(key)}
    if flags := [key.upper() for key in _INTENSITIES.values() if table.has(key) and key not in levels]:
        table.notes.append(f"Left out, since they have a flag but no intensity: {', '.join(flags)}.")
    return py_feat.take_of(table, levels, fps)
