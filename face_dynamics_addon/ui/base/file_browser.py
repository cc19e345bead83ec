"""What the operators that read or write one file share: the file browser, and the path chosen there."""

from pathlib import Path

import bpy
from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Event, Object

from ....core.errors import FaceDynamicsError
from .operators import FaceOperator, Status


class FileOperator(FaceOperator):
    """Subclasses write `suggested_path`."""

    filepath: StringProperty(name="File", subtype="FILE_PATH", options={"HIDDEN", "SKIP_SAVE"})

    def suggested_path(self, face: Object) -> Path:
        raise NotImplementedError

    def invoke(self, context: Context, event: Event) -> Status:
        self.filepath = self.filepath or str(self.suggested_path(self.face))
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def chosen_path(self) -> Path:
        if not bpy.path.basename(self.filepath):
            raise FaceDynamicsError("No file is named. Give a file's name, and not only its folder.")
        return Path(bpy.path.abspath(self.filepath))


class FileWriter(FileOperator):
    """Writes a file whose name ends in `suffix`."""

    bl_options = {"REGISTER"}  # noqa: RUF012
    suffix = ""

    check_existing: BoolProperty(default=True, options={"HIDDEN"})

    def check(self, context: Context) -> bool:
        """Complete the name, so that the browser warns about the file that would be replaced."""
        before = self.filepath
        if bpy.path.basename(before):
            self.filepath = bpy.path.ensure_ext(before, self.suffix)
        return bool(self.filepath != before)

    def chosen_path(self) -> Path:
        return Path(bpy.path.ensure_ext(str(super().chosen_path()), self.suffix))


class CsvWriter(FileWriter):
    suffix = ".csv"

    filter_glob: StringProperty(default="*.csv", options={"HIDDEN"})


def beside_blend(stem: str, suffix: str) -> Path:
    return Path(bpy.data.filepath).parent / f"{bpy.path.clean_name(stem)}{suffix}"
