"""A phone that drives the active face over loopback."""

import bpy
import numpy as np
from support import streaming
from support.streaming import JAW_OPEN, LOOPBACK, YAW, live_link

from face_dynamics.face_dynamics_addon.live.state import connections
from face_dynamics.face_dynamics_addon.ui.live import running
from face_dynamics.face_dynamics_addon.ui.live.settings import live_settings

ops = bpy.ops.face_dynamics


class Phone:
    """Connected to the active face."""

    def __init__(self, outlet):
        settings = live_settings()
        settings.source = "live_link_face"
        settings.host, settings.port, settings.countdown = LOOPBACK, 0, 0
        ops.connect()
        self.outlet, self.connection, self.frame = outlet, list(connections.values())[-1], 0

    def send(self, packet):
        streaming.deliver(self.outlet, packet, self.connection.source)
        running.tick()

    def show(self, jaw, yaw=0.0, frames=1):
        self.frame += frames
        self.send(live_link(self.frame, {JAW_OPEN: jaw, YAW: yaw}))


def shown(face):
    """The evaluated mesh in the world, with no change of frame."""
    evaluated = face.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return np.array([evaluated.matrix_world @ vertex.co for vertex in evaluated.data.vertices])
