import json
import time
from contextlib import closing
from ipaddress import IPv4Address

import numpy as np
import pytest
from support import streaming
from support.streaming import JAW_OPEN, LOOPBACK, YAW, disturbed, live_link, outlet, recorded

from face_dynamics.core.channels import INDEX
from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.core.streams.addresses import own_addresses
from face_dynamics.core.streams.following import SenderFollower
from face_dynamics.core.streams.protocols.live_link_face import encode
from face_dynamics.core.streams.receiver import Receiver
from face_dynamics.core.streams.recording import read_recording, samples_from
from face_dynamics.core.streams.timing import sample_times

JAW = np.linspace(0, 1, 60, dtype=np.float32)
PACKETS = [live_link(5000 + 2 * n, None if n == 9 else {JAW_OPEN: JAW[n], YAW: JAW[n]}, 0.25) for n in range(60)]


def test_junk_repeats_and_late_packets_leave_the_exact_values_and_times(tmp_path):
    cut_short = live_link(5000, None, 0.25)
    take = recorded("live_link_face", [cut_short, *disturbed(PACKETS)], tmp_path / "a")
    assert take.times == pytest.approx(np.arange(60) / 30, abs=1e-9)
    np.testing.assert_array_equal(take.weights[:, INDEX["jawOpen"]], np.where(np.arange(60) == 9, np.nan, JAW))


def test_a_take_that_is_sent_is_recorded_as_it_was(tmp_path):
    take = recorded("live_link_face", PACKETS, tmp_path / "a")
    again = recorded("live_link_face", encode(take, 86_000.123), tmp_path / "b")
    for part in ("times", "weights", "rotations"):
        np.testing.assert_allclose(getattr(again, part), getattr(take, part), atol=1e-6)


def test_a_stream_with_no_clock_is_timed_by_arrival_and_a_still_head_is_not_recorded(tmp_path):
    take = recorded("ifacialmocap", [streaming.ifacialmocap(f"jawOpen-{n}") for n in range(20)], tmp_path / "a")
    assert take.weights[:, INDEX["jawOpen"]] == pytest.approx(np.arange(20) / 100)
    assert (np.diff(take.times) > 0).all() and not take.posed.any()


def test_samples_that_queue_while_the_program_is_busy_are_spread_over_that_time():
    with closing(Receiver("ifacialmocap", LOOPBACK, 0)) as receiver, outlet() as phone:
        for n in range(12):
            time.sleep(1 / 30)
            streaming.deliver(phone, streaming.ifacialmocap(f"jawOpen-{n}"), receiver)
        first, second = receiver.poll()[:2]
    assert second.arrival - first.arrival > 0.99 / 30


def test_only_the_first_sender_is_followed_and_it_may_come_back_on_a_new_port():
    follower, face = SenderFollower("live_link_face"), PACKETS[0]
    assert not follower.accept(b"junk", ("stranger", 1), 0)
    assert follower.accept(face, ("phone", 1), 0)
    assert not follower.accept(face, ("phone", 1), 0.001)
    assert not follower.accept(PACKETS[1], ("phone", 2), 1)
    assert not follower.accept(face, ("stranger", 1), 10)
    assert not follower.accept(live_link(1, {}, name=b"other"), ("phone", 2), 10)
    assert follower.accept(face, ("phone", 2), 10)


@pytest.mark.parametrize("step", [-86_400, -3, 3600])
def test_a_clock_that_is_set_midway_is_bridged(step):
    true = np.arange(600) / 60
    assert sample_times(true, 86_395 + true + step * (true >= 5)) - 86_395 == pytest.approx(true)


def test_a_pause_is_kept_and_a_damaged_clock_costs_one_sample():
    true = np.r_[:100, 2000:2100] / 60
    clocks = np.where(np.arange(200) == 50, 9e6, true)
    np.testing.assert_array_equal(sample_times(np.arange(200) / 1e4, clocks), np.where(clocks == true, true, np.nan))


def test_a_recording_that_was_cut_off_keeps_its_whole_samples_and_a_newer_one_is_refused(tmp_path):
    recorded("live_link_face", PACKETS, path := tmp_path / "a")
    content = path.read_bytes()
    path.write_bytes(content[:-5])
    assert len(read_recording(path).take.times) == 59
    for damaged, cause in [(content.replace(b"recording 1", b"recording 2"), "newer"), (content[:30], "damaged")]:
        path.write_bytes(damaged)
        with pytest.raises(FaceDynamicsError, match=cause):
            read_recording(path)


def test_a_port_in_use_and_a_wrong_address_are_explained():
    with outlet() as other, pytest.raises(FaceDynamicsError, match=r"Port \d+ is in use"):
        Receiver("vmc", LOOPBACK, other.getsockname()[1])
    with pytest.raises(FaceDynamicsError, match="not a phone's address"):
        Receiver("vtube_studio", LOOPBACK, 0, "my phone")


def test_the_phone_that_was_named_is_asked_to_send_to_our_port():
    with (
        outlet() as phone,
        closing(Receiver("vtube_studio", LOOPBACK, 0, "{}:{}".format(*phone.getsockname()))) as ours,
    ):
        ours.poll()
        request = json.loads(phone.recv(1000))
    assert (request["messageType"], request["ports"]) == ("iOSTrackingDataRequest", [ours.port])


def test_packets_of_another_app_are_pointed_out():
    with outlet() as phone, closing(Receiver("vmc", LOOPBACK, 0)) as receiver:
        streaming.deliver(phone, PACKETS[0], receiver)
        assert not receiver.poll() and "not VMC's" in receiver.advice()[0]


def test_this_computer_has_an_address_to_show():
    assert [IPv4Address(address) for address in own_addresses()]


def test_a_recording_can_be_read_while_it_grows(tmp_path):
    path = tmp_path / "a"
    assert samples_from(path, 0) == []
    recorded("live_link_face", PACKETS[:5], path)
    path.write_bytes(path.read_bytes()[:-5])
    assert [sample.values[INDEX["jawOpen"]] for sample in samples_from(path, 2)] == list(JAW[2:4])
