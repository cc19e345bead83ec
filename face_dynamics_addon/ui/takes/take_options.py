"""The options with which a take arrives on a rig, whether it is imported or tracked."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context

from ....core.takes.options import REGIONS, Cleanup
from ..base.operators import FaceOperator, Status
from ..base.panels import why_no_face
from .import_dialog import DIALOG_WIDTH

if TYPE_CHECKING:
    from ...importing import ImportOptions

# Blender would otherwise start each call with the values of the last, and mirror the next take too.
FRESH: dict[str, Any] = {"options": {"SKIP_SAVE"}}
HIDDEN: dict[str, Any] = {"options": {"SKIP_SAVE", "HIDDEN"}}
_NEUTRALS = [
    ("NONE", "As Recorded", "Leave the weights as they are"),
    ("FRAME", "From a Frame", "The face is at rest on one frame of the take"),
    ("FILE", "From a File", "A second recording shows the face at rest"),
    ("ESTIMATE", "Estimated", "Take the calmest moments of the take for the resting face"),
]


def _gain(region: str) -> Any:
    description = "Scales the motion. 1 is as recorded"
    return FloatProperty(name=region, description=description, default=1, min=0, max=10, soft_max=2, **FRESH)


class DropOnViewport(bpy.types.FileHandler):
    @classmethod
    def poll_drop(cls, context: Context | None) -> bool:
        return bool(context and context.area and context.area.type == "VIEW_3D")


class TakeOperator(FaceOperator):
    """An operator that brings a take onto a rig."""

    bl_options = {"UNDO"}  # noqa: RUF012

    filepath: StringProperty(name="File", subtype="FILE_PATH", **HIDDEN)
    question: StringProperty(description="Why the dialog is asking a question", **HIDDEN)
    interactive: BoolProperty(description="Whether there is someone to ask for what a file lacks", **HIDDEN)

    start_frame: IntProperty(
        name="Start Frame", description="Where the take begins. By default, the scene's first frame",
        default=1, min=0, **FRESH,
    )  # fmt: skip
    trim_start: FloatProperty(name="Trim Start", description="Seconds into the take at which to begin", min=0, **FRESH)
    trim_end: FloatProperty(
        name="End", description="Seconds into the take at which to stop. 0 is its end", min=0, **FRESH
    )
    audio: BoolProperty(
        name="Audio", description="Put the sound that lies beside the take on the timeline", default=True, **FRESH
    )
    neutral: EnumProperty(name="Neutral", description="What counts as no expression", items=_NEUTRALS, **FRESH)
    neutral_frame: IntProperty(name="Frame", description="The take's own frame, counted from 0", min=0, **FRESH)
    neutral_file: StringProperty(
        name="File", description="Leave empty for the neutral recording beside the take", **FRESH
    )
    smoothing: FloatProperty(
        name="Smoothing", description="Seconds over which jitter is evened out, with no lag. Blinks stay crisp",
        min=0, max=1, soft_max=0.1, step=1, precision=3, **FRESH,
    )  # fmt: skip
    longest_gap: FloatProperty(
        name="Fill Gaps", description="Seconds of lost tracking to bridge. Through a longer gap the face holds still",
        default=Cleanup().longest_gap, min=0, soft_max=2, **FRESH,
    )  # fmt: skip
    mirror: BoolProperty(name="Mirror", description="Swap left and right", **FRESH)
    regions: EnumProperty(
        name="Regions", description="What the take drives. The rest keeps its animation",
        items=[(region, region.title(), f"Let the take drive the {region.lower()}") for region in REGIONS],
        default=set(REGIONS), options={"SKIP_SAVE", "ENUM_FLAG"},
    )  # fmt: skip
    gain_brows: _gain("Brows")
    gain_eyes: _gain("Eyes")
    gain_cheeks: _gain("Cheeks")
    gain_mouth: _gain("Mouth")
    gain_head: _gain("Head")
    translation: BoolProperty(name="Head Translation", description="Move the head as well as turning it", **FRESH)
    tolerance: FloatProperty(
        name="Reduce Keys", description="How far a slider may miss the recording, for fewer keys. 0 keeps them all",
        min=0, max=1, soft_max=0.1, step=1, precision=3, **FRESH,
    )  # fmt: skip
    whole_frames: BoolProperty(
        name="On Whole Frames", description="Key each frame of the scene instead of each sample's own time", **FRESH
    )
    as_strip: BoolProperty(
        name="As NLA Strip", description="Add the take as a strip, which you can move and blend", **FRESH
    )

    @classmethod
    def poll(cls, context: Context) -> bool:
        """A missing face is reported later. A file that is dropped on a greyed operator would vanish with no word."""
        return True

    def open_dialog(self, context: Context, title: str, confirm: str) -> Status:
        """Ask for the options of the file that `title` names or, with no title, for a file."""
        if reason := why_no_face(context):
            self.report({"ERROR"}, reason)
            return {"CANCELLED"}
        if not self.properties.is_property_set("start_frame"):
            self.start_frame = self.scene.frame_start
        if not title:
            context.window_manager.fileselect_add(self)
            return {"RUNNING_MODAL"}
        return context.window_manager.invoke_props_dialog(self, width=DIALOG_WIDTH, title=title, confirm_text=confirm)

    def import_options(self, path: Path) -> "ImportOptions":
        from ...importing import ImportOptions

        gains = {region: getattr(self, f"gain_{region.lower()}") for region in REGIONS}
        neutral_file = path.parent / bpy.path.abspath(self.neutral_file) if self.neutral_file else None
        seconds = self.trim_start, self.trim_end, self.longest_gap, self.smoothing
        cleanup = Cleanup(*seconds, self.mirror, frozenset(self.regions), gains)
        start = self.start_frame if self.properties.is_property_set("start_frame") else None
        plain = ("neutral", "neutral_frame", "translation", "tolerance", "whole_frames", "as_strip", "audio")
        same = {name: getattr(self, name) for name in plain}
        return ImportOptions(cleanup, neutral_file=neutral_file, start_frame=start, **same)
