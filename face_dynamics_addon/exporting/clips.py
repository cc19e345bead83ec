"""Export glTF or FBX: the character with what plays now, or with every take, as clips for an engine."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import cast

import bpy
from bpy.types import Context, Mesh, Object, Scene

from ...core.clips.morph_targets import would_be_clamped
from ...core.files import atomic_path
from ...core.phrases import counted, listing
from .. import takes
from ..bakes import bake_record, baking
from ..bakes.bake_record import point_to_bake, pointed_bake
from ..edits import followed
from ..properties.takes import current_take, take_settings
from ..properties.tissue import tissue_settings
from ..retarget.preview_record import end_preview
from ..scene.animation.stepping import frame_kept
from ..scene.character import armature_of, character_meshes, mesh_of
from ..scene.copies import swap_meshes
from ..scene.mesh.shape_keys import library_of
from ..scene.temporary import temporarily
from ..simulation import simulate, update_bake
from ..simulation.colliders.finding import find_colliders
from .contents import ExportContents, build_contents, moves_off_its_armature
from .sampling import ClipRecorder
from .writers import check_format, write_model


def export_clip(
    context: Context, face: Object, path: Path, *, all_takes: bool = False, unclamped: bool = False
) -> list[str]:
    """Write the face's character, simulated if it has a bake. Returns warnings.

    There is one clip, over the scene's frame range, or with `all_takes` one over the frames of each listed take.
    Weights stay within 0 to 1, unless `unclamped` is set or Rig Keys Only forbids further targets.
    """
    check_format(context, path)
    end_preview(face, cast(Scene, context.scene))
    scene, recorder = cast(Scene, context.scene), ClipRecorder(face, _character(context, face))
    notes = (
        [] if bake_record.has_bake(face) else ["The face has no bake, so the file holds your animation unsimulated."]
    )
    with atomic_path(path) as scratch, _workspace_kept(context), followed(face):
        notes += update_bake(face, scene)
        if all_takes and take_settings(face).takes:
            notes += _record_takes(recorder, scene)
        else:
            with _showing(face, bake=True):
                recorder.record(scene, take.title if (take := current_take(face)) else scene.name)
        fixed_keys = tissue_settings(face).rig_keys_only
        model = build_contents(recorder.recordings, clamp_safe=not (unclamped or fixed_keys))
        modifiers = write_model(context, model, scratch)
    return list(dict.fromkeys(notes + _left_out(model, modifiers) + ([] if unclamped else _out_of_range(model))))


def _record_takes(recorder: ClipRecorder, scene: Scene) -> list[str]:
    """Record every take, and return to the one that showed. Returns notes for the user."""
    face, notes = recorder.face, []
    settings = take_settings(face)
    shown, corrected = settings.current, any(map(baking.is_bake_edited, bake_record.baked_meshes(face)))
    with ExitStack() as afterwards:
        afterwards.enter_context(_showing(face, bake=False))
        afterwards.callback(setattr, settings, "highlighted", settings.highlighted)
        afterwards.callback(takes.show_take, face, scene, shown)
        for name, title in [(take.name, take.title) for take in settings.takes]:
            notes += takes.show_take(face, scene, name)
            first, last = takes.frame_span(face, scene, name)
            keeps_edits = corrected and name == shown
            if keeps_edits and not scene.frame_start <= first <= last <= scene.frame_end:
                keeps_edits = False
                notes.append(f'Your edited bake covers only part of "{title}", so that clip was simulated without it.')
            with temporarily(scene, frame_start=first, frame_end=last), ExitStack() as take_done:
                if keeps_edits:
                    take_done.enter_context(_showing(face, bake=True))
                elif bake_record.has_bake(face):
                    take_done.enter_context(_bake_set_aside(face))
                    notes += simulate(face, scene).warnings
                recorder.record(scene, title)
    return notes + update_bake(face, scene)


def _character(context: Context, face: Object) -> list[Object]:
    """The meshes that render, but for props that touch the face, their armatures, and all that they hang from."""
    collections = [cast(Scene, context.scene).collection]
    for collection in collections:  # The list grows as it is walked.
        collections.extend(child for child in collection.children if not child.hide_render)
    rendered = {obj for each in collections for obj in each.objects if not obj.hide_render}
    rendered -= {each.obj for each in find_colliders(face, cast(Scene, context.scene))}
    found = [
        face,
        *(obj for obj in character_meshes(face) if obj in rendered and obj.name in context.view_layer.objects),
    ]
    for obj in found:
        found.extend(above for above in (obj.parent, armature_of(obj)) if above and above not in found)
    return found


def _left_out(model: ExportContents, modifiers: list[str]) -> list[str]:
    notes = []
    if modifiers:
        notes.append(f"To keep the shape keys, these modifiers were left out: {', '.join(modifiers)}.")
    bones = (node.obj.pose.bones[node.bone].bone for node in model.parents if node.bone)
    if bendy := sum(bone.use_deform and bone.bbone_segments > 1 for bone in bones):
        notes.append(f"Neither format can bend a bone, so the file has {counted(bendy, 'bendy bone')} straight.")
    if adrift := [obj.name for obj in model.objects if moves_off_its_armature(model, obj)]:
        notes.append(
            f"Engines move a skinned mesh only by its bones, so the motion of {listing(adrift)} as an object is lost. "
            "Parent the mesh to its armature, and animate that."
        )
    return notes


def _out_of_range(model: ExportContents) -> list[str]:
    names = sorted(
        {target.name for targets in model.targets.values() for target in targets if would_be_clamped(target)}
    )
    if not names:
        return []
    return [
        f"Rig Keys Only adds no targets, so these keys go outside 0 to 1 in the file: {listing(names)}. "
        "For an engine that clamps weights, set their sliders' ranges to 0 to 1, or turn Rig Keys Only off."
    ]


@contextmanager
def _showing(face: Object, bake: bool) -> Iterator[None]:
    """Play the bake, if there is one, or the source. Afterwards, play what did before."""
    show, was_baked = {True: baking.show_bake, False: baking.show_source}, bake_record.is_baked(face)
    with ExitStack() as afterwards:
        if bake != was_baked:
            show[bake](face)
            afterwards.callback(show[was_baked], face)
        yield


@contextmanager
def _bake_set_aside(face: Object) -> Iterator[None]:
    """Give a character whose source shows no bake, and copies of its meshes, so that Simulate leaves no trace."""
    character = [obj for obj in (face, *character_meshes(face)) if not obj.library]
    baked = {obj: pointed_bake(obj) for obj in character}
    meshes = {} if library_of(face) else {obj: mesh_of(obj) for obj in character}  # A linked face is given no keys.
    copies = {mesh: cast(Mesh, mesh.copy()) for mesh in set(meshes.values())}
    with ExitStack() as afterwards:
        afterwards.callback(bpy.data.batch_remove, list(copies.values()))
        afterwards.callback(swap_meshes, character, meshes)
        swap_meshes(character, {obj: copies[mesh] for obj, mesh in meshes.items()})
        for obj, bake in baked.items():
            afterwards.callback(point_to_bake, obj, bake)
            point_to_bake(obj, None)
        afterwards.callback(baking.clear_bake, face)
        yield


@contextmanager
def _workspace_kept(context: Context) -> Iterator[None]:
    """Work in Object Mode, then put back the mode, the active object and the frame."""
    layer = context.view_layer
    active = layer.objects.active
    mode = active.mode if active else "OBJECT"
    if mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    try:
        with frame_kept(cast(Scene, context.scene)):
            yield
    finally:
        layer.objects.active = active
        if mode != "OBJECT":
            bpy.ops.object.mode_set(mode=mode)
