"""MediaPipe Face Landmarker's results, which have no official file."""

from dataclasses import replace

import numpy as np

from ...arrays import Floats
from ...channels import CHANNELS, INDEX
from ...geometry import rotations
from ..tables import head_pose
from ..tables.table import MATRIX, Table
from ..take import FACING_CAMERA, Take
from . import channel_table

_AFFINE = MATRIX[:12]  # the last row is often left out
_QUATERNION = tuple(f"headrotation{axis}" for axis in "xyzw")
COLUMNS = {"_neutral", *MATRIX, *_QUATERNION}

_BLIND = ("cheekPuff", "cheekSquintLeft", "cheekSquintRight", "noseSneerLeft", "noseSneerRight")
_NO_SIGNAL = 0.01  # its model keeps those under 0.004, whatever the face does


def recognises(table: Table) -> bool:
    marked = table.has("_neutral") or table.has(*_AFFINE) or table.has(*_QUATERNION)
    return bool(table.channels) and (marked or set(CHANNELS) - set(table.channels) == {"tongueOut"})


def read(table: Table, fps: float | None, angle_unit: str | None = None) -> Take:
    take = channel_table.read(table, fps, angle_unit)
    if table.has(*_AFFINE):
        take = _with_matrices(take, table.stack(MATRIX).reshape(-1, 4, 4))
    elif table.has(*_QUATERNION):
        turns = head_pose.unit_quaternions(table.vectors(_QUATERNION))
        take = replace(take, rotations=rotations.multiply(FACING_CAMERA, turns))

    # The model never gives an exact zero, so among such rows one of zeros is a writer's lost frame.
    filled = np.count_nonzero(take.weights > 0, axis=1)
    if filled.any() and np.median(filled[filled > 0]) == len(table.channels) > len(CHANNELS) / 2:
        for part in (take.weights, take.rotations, take.translations):
            part[filled == 0] = np.nan

    blind = [name for name in _BLIND if table.has(name) and not (take.weights[:, INDEX[name]] > _NO_SIGNAL).any()]
    if blind:
        take.weights[:, [INDEX[name] for name in blind]] = np.nan
        table.notes.append(f"Left empty, since MediaPipe does not measure them: {', '.join(blind)}.")
    return take


def _with_matrices(take: Take, matrices: Floats) -> Take:
    """Head to camera in centimetres, with y up and z toward the viewer. JavaScript writes them by columns."""
    if (np.abs(matrices[:, 3, :3]) > head_pose.STILL).any():
        matrices = matrices.transpose(0, 2, 1)
    scales = np.linalg.norm(matrices[:, :3, 0], axis=1)
    scales[scales < head_pose.STILL] = np.nan
    poses = rotations.from_matrices(matrices[:, :3, :3] / scales[:, None, None])
    positions = rotations.rotate(FACING_CAMERA, matrices[:, :3, 3]) / 100
    positions[np.isnan(poses[:, 0] + positions.sum(axis=1))] = np.nan
    return replace(take, rotations=rotations.multiply(FACING_CAMERA, poses), translations=positions)
