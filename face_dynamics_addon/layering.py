"""Laying the takes that play over the user's animation again, where that has changed."""

from functools import partial

from bpy.types import Object, Scene

from .performing import joint_tracks
from .scene.take_actions import playing_actions
from .scene.take_parts import players


def update_actions(face: Object, scene: Scene, reach: tuple[int, int]) -> None:
    """Update each stale action, from the bottom up. The source must show.

    `reach` is the range of frames over which animation that has no end, such as a cycle, is carried over.
    """
    for player in players(face):
        pile = playing_actions(player)
        for place in range(len(pile)):
            if pile[place].is_stale():
                if player.own(pile[place].clip) != pile[place].clip:
                    pile = playing_actions(player)
                if pile[place].joints:  # Objects are measured where they stand.
                    scene.view_layers[0].update()
                pile[place].update(scene, reach, partial(joint_tracks, face))
