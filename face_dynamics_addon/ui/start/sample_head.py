"""Add Sample Head and Add Example, and their entries in the Add menu."""

from math import radians

import bpy
from bpy.props import EnumProperty
from mathutils import Euler

from ..base.operators import ReportingOperator, Status

_NEARLY_FRONT = Euler((radians(90), 0, radians(5)))


class AddSampleHead(ReportingOperator):
    bl_idname = "face_dynamics.add_sample_head"
    bl_label = "Add Sample Head"
    bl_description = "Add a rigged head with eyes, teeth and the 52 ARKit shape keys at the 3D cursor"

    def run(self, context: bpy.types.Context) -> None:
        from ...sample_head import add_sample_head

        add_sample_head(context)

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> Status:
        """From a button: a head is small in a new scene, and seen from the side, so go to meet it."""
        from ...sample_head import lift_above_meshes
        from ..tools.viewport import frame_selected

        status = self.execute(context)
        if "FINISHED" in status and context.area and context.area.type == "VIEW_3D" and context.active_object:
            lift_above_meshes(context, context.active_object)
            frame_selected(context, _NEARLY_FRONT)
        return status


class AddExample(ReportingOperator):
    bl_idname = "face_dynamics.add_example"
    bl_label = "Add Example"
    bl_description = "Add a sample head with a prop and keyframes at the 3D cursor, ready for Simulate"

    example: EnumProperty(
        name="Example",
        description="What happens to the head",
        items=(
            ("POKE", "Poke", "A finger presses the cheek, pushes it around and lets go"),
            ("SLAP", "Slap", "A hand strikes the cheek, in slow motion"),
            ("WIND", "Wind", "A breeze grows to a gale, in which the cheeks and lips ripple"),
        ),
    )

    def run(self, context: bpy.types.Context) -> str:
        from ...examples import add_example

        add_example(context, self.example)
        return "Press Simulate in the sidebar, then play"

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> Status:
        from ..tools.viewport import frame_selected

        status = self.execute(context)
        if "FINISHED" in status and context.area and context.area.type == "VIEW_3D":
            frame_selected(context, _NEARLY_FRONT)
        return status


def _draw_in_add_menu(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    menu.layout.operator_context = "INVOKE_REGION_WIN"
    menu.layout.operator(AddSampleHead.bl_idname, text="Sample Head", icon="USER")
    menu.layout.operator_menu_enum(AddExample.bl_idname, "example", text="Sample Head Example", icon="PHYSICS")


CALLBACKS = [(bpy.types.VIEW3D_MT_mesh_add, _draw_in_add_menu)]
