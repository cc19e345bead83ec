"""Timeline markers for the stretches in which tracking lost the face."""

from collections.abc import Iterable
from math import ceil, floor

from bpy.types import Scene


def mark_losses(scene: Scene, stretches: Iterable[tuple[float, float]]) -> None:
    """Mark each stretch's first and last frame, unless tracking the same capture has marked them already."""
    present = {(marker.name, marker.frame) for marker in scene.timeline_markers}
    for first, last in stretches:
        for name, frame in (("Face lost", floor(first)), ("End of loss", ceil(last))):
            if (name, frame) not in present:
                scene.timeline_markers.new(name, frame=frame).select = False
