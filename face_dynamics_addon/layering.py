"""Laying the takes that play over the user's animation again, where that has changed."""

from functools import partial

from bpy.types import Object, Scene

from .performing import joint_tracks
from .scene.take_actions import playing_actions
from .scene.take_parts import Player, players


def update_actions(face: Object, scene: Scene, take: str, reach: tuple[int, int]) -> list[str]:
    """Bring the strips and actions of the take that shows up to date. Returns notes for the user.

    `reach` is the range of frames over which animation that has no end, such as a cycle, is carried over.
    """
    notes = []
    for player in players(face):
        for _ in range(2):  # An update can bring in channels, for which the strips have to be arranged again.
            notes += player.arrange_strips(take, reach)
            if not _update_pile(face, scene, player, reach):
                break
    return notes


def _update_pile(face: Object, scene: Scene, player: Player, reach: tuple[int, int]) -> bool:
    """Update each stale action from the bottom up, and return whether there was one."""
    pile, updated = playing_actions(player), False
    for place in range(len(pile)):
        if pile[place].is_stale():
            if player.own(pile[place].clip) != pile[place].clip:
                pile = playing_actions(player)
            if pile[place].joints:  # Objects are measured where they stand.
                scene.view_layers[0].update()
            pile[place].update(scene, reach, partial(joint_tracks, face))
            updated = True
    return updated
