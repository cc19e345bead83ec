"""The footage that a take was tracked from, which shows while that take plays.

The image empty names its take. A pointer from the take would carry the video's path wherever the face is appended.
"""

from typing import cast

import bpy
from bpy.types import Image, Object, Scene

TAKE = "face_dynamics_footage_of"
"""The empty's custom property."""


def hide_footage(scene: Scene, take: str, hide: bool) -> None:
    for empty in _empties(scene, take):
        empty.hide_viewport = hide


def remove_footage(scene: Scene, take: str | None = None) -> None:
    """That of one take, or by default all. The video's file stays."""
    for empty in _empties(scene, take):
        image = cast(Image | None, empty.data)
        bpy.data.objects.remove(empty)
        if image and not image.users:
            bpy.data.images.remove(image)


def _empties(scene: Scene, take: str | None) -> list[Object]:
    empties = (obj for obj in scene.objects if obj.type == "EMPTY" and obj.get(TAKE) and not obj.library)
    return [empty for empty in empties if take in (None, empty[TAKE])]
