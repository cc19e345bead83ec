"""What the operators that write a CSV file share: the file browser, and a name that ends in .csv."""

from pathlib import Path

import bpy
from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Event, Object

from ...core.errors import FaceDynamicsError
from ..scene.character import find_face
from .base import FaceOperator, Status


class CsvExport(FaceOperator):
    bl_options = {"REGISTER"}  # noqa: RUF012

    filepath: StringProperty(name="File", subtype="FILE_PATH", options={"HIDDEN", "SKIP_SAVE"})
    filter_glob: StringProperty(default="*.csv", options={"HIDDEN"})
    check_existing: BoolProperty(default=True, options={"HIDDEN"})

    def suggested_stem(self, face: Object) -> str:
        raise NotImplementedError

    def invoke(self, context: Context, event: Event) -> Status:
        if not self.filepath:
            stem = bpy.path.clean_name(self.suggested_stem(find_face(context)))
            self.filepath = str(Path(bpy.data.filepath).parent / f"{stem}.csv")
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, context: Context) -> bool:
        """Complete the name, so that the browser warns about the file that would be replaced."""
        before = self.filepath
        if bpy.path.basename(before):
            self.filepath = bpy.path.ensure_ext(before, ".csv")
        return bool(self.filepath != before)

    def chosen_path(self) -> Path:
        if not bpy.path.basename(self.filepath):
            raise FaceDynamicsError("The file has no name. Give it one.")
        return Path(bpy.path.abspath(bpy.path.ensure_ext(self.filepath, ".csv")))
