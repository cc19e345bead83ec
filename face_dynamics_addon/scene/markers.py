"""Timeline markers: for the stretches in which tracking lost the face, and for the onsets of action units."""

from collections.abc import Iterable

from bpy.types import Scene


def add_markers(scene: Scene, markers: Iterable[tuple[str, int]]) -> list[tuple[str, int]]:
    """Add a marker of each name and frame, unless there is one already. Returns those that were added."""
    present = {(marker.name, marker.frame) for marker in scene.timeline_markers}
    added = [marker for marker in markers if marker not in present]
    for name, frame in added:
        scene.timeline_markers.new(name, frame=frame).select = False
    return added


def remove_markers(scene: Scene, markers: Iterable[tuple[str, int]]) -> None:
    """Remove one marker of each name and frame. One that the user has moved, renamed or given a camera stays."""
    present = {(marker.name, marker.frame): marker for marker in scene.timeline_markers if not marker.camera}
    for marker in filter(None, (present.pop(each, None) for each in markers)):
        scene.timeline_markers.remove(marker)
