"""The buttons of the mapping list."""

from pathlib import Path

import bpy
from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Event

from ..scene.character import find_face
from .base import FaceOperator, Status


class AutoMap(FaceOperator):
    """Link channels to the rig by its names and shapes, in place of the links in the list"""

    bl_idname = "face_dynamics.auto_map"
    bl_label = "Auto Map"

    def run(self, context: Context) -> str:
        from ..mapping import auto_map

        links = auto_map(find_face(context))
        return f"Mapped {len({link.channel for link in links})} of 52 channels"


class AddLink(FaceOperator):
    """Link a channel to a shape key, custom property or jaw bone"""

    bl_idname = "face_dynamics.add_link"
    bl_label = "Add Link"

    def run(self, context: Context) -> None:
        from ..mapping import add_link

        add_link(find_face(context))


class RemoveLink(FaceOperator):
    """Remove the active link. Takes that are already imported stay as they are"""

    bl_idname = "face_dynamics.remove_link"
    bl_label = "Remove Link"

    def run(self, context: Context) -> None:
        from ..mapping import remove_link

        remove_link(find_face(context))


class _PresetOperator(FaceOperator):
    filepath: StringProperty(name="File", subtype="FILE_PATH")
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def invoke(self, context: Context, event: Event) -> Status:
        if not self.filepath:
            folder = bpy.utils.user_resource("CONFIG", path="face_dynamics_mappings", create=True)
            self.filepath = str(Path(folder, f"{bpy.path.clean_name(find_face(context).name)}.json"))
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


class SaveMapping(_PresetOperator):
    """Save the links as a preset, for other characters with the same names"""

    bl_idname = "face_dynamics.save_mapping"
    bl_label = "Save Preset"
    bl_options = {"REGISTER"}  # noqa: RUF012

    check_existing: BoolProperty(default=True, options={"HIDDEN"})

    def check(self, context: Context) -> bool:
        """Complete the name, so that the browser warns about the file that would be replaced."""
        before = self.filepath
        if bpy.path.basename(before):
            self.filepath = bpy.path.ensure_ext(before, ".json")
        return bool(self.filepath != before)

    def run(self, context: Context) -> str:
        from ..mapping import save_preset

        path = Path(bpy.path.abspath(bpy.path.ensure_ext(self.filepath, ".json")))
        return f"Saved {save_preset(find_face(context), path)} links to {path}"


class LoadMapping(_PresetOperator):
    """Load a preset, in place of the links in the list"""

    bl_idname = "face_dynamics.load_mapping"
    bl_label = "Load Preset"

    def run(self, context: Context) -> str:
        from ..mapping import load_preset

        path = Path(bpy.path.abspath(self.filepath))
        if missing := load_preset(find_face(context), path):
            self.warn([f"The rig lacks these targets: {', '.join(missing)}."])
        return f"Loaded {path.name}"


CLASSES = (AutoMap, AddLink, RemoveLink, SaveMapping, LoadMapping)
