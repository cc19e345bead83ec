"""The buttons of the take list."""

from typing import Any

from bpy.props import StringProperty
from bpy.types import Context, Object

from ....core.errors import FaceDynamicsError
from ...properties.takes import current_take
from ..base.operators import FaceOperator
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


class CorrectTake(FaceOperator):
    """Key sliders by hand on a layer that is added to the take. Its curves stay as they are, and lashes follow"""

    bl_idname = "face_dynamics.correct_take"
    bl_label = "Correct Take"

    @classmethod
    def require(cls, face: Object) -> None:
        if not current_take(face):
            raise FaceDynamicsError("No take plays. Import one, or choose one from the take list.")

    def run(self, context: Context) -> None:
        from ...edits import follows_edits
        from ...takes import correct_take

        self.tell("New keyframes are added to the take", follows_edits(correct_take)(self.face, self.scene))


class RemoveCorrections(FaceOperator):
    """Play the take without your corrections. Their keyframes stay in the file, as an action"""

    bl_idname = "face_dynamics.remove_corrections"
    bl_label = "Remove Corrections"

    @classmethod
    def require(cls, face: Object) -> None:
        from ...takes.corrections import has_corrections

        if not has_corrections(face):
            raise FaceDynamicsError("No take with corrections plays.")

    def run(self, context: Context) -> None:
        from ...edits import follows_edits
        from ...takes import remove_corrections

        self.warn(follows_edits(remove_corrections)(self.face, self.scene))
