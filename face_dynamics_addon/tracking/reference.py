"""The tracked footage as a reference image beside the character: it shows in the viewport, and in no render."""

import math
import re
from pathlib import Path
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Image, Object, Scene

from ...core.arrays import Floats
from ...core.errors import FaceDynamicsError
from ...core.footage.options import PICTURE_SUFFIXES
from ..properties.takes import take_settings
from ..scene.animation import actions
from ..scene.bounds import world_box
from ..takes.footage import TAKE

_SIZE = 2.0  # of the picture's height, in the face's least width
_GAP = 0.05  # from the face's side, in heights of the picture


def add_reference(
    scene: Scene, face: Object, name: str, path: Path, seconds: Floats, frames: Floats, fps: float
) -> None:
    """Show the footage from one time to another (2,) between two frames (2,), as that of the take that plays.

    `fps` is the rate of an image sequence. The file is linked: Blender packs neither movies nor sequences.
    Raises FaceDynamicsError if Blender cannot play it.
    """
    image, aspect, first, rate = _load(path, fps)
    empty: Any = bpy.data.objects.new(f"{name} Footage", None)
    scene.collection.objects.link(empty)
    empty[TAKE], empty.empty_display_type, empty.hide_render = take_settings(face).current, "IMAGE", True
    empty.data = image

    box = world_box(face)
    height = _SIZE * (box[1] - box[0]).min()
    empty.location = box[0, 0] - _GAP * height, box[:, 1].mean(), box[1, 2]
    empty.rotation_euler.x, empty.empty_image_offset = math.pi / 2, (-1, -1)  # It hangs from its top right corner.
    empty.empty_display_size = height * max(1, aspect)

    # Blender shows picture 1 at frame_start, 0 before it, and one more in each frame. The keyed offset makes up for
    # another rate. It is kept small, because Blender now and then reads it one update late.
    (start, end), (opening, closing) = np.round(frames), np.round(first + seconds * rate)
    user, length = empty.image_user, max(2, int(end - start) + 1)
    user.frame_start, user.frame_duration, user.use_auto_refresh = int(start), length, True
    keyed, offsets = start + np.array([-1, 0, length - 1]), np.array([opening, opening - 1, closing - length])
    bag = actions.new_bag(empty, empty.name)
    actions.write_curve(bag, "image_user.frame_offset", keyed, offsets)
    actions.play(empty, bag)


def _load(path: Path, fps: float) -> tuple[Image, float, int, float]:
    """The image, its width over its height, Blender's number for its first picture, and the pictures in a second."""
    unplayable = FaceDynamicsError(f"Blender cannot play {path.name}, so it is not shown beside the character.")
    try:
        image = bpy.data.images.load(str(path))
    except RuntimeError as error:
        raise unplayable from error
    is_sequence, numbers = path.suffix.lower() in PICTURE_SUFFIXES, re.findall(r"\d+", path.stem)
    width, height = cast(Any, image.size)
    if not height or not (numbers if is_sequence else image.source == "MOVIE"):
        bpy.data.images.remove(image)
        raise unplayable
    if is_sequence:
        image.source = "SEQUENCE"
        return image, width / height, int(numbers[-1]), fps
    clip = bpy.data.movieclips.load(str(path))  # An image does not tell its rate.
    rate = clip.fps
    bpy.data.movieclips.remove(clip)
    return image, width / height, 1, rate
