"""What F-curves cannot hold of a take: sample times, gaps and unplayed channels. Import stores it; export uses it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Mask
from ..channels import CHANNELS
from .cleanup import Performance, by_column, fill_gaps, prepare
from .options import Cleanup
from .take import SAME_MOMENT, Take, held, partly_measured

# The columns of a performance as one table.
WEIGHTS = slice(0, len(CHANNELS))
ROTATIONS = slice(WEIGHTS.stop, WEIGHTS.stop + 4)
TRANSLATIONS = slice(ROTATIONS.stop, ROTATIONS.stop + 3)

_AT_REST = np.eye(TRANSLATIONS.stop)[ROTATIONS.stop - 1]  # All zero but the quaternion's w.
_NOTICED = 1e-3  # A value that is further than this from what the import keyed has been edited.


@dataclass(frozen=True, eq=False)
class TakeMetadata:
    """All of an imported take that its curves do not hold. The field names are stored in files."""

    times: Floats
    """(T,): seconds from 0."""
    start_frame: float
    fps: float
    """The scene's, at the import."""
    longest_gap: float
    """Seconds of lost tracking that were bridged."""
    tolerance: float
    """Of the key reduction."""
    rest_rotation: Floats
    """(4,), as in `Performance`."""
    rest_translation: Floats
    """(3,)"""
    gaps: NDArray[np.int32]
    """(G, 3): the column, first row and row after the last of each run of cells that were not measured."""
    spare_columns: NDArray[np.int32]
    """(C,): the measured columns that went to no part of the rig."""
    spare: Floats
    """(T, C): their values."""

    @property
    def frames(self) -> Floats:
        """(T,): where the samples are on the timeline."""
        return self.start_frame + self.fps * self.times


def empty_cells(motion: Performance) -> Mask:
    """(T, 59): where weights, rotations and translations, side by side, have no value."""
    return np.hstack([np.isnan(part) for part in (motion.weights, motion.rotations, motion.translations)])


def make_metadata(
    take: Take, cleanup: Cleanup, motion: Performance, used: Mask, start_frame: float, fps: float, tolerance: float
) -> TakeMetadata:
    """The metadata of a take, whose clean-up gave `motion`, for a rig that plays the `used` columns (59,)."""
    empty = empty_cells(motion)
    spare_columns = np.flatnonzero(~empty.all(axis=0) & ~used).astype(np.int32)
    if any(len(partly_measured(part)) for part in (take.weights, take.rotations, take.translations)):
        empty = empty_cells(prepare(take, replace(cleanup, longest_gap=0, smoothing=0)))  # Bridged gaps count too.
    columns = [*motion.weights.T, *motion.rotations.T, *motion.translations.T]
    spare = np.array([columns[column] for column in spare_columns], np.float32).reshape(-1, len(empty)).T
    spare[empty[:, spare_columns]] = np.nan
    rest = motion.rest_rotation, motion.rest_translation
    return TakeMetadata(
        motion.times, start_frame, fps, cleanup.longest_gap, tolerance, *rest, runs(empty), spare_columns, spare
    )


def runs(mask: Mask) -> NDArray[np.int32]:
    """(R, 3): the column, first row and row after the last of each run of true cells in (T, C)."""
    columns, rows = np.nonzero(np.diff(mask.T, prepend=False, append=False))
    return np.column_stack([columns[::2], rows[::2], rows[1::2]]).astype(np.int32)


def with_holds(motion: Performance, longest_gap: float) -> Performance:
    """The performance ready for linear keys: it holds its last value wherever cells are empty or rows are missing."""
    times, parts = motion.times, [held(part) for part in (motion.weights, motion.rotations, motion.translations)]
    steps = np.diff(times)
    interval = float(np.median(steps)) if len(steps) else 0.0
    breaks = np.flatnonzero(steps > max(longest_gap, interval) + interval + SAME_MOMENT)
    if len(breaks):
        times = np.insert(times, breaks + 1, times[breaks + 1] - interval)
        parts = [np.insert(part, breaks + 1, part[breaks], axis=0) for part in parts]
    return replace(motion, times=times, weights=parts[0], rotations=parts[1], translations=parts[2])


def resampled(motion: Performance, times: Floats) -> Performance:
    """The performance at other times."""
    return replace(by_column(motion, lambda column: np.interp(times, motion.times, column)), times=times)


def restore(metadata: TakeMetadata, played: Floats) -> Floats:
    """The table (T, 59) that a rig plays, plus the columns that it does not play, with the take's gaps as NaN again.

    Where the artist has animated over a gap, that animation is kept.
    """
    empty = np.zeros(played.shape, bool)
    for column, first, stop in metadata.gaps:
        empty[first:stop, column] = True
    blanked = np.where(empty, np.nan, played)
    edited = _by_vector(np.abs(played - _as_keyed(metadata, blanked, played)) > _NOTICED + 2 * metadata.tolerance)
    edited[:, metadata.spare_columns] = False
    edited[:, empty.all(axis=0) & edited.any(axis=0)] = True
    restored = np.where(edited, played, blanked)

    idle = ~_by_vector(np.abs(played - _AT_REST).max(axis=0) > _NOTICED)[metadata.spare_columns]
    restored[:, metadata.spare_columns[idle]] = metadata.spare[:, idle]
    return restored


def _as_keyed(metadata: TakeMetadata, blanked: Floats, played: Floats) -> Floats:
    """(T, 59): the table with its empty cells filled as the import fills them. Quaternions are signed as `played`."""
    take = fill_gaps(
        Take(metadata.times, blanked[:, WEIGHTS], blanked[:, ROTATIONS], blanked[:, TRANSLATIONS]), metadata.longest_gap
    )
    keyed = held(np.hstack([take.weights, take.rotations, take.translations]))
    keyed = np.where(np.isnan(keyed), _AT_REST, keyed)
    keyed[:, ROTATIONS] *= np.copysign(1, (keyed[:, ROTATIONS] * played[:, ROTATIONS]).sum(axis=1, keepdims=True))
    return keyed


def _by_vector(marked: Mask) -> Mask:
    """(..., 59), with the whole of a rotation or translation marked wherever a part of it is."""
    whole = marked.copy()
    for vector in (ROTATIONS, TRANSLATIONS):
        whole[..., vector] = marked[..., vector].any(axis=-1, keepdims=True)
    return whole
