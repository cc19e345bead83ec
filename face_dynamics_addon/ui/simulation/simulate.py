"""Simulate, Prepare Rig, and the list of keys whose role the animator has set."""

from contextlib import ExitStack

import bpy
from bpy.types import Context, Event, Object, Scene

from ....core.errors import FaceDynamicsError
from ...properties.tissue import tissue_settings
from ...scene.mesh.shape_keys import require_editable
from ..base.cursor_progress import cursor_progress
from ..base.job import JobOperator
from ..base.operators import FaceOperator, Status, changing_scene

_PATIENCE = 1.0  # seconds; a solver that needs longer shows its progress, and can be cancelled


class Simulate(JobOperator):
    """Give the face weight over the scene's frame range. Your own animation is kept, and Clear Bake returns to it"""

    bl_idname = "face_dynamics.simulate"
    bl_label = "Simulate"
    activity = "Simulating"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return cls.is_free() and super().poll(context)

    def run(self, context: Context) -> None:
        from ...simulation import simulate

        outcome = simulate(self.face, self.scene)
        self.tell(outcome.summary, outcome.warnings)

    def invoke(self, context: Context, event: Event) -> Status:
        from ...simulation.background import BackgroundSimulation

        if bpy.app.background:
            return self.execute(context)
        try:
            with cursor_progress(context) as progress:
                self._simulation = job = BackgroundSimulation(self.face, self.scene, progress)
            with changing_scene(), ExitStack() as afterwards:
                afterwards.callback(job.close)
                if job.wait(_PATIENCE):
                    self.finish(self.face, self.scene)
                    return {"FINISHED"}
                job.allow_edits(self.face, self.scene)
                self.watch(context, job)
                afterwards.pop_all()
        except FaceDynamicsError as error:
            self.fail(error)
            return {"CANCELLED"}
        return {"RUNNING_MODAL"}

    def finish(self, face: Object, scene: Scene) -> None:
        outcome = self._simulation.write(face, scene)
        self.tell(outcome.summary, outcome.warnings)


class PrepareRig(FaceOperator):
    """Add the soft keys that carry jiggle, so that shots which link this character can use them"""

    bl_idname = "face_dynamics.prepare_rig"
    bl_label = "Prepare Rig"
    require = staticmethod(require_editable)

    def run(self, context: Context) -> None:
        from ...simulation import prepare_rig

        outcome = prepare_rig(self.face)
        self.tell(outcome.summary, outcome.warnings)


class AddKeyRole(FaceOperator):
    """Choose for yourself whether a shape key is exact or simulated"""

    bl_idname = "face_dynamics.add_key_role"
    bl_label = "Add Key Role"

    def run(self, context: Context) -> None:
        face, settings = self.face, tissue_settings(self.face)
        override = settings.key_roles.add()
        if face.active_shape_key and face.active_shape_key_index:
            override.name = face.active_shape_key.name
        settings.active_key_role = len(settings.key_roles) - 1


class RemoveKeyRole(FaceOperator):
    """Give the highlighted shape key its usual role again"""

    bl_idname = "face_dynamics.remove_key_role"
    bl_label = "Remove Key Role"

    @classmethod
    def require(cls, face: Object) -> None:
        if not tissue_settings(face).key_roles:
            raise FaceDynamicsError("No shape key is listed.")

    def run(self, context: Context) -> None:
        settings = tissue_settings(self.face)
        settings.key_roles.remove(settings.active_key_role)
        settings.active_key_role = max(0, min(settings.active_key_role, len(settings.key_roles) - 1))
