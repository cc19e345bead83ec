"""What happened in tracking a capture, in words."""

from collections.abc import Sequence

from ..captures.capture import Skipped
from ..takes.metadata import runs
from ..takes.take import Take

_MOST_NAMED = 20


def extent(take: Take) -> str:
    return f"Tracked {take.posed.sum()} of {len(take.times)} frames ({take.times[-1]:.2f} s)."


def lost_stretches(take: Take, skipped: Sequence[Skipped]) -> list[str]:
    """A line for each run of frames that were read and show no face. Frames count from 0."""
    lost = ~take.posed
    lost[[frame.index for frame in skipped]] = False
    lines = [
        f"Lost the face in frame {first} ({take.times[first]:.2f} s)."
        if stop - first == 1
        else f"Lost the face in frames {first}-{stop - 1} ({take.times[first]:.2f} to {take.times[stop - 1]:.2f} s)."
        for _, first, stop in runs(lost[:, None])
    ]
    return _shortened(lines, "lost stretches")


def skipped_frames(skipped: Sequence[Skipped]) -> list[str]:
    return _shortened([f"Skipped: {frame.reason}" for frame in skipped], "skipped frames")


def _shortened(lines: list[str], things: str) -> list[str]:
    more = len(lines) - _MOST_NAMED
    return [*lines[:_MOST_NAMED], f"And {more} more {things}."] if more > 1 else lines
