import struct

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import streaming as packets
from support.streaming import bundle, message

from face_dynamics.core.channels import CHANNELS, INDEX
from face_dynamics.core.streams.following import SenderFollower
from face_dynamics.core.streams.options import APPS
from face_dynamics.core.streams.sample import as_take

PHONE = (packets.LOOPBACK, 1)
TURN = 20.0  # degrees
RADIANS = np.radians(TURN)


def decoded(protocol, *sent):
    follower = SenderFollower(protocol)
    return [sample for now, packet in enumerate(sent) for sample in follower.accept(packet, PHONE, now)]


def posed(protocol, left=0.0, down=0.0, roll=0.0):
    """The jaw at 0.4 and the left eye shut. Degrees to the performer's left, down, and to the right shoulder."""
    if protocol == "live_link_face":
        angles = dict(enumerate(np.radians([left, -down, roll]), packets.YAW))
        return packets.live_link(1, {packets.JAW_OPEN: 0.4, 0: 1.0} | angles)
    if protocol == "vmc":  # Unity is left-handed: a positive turn about y is to the avatar's right.
        return bundle(*packets.vmc(Rotation.from_rotvec([down, -left, -roll], degrees=True).as_quat()))
    return {
        "ifacialmocap": packets.ifacialmocap(head=f"{down},{left},{roll},0,0,0"),
        "vtube_studio": packets.vtube_studio(x=left, y=down, z=roll),
        "face_cap": bundle(*packets.face_cap(down, left, roll)),
    }[protocol]


@pytest.mark.parametrize("protocol", APPS)
def test_every_protocol_gives_the_sides_and_axes_of_a_take(protocol):
    def axis(index, **turn):
        (sample,) = decoded(protocol, posed(protocol, **turn))
        take = as_take(np.zeros(1), sample.values[None])
        moved = {name: round(weight, 6) for name, weight in zip(CHANNELS, take.weights[0], strict=True) if weight > 0}
        assert moved == {"jawOpen": 0.4, "eyeBlinkLeft": 1}
        return Rotation.from_quat(take.rotations[0]).as_matrix()[:, index]

    sine, cosine = np.sin(RADIANS), np.cos(RADIANS)  # The camera's x is the performer's left, and its y is down.
    assert axis(2, left=TURN) == pytest.approx([sine, 0, -cosine], abs=1e-6)
    assert axis(2, down=TURN) == pytest.approx([0, sine, -cosine], abs=1e-6)
    assert axis(1, roll=TURN) == pytest.approx([-sine, -cosine, 0], abs=1e-6)


def test_live_link_face_tells_its_clock_its_name_and_a_lost_face():
    seen, lost = decoded("live_link_face", packets.live_link(90, {packets.MOUTH_LEFT: 1}, 0.5), packets.live_link(120))
    assert (seen.clock, seen.name, seen.values[INDEX["mouthLeft"]]) == (90.5 / 60, "iPhone", 1)
    assert (lost.clock, lost.has_face) == (2, False)


def test_facemotion3d_has_its_own_separator_negative_weights_and_extra_shapes():
    (sample,) = decoded(
        "ifacialmocap", packets.ifacialmocap("jawOpen&-5|FM_SAD&3|mouthSmileLeft&50", "0,0,0,.1,.2,-.5")
    )
    assert sample.values[[INDEX["jawOpen"], INDEX["mouthSmileLeft"]]] == pytest.approx([-0.05, 0.5])
    assert sample.values[-3:] == pytest.approx([0.1, -0.2, 0.5])


def test_a_face_that_the_app_has_lost_is_not_measured():
    assert not decoded("ifacialmocap", packets.ifacialmocap("trackingStatus-0|jawOpen-40"))[0].has_face
    assert not decoded("vtube_studio", packets.vtube_studio(found=False))[0].has_face


@pytest.mark.parametrize(("protocol", "frame"), [("face_cap", packets.face_cap()), ("vmc", packets.vmc())])
def test_a_frame_of_osc_may_come_as_one_packet_for_each_message(protocol, frame):
    (whole,), parts = decoded(protocol, bundle(*frame)), decoded(protocol, *[each.dgram for each in frame] * 2)
    assert len(parts) == 2
    np.testing.assert_array_equal(parts[1].values, whole.values)


def test_a_face_cap_frame_that_lost_its_last_message_ends_when_the_next_begins():
    frame = [each.dgram for each in packets.face_cap()]
    assert len(decoded("face_cap", *frame[:-1], *frame, frame[-1])) == 2


def test_vrm_presets_play_the_channels_that_vmc_does_not_name():
    (sample,) = decoded("vmc", bundle(*packets.vmc(shapes=[("Blink_R", 1.0), ("A", 1.0), ("jawOpen", 0.25)])))
    assert (sample.values[INDEX["eyeBlinkRight"]], sample.values[INDEX["jawOpen"]], sample.clock) == (1, 0.25, 12.5)


def test_a_bundle_with_a_negative_size_or_a_missing_number_is_refused():
    endless = bundle() + struct.pack(">i", -4)
    short = message("/VMC/Ext/Blend/Val", "jawOpen", 1.0).dgram[:-4]
    assert not decoded("vmc", endless, short, message("/VMC/Ext/Blend/Apply").dgram)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("protocol", APPS)
@pytest.mark.parametrize("count", [200, pytest.param(3000, marks=pytest.mark.slow)])
def test_damaged_packets_raise_nothing_and_give_no_wild_value(protocol, count, caplog):
    random, good = np.random.default_rng(count), posed(protocol, TURN)
    pieces = [b"", b"\xff" * 4, b"\x7f\x80\0\0", b"\0" * 4, b"nan", b"1e999", b"9" * 400, b"null", b"[" * 3000, b"[]"]
    for _ in range(count):
        at, piece = random.integers(len(good)), [*pieces, random.bytes(1), random.bytes(4)][random.integers(12)]
        rest = [good[at + len(piece) :], good[at + random.integers(8) :], b""][random.integers(3)]
        for sample in decoded(protocol, good[:at] + piece + rest):
            assert not (np.abs(sample.values) > 10).any() and not np.isinf(sample.clock)
    assert not caplog.records
