"""Import Take: from the sidebar, the File menu, or a file dropped on the viewport."""

from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import bpy
from bpy.props import CollectionProperty, EnumProperty, FloatProperty, StringProperty
from bpy.types import Context, Event

from ....core.errors import FaceDynamicsError
from ....core.takes.options import ANGLE_UNITS, FLIPS, LARGEST_SCALE, SUFFIXES, NeedsOption, TakeUnits
from ..base.cursor_progress import cursor_progress
from ..base.operators import Status, menu_entry
from .import_dialog import draw_options, draw_take_question
from .take_options import FRESH, HIDDEN, DropOnViewport, TakeOperator

_ANSWERS = {"fps": 30, "angle_unit": "DEGREES", "weight_scale": 100}  # the likeliest


class ImportTake(TakeOperator):
    """Play a face-tracking file on the active character. Your own animation is kept"""

    bl_idname = "face_dynamics.import_take"
    bl_label = "Import Take"

    directory: StringProperty(subtype="DIR_PATH", **HIDDEN)
    files: CollectionProperty(type=bpy.types.OperatorFileListElement, **HIDDEN)
    filter_glob: StringProperty(default=";".join(f"*{suffix}" for suffix in SUFFIXES), options={"HIDDEN"})
    fps: FloatProperty(
        name="Rate", description="Samples per second, for a file that has no times of its own",
        min=0, max=1000, **FRESH,
    )  # fmt: skip
    angle_unit: EnumProperty(
        name="Angle Unit", description="Of the head's angles, for a table that does not say",
        items=[("AUTO", "From the File", "Ask if the file leaves it in doubt"),
               *((unit.upper(), unit.title(), f"The head's angles are in {unit}") for unit in ANGLE_UNITS)], **FRESH,
    )  # fmt: skip
    weight_scale: FloatProperty(
        name="Weight Scale",
        description="The number for a full weight, in a table that does not say: 100 for percent. 0 goes by the file",
        min=0, max=LARGEST_SCALE, soft_max=100, precision=0, step=100, **FRESH,
    )  # fmt: skip
    asked: StringProperty(description="The option that the dialog is asking for", **HIDDEN)
    flip: EnumProperty(
        name="Reverse", description="For a tracker that records one direction the other way round",
        items=[(name.upper(), name.title(), text) for name, text in FLIPS.items()], options={"SKIP_SAVE", "ENUM_FLAG"},
    )  # fmt: skip

    def invoke(self, context: Context, event: Event) -> Status:
        self.interactive, names = True, [path.name for path in self._paths()]
        return self.open_dialog(context, f"{len(names)} Takes" if len(names) > 1 else "".join(names), self.bl_label)

    def draw(self, context: Context) -> None:
        assert self.layout
        (draw_take_question if self.question else draw_options)(self.layout, self)

    def execute(self, context: Context) -> Status:
        self.question = ""
        status = super().execute(context)
        return {"CANCELLED"} if self.question else status

    def run(self, context: Context) -> None:
        from ...importing import import_takes

        if not (paths := self._paths()):
            raise FaceDynamicsError("No file was chosen. Choose a take.")
        flip = frozenset(name.lower() for name in self.flip)
        units = TakeUnits(None if self.angle_unit == "AUTO" else self.angle_unit.lower(), self.weight_scale or None)
        options = replace(self.import_options(paths[0]), fps=self.fps or None, flip=flip, units=units)
        try:
            with cursor_progress(context) as progress:
                summaries = import_takes(self.face, self.scene, paths, options, progress)
        except NeedsOption as error:
            answer = _ANSWERS[error.option]
            if not self.interactive:
                raise FaceDynamicsError(f"{error.question} For example: {error.option}={answer!r}") from error
            self.question, self.asked = error.question, error.option
            self._ask(answer)
        else:
            self.tell("\n".join(map(str, summaries)), (note for summary in summaries for note in summary.notes))

    def _ask(self, answer: object) -> None:
        """Start again, with the same choices, in a dialog that asks for one option and offers this answer."""
        choices = self.as_keywords(ignore=("files",)) | {self.asked: answer}
        files = [{"name": file.name} for file in self.files]
        cast(Any, bpy.ops).face_dynamics.import_take("INVOKE_DEFAULT", **choices, files=files)

    def _paths(self) -> list[Path]:
        names = [str(Path(self.directory, file.name)) for file in self.files if file.name] if self.directory else []
        return [Path(bpy.path.abspath(name)) for name in names or [self.filepath] if name]


class DropTake(DropOnViewport):
    bl_idname = "FACE_DYNAMICS_FH_take"
    bl_label = "Face Take"
    bl_import_operator = ImportTake.bl_idname
    bl_file_extensions = ";".join(SUFFIXES)


CALLBACKS = [(bpy.types.TOPBAR_MT_file_import, menu_entry(ImportTake, f"Face Take ({'/'.join(SUFFIXES)})"))]
