"""From Blender 4.4, an object's first keyframe goes in a new slot of the action that its shape keys play.

When that action is one of ours, which we replace and delete, the object's animation has to leave it.
"""

from bpy.types import AnimData, NlaStrip, Object

from ..properties.takes import take_settings
from ..scene.animation import actions, nla
from ..scene.animation.actions import Channelbag


def move_out(obj: Object) -> None:
    """Give the object an action of its own for what Blender has keyed in a bake's, a take's or a layer's."""
    animation = actions.animation_of(obj)
    if obj.library or not animation or animation.use_tweak_mode:
        return
    users: list[AnimData | NlaStrip] = [animation, *nla.strips(obj)]
    for bag in {bag for bag in map(actions.bag_of, users) if bag and _is_guest(bag)}:
        playing = [user for user in users if actions.bag_of(user) == bag]
        own = actions.split_off(bag, obj)
        for user in playing:
            actions.assign(user, own)
        for part in take_settings(obj).parts:
            if (part.action, part.slot) == (bag.action, bag.slot):
                part.action, part.slot = own.action, own.slot


def _is_guest(bag: Channelbag) -> bool:
    ours = any(name.startswith("face_dynamics") for name in bag.action.keys())  # noqa: SIM118
    return ours and not bag.action.library and bag.slot not in (0, actions.first_bag(bag.action).slot)
