"""What a face's bones do to its skin while no shot is known: the jaw's motion, and that of a performer's channels."""

import numpy as np
from bpy.types import Depsgraph, Scene

from ....core.arrays import Floats
from ....core.channels import CHANNELS
from ...simulation.bones.jaw import Jaw
from ...simulation.bones.repertoire import measure_repertoire
from ...simulation.bones.skinning import Skinning
from ..preview import restore_all
from ..state import connections


class LiveBones:
    """With a connection, each channel that poses controls is one more shape, whose value is its weight."""

    def __init__(self, skinning: Skinning, scene: Scene) -> None:
        self._jaw, self._uid = Jaw(skinning, scene), skinning.face.obj.session_uid
        shapes, connection = self._jaw.shapes, connections.get(self._uid)
        self.motion = self._jaw.motion(shapes[:0], np.zeros((1, len(shapes)), np.float32), tracked=False)
        if connection:
            restore_all(scene)  # The next sample poses the rig again.
            if repertoire := measure_repertoire(skinning, self._jaw, connection.preview.routing.poses, scene):
                self.motion = self.motion.performing(repertoire)

    def values(self, graph: Depsgraph) -> Floats:
        """Of the `motion`'s shapes, in an evaluated scene."""
        jaw, repertoire, connection = self._jaw.values(graph), self.motion.repertoire, connections.get(self._uid)
        if not repertoire:
            return jaw
        weights = np.nan_to_num(connection.preview.held[0]) if connection else np.zeros(len(CHANNELS))
        return np.concatenate([jaw, weights[repertoire.channels]])
