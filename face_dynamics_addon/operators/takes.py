"""Importing and exporting takes, and the take list's buttons."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import bpy
from bpy.props import BoolProperty, CollectionProperty, EnumProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context, Event, Menu

from ...core.errors import FaceDynamicsError
from ...core.takes.formats import FLIPS, SUFFIXES, NeedsRate
from ...core.takes.options import REGIONS, Cleanup
from ..panels.import_dialog import draw_options, draw_rate_question
from ..scene.character import find_face
from ..take_settings import current_take
from .base import FaceOperator, Status
from .csv_export import CsvExport

if TYPE_CHECKING:
    from ..importing import ImportOptions

# Blender would otherwise start each call with the values of the last, and mirror the next take too.
FRESH: dict[str, Any] = {"options": {"SKIP_SAVE"}}
_HIDDEN: dict[str, Any] = {"options": {"SKIP_SAVE", "HIDDEN"}}
_NEUTRALS = [
    ("NONE", "As Recorded", "Leave the weights as they are"),
    ("FRAME", "From a Frame", "The face is at rest on one frame of the take"),
    ("FILE", "From a File", "A second recording shows the face at rest"),
    ("ESTIMATE", "Estimated", "Take the calmest moments of the take for the resting face"),
]
_FORMATS = [
    ("face_dynamics", "Face Dynamics", "All 52 channels and the head's pose, with true times"),
    ("live_link_face", "Live Link Face", "The CSV that Unreal and Faceit read"),
]


def _gain(region: str) -> Any:
    description = "Scales the motion. 1 is as recorded"
    return FloatProperty(name=region, description=description, default=1, min=0, max=10, soft_max=2, **FRESH)


class TakeOptions:
    """The properties of every operator that brings a take onto a rig."""

    filepath: StringProperty(name="File", subtype="FILE_PATH", **_HIDDEN)
    question: StringProperty(description="Why the dialog is asking a question", **_HIDDEN)
    interactive: BoolProperty(description="Whether there is someone to ask for what a file lacks", **_HIDDEN)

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
        items=[(region, region.title(), "") for region in REGIONS], default=set(REGIONS),
        options={"SKIP_SAVE", "ENUM_FLAG"},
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

    def import_options(self, path: Path) -> "ImportOptions":
        from ..importing import ImportOptions

        gains = {region: getattr(self, f"gain_{region.lower()}") for region in REGIONS}
        neutral_file = path.parent / bpy.path.abspath(self.neutral_file) if self.neutral_file else None
        return ImportOptions(
            cleanup=Cleanup(
                self.trim_start, self.trim_end, self.longest_gap, self.smoothing, self.mirror,
                frozenset(self.regions), gains,
            ),
            neutral=self.neutral,
            neutral_frame=self.neutral_frame,
            neutral_file=neutral_file,
            start_frame=self.start_frame if cast(Any, self).properties.is_property_set("start_frame") else None,
            translation=self.translation,
            tolerance=self.tolerance,
            whole_frames=self.whole_frames,
            as_strip=self.as_strip,
            audio=self.audio,
        )  # fmt: skip


class ImportTake(TakeOptions, FaceOperator):
    """Play a face-tracking file on the active character. Your own animation is kept"""

    bl_idname = "face_dynamics.import_take"
    bl_label = "Import Take"
    bl_options = {"UNDO"}  # noqa: RUF012

    directory: StringProperty(subtype="DIR_PATH", **_HIDDEN)
    files: CollectionProperty(type=bpy.types.OperatorFileListElement, **_HIDDEN)
    filter_glob: StringProperty(default=";".join(f"*{suffix}" for suffix in SUFFIXES), options={"HIDDEN"})
    fps: FloatProperty(
        name="Rate", description="Samples per second, for a file that has no times of its own",
        min=0, max=1000, **FRESH,
    )  # fmt: skip
    flip: EnumProperty(
        name="Reverse", description="For a tracker that records one direction the other way round",
        items=[(name.upper(), name.title(), text) for name, text in FLIPS.items()], options={"SKIP_SAVE", "ENUM_FLAG"},
    )  # fmt: skip

    def invoke(self, context: Context, event: Event) -> Status:
        self.interactive = True
        if not self.properties.is_property_set("start_frame"):
            self.start_frame = context.scene.frame_start
        if not self._paths():
            context.window_manager.fileselect_add(self)
            return {"RUNNING_MODAL"}
        title = self._paths()[0].name if len(self._paths()) == 1 else f"{len(self._paths())} Takes"
        return context.window_manager.invoke_props_dialog(self, width=340, title=title, confirm_text=self.bl_label)

    def draw(self, context: Context) -> None:
        assert self.layout
        (draw_rate_question if self.question else draw_options)(self.layout, self)

    def execute(self, context: Context) -> Status:
        status = super().execute(context)
        return {"CANCELLED"} if self.interactive and self.question and not self.fps else status

    def run(self, context: Context) -> str | None:
        from ..importing import import_takes

        assert context.scene
        if not self._paths():
            raise FaceDynamicsError("No file was chosen. Choose a take.")
        try:
            summaries = import_takes(find_face(context), context.scene, self._paths(), self._options())
        except NeedsRate as error:
            if not self.interactive:
                raise
            self.question = str(error)
            self._ask_for_rate()
            return None
        for summary in summaries:
            self.warn(summary.notes)
        return "\n".join(map(str, summaries))

    def _ask_for_rate(self) -> None:
        """Start again, with the same choices, in a dialog that asks for the rate alone."""
        choices = self.as_keywords(ignore=("files", "fps"))
        files = [{"name": file.name} for file in self.files]
        cast(Any, bpy.ops).face_dynamics.import_take("INVOKE_DEFAULT", **choices, files=files, fps=30)

    def _paths(self) -> list[Path]:
        names = [str(Path(self.directory, file.name)) for file in self.files if file.name] if self.directory else []
        return [Path(bpy.path.abspath(name)) for name in names or [self.filepath] if name]

    def _options(self) -> "ImportOptions":
        flip = frozenset(name.lower() for name in self.flip)
        return replace(self.import_options(self._paths()[0]), fps=self.fps or None, flip=flip)


class DropTake(bpy.types.FileHandler):
    bl_idname = "FACE_DYNAMICS_FH_take"
    bl_label = "Face Take"
    bl_import_operator = ImportTake.bl_idname
    bl_file_extensions = ";".join(SUFFIXES)

    @classmethod
    def poll_drop(cls, context: Context | None) -> bool:
        return bool(context and context.area and context.area.type == "VIEW_3D")


class ExportTake(CsvExport):
    """Write the face's animation, as it now plays, as a table of ARKit channels and head poses"""

    bl_idname = "face_dynamics.export_take"
    bl_label = "Export Take"

    file_format: EnumProperty(name="Format", description="Which columns the file has", items=_FORMATS, **FRESH)

    def suggested_stem(self, face: bpy.types.Object) -> str:
        take = current_take(face)
        return f"{face.name}_{take.title}" if take else face.name

    def run(self, context: Context) -> str:
        from ..exporting import export_take

        assert context.scene
        path = self.chosen_path()
        take = export_take(find_face(context), context.scene, path, self.file_format)
        return f"Exported {len(take.times)} samples of {take.measured.sum()} channels to {path}"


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
        from ..scene.takes import show_take

        assert context.scene
        self.warn(show_take(find_face(context), context.scene, self.take))


