"""Saving the open file so that it renders wherever its folder and its rig's are moved together."""

import shutil
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import bpy
from bpy.types import Image, Library, Scene, Sound, SpaceFileBrowser

from ...core.batch.job import SAVING
from ..scene.console import quietly
from ..scene.sounds import pack_audio
from ..takes.footage import remove_footage
from .video import drop_private_stamps, literal_path

_PATH_BYTES = 1023  # the most that Blender stores


def save_copy(scene: Scene, path: Path, home: Path, sounds: Iterable[Sound]) -> None:
    """Save a copy that will lie in the folder `home`, opens on its first frame, and holds the takes' `sounds`.

    The files that a .blend rig needs keep their paths, as relative or as absolute as its author made them.
    """
    scene.frame_set(scene.frame_start)
    drop_private_stamps(scene)
    frame_name = bpy.path.basename(scene.render.filepath)
    _overwrite(scene.render, "filepath", literal_path(f"//{path.stem}-render/") + frame_name)
    for sound in {*sounds, *(sound for sound in bpy.data.sounds if sound.packed_file)}:
        if not sound.library:
            pack_audio(sound)
    remove_footage(scene)  # A farm's uploader collects every file that a scene links to.
    _forget_folders()
    saved = home / f"{SAVING}{uuid4().hex}.blend"  # Blender rebases paths only on the folder that it writes in.
    with ExitStack() as afterwards, quietly(f"save {path.name}"):
        afterwards.callback(saved.unlink, missing_ok=True)
        unpacked = [each for each in bpy.data.images if each.filepath and not each.packed_file]
        for image in [] if bpy.data.is_saved else unpacked:
            afterwards.callback(setattr, image, "filepath_raw", image.filepath)
            with suppress(ValueError):  # It is on another drive.
                _overwrite(image, "filepath_raw", bpy.path.relpath(image.filepath, start=str(home)))
        bpy.ops.wm.save_as_mainfile(filepath=str(saved), copy=True, compress=True, relative_remap=bpy.data.is_saved)
        shutil.move(saved, path)


def _forget_folders() -> None:
    """Drop what the open file knows of folders that it does not need: where packed data came from, and earlier paths.

    A packed file keeps its bare name, since saving would turn a relative path into the way to the rig's folder.
    """
    data = bpy.data
    owners: list[Any] = [*data.images, *data.libraries, *data.sounds, *data.fonts, *data.movieclips, *data.volumes]
    for owner in (owner for owner in owners if not owner.library and owner.filepath not in ("", "<builtin>")):
        field = "filepath_raw" if isinstance(owner, Image) else "filepath"  # An image would be read again.
        packed = getattr(owner, "packed_file", None) and not isinstance(owner, Library)
        _overwrite(owner, field, bpy.path.basename(owner.filepath) if packed else owner.filepath)
        for tile in getattr(owner, "packed_files", ()):
            _overwrite(tile, "filepath", bpy.path.basename(tile.filepath))
    for origin in filter(None, (each.library_weak_reference for each in data.user_map())):  # of appended data
        _overwrite(origin, "filepath", bpy.path.basename(origin.filepath))
    for space in (space for screen in data.screens for area in screen.areas for space in area.spaces):
        if isinstance(space, SpaceFileBrowser) and space.params:
            _overwrite(space.params, "directory", b"//")


def _overwrite(owner: object, field: str, path: str | bytes) -> None:
    """Blender saves a path's whole buffer, with the end of any longer path that was there before."""
    setattr(owner, field, ("_" if isinstance(path, str) else b"_") * _PATH_BYTES)
    setattr(owner, field, path)
