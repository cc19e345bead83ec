"""Any table whose columns are channels or a tracker's own curves, such as Audio2Face's, BEAT's and MetaHuman's."""

from ...phrases import excerpt, listing
from ..tables import head_pose, table_units
from ..tables.curves import CURVES, channel_weights
from ..tables.table import Table
from ..tables.timing import times_of
from ..take import Take, unmeasured

COLUMNS = {*CURVES, *table_units.COLUMNS}


def recognises(table: Table) -> bool:
    return bool(table.movements)


def read(table: Table, fps: float | None, angle_unit: str | None = None) -> Take:
    """`angle_unit` is the one that is usual in a format that is built on this one."""
    keys = table.movements
    scale = table_units.weight_scale(table, table.stack(keys))
    columns = table.columns if scale == 1 else {key: table.columns[key] / scale for key in keys}
    weights = channel_weights(columns, len(table))
    poses = head_pose.from_angles(table_units.head_angles(table, angle_unit))
    if table.unread:
        names = listing([excerpt(name) for name in table.unread])
        table.notes.append(f"Columns that are not channels were left out: {names}.")
    return Take(times_of(table, fps), weights, poses, unmeasured(len(table), 3))
