"""Switching between the source and the bake, and clearing the bake."""

from typing import Any

from bpy.props import BoolProperty
from bpy.types import Context, Object

from ....core.errors import FaceDynamicsError
from ...bakes import bake_record, baking
from ..base.operators import FaceOperator


class BakeOperator(FaceOperator):
    """An operator on the active face, which must have a bake."""

    @classmethod
    def require(cls, face: Object) -> None:
        if not bake_record.has_bake(face) and not bake_record.baked_meshes(face):
            raise FaceDynamicsError(f'"{face.name}" has no bake. Press Simulate first.')


class EditSource(BakeOperator):
    """Show your own animation, to change it and simulate again. The bake is kept"""

    bl_idname = "face_dynamics.edit_source"
    bl_label = "Edit Source"

    def run(self, context: Context) -> None:
        from ...edits import follows_edits

        self.warn(follows_edits(baking.show_source)(self.face))


class ShowBake(BakeOperator):
    """Play the last simulation. Changes to your animation show in it after the next Simulate"""

    bl_idname = "face_dynamics.show_bake"
    bl_label = "Show Bake"

    def run(self, context: Context) -> None:
        from ...edits import follows_edits

        self.warn(follows_edits(baking.show_bake)(self.face))


class ClearBake(BakeOperator):
    """Return to your own animation and delete the simulation, with its touch keys. A bake that you edited is kept"""

    bl_idname = "face_dynamics.clear_bake"
    bl_label = "Clear Bake"

    remove_keys: BoolProperty(
        name="Remove Soft Keys",
        description="Also remove the soft keys that Simulate added. The next Simulate makes them again",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        return "Clear the bake, and remove the soft keys that Simulate added" if properties.remove_keys else ""

    def run(self, context: Context) -> None:
        from ...simulation import clear_bake

        self.tell("Cleared the bake", clear_bake(self.face, self.remove_keys))
