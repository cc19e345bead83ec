"""The buttons of the take list."""

from typing import Any

from bpy.props import StringProperty
from bpy.types import Context

from .base import FaceOperator
from .take_options import FRESH


class ShowTake(FaceOperator):
    """Play this take in place of the current one"""

    bl_idname = "face_dynamics.show_take"
    bl_label = "Show Take"
    bl_options = {"UNDO"}  # noqa: RUF012

    take: StringProperty(name="Take", description="Its name in the take list; empty for no take", **FRESH)

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        return "" if properties.take else "Play your own animation, without any take"

    def run(self, context: Context) -> None:
        from ...edits import follows_edits
        from ...takes import show_take

        self.warn(follows_edits(show_take)(self.face, self.scene, self.take))


class RemoveTake(FaceOperator):
    """Take this off the list. Its file stays, and so does an action of it that you have edited"""

    bl_idname = "face_dynamics.remove_take"
    bl_label = "Remove Take"
    bl_options = {"UNDO"}  # noqa: RUF012

    take: StringProperty(name="Take", description="Its name in the take list", **FRESH)

    def run(self, context: Context) -> None:
        from ...edits import follows_edits
        from ...takes import remove_take

        self.warn(follows_edits(remove_take)(self.face, self.scene, self.take))


CLASSES = (ShowTake, RemoveTake)
