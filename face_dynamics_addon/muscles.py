"""Making and editing muscles. A muscle's key is the tissue's response to its painted force, times its strength."""

from collections.abc import Sequence

import numpy as np
from bpy.types import Object

from ..core.arrays import Floats
from ..core.dynamics.tissue import Tissue
from ..core.errors import FaceDynamicsError
from ..core.geometry.surface_points import closest_point
from ..core.painting.brush import mirrored, take_grip
from ..core.painting.footprint import falloff_along_skin, mirror_map
from ..core.painting.strokes import world_scale
from ..core.skin.skin import Skin
from . import edits
from .bakes import baking
from .edits import follows_edits
from .face.anatomy import BoundMeshes, find_bound_meshes, painting_tissue, write_tissue_key
from .face.muscle_records import add_record, find_muscle, orphaned_copies, read_force, remove_record, write_force
from .mapping import unlink_muscle
from .properties.muscles import Muscle, muscles_of
from .properties.tissue import tissue_settings
from .scene.character import existing_keys, key_names, mesh_of
from .scene.mesh import shape_keys
from .scene.mesh.naming import free_name, other_side, require_free
from .scene.mesh.posed import SliderState, pose_jacobians, posed_points, swap_slider

SLIDER_RANGE = (-1.0, 2.0)  # Blender clamps a key to its slider, and a muscle overshoots both 0 and 1
PROBE_LENGTH = 0.02  # head widths by which the mesh is shifted to learn its pose

_FARTHEST_DAB = 0.25  # head widths from the skin
_LONGEST_PULL = 2.0  # head widths


@follows_edits
def add_muscle(
    face: Object, name: str, location: Sequence[float], pull: Sequence[float], radius: float, mirror: bool = False
) -> None:
    """One dab as a new muscle that, at full activation, moves the skin at `location` by `pull`.

    All lengths are in world space, on the character as it is posed.
    """
    place, move = np.array(location, float), np.array(pull, float)
    if not np.isfinite([*place, *move, radius]).all():
        raise FaceDynamicsError("The location, pull or radius is NaN or infinite. Give finite numbers.")
    if radius <= 0 or not move.any():
        raise FaceDynamicsError(
            f"The {'pull is zero' if radius > 0 else 'radius is not above zero'}. Give it a length."
        )
    shape_keys.require_editable(face)
    require_free(face, name)
    tissue = painting_tissue(face)
    skin = tissue.skin

    jacobians = pose_jacobians(face, skin.vertices, PROBE_LENGTH * skin.head.width)
    points = posed_points(face, skin.vertices)
    hit = closest_point(points, skin.triangles, place)
    start = hit.sample(points)
    scale = world_scale(hit.sample(jacobians))
    width = scale * skin.head.width
    if (gap := np.linalg.norm(start - place)) > _FARTHEST_DAB * width:
        raise FaceDynamicsError(
            f'The location is {gap:.3g} from the face of "{face.name}", which is {width:.3g} wide. '
            "Give a point on its skin, in world space."
        )
    if (length := np.linalg.norm(move)) > _LONGEST_PULL * width:
        raise FaceDynamicsError(f"The pull is {length:.3g} long, on a head {width:.3g} wide. Give it in world units.")

    def observe(displacement: Floats) -> Floats:
        """Ask Blender, so that bones, subdivision and smoothing modifiers all count."""
        write_tissue_key(face, skin, name, displacement, SLIDER_RANGE, bound)
        return hit.sample(posed_points(face, skin.vertices)) - rest

    drop_deleted_muscles(face)
    bound = find_bound_meshes(face, skin)
    muscle = add_record(face, name)
    store(face, muscle, skin, np.zeros_like(skin.points), np.zeros_like(skin.points), bound)
    slider = swap_slider(face, name, SliderState())
    rest = hit.sample(posed_points(face, skin.vertices))
    weights = falloff_along_skin(skin, hit, radius / scale)
    grip = take_grip(tissue, weights, mirror_map(skin) if mirror else None, observe)
    swap_slider(face, name, slider)
    store(face, muscle, skin, *grip.pulled(move), bound)


@follows_edits
def new_muscle(face: Object) -> str:
    """Add a muscle with nothing painted yet, and return its name."""
    shape_keys.require_editable(face)
    tissue = painting_tissue(face)
    drop_deleted_muscles(face)
    return str(_create(face, tissue, free_name(face, "Muscle"), np.zeros_like(tissue.skin.points)).key)


def muscle_from_shape(face: Object, tissue: Tissue, name: str, shape: Floats, bound: BoundMeshes) -> None:
    """Add the muscle whose force gives the painting tissue a shape (n, 3), so that it can be painted on."""
    density = (tissue.stiffness @ shape.ravel()).reshape(-1, 3) / tissue.skin.areas[:, None]
    store(face, add_record(face, name), tissue.skin, density, shape, bound)