class RemoveTake(FaceOperator):
    """Take this off the list. Its file stays, and so does an action of it that you have edited"""

    bl_idname = "face_dynamics.remove_take"
    bl_label = "Remove Take"
    bl_options = {"UNDO"}  # noqa: RUF012

    take: StringProperty(name="Take", description="Its name in the take list", **FRESH)

    def run(self, context: Context) -> None:
        from ..scene.takes import remove_take

        assert context.scene
        self.warn(remove_take(find_face(context), context.scene, self.take))


def _import_entry(menu: Menu, context: Context) -> None:
    menu.layout.operator(ImportTake.bl_idname, text=f"Face Take ({'/'.join(SUFFIXES)})")


def _export_entry(menu: Menu, context: Context) -> None:
    menu.layout.operator(ExportTake.bl_idname, text="Face Take (.csv)")


CLASSES = (ImportTake, DropTake, ExportTake, ShowTake, RemoveTake)


def register() -> None:
    cast(Any, bpy.types.TOPBAR_MT_file_import).append(_import_entry)
    cast(Any, bpy.types.TOPBAR_MT_file_export).append(_export_entry)


def unregister() -> None:
    cast(Any, bpy.types.TOPBAR_MT_file_export).remove(_export_entry)
    cast(Any, bpy.types.TOPBAR_MT_file_import).remove(_import_entry)
