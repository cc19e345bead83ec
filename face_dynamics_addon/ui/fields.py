"""The work behind the sidebar's fields. A field has no operator to import a feature, or to report an error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import bpy
from bpy.types import Context, Object, Scene

from ...core.channels import CHANNELS, INDEX
from ...core.errors import FaceDynamicsError
from ..properties.declaring import handlers
from ..properties.mapping import NO_CHANNEL, LinkSettings, MappingSettings, active_link
from ..properties.muscles import Muscle, active_muscle
from .watching import follow_quietly


def register() -> None:
    handlers.update(
        name_edited=follow_quietly,
        muscle_name=_name_edited,
        muscle_strength=_strength_edited,
        target_names=_target_names,
        preview=_preview_dragged,
        link_chosen=_preview_link,
        muscle_channel=_muscle_channel,
        assign_muscle=_assign_muscle,
    )


def unregister() -> None:
    handlers.clear()


def _name_edited(muscle: Muscle, context: Context) -> None:
    if muscle.name != muscle.key:
        from ..muscles import rename_muscle

        name, muscle.name = muscle.name, muscle.key
        _apply(muscle, context, lambda face: rename_muscle(face, muscle.key, name))


def _strength_edited(muscle: Muscle, context: Context) -> None:
    if muscle.strength != muscle.key_strength:
        from ..muscles import set_strength

        strength, muscle.strength = muscle.strength, muscle.key_strength
        _apply(muscle, context, lambda face: set_strength(face, muscle.key, strength))


def _apply(muscle: Muscle, context: Context, job: Callable[[Object], object]) -> None:
    """Run the job behind a muscle's edited field."""
    users = [
        obj for obj in (context.view_layer.objects.active, *bpy.data.objects) if obj and obj.data == muscle.id_data
    ]
    if users:
        with _refusal_shown(context):
            follow_quietly(users[0])  # Its key may have been renamed in Blender's own list.
            job(users[0])


@contextmanager
def _refusal_shown(context: Context) -> Iterator[None]:
    """A field cannot report as an operator does, so a refusal pops up."""
    try:
        yield
    except FaceDynamicsError as error:
        message = str(error)
        if bpy.app.background:
            print(f"Error: {message}")
        else:
            context.window_manager.popup_menu(lambda menu, _: menu.layout.label(text=message), icon="ERROR")


def _preview_dragged(settings: MappingSettings, context: Context) -> None:
    if settings.held and settings.preview:
        from ..poses import blend_preview

        with _refusal_shown(context):
            blend_preview(cast(Object, settings.id_data), settings.preview)
    elif settings.held or settings.preview:
        _preview_link(settings, context)


def _preview_link(settings: MappingSettings, context: Context) -> None:
    from ..poses import preview

    link = active_link(face := cast(Object, settings.id_data))
    with _refusal_shown(context):
        preview(
            face, cast(Scene, context.scene), link.channel if link else CHANNELS[0], settings.preview if link else 0
        )


def _target_names(link: LinkSettings) -> list[str]:
    from ..retarget.rig import FaceRig
    from ..retarget.targets import KINDS

    return KINDS[link.kind].names(FaceRig(cast(Object, link.id_data)), link.bone)


def _muscle_channel(settings: MappingSettings) -> int:
    from ..mapping import channel_of_muscle

    face = cast(Any, settings.id_data)
    muscle = active_muscle(face.data) if face.type == "MESH" else None
    return INDEX.get(channel_of_muscle(face, muscle.key) or "", NO_CHANNEL) if muscle else NO_CHANNEL


def _assign_muscle(settings: MappingSettings, number: int) -> None:
    from ..mapping import assign_muscle

    assign_muscle(cast(Object, settings.id_data), "", None if number == NO_CHANNEL else CHANNELS[number])
