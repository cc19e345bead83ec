"""The Export buttons: the character as a clip, and its face as a take."""

from pathlib import Path

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, Event, Object

from ....core.phrases import counted
from ....core.takes.formats import changes_on_writing
from ...properties.takes import current_take, take_settings
from ..base.file_browser import CsvWriter, FileWriter, beside_blend
from ..base.operators import Status, menu_entry
from ..takes.take_options import FRESH

_CLIP_FORMATS = [
    ("GLB", "glTF Binary (.glb)", "One compact file, for the web and most engines"),
    ("GLTF", "glTF Text (.gltf)", "One larger file, in JSON"),
    ("FBX", "FBX (.fbx)", "For Unreal, Unity and Maya"),
]
_TAKE_FORMATS = [
    ("face_dynamics", "Face Dynamics", "All 52 channels and the head's pose, with true times"),
    ("live_link_face", "Live Link Face", "The CSV that Unreal and Faceit read"),
]


class ExportClip(FileWriter):
    """Write body, head and teeth to glTF or FBX, with the bake: the scene's frame range, or every take"""

    bl_idname = "face_dynamics.export_clip"
    bl_label = "Export Clip"
    bl_options = {"UNDO"}  # noqa: RUF012  # A stale bake is simulated again.

    filepath: StringProperty(name="File", subtype="FILE_PATH", options={"HIDDEN"})  # kept for the next export
    file_format: EnumProperty(name="Format", description="For a file name that has no extension", items=_CLIP_FORMATS)
    all_takes: BoolProperty(
        name="All Takes",
        description="Write a clip for every take in the list, over its own frames, simulated if the face has a bake",
        **FRESH,
    )
    unclamped: BoolProperty(
        name="Unclamped Weights",
        description="Let weights go below 0 and above 1. It needs fewer morph targets, and an engine that never clamps",
        **FRESH,
    )
    listed_format: StringProperty(options={"HIDDEN", "SKIP_SAVE"})  # what Format was at the last `check`
    filter_glob: StringProperty(default="*.glb;*.gltf;*.fbx", options={"HIDDEN"})

    def suggested_path(self, face: Object) -> Path:
        return beside_blend(Path(bpy.data.filepath).stem or face.name, f".{self.file_format.lower()}")

    def invoke(self, context: Context, event: Event) -> Status:
        self.listed_format = self.file_format
        return super().invoke(context, event)

    def check(self, context: Context) -> bool:
        """Keep the name and Format in step, so that the browser warns about the file that would be replaced."""
        before = self.filepath, self.file_format
        path = Path(self.filepath)
        typed = path.suffix[1:].upper()
        known = any(typed == name for name, _, _ in _CLIP_FORMATS)
        if known and self.file_format == self.listed_format:
            self.file_format = typed
        elif bpy.path.basename(self.filepath):
            self.filepath = f"{path.with_suffix('') if known else path}.{self.file_format.lower()}"
        self.listed_format = self.file_format
        return (self.filepath, self.file_format) != before

    def run(self, context: Context) -> None:
        from ...exporting.clips import export_clip

        path = self.chosen_path()
        path = path.with_suffix(path.suffix or f".{self.file_format.lower()}")
        face, scene = self.face, self.scene
        warnings = export_clip(context, face, path, all_takes=self.all_takes, unclamped=self.unclamped)
        takes = len(take_settings(face).takes) if self.all_takes else 0
        written = counted(takes, "take") if takes else f"frames {scene.frame_start} to {scene.frame_end}"
        self.tell(f"Exported {written} to {path}", warnings)


class ExportTake(CsvWriter):
    """Write the face's animation, as it now plays, as a table of ARKit channels and head poses"""

    bl_idname = "face_dynamics.export_take"
    bl_label = "Export Take"
    bl_options = {"UNDO"}  # noqa: RUF012  # A stale take or bake is brought up to date.

    file_format: EnumProperty(name="Format", description="Which columns the file has", items=_TAKE_FORMATS, **FRESH)

    def suggested_path(self, face: Object) -> Path:
        take = current_take(face)
        return beside_blend(f"{face.name}_{take.title}" if take else face.name, self.suffix)

    def run(self, context: Context) -> None:
        from ...exporting import export_take

        path = self.chosen_path()
        take = export_take(self.face, self.scene, path, self.file_format)
        summary = f"Exported {len(take.times)} samples of {take.measured.sum()} channels to {path}"
        self.tell(summary, changes_on_writing(take, self.file_format))


CALLBACKS = [(bpy.types.TOPBAR_MT_file_export, menu_entry(ExportTake, "Face Take (.csv)"))]
