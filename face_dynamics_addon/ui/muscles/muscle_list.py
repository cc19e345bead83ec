"""The operators of the muscle list."""

from bpy.props import BoolProperty, FloatProperty, FloatVectorProperty, StringProperty
from bpy.types import Context, Event, Object

from ...face.muscle_records import find_muscle
from ...scene.mesh.shape_keys import require_editable
from ..base.operators import FaceOperator, Status


class AddMuscle(FaceOperator):
    bl_idname = "face_dynamics.add_muscle"
    bl_label = "Add Muscle"
    bl_description = "Make a muscle from one dab of force"

    name: StringProperty(name="Name", description="The muscle, and its shape key", default="Muscle")
    location: FloatVectorProperty(
        name="Location", description="A point on the skin, in world space", subtype="TRANSLATION"
    )
    pull: FloatVectorProperty(
        name="Pull", description="How far that point moves at full activation, in world space", subtype="TRANSLATION"
    )
    radius: FloatProperty(
        name="Radius", description="How far the force spreads along the skin", default=0.02, subtype="DISTANCE"
    )
    mirror: BoolProperty(name="Mirror", description="Pull on the other side of the face too")

    def run(self, context: Context) -> str:
        from ...muscles import add_muscle

        add_muscle(self.face, self.name, self.location, self.pull, self.radius, self.mirror)
        return f'Added "{self.name}"'


class NewMuscle(FaceOperator):
    bl_idname = "face_dynamics.new_muscle"
    bl_label = "New Muscle"
    bl_description = "Add an empty muscle to paint"
    require = staticmethod(require_editable)

    def run(self, context: Context) -> str:
        from ...muscles import new_muscle

        return f'Added "{new_muscle(self.face)}"'


class MuscleOperator(FaceOperator):
    """An operator on the active muscle."""

    @classmethod
    def require(cls, face: Object) -> None:
        require_editable(face)
        find_muscle(face)


class DuplicateMuscle(MuscleOperator):
    bl_idname = "face_dynamics.duplicate_muscle"
    bl_label = "Duplicate Muscle"
    bl_description = "Make a new muscle from this one's painted force. Sculpting and keyframes stay with the original"

    def run(self, context: Context) -> str:
        from ...muscles import duplicate_muscle

        return f'Added "{duplicate_muscle(self.face)}"'


class MirrorMuscle(MuscleOperator):
    bl_idname = "face_dynamics.mirror_muscle"
    bl_label = "Mirror Muscle"
    bl_description = "Make the same muscle on the other side of the face, with a slider of its own"

    def run(self, context: Context) -> str:
        from ...muscles import duplicate_muscle

        return f'Added "{duplicate_muscle(self.face, mirror=True)}"'


class RemoveMuscle(MuscleOperator):
    bl_idname = "face_dynamics.remove_muscle"
    bl_label = "Remove Muscle"
    bl_description = "Remove the muscle, with its shape key and its keyframes"

    def run(self, context: Context) -> str:
        from ...muscles import remove_muscle

        return f'Removed "{remove_muscle(self.face)}"'


class RenameMuscle(MuscleOperator):
    bl_idname = "face_dynamics.rename_muscle"
    bl_label = "Rename Muscle"
    bl_description = "Rename the muscle and its shape key. Its animation follows"
    bl_property = "name"

    name: StringProperty(name="Name", description="The muscle's new name", options={"SKIP_SAVE"})

    def invoke(self, context: Context, event: Event) -> Status:
        self.name = self.name or find_muscle(self.face).name
        return context.window_manager.invoke_props_dialog(self)

    def run(self, context: Context) -> None:
        from ...muscles import rename_muscle

        rename_muscle(self.face, "", self.name)
