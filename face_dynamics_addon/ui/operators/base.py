"""What every operator shares: one undo step, and errors that are reported instead of raised."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import bpy

from ....core.errors import FaceDynamicsError
from ...scene.character import find_face

if TYPE_CHECKING:
    from bpy.stub_internal.rna_enums import OperatorReturnItems

Status = set["OperatorReturnItems"]


class ReportingOperator(bpy.types.Operator):
    """Subclasses write `run`, and raise `FaceDynamicsError` before they change anything."""

    bl_options = {"REGISTER", "UNDO"}  # noqa: RUF012

    def run(self, context: bpy.types.Context) -> str | None:
        """Do the job, and return a line for the status bar, if any. A job that also has warnings calls `tell`."""
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> Status:
        try:
            summary = self.run(context)
        except FaceDynamicsError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        if summary:
            self.report({"INFO"}, summary)
        return {"FINISHED"}

    def warn(self, notes: Iterable[str]) -> None:
        for note in notes:
            self.report({"WARNING"}, note)

    def tell(self, summary: str, warnings: Iterable[str]) -> None:
        """Warnings go last, because the status bar shows only the last report."""
        self.report({"INFO"}, summary)
        self.warn(warnings)

    @classmethod
    def passes(cls, check: Callable[[], object]) -> bool:
        """For `poll`: whether `check` raises no error. A greyed button shows the error's message."""
        try:
            check()
        except FaceDynamicsError as error:
            cls.poll_message_set(str(error))
            return False
        return True


class FaceOperator(ReportingOperator):
    """An operator on the active face."""

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return cls.passes(lambda: find_face(context))
