"""Export glTF or FBX: the character with what plays now, or with every take, as clips for an engine."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import cast

import bpy
from bpy.types import Context, Object, Scene

from ..core.clips.targets import would_be_clamped
from ..core.files import atomic_path
from ..core.phrases import counted, listing
from .scene import bakes
from .scene.character import armature_of, companions
from .scene.export.files import check_format, write_model
from .scene.export.model import Model, build_model
from .scene.export.sampling import Recorder
from .scene.stepping import frame_kept
from .settings import tissue_settings
from .take_settings import current_take


def export_clip(context: Context, face: Object, path: Path, unclamped: bool = False) -> list[str]:
    """Write the face's character over the scene's frame range, with its bake if it has one. Returns warnings.

    Weights stay within 0 to 1, unless `unclamped` is set or Rig Keys Only forbids further targets.
    """
    check_format(context, path)
    scene, recorder = cast(Scene, context.scene), Recorder(face, _character(context, face))
    notes = [] if bakes.has_bake(face) else ["The face has no bake, so the clip holds your animation unsimulated."]
    with atomic_path(path) as scratch, _workspace_kept(context):
        with _bake_shown(face):
            fixed_keys = bakes.playing_controls(face, tissue_settings(face).controls()).rig_keys_only
            take = current_take(face)
            recorder.record(scene, take.title if take else scene.name)
        model = build_model(recorder.recordings, clamp_safe=not (unclamped or fixed_keys))
        write_model(context, model, scratch)
    return notes + _left_out(model) + ([] if unclamped else _out_of_range(model))


def _character(context: Context, face: Object) -> list[Object]:
    """The meshes that render, their armatures, and all that they hang from."""
    found = [face, *(obj for obj in companions(face) if not obj.hide_render and obj.name in context.view_layer.objects)]
    for obj in found:  # The list grows as it is walked.
        found.extend(above for above in (obj.parent, armature_of(obj)) if above and above not in found)
    return found


def _left_out(model: Model) -> list[str]:
    modifiers = (each for obj in model.objects for each in obj.modifiers)
    names = sorted({each.name for each in modifiers if each.show_render and each.type != "ARMATURE"})
    notes = [f"To keep the shape keys, these modifiers were left out: {', '.join(names)}."] if names else []
    bones = (node.obj.pose.bones[node.bone].bone for node in model.parents if node.bone)
    if bendy := sum(bone.use_deform and bone.bbone_segments > 1 for bone in bones):
        notes.append(f"Neither format can bend a bone, so the file has {counted(bendy, 'bendy bone')} straight.")
    return notes


def _out_of_range(model: Model) -> list[str]:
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
def _bake_shown(face: Object) -> Iterator[None]:
    with ExitStack() as afterwards:
        if bakes.has_bake(face) and not bakes.is_baked(face):
            bakes.show_bake(face)
            afterwards.callback(bakes.show_source, face)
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
