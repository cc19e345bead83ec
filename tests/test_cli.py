import subprocess
import sys

import pytest
from support.processes import PATIENCE

from face_dynamics.cli import main


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=PATIENCE, check=False)


def test_help_lists_the_commands_and_imports_nothing_heavy():
    result = run_python(
        "import sys; from face_dynamics.cli import main; status = main(['--help']);"
        "sys.exit(status or any(name in sys.modules for name in ('numpy', 'scipy', 'bpy')))"
    )
    assert result.returncode == 0
    assert "demo" in result.stdout


def test_without_blender_the_demo_says_what_to_install(tmp_path):
    result = run_python(
        "import sys; sys.modules['bpy'] = None; from face_dynamics.cli import main;"
        f"sys.exit(main(['demo', '-o', {str(tmp_path / 'out')!r}]))"
    )
    assert result.returncode == 1
    assert 'pip install ".[blender]"' in result.stderr
    assert "Traceback" not in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        ([], "track the face"),
        (["track", "capture", "-o", "take.csv", "--intrinsics", "525,525,320"], "two or four numbers"),
        (["dance"], "invalid choice"),
        (["demo", "--size", "641x400"], "even numbers"),
        (["demo", "--size", "0x0"], "even numbers"),
        (["demo", "--size", "big"], "even numbers"),
        (["demo", "--frames", "9-3"], "first and a last"),
    ],
)
def test_wrong_usage_is_explained(argv, message, capsys):
    assert main(argv) == 2
    assert message in capsys.readouterr().err
