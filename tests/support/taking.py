"""What the tests of takes do as a user would: write a take file, import it, and read one back."""

import csv

import bpy
import numpy as np
from scipy.spatial.transform import Rotation

from face_dynamics.core.channels import CHANNELS

POSE = ("tx", "ty", "tz", "qx", "qy", "qz", "qw")
FACING = Rotation.from_euler("x", np.pi)


def write_csv(path, times, rotations=None, places=None, **channels):
    """Our CSV. A channel is a number or a value for each time; NaN, and whatever is not given, is an empty cell."""
    table = np.full((len(times), len(POSE) + len(CHANNELS)), np.nan)
    if rotations is not None:
        table[:, :3], table[:, 3:7] = (0, 0, 0.5) if places is None else places, rotations
    for name, values in channels.items():
        table[:, len(POSE) + CHANNELS.index(name)] = values
    lines = ["# Face Dynamics take, version 1", ",".join(("time", "tracked", *POSE, *CHANNELS))]
    for time, row in zip(times, table, strict=True):
        cells = ("" if np.isnan(value) else f"{value:.6f}" for value in row)
        lines.append(",".join((f"{time:.6f}", str(int(not np.isnan(row).all())), *cells)))
    path.write_text("\n".join(lines) + "\n")
    return path


def read_csv(path):
    """Each column of our CSV, by name."""
    rows = list(csv.DictReader(line for line in path.read_text().splitlines() if not line.startswith("#")))
    return {name: np.array([float(row[name] or "nan") for row in rows]) for name in rows[0]}


def yawed(degrees):
    """(T, 4): a head that faces the camera, turned to its own left."""
    return (FACING * Rotation.from_euler("y", np.reshape(degrees, (-1, 1)), degrees=True)).as_quat()


def load(path, **options):
    assert bpy.ops.face_dynamics.import_take(filepath=str(path), **options) == {"FINISHED"}


def nose_yaws(face, frames):
    """Degrees to its left that the evaluated face is turned, from a rigid fit of its forehead."""
    rest = np.array([vertex.co for vertex in face.data.vertices])
    crown = rest[:, 2] > np.quantile(rest[:, 2], 0.97)
    yaws = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        mesh = face.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        points = np.empty((len(rest), 3), np.float32)
        mesh.vertices.foreach_get("co", points.ravel())
        now, then = (each[crown] - each[crown].mean(axis=0) for each in (points, rest))
        x, y, _ = Rotation.align_vectors(now, then)[0].apply((0, -1, 0))
        yaws.append(np.degrees(np.arctan2(x, -y)))
    return np.array(yaws)
