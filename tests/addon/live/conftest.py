import pytest
from support import streaming
from support.phones import Phone

from face_dynamics.face_dynamics_addon.live.state import unfinished_recordings
from face_dynamics.face_dynamics_addon.ui.live import running


@pytest.fixture
def connect():
    with streaming.outlet() as outlet:
        yield lambda: Phone(outlet)
    running.unregister()
    for path in unfinished_recordings():
        path.unlink()
