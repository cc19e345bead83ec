"""Building geometry node trees, and the shaders of new materials and worlds."""

from collections.abc import Sequence
from typing import Any, cast

import bpy
from bpy.types import Material, Modifier, World

PREVIEW = "face_dynamics_preview"
"""The custom property of a data-block that only serves a preview, and is removed with it."""

_COLUMN, _ROW = 220, 180  # the spacing of nodes in the editor


class GeometryTree:
    """A new tree from geometry to geometry. Each node stands to the right of those that feed it."""

    def __init__(self, name: str) -> None:
        self.group = cast(Any, bpy.data.node_groups.new(name, "GeometryNodeTree"))
        for side in ("INPUT", "OUTPUT"):
            self.group.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
        self._heights: dict[int, int] = {}

    def add(self, kind: str, *inputs: Any, **settings: Any) -> list[Any]:
        """Add a node, and return its outputs. Its first inputs get other nodes' outputs or values; None skips one."""
        node, column = self.group.nodes.new(kind), 0
        for setting, value in settings.items():
            setattr(node, setting, value)
        for socket, feed in zip([socket for socket in node.inputs if socket.enabled], inputs, strict=False):
            if isinstance(feed, bpy.types.NodeSocket):
                self.group.links.new(feed, socket)
                column = max(column, round(feed.node.location.x / _COLUMN) + 1)
            elif feed is not None:
                socket.default_value = feed
        self._heights[column] = self._heights.get(column, 0) + 1
        node.location = column * _COLUMN, -self._heights[column] * _ROW
        return [socket for socket in node.outputs if socket.enabled]


def is_preview(modifier: Modifier) -> bool:
    tree = getattr(modifier, "node_group", None)
    return bool(tree and PREVIEW in tree)


def shader_of(owner: Material | World, kind: str) -> Any:
    """The node of a type, such as "BSDF_PRINCIPLED". Its name is no guide, since Blender may translate that."""
    if bpy.app.version < (5, 0, 0):
        owner.use_nodes = True
    return next(node for node in owner.node_tree.nodes if node.type == kind)


def new_material(name: str, colour: Sequence[float], inputs: dict[str, Any]) -> tuple[Any, Any]:
    """A material of this RGBA colour in Solid view, and its Principled shader with the given inputs set."""
    material: Any = bpy.data.materials.new(name)
    material.diffuse_color, shader = colour, shader_of(material, "BSDF_PRINCIPLED")
    for socket, value in inputs.items():
        shader.inputs[socket].default_value = value
    return material, shader
