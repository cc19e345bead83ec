"""Add Sample Head, and its entry in the Add menu."""

import bpy

from .base import ReportingOperator


class AddSampleHead(ReportingOperator):
    bl_idname = "face_dynamics.add_sample_head"
    bl_label = "Add Sample Head"
    bl_description = "Add a rigged head with eyes, teeth and the 52 ARKit shape keys at the 3D cursor"

    def run(self, context: bpy.types.Context) -> None:
        from ..scene.sample_head import add_sample_head

        add_sample_head(context)


def _draw_in_add_menu(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    menu.layout.operator(AddSampleHead.bl_idname, text="Sample Head", icon="USER")


CLASSES = (AddSampleHead,)


def register() -> None:
    bpy.types.VIEW3D_MT_mesh_add.append(_draw_in_add_menu)  # type: ignore[arg-type]  # the stubs leave out `menu`


def unregister() -> None:
    bpy.types.VIEW3D_MT_mesh_add.remove(_draw_in_add_menu)  # type: ignore[arg-type]
