"""The list of links from a take's channels to the rig."""

import re
from typing import Any

from bpy.types import Context, Object, UILayout

from ....core.channels import CHANNELS
from ....core.errors import FaceDynamicsError
from ....core.retarget.links import BONE_FIELDS
from ....core.retarget.presets import pose_from_json
from ...properties.mapping import LinkSettings, active_link, mapping_settings
from ...scene.character import armature_of
from ..base.panels import FacePanel, RowList, folded, paragraph
from ..takes.takes_panel import TakesPanel

_FAIR_MATCH = 0.5


def _brief(name: str) -> str:
    """A narrow list cuts a name's end off, which is where its side is."""
    return re.sub(r"(?<=[a-z])(?:(L)eft|(R)ight)$", r" \1\2", name)


def _match(link: LinkSettings) -> tuple[str, Any]:
    """How well a pose matches its channel, as text and an icon."""
    try:
        quality = pose_from_json(link.pose, "").quality
    except FaceDynamicsError:
        return "Damaged pose", "ERROR"
    if quality is None:
        return "Your pose", "USER"
    return f"Pose {quality:.0%}", "ARMATURE_DATA" if quality >= _FAIR_MATCH else "ERROR"


class LinkList(RowList):
    bl_idname = "FACE_DYNAMICS_UL_links"

    def draw_row(self, layout: UILayout, settings: Any, link: Any) -> None:
        row = layout.split(factor=0.5)
        row.label(text=_brief(link.channel), translate=False)
        if link.kind == "POSE" and link.target and link.pose:
            text, icon = _match(link)
            row.label(text=text, icon=icon, translate=False)
        elif link.target and link.kind != "POSE":
            weight = "" if link.weight == 1 else f"{link.weight:.2g} "
            row.label(text=weight + _brief(link.target), translate=False)
        else:
            row.label(text="No target", icon="ERROR")

    def filter_items(self, context: Any, data: Any, property: Any) -> Any:
        """Search and sort by channel and target, since a link has no name."""
        texts = [f"{link.channel} {link.target}".lower() for link in getattr(data, property)]
        shown = [self.bitflag_filter_item * (self.filter_name.lower() in text) for text in texts]
        order = sorted(range(len(texts)), key=texts.__getitem__) if self.use_filter_sort_alpha else []
        return shown, sorted(range(len(order)), key=order.__getitem__)


class MappingPanel(FacePanel):
    bl_idname = "FACE_DYNAMICS_PT_mapping"
    bl_parent_id = TakesPanel.bl_idname
    bl_label = "Mapping"
    bl_options = folded()

    def draw_face(self, layout: UILayout, context: Context, face: Object) -> None:
        settings = mapping_settings(face)
        row = layout.row(align=True)
        row.operator("face_dynamics.auto_map")
        row.operator("face_dynamics.measure_rig")
        if settings.links:
            mapped = {link.channel for link in settings.links if link.target and link.weight}
            layout.label(text=f"{len(mapped)} of {len(CHANNELS)} channels linked")
        else:
            paragraph(
                layout,
                context,
                "A take finds the rig's keys and controls by itself. Auto Map lists its links for editing.",
            )
        layout.template_list(LinkList.bl_idname, "", settings, "links", settings, "active_link", rows=6)
        row = layout.row()
        edits, presets = row.row(align=True), row.row(align=True)
        edits.operator("face_dynamics.add_link", text="", icon="ADD")
        edits.operator("face_dynamics.remove_link", text="", icon="REMOVE")
        presets.operator("face_dynamics.load_mapping", text="Load...")
        presets.operator("face_dynamics.save_mapping", text="Save...")
        if link := active_link(face):
            column = layout.column()
            column.use_property_split = True
            column.prop(link, "channel")
            column.prop(link, "kind")
            if BONE_FIELDS.get(link.kind) == "bone" and (armature := armature_of(face)):
                column.prop_search(link, "bone", armature.pose, "bones")
            if link.kind != "POSE":
                column.prop(link, "target")
            column.prop(link, "weight")
            column.prop(settings, "preview")
            if link.kind in {"POSE", "JAW"}:
                row = layout.row(align=True)
                row.operator("face_dynamics.set_pose")
                row.operator("face_dynamics.mirror_pose", text="Mirror")
            if link.kind == "POSE":
                layout.operator("face_dynamics.add_corrective_key")
