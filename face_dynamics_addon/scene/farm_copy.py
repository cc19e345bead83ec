"""Saving the open file so that it renders wherever its folder and its rig's are moved together."""

import shutil
from contextlib import ExitStack, suppress
from pathlib import Path
from uuid import uuid4

import bpy
from bpy.types import Image, Scene, Sound

from ...core.batch.job import SAVING
from .console import quietly
from .video import literal_path

_MOST_PACKED = 64 * 2**20  # bytes of audio; a larger file is most likely a reference video


def save_copy(scene: Scene, path: Path, home: Path, sound: Sound | None) -> None:
    """Save a copy that will lie in the folder `home`, opens on its first frame, and holds the take's `sound`.

    A .blend rig's paths stay as relative or as absolute as its author made them. All others become relative.
    """
    scene.frame_set(scene.frame_start)
    scene.render.filepath = literal_path(f"//{path.stem}-render/") + bpy.path.basename(scene.render.filepath)
    if sound and Path(bpy.path.abspath(sound.filepath)).stat().st_size <= _MOST_PACKED:
        sound.pack()
    added: list[Image | Sound] = [*([] if bpy.data.is_saved else bpy.data.images), *([sound] if sound else [])]
    saved = home / f"{SAVING}{uuid4().hex}.blend"  # Blender rebases paths only on the folder that it writes in.
    with ExitStack() as afterwards, quietly(f"save {path.name}"):
        afterwards.callback(saved.unlink, missing_ok=True)
        for owner in (owner for owner in added if owner.filepath):
            field = "filepath_raw" if isinstance(owner, Image) else "filepath"  # An image would be read again.
            afterwards.callback(setattr, owner, field, owner.filepath)
            with suppress(ValueError):  # It is on another drive.
                setattr(owner, field, bpy.path.relpath(owner.filepath, start=None if bpy.data.is_saved else str(home)))
        bpy.ops.wm.save_as_mainfile(filepath=str(saved), copy=True, compress=True, relative_remap=bpy.data.is_saved)
        shutil.move(saved, path)
