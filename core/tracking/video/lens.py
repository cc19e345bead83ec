"""The camera of footage, which a video does not state."""

from ...geometry.camera import Camera

_USUAL_FOCAL = 1.0  # in lengths of the picture's longer side


def usual_camera(width: int, height: int) -> Camera:
    focal = _USUAL_FOCAL * max(width, height)
    return Camera(focal, focal, (width - 1) / 2, (height - 1) / 2)
