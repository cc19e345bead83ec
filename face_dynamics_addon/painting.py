"""Painting one muscle, stroke by stroke. It needs no window: the brush, scripts and benchmarks all drive it."""

from typing import cast

import bpy
from bpy.types import Object

from ..core.errors import FaceDynamicsError
from ..core.painting.solver import PanelSolver
from ..core.painting.strokes import Brush, MuscleCanvas, Pointer, Stroke
from . import edits
from .bakes import bake_record, baking
from .face import cache
from .face.anatomy import BoundMeshes, find_bound_meshes, painting_tissue, write_tissue_key
from .face.muscle_records import find_muscle, read_force
from .muscles import PROBE_LENGTH, SLIDER_RANGE, new_muscle, prepare_muscle, store
from .properties.muscles import Muscle, muscles_of
from .scene.character import key_names, mesh_of
from .scene.mesh import shape_keys
from .scene.mesh.posed import SliderState, is_subdivided, pose_jacobians, posed_points, require_visible, swap_slider


@edits.follows_edits
def prepare_to_paint(face: Object) -> list[str]:
    """Make a muscle if there is none, and show the source if a bake plays. Returns a note on each change."""
    _require_object_mode(face)
    require_visible(face)
    baking.check_bakeable(bake_record.baked_meshes(face))
    notes = []
    if muscles_of(mesh_of(face)):
        prepare_muscle(face)
    else:
        notes.append(f'Added "{new_muscle(face)}".')
    if bake_record.is_baked(face):
        notes += ["Showing the source. Simulate again when you have painted.", *baking.show_source(face)]
    return notes


def _require_object_mode(face: Object) -> None:
    """Sculpt and paint modes keep their own undo history, which would not hold a stroke."""
    if face.mode != "OBJECT":
        raise FaceDynamicsError(f'"{face.name}" is not in Object Mode. Switch to Object Mode to paint muscles.')


class PaintSession:
    """Paints the muscle `name` of `face`, or the active one, which shows at full activation inside `with`.

    It keeps names and arrays, never Blender's data. It knows the pose as it was, so make a new one after any
    change to the scene other than its own strokes. Raises FaceDynamicsError outside Object Mode, or for a sculpted key.
    """

    def __init__(self, face: Object, name: str = "") -> None:
        _require_object_mode(face)
        muscle = prepare_muscle(face, name)
        force, tissue = read_force(face, muscle), painting_tissue(face)
        self._face_name, self.muscle_name = face.name, str(muscle.key)
        self._slider: SliderState | None = None
        self._stroke: Stroke | None = None

        skin = tissue.skin
        jacobians = pose_jacobians(face, skin.vertices, PROBE_LENGTH * skin.head.width)
        density = force[skin.vertices]
        self._bound_meshes = {obj.name: binding for obj, binding in find_bound_meshes(face, skin).items()}
        solver = cache.derived(tissue, "solver", lambda: PanelSolver(tissue))
        self.canvas = MuscleCanvas(solver, density, skin.points, jacobians, muscle.strength, is_subdivided(face))
        self._before = self.canvas.density, self.canvas.response

    def __enter__(self) -> "PaintSession":
        self.show()
        return self

    def __exit__(self, *_: object) -> None:
        self.hide()

    @property
    def in_stroke(self) -> bool:
        return self._stroke is not None

    def show(self) -> None:
        """Turn the muscle fully on."""
        self._slider = self._slider or swap_slider(self._face, self.muscle_name, SliderState())
        self.canvas.points = posed_points(self._face, self.canvas.skin.vertices)

    def hide(self) -> None:
        """Drop an unfinished stroke, and put the slider back as the animator had it."""
        face = bpy.data.objects.get((self._face_name, None))
        if self._slider and face and self.muscle_name in key_names(face):
            self.cancel_stroke()
            swap_slider(face, self.muscle_name, self._slider)
        self._slider = None

    def begin_stroke(self, brush: Brush, pointer: Pointer) -> bool:
        """Put the brush down, and return whether it met the skin."""
        self._before = self.canvas.density, self.canvas.response
        self._stroke = self.canvas.begin_stroke(brush, pointer)
        if self.canvas.response is not self._before[1]:
            self._write_key()
        return self.in_stroke

    def move(self, pointer: Pointer) -> None:
        """Carry the stroke on. The face, and what lies on it, deforms at once."""
        if self._stroke:
            self._stroke.move(pointer)
            self._write_key()

    def end_stroke(self) -> bool:
        """Lift the brush and keep the stroke. Returns whether it painted anything."""
        painted = self.in_stroke and self.canvas.density is not self._before[0]
        self._stroke = None
        if painted:
            canvas = self.canvas
            store(self._face, self._muscle, canvas.skin, canvas.density, canvas.response, self._bound)
        return painted

    def cancel_stroke(self) -> None:
        """Lift the brush, and put the muscle back as it was before the stroke."""
        if self._stroke:
            self._stroke = None
            self.canvas.paint(*self._before)
            self._write_key()
            self._muscle.fingerprint = shape_keys.fingerprint(self._face, self.muscle_name)

    @property
    def _face(self) -> Object:
        return cast(Object, bpy.data.objects.get((self._face_name, None)))

    @property
    def _muscle(self) -> Muscle:
        return find_muscle(self._face, self.muscle_name)

    @property
    def _bound(self) -> BoundMeshes:
        return {bpy.data.objects[name]: binding for name, binding in self._bound_meshes.items()}

    def _write_key(self) -> None:
        displacement = self.canvas.strength * self.canvas.response
        write_tissue_key(self._face, self.canvas.skin, self.muscle_name, displacement, SLIDER_RANGE, self._bound)