@follows_edits
def duplicate_muscle(face: Object, name: str = "", mirror: bool = False) -> str:
    """Make a new muscle from another's painted force, on the other side if `mirror`, and return its name."""
    original = _prepare_edit(face, name)
    name, strength, force = original.key, original.strength, read_force(face, original)
    tissue = painting_tissue(face)
    density = force[tissue.skin.vertices]
    if mirror:
        name, density = other_side(name), mirrored(tissue.skin, mirror_map(tissue.skin), density)
    return str(_create(face, tissue, free_name(face, name), density, strength).key)


@follows_edits
def rename_muscle(face: Object, name: str, new_name: str) -> None:
    """Rename a muscle's key, its copies on lashes and brows, and their curves in the source and the bake."""
    muscle = _prepare_edit(face, name)
    if new_name != muscle.key:
        require_free(face, new_name)
        baking.check_bakeable([face, *shape_keys.driven_meshes(face, muscle.key)])
        rename_key(face, muscle.key, new_name)


@follows_edits
def remove_muscle(face: Object, name: str = "") -> str:
    """Remove a muscle with its key, the key's copies and their curves, and return its name."""
    shape_keys.require_editable(face)
    name = str(find_muscle(face, name).key)
    _remove(face, name, [*shape_keys.driven_meshes(face, name), face])
    return name


@follows_edits
def set_strength(face: Object, name: str, strength: float) -> None:
    """Rebuild a muscle's key at another strength."""
    muscle = prepare_muscle(face, name)
    force, tissue = read_force(face, muscle), painting_tissue(face)
    density, bound = force[tissue.skin.vertices], find_bound_meshes(face, tissue.skin)
    muscle.key_strength = muscle.strength = strength
    store(face, muscle, tissue.skin, density, tissue.respond(density), bound)


@follows_edits
def prepare_muscle(face: Object, name: str = "") -> Muscle:
    """Follow the user's edits, and return the named or active muscle. Raises if rewriting its key would lose work."""
    muscle = _prepare_edit(face, name)
    if not shape_keys.has_shape(face, muscle.key, muscle.fingerprint):
        raise FaceDynamicsError(
            f'"{muscle.key}" was sculpted, or the mesh was edited, since it was painted, so its key is kept as it is. '
            "Duplicate the muscle and paint the copy."
        )
    if muscle.key in baking.keys_in_kept_bakes(face):
        raise FaceDynamicsError(f'A kept bake plays "{muscle.key}" as it is. Duplicate the muscle and paint the copy.')
    return muscle


def store(
    face: Object, muscle: Muscle, skin: Skin, density: Floats, response: Floats, bound: BoundMeshes | None = None
) -> None:
    """Save a force density (n, 3), and make the muscle's key from the tissue's response to it (n, 3)."""
    write_tissue_key(face, skin, muscle.key, muscle.strength * response, SLIDER_RANGE, bound)
    force = skin.spread @ density  # on every vertex, so that it outlasts edits that choose other nodes
    force[skin.vertices] = density
    write_force(face, muscle, force)
    muscle.fingerprint = shape_keys.fingerprint(face, muscle.key)
    edits.note_shapes(face, [muscle.key])


def drop_deleted_muscles(face: Object) -> None:
    """Forget the muscles whose keys were deleted in Blender's own list."""
    names = key_names(face)
    for name in [muscle.key for muscle in muscles_of(mesh_of(face)) if muscle.key not in names]:
        _remove(face, name, orphaned_copies(face, name))


def _prepare_edit(face: Object, name: str) -> Muscle:
    shape_keys.require_editable(face)
    if mesh_of(face).is_editmode:  # the list's fields can be edited with no operator to check this
        raise FaceDynamicsError(f'"{face.name}" is in Edit Mode. Switch to Object Mode.')
    key = find_muscle(face, name).key
    if key not in key_names(face):
        raise FaceDynamicsError(f'The shape key of "{key}" was deleted. Undo that, or remove the muscle.')
    drop_deleted_muscles(face)
    return find_muscle(face, key)


def _create(face: Object, tissue: Tissue, name: str, density: Floats, strength: float = 1) -> Muscle:
    bound = find_bound_meshes(face, tissue.skin)  # A broken mesh is refused here, before there is a record.
    muscle = add_record(face, name)
    muscle.key_strength = muscle.strength = strength
    store(face, muscle, tissue.skin, density, tissue.respond(density) if density.any() else density, bound)
    return muscle


def _remove(face: Object, name: str, holders: list[Object]) -> None:
    """Remove a muscle's record, role and links, and its key and curves on each of the holders."""
    baking.check_bakeable(holders)
    for obj in holders:
        if name in key_names(obj):
            baking.drop_key_curves(obj, name)
            shape_keys.remove_key(obj, name)
    roles = tissue_settings(face).key_roles
    if name in roles:
        roles.remove(roles.find(name))
    unlink_muscle(face, name)
    remove_record(face, [muscle.key for muscle in muscles_of(mesh_of(face))].index(name))


@follows_edits
def rename_key(obj: Object, old: str, new: str) -> None:
    """Rename a shape key, with its curves in the source, the bakes and the takes of this mesh, and of no other."""
    for holder in (obj, *shape_keys.driven_meshes(obj, old)):
        baking.open_for_key(holder, old)
    block = existing_keys(obj).key_blocks[old]
    block.name = new
    edits.follow(obj, {old: block.name})
