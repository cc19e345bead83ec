"""The shader nodes that Blender gives new materials and worlds."""

from typing import Any

import bpy
from bpy.types import Material, World


def shader_of(owner: Material | World, kind: str) -> Any:
    """The node of a type, such as "BSDF_PRINCIPLED". Its name is no guide, since Blender may translate that."""
    if bpy.app.version < (5, 0, 0):
        owner.use_nodes = True
    return next(node for node in owner.node_tree.nodes if node.type == kind)
