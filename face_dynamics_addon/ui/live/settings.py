"""What the Live panel's fields hold. They belong to the window manager, so no file stores or sets them."""

from typing import Any, cast

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ....core.streams.options import APPS, EVERY_ADDRESS, LAST_PORT, WEBCAM
from ....core.takes.options import REGIONS, Cleanup

_SOURCES = [(name, app.label, f"Listen for {app.label} on the local network") for name, app in APPS.items()]
_SOURCES.append((WEBCAM, "Webcam", "Track a camera on this computer. Its pictures are not kept or sent"))


def _gain(region: str) -> Any:
    return FloatProperty(
        name=region, description="Scales the motion. 1 is as performed", default=1, min=0, max=10, soft_max=2
    )


def _use_usual_port(settings: Any, _context: object) -> None:
    if app := APPS.get(settings.source):
        settings.port = app.port


class PerformerSettings(bpy.types.PropertyGroup):
    """Of one face, whose `session_uid` is their name."""

    smoothing: FloatProperty(
        name="Smoothing", description="Seconds over which jitter is evened out. Quick moves and blinks stay crisp",
        min=0, max=1, soft_max=0.1, step=1, precision=3,
    )  # fmt: skip
    mirror: BoolProperty(name="Mirror", description="Swap left and right, as a mirror does")
    gain_brows: _gain("Brows")
    gain_eyes: _gain("Eyes")
    gain_cheeks: _gain("Cheeks")
    gain_mouth: _gain("Mouth")
    gain_head: _gain("Head")


class LiveSettings(bpy.types.PropertyGroup):
    source: EnumProperty(name="Source", description="What tracks the performer", items=_SOURCES, update=_use_usual_port)
    port: IntProperty(
        name="Port", description="Where the app sends to. Each performer needs their own. 0 takes any that is free",
        default=APPS["live_link_face"].port, min=0, max=LAST_PORT,
    )  # fmt: skip
    phone: StringProperty(name="Phone", description="The address that the app shows, such as 192.168.1.7")
    host: StringProperty(
        name="Host", description="The one address of this computer to listen on", default=EVERY_ADDRESS
    )
    camera: StringProperty(
        name="Camera", description="Its number, from 1. Or a video file, to play in its place", default="1"
    )
    countdown: IntProperty(
        name="Countdown", description="Seconds to get ready before the take", default=3, min=0, max=60
    )
    performers: CollectionProperty(type=PerformerSettings)


def live_settings() -> LiveSettings:
    return cast(LiveSettings, cast(Any, bpy.context.window_manager).face_dynamics_live)


def cleanup_of(uid: int) -> Cleanup:
    """What the fields of a face's performer say now."""
    performers = live_settings().performers
    if (settings := performers.get(str(uid))) is None:
        settings = performers.add()
        settings.name = str(uid)
    gains = {region: getattr(settings, f"gain_{region.lower()}") for region in REGIONS}
    return Cleanup(smoothing=settings.smoothing, mirror=settings.mirror, gains=gains)


PROPERTIES = [(bpy.types.WindowManager, "face_dynamics_live", PointerProperty(type=LiveSettings))]
