"""What every operator shares: one undo step, and errors that are reported instead of raised."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, cast

import bpy

from ....core.errors import FaceDynamicsError
from ...face import cache
from ...scene.character import find_face

if TYPE_CHECKING:
    from bpy.stub_internal.rna_enums import OperatorReturnItems

Status = set["OperatorReturnItems"]


@contextmanager
def changing_scene() -> Iterator[None]:
    """Have the sidebar check again what is out of date.

    Blender reports no update for work that ends by setting the frame.
    """
    try:
        yield
    finally:
        cache.clear_answers()


class ReportingOperator(bpy.types.Operator):
    """Subclasses write `run`, and raise `FaceDynamicsError` before they change anything."""

    bl_options = {"REGISTER", "UNDO"}  # noqa: RUF012

    def run(self, context: bpy.types.Context) -> str | None:
        """Do the job, and return a line for the status bar, if any. A job that also has warnings calls `tell`."""
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> Status:
        try:
            with changing_scene():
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


class FaceOperator(ReportingOperator):
    """An operator on the active face."""

    @property
    def face(self) -> bpy.types.Object:
        return find_face(bpy.context)

    @property
    def scene(self) -> bpy.types.Scene:
        return cast(bpy.types.Scene, bpy.context.scene)

    @classmethod
    def require(cls, face: bpy.types.Object, /) -> None:
        """Raise if the operator cannot work on the face. Its button is then greyed, and shows the message."""

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        try:
            cls.require(find_face(context))
        except FaceDynamicsError as error:
            cls.poll_message_set(str(error))
            return False
        return True


def menu_entry(operator: type[bpy.types.Operator], text: str) -> Callable[..., object]:
    """A function that draws the operator in one of Blender's menus."""
    return lambda menu, _context: menu.layout.operator(operator.bl_idname, text=text)
