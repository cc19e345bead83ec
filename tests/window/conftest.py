"""Runs the files in scenarios/ in a real Blender window, with the built zip installed in a clean profile."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from PIL import Image

HERE = Path(__file__).parent
WIDTH, HEIGHT = 1440, 1000
TIME_LIMIT = 240  # seconds
# Blender only prints an error in a draw function or a handler, or a layout that names something missing.
COMPLAINTS = re.compile(r"Traceback|rna_ui|uiItem|uiTemplate|unknown operator|not found:|not freed", re.IGNORECASE)


def run(command, profile):
    """The output of a command, which has to succeed. If it hangs, its children are ended with it."""
    environment = os.environ | {"BLENDER_USER_RESOURCES": str(profile), "PYTHONDONTWRITEBYTECODE": "1"}
    environment.pop("WAYLAND_DISPLAY", None)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=HERE, env=environment, start_new_session=True, **pipes) as process:
        try:
            output, _ = process.communicate(timeout=TIME_LIMIT)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            pytest.fail(f"Blender hung:\n{process.communicate()[0]}", pytrace=False)
    if process.returncode or COMPLAINTS.search(output):
        pytest.fail(f"Blender exited with {process.returncode}:\n{output}", pytrace=False)
    return output


def develop(dump):
    """Read an X window dump, and save it as a PNG file beside it."""
    image = Image.frombytes("RGB", (WIDTH, HEIGHT), dump.read_bytes()[-4 * WIDTH * HEIGHT :], "raw", "BGRX")
    image.save(dump.with_suffix(".png"))
    return image


@pytest.fixture
def display(tmp_path, monkeypatch):
    """A virtual screen, whose frame buffer is a file in `tmp_path`."""
    if not shutil.which("Xvfb"):
        pytest.skip("needs Xvfb")
    screen = ["-screen", "0", f"{WIDTH}x{HEIGHT}x24", "-fbdir", tmp_path]
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-nocursor", "-noreset", *screen]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            monkeypatch.setenv("DISPLAY", f":{int(server.stdout.readline())}")
            yield
        finally:
            server.terminate()


@pytest.fixture(scope="session")
def profile(blender, extension_zip, tmp_path_factory):
    folder = tmp_path_factory.mktemp("profile")
    install = ["extension", "install-file", "--repo=user_default", "--enable", extension_zip]
    run([blender, "--offline-mode", "--command", *install], folder)
    return folder


@pytest.fixture
def play(blender, display, profile, tmp_path):
    """`play(name)` runs scenarios/NAME.py (see driver.py), and returns its screenshots by name.

    They are also saved in the test's `tmp_path`, which `--basetemp` chooses. A failure leaves one too.
    """

    def play(name):
        window = ["--offline-mode", "--enable-event-simulate", "--window-geometry", "0", "0", str(WIDTH), str(HEIGHT)]
        script = ["--python-exit-code", "1", "--python", HERE / "driver.py", "--", HERE / "scenarios" / f"{name}.py"]
        try:
            output = run([blender, *window, *script, tmp_path], profile)
        finally:
            screenshots = {dump.stem: develop(dump) for dump in tmp_path.glob("*.xwd")}
        assert "Scenario finished" in output, output
        return screenshots

    return play
