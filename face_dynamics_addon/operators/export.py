"""The Export button."""

from pathlib import Path

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, Event

from ..scene.character import find_face
from .base import FaceOperator, Status

_FORMATS = [
    ("GLB", "glTF Binary (.glb)", "One compact file, for the web and most engines"),
    ("GLTF", "glTF Text (.gltf)", "One larger file, in JSON"),
    ("FBX", "FBX (.fbx)", "For Unreal, Unity and Maya"),
]


class ExportClip(FaceOperator):
    """Write body, head and teeth as one glTF or FBX clip, with the bake, over the scene's frame range"""

    bl_idname = "face_dynamics.export_clip"
    bl_label = "Export Clip"
    bl_options = {"REGISTER"}  # noqa: RUF012

    filepath: StringProperty(name="File", subtype="FILE_PATH")
    file_format: EnumProperty(name="Format", description="For a file name that has no extension", items=_FORMATS)
    listed_format: StringProperty(options={"HIDDEN", "SKIP_SAVE"})  # what Format was at the last `check`
    filter_glob: StringProperty(default="*.glb;*.gltf;*.fbx", options={"HIDDEN"})
    check_existing: BoolProperty(default=True, options={"HIDDEN"})

    def invoke(self, context: Context, event: Event) -> Status:
        if not self.filepath:
            name = Path(bpy.data.filepath).stem or bpy.path.clean_name(find_face(context).name)
            self.filepath = str(Path(bpy.data.filepath).parent / f"{name}.{self.file_format.lower()}")
        self.listed_format = self.file_format
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, context: Context) -> bool:
        """Keep the name and Format in step, so that the browser warns about the file that would be replaced."""
        before = self.filepath, self.file_format
        path = Path(self.filepath)
        typed = path.suffix[1:].upper()
        known = any(typed == name for name, _, _ in _FORMATS)
        if known and self.file_format == self.listed_format:
            self.file_format = typed
        elif bpy.path.basename(self.filepath):
            self.filepath = f"{path.with_suffix('') if known else path}.{self.file_format.lower()}"
        self.listed_format = self.file_format
        return (self.filepath, self.file_format) != before

    def run(self, context: Context) -> str:
        from ..scene.export import export_clip

        name = self.filepath if Path(self.filepath).suffix else f"{self.filepath}.{self.file_format.lower()}"
        path = Path(bpy.path.abspath(name))
        self.warn(export_clip(context, find_face(context), path))
        return f"Exported frames {context.scene.frame_start} to {context.scene.frame_end} to {path}"


CLASSES = (ExportClip,)
