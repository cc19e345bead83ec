"""What each channel's pose does to the skin of a face of bones: all that a take or a performer can make it do.

A bake and Live Flesh both take their soft keys from this, so that those are the same in both, and for every take.
"""

from contextlib import ExitStack
from functools import partial

import bpy
import numpy as np
from bpy.types import ID, Object, Scene

from ....core.arrays import Floats
from ....core.channels import CHANNELS
from ....core.dynamics.bone_motion import Repertoire
from ...retarget.posed_controls import PosedControls
from ...scene.animation import actions
from ...scene.animation.stepping import dependencies, graph_of
from ...scene.armature.joints import AT_REST
from ...scene.clock import time_stretch
from ...scene.mesh.reading import skinning_modifiers, vertex_positions
from ...scene.sliders import Slider
from ...takes.base_animation import TakePlayback
from .jaw import Jaw
from .skinning import Skinning

_STRUCK = 0.5  # the weight at which a pose is measured


def measure_repertoire(skinning: Skinning, jaw: Jaw, poses: PosedControls, scene: Scene) -> Repertoire | None:
    """None if no channel's pose sets anything that the bones depend on."""
    channels = np.flatnonzero(np.isin(CHANNELS, list(poses.channels)))
    weights = np.vstack([np.zeros(len(CHANNELS)), _STRUCK * np.eye(len(CHANNELS))[channels]])
    frames, shapes = np.arange(len(weights)) * time_stretch(scene), []
    rigs = set(skinning_modifiers(skinning.face.obj))
    rigging = dependencies(rigs)
    tracks = poses.tracks(weights, frames, partial(_at_rest, TakePlayback(scene)))
    if not (owners := rigging & {track.owner for track in tracks}):
        return None
    # A copy of a rigid body would outdate the scene's cache.
    objects = {each for each in rigging if isinstance(each, Object) and not each.rigid_body}
    with (
        skinning.resting(scene, {*rigs, *objects, *owners}) as (stage, copies, probe),
        ExitStack() as afterwards,
    ):
        for owner in owners:
            bag = actions.new_bag(copies[owner], "Face Dynamics")
            afterwards.callback(bpy.data.actions.remove, bag.action)
            for track in (track for track in tracks if track.owner == owner):
                actions.write_curve(bag, track.path, frames, track.values, track.index)
            actions.play(copies[owner], bag)
        for frame in range(len(weights)):
            stage.frame_set(frame)
            of_jaw = np.tensordot(jaw.values(graph_of(stage), copies), jaw.shapes, 1)
            shapes.append(vertex_positions(probe.evaluated_get(graph_of(stage))) - of_jaw)
    return Repertoire(channels, skinning.on_all_nodes(np.nan_to_num(np.array(shapes[1:]) - shapes[0])) / _STRUCK)


def _at_rest(playback: TakePlayback, owner: ID, path: str, index: int, frames: Floats) -> Floats:
    """A `tracks.Base`, in which bones rest, and all else is as it was before any take."""
    if (joint := Slider(owner, path, index).joint) and joint.bone:
        return np.full(len(frames), float(AT_REST[path.rpartition(".")[2]][index]))
    return np.full(len(frames), playback.unkeyed(owner, (path, index)))
