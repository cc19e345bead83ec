"""Which faces are connected or show Live Flesh, and which recordings wait. It is light: the sidebar reads it."""

from pathlib import Path
from typing import Any

import bpy

from ...core.streams.options import RECORDING_SUFFIX
from ..scene.node_trees import PREVIEW

OWN_VALUES = "face_dynamics_own_values_1"
"""The custom property of a data-block that shows a preview. The number is the format's version."""

connections: dict[int, Any] = {}
"""Each `Connection`, by its face's `session_uid`. Nothing about one is saved, so no file can open one."""

faults: dict[int, str] = {}
"""Why a face's last connection ended by itself."""

live_flesh: dict[int, Any] = {}
"""Each face's `LiveFlesh`, in the same way."""

flesh_faults: dict[int, str] = {}
"""Why a face's Live Flesh turned itself off."""


def has_flesh_display() -> bool:
    return any(tree.get(PREVIEW) for tree in bpy.data.node_groups)


def previewed() -> list[bpy.types.ID]:
    """The data-blocks that show a preview."""
    data: Any = bpy.data
    kinds = data.shape_keys, data.objects, data.armatures, data.meshes, data.scenes
    return [owner for kind in kinds for owner in kind if OWN_VALUES in owner]


def recordings_folder(create: bool = False) -> Path:
    """Among Blender's user files, where it outlasts a crash and an update of the extension."""
    return Path(bpy.utils.user_resource("DATAFILES", path="face_dynamics_recordings", create=create))


def unfinished_recordings() -> list[Path]:
    """Those that were cut off before they became takes, the newest first."""
    writing = {each.recorder.path for each in connections.values() if each.recorder}
    return sorted(set(recordings_folder().glob(f"*{RECORDING_SUFFIX}")) - writing, reverse=True)
