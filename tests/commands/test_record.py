import subprocess
import sys

import numpy as np
import pytest
from support.processes import PATIENCE, until
from support.streaming import JAW_OPEN, LOOPBACK, live_link, outlet

from face_dynamics.cli import main
from face_dynamics.core.channels import INDEX
from face_dynamics.core.takes.formats import read_take

COMMAND = "import sys; from face_dynamics.cli import main; sys.exit(main())"
LISTEN = ["record", "--protocol", "live_link_face", "--host", LOOPBACK, "--port", "0", "-o"]


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_a_take_outlives_the_end_of_its_recorder(ending, tmp_path, capsys):
    output, partial = tmp_path / "take.csv", tmp_path / "take.csv.recording"
    output.write_text("an earlier take")
    with subprocess.Popen([sys.executable, "-c", COMMAND, *LISTEN, output], stdout=subprocess.PIPE) as process:
        try:
            port = int(process.stdout.readline().split()[-1])
            with outlet() as phone:
                for frame in range(5):
                    size = partial.stat().st_size
                    phone.sendto(live_link(frame, {JAW_OPEN: frame / 4}), (LOOPBACK, port))
                    until(lambda size=size: partial.stat().st_size > size)
        finally:
            getattr(process, ending)()
        process.wait(PATIENCE)
    if ending == "kill":
        assert main([*LISTEN, str(output)]) == 1 and "--recover" in capsys.readouterr().err
        assert main(["record", "--recover", str(partial), "-o", str(output)]) == 0
    take = read_take(output)
    assert take.weights[:, INDEX["jawOpen"]] == pytest.approx(np.arange(5) / 4)
    assert take.times == pytest.approx(np.arange(5) / 60, abs=1e-6)
    assert partial.exists() == (ending == "kill")
    assert (tmp_path / "take.1.csv").read_text() == "an earlier take"


def test_when_nothing_arrives_it_says_what_to_check_and_leaves_no_file(tmp_path, capsys):
    assert main([*LISTEN, str(tmp_path / "take.csv"), "--seconds", "0.01"]) == 1
    assert "firewall" in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_send_writes_the_packets_of_the_app(tmp_path):
    (take := tmp_path / "take.csv").write_text("time,jawOpen\n0,0.25\n0.02,0.5\n")
    with outlet() as unreal:
        assert main(["send", str(take), "--host", LOOPBACK, "--port", str(unreal.getsockname()[1])]) == 0
        packets = [unreal.recv(1000) for _ in range(2)]
    rows = sorted(np.frombuffer(packet[-244:], ">f4").tolist() for packet in packets)
    assert np.array(rows) == pytest.approx(np.outer([0.25, 0.5], np.eye(61)[JAW_OPEN]))
