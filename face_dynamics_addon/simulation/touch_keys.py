"""From what the world does to the skin to touch keys and their curves or, where none can be added, to other keys."""

from dataclasses import dataclass
from itertools import compress

import numpy as np
from bpy.types import Object
from scipy.optimize import lsq_linear

from ...core.arrays import Floats, Indices
from ...core.dynamics.reduced_model import ReducedModel, Role
from ...core.dynamics.touch.world import Touch
from ...core.geometry.surface import lengths
from ...core.phrases import listing
from ..face.face import Face
from ..face.soft_key_records import KeyRecord, Kind, read_key_record
from ..properties.tissue import tissue_settings
from ..scene.character import key_names
from ..scene.mesh.reading import read_shapes
from ..scene.mesh.shape_keys import library_of
from .added_keys import next_names, remove_keys_of, replace_keys
from .key_sharing import Curves

_RANGE = (-1.0, 1.0)
_AT_REST = 1e-6  # metres on a real head; a key that moves the skin less is set to 0, and needs no keyframes
_RIDGE = 1e-2  # Over a key's own weight. Without it, keys that are alike would cancel at the ends of their ranges.


def has_own_touch_keys(obj: Object) -> bool:
    """Whether touch keys are in use that this file can change."""
    return bool(read_key_record(obj, Kind.TOUCH).in_use) and not library_of(obj)


def write_touch_keys(face: Face, touch: Touch | None) -> tuple[Curves, list[str]]:
    """Replace the touch keys. Returns the values (S,) of each at `touch.frames`, and notes for the user."""
    if not touch or not len(touch.shapes):
        return {}, remove_keys_of(face.obj, Kind.TOUCH) if has_own_touch_keys(face.obj) else []
    names = next_names(face.obj, Kind.TOUCH, len(touch.shapes))
    notes = replace_keys(face, Kind.TOUCH, dict(zip(names, touch.shapes, strict=True)), _RANGE, KeyRecord())
    moved = np.abs(touch.values) * lengths(touch.shapes).max(axis=1) > _AT_REST * face.anatomy.skin.head.metre
    return dict(zip(names, np.where(moved, touch.values, 0).T, strict=True)), notes


@dataclass(frozen=True, eq=False)
class KeyFit:
    """The C keys that show a touch on a face which cannot be given touch keys."""

    columns: Indices
    """(C,), among all its keys."""
    shapes: Floats
    """(C, n, 3)"""
    ranges: Floats
    """(C, 2)"""
    areas: Floats
    """(n,)"""

    @classmethod
    def of(cls, face: Face, model: ReducedModel) -> "KeyFit":
        """The soft keys, if they may be used. Otherwise those of the rig's own keys that are simulated."""
        soft = model.keys(Role.SOFT) & (not tissue_settings(face.obj).rig_keys_only)
        free = (soft if soft.any() else model.keys(Role.SIMULATED)) & (model.ranges[:, 0] < model.ranges[:, 1])
        skin, names = face.anatomy.skin, list(compress(key_names(face.obj), free))
        shapes = read_shapes(face.obj, names)[:, skin.vertices].astype(float)
        return cls(np.flatnonzero(free), shapes, model.ranges[free], skin.areas)

    def add(self, touch: Touch, values: Floats) -> Floats:
        """Sliders (F, K), plus the least-squares fit of the touch at each frame, within the keys' ranges."""
        if not len(self.columns) or not len(touch.shapes):
            return values
        weighted = (self.shapes * self.areas[:, None]).reshape(len(self.shapes), -1)
        gram, overlaps = (weighted @ each.reshape(len(each), -1).T for each in (self.shapes, touch.shapes))
        root = np.linalg.cholesky(gram + _RIDGE * np.diag(np.diag(gram)))
        aims = touch.values[touch.frames % 1 == 0] @ np.linalg.solve(root, overlaps).T
        added, now = np.linalg.solve(root.T, aims.T).T, values[:, self.columns]
        least, most = np.minimum(self.ranges[:, 0] - now, 0), np.maximum(self.ranges[:, 1] - now, 0)
        for frame in np.flatnonzero(((added < least) | (added > most)).any(axis=1)):
            added[frame] = lsq_linear(root.T, aims[frame], (least[frame], most[frame]), method="bvls").x
        values = values.copy()
        values[:, self.columns] += added
        return values


def fitted_note(obj: Object) -> str:
    """What to do for a touch that needs keys which the face cannot be given."""
    start = "Touch and wind show only as far as the face's present keys allow. For dents and ripples,"
    if library := library_of(obj):
        return f"{start} append the character from {library} or make its mesh local, and simulate again."
    return f"{start} turn off Rig Keys Only."


def touch_notes(touch: Touch, first_frame: int) -> list[str]:
    """Of colliders that go too deep, and of keys that miss the tolerance."""
    notes = [
        f'"{name}" goes through the bone at {_frames(first_frame + frames)}. Move it further out there.'
        for name, frames in touch.too_deep.items()
        if len(frames)
    ]
    if touch.missed:
        notes.append(
            f"The {len(touch.shapes)} touch keys, which are the most that a bake has, miss the skin by up to "
            f"{1000 * touch.missed:.2f} mm. To reach the Tolerance, simulate a shorter frame range."
        )
    return notes


def _frames(frames: Indices) -> str:
    """Such as "frames 3 to 7, 12"."""
    runs = np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1)
    spans = [f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return f"frame{'s' if len(frames) > 1 else ''} {listing(spans)}"
