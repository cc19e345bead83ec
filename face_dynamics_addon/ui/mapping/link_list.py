"""The buttons of the mapping list."""

from pathlib import Path

import bpy
from bpy.props import StringProperty
from bpy.types import Context, Object

from ....core.channels import CHANNELS
from ....core.errors import FaceDynamicsError
from ...properties.mapping import active_link
from ..base.cursor_progress import cursor_progress
from ..base.file_browser import FileOperator, FileWriter
from ..base.operators import FaceOperator


class AutoMap(FaceOperator):
    """Link channels to the rig by its names and shapes, in place of the links in the list"""

    bl_idname = "face_dynamics.auto_map"
    bl_label = "Auto Map"

    def run(self, context: Context) -> str:
        from ...mapping import auto_map

        with cursor_progress(context) as progress:
            links = auto_map(self.face, progress)
        return f"Mapped {len({link.channel for link in links})} of {len(CHANNELS)} channels"


class AddLink(FaceOperator):
    """Link a channel to a shape key, custom property, pose or jaw bone"""

    bl_idname = "face_dynamics.add_link"
    bl_label = "Add Link"

    def run(self, context: Context) -> None:
        from ...mapping import add_link

        add_link(self.face)


class RemoveLink(FaceOperator):
    """Remove the active link. Takes that are already imported stay as they are"""

    bl_idname = "face_dynamics.remove_link"
    bl_label = "Remove Link"

    @classmethod
    def require(cls, face: Object) -> None:
        if not active_link(face):
            raise FaceDynamicsError("No link is active. Choose one in the list.")

    def run(self, context: Context) -> None:
        from ...mapping import remove_link

        remove_link(self.face)


class PresetOperator(FileOperator):
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def suggested_path(self, face: Object) -> Path:
        folder = bpy.utils.user_resource("CONFIG", path="face_dynamics_mappings", create=True)
        return Path(folder, f"{bpy.path.clean_name(face.name)}.json")


class SaveMapping(FileWriter, PresetOperator):
    """Save the links as a preset, for other characters with the same names"""

    bl_idname = "face_dynamics.save_mapping"
    bl_label = "Save Preset"
    suffix = ".json"

    def run(self, context: Context) -> str:
        from ...mapping import save_preset

        path = self.chosen_path()
        return f"Saved {save_preset(self.face, path)} links to {path}"


class LoadMapping(PresetOperator):
    """Load a preset, in place of the links in the list"""

    bl_idname = "face_dynamics.load_mapping"
    bl_label = "Load Preset"

    def run(self, context: Context) -> None:
        from ...mapping import load_preset

        path = self.chosen_path()
        missing = load_preset(self.face, path)
        self.tell(f"Loaded {path.name}", [f"The rig lacks these targets: {', '.join(missing)}."] if missing else [])
