"""The text of iFacialMocap and Facemotion3d: `name-percent|...|=head#angles,position|rightEye#...|leftEye#...|`."""

from ..sample import (
    ANGLES,
    POSITION,
    BadPacket,
    Sample,
    arkit_angles,
    facing_camera,
    named_values,
    no_values,
    plausible,
)

_HELLOS = [(b"iFacialMocap_sahuasouryya9218sauhuiayeta91555dy3719", 49983), (b"FACEMOTION3D_OtherStreaming", 49993)]
_LONGEST = 8192  # bytes, which is the buffer in the makers' examples


def hellos(port: int, is_arriving: bool) -> list[tuple[bytes, int]]:
    """Each app has its own. One that has heard it keeps sending."""
    return [] if is_arriving else _HELLOS


def decode(packet: bytes) -> list[Sample]:
    """The eyes' angles are not read: the eyeLook shapes repeat them."""
    if len(packet) > _LONGEST:
        raise BadPacket
    shapes, joints = packet.decode().split("=")
    pairs = (cell.split("&" if "&" in cell else "-", 1) for cell in shapes.split("|") if cell)
    weights = {name: float(percent) / 100 for name, percent in pairs}
    if weights.get("trackingStatus") == 0:
        return [Sample(no_values())]
    values = named_values(weights.items())
    head = dict(cell.split("#") for cell in joints.split("|")[:-1])["head"]  # A cell that is cut short has no bar.
    x, y, z, *position = map(float, head.split(","))
    values[ANGLES] = arkit_angles(x, y, z)
    if position:
        values[POSITION] = facing_camera(plausible(position).reshape(3))
    return [Sample(values)]
