"""Analyze, and the buttons that work on its result."""

from pathlib import Path
from typing import cast

import bpy
from bpy.props import BoolProperty, EnumProperty
from bpy.types import Context, Object, Scene

from ...properties.analysis import require_record
from ..base.file_browser import CsvWriter, beside_blend
from ..base.operators import FaceOperator

_CONTENTS = [
    ("UNITS", "Action Units", "Intensity and presence of each unit and side, in OpenFace's columns"),
    ("ACTIVATIONS", "Activations", "The 52 channels as a take, which any rig can import"),
]


class Analyze(FaceOperator):
    """Find the muscle forces and FACS action units behind the face's animation, over the scene's frame range"""

    bl_idname = "face_dynamics.analyze"
    bl_label = "Analyze"

    markers: BoolProperty(name="Markers", description="Mark the strongest onsets on the timeline", default=True)
    estimate_neutral: BoolProperty(
        name="Estimate Neutral",
        description="Subtract the calmest face before reading the units. A mild expression that is held goes with it",
        options={"SKIP_SAVE"},
    )

    def run(self, context: Context) -> None:
        from ...analyzing import analyze

        outcome = analyze(self.face, self.scene, self.markers, self.estimate_neutral)
        self.tell(outcome.summary, outcome.warnings)


class AnalysisOperator(FaceOperator):
    """An operator on the active face's analysis."""

    bl_options = {"UNDO"}  # noqa: RUF012

    @classmethod
    def require(cls, face: Object) -> None:
        require_record(face, cast(Scene, bpy.context.scene))


class ToggleHeatMap(AnalysisOperator):
    """Show or hide the forces on the face, in the viewport and in renders"""

    bl_idname = "face_dynamics.toggle_heat_map"
    bl_label = "Heat Map"

    def run(self, context: Context) -> None:
        record = require_record(self.face, self.scene)
        record.show(record.collection.hide_viewport)


class RemoveAnalysis(AnalysisOperator):
    """Delete the heat map, the units and their markers"""

    bl_idname = "face_dynamics.remove_analysis"
    bl_label = "Remove Analysis"

    def run(self, context: Context) -> None:
        from ...analyzing import remove_analysis

        remove_analysis(self.face, self.scene)


class UseAsSource(AnalysisOperator):
    """Play the muscle activations as a new take, to simulate the same performance on other tissue"""

    bl_idname = "face_dynamics.use_as_source"
    bl_label = "Use as Source"

    def run(self, context: Context) -> None:
        from ...analyzing import use_as_source

        outcome = use_as_source(self.face, self.scene)
        self.tell(outcome.summary, outcome.warnings)


class ExportUnits(CsvWriter, AnalysisOperator):
    """Write the action units, or the activations, as a table with a row for each frame"""

    bl_idname = "face_dynamics.export_units"
    bl_label = "Export Units"
    bl_options = {"UNDO"}  # noqa: RUF012  It may analyse again.

    content: EnumProperty(name="Content", description="What the file holds", items=_CONTENTS, options={"SKIP_SAVE"})

    def suggested_path(self, face: Object) -> Path:
        return beside_blend(f"{face.name}_units", self.suffix)

    def run(self, context: Context) -> None:
        from ...analyzing import export_activations, export_units

        path = self.chosen_path()
        export = export_units if self.content == "UNITS" else export_activations
        self.tell(f"Exported {path}", export(self.face, self.scene, path))
