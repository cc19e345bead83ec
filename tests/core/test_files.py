import errno
import os

import pytest

from face_dynamics.commands.arguments import check_outputs
from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.core.files import atomic_path


def write(path):
    with atomic_path(path) as scratch:
        scratch.write_text("new")


def test_a_file_is_made_in_a_folder_as_open_as_any_other(tmp_path):
    """On Windows a file keeps the permissions of the folder that it was made in."""
    (tmp_path / "plain").mkdir()
    with atomic_path(tmp_path / "take.csv") as scratch:
        scratch.touch()
        assert scratch.parent.stat().st_mode == (tmp_path / "plain").stat().st_mode
    assert sorted(os.listdir(tmp_path)) == ["plain", "take.csv"]  # noqa: PTH208


@pytest.mark.parametrize("attempt", [write, lambda path: check_outputs([path], [])])
def test_a_folder_that_refuses_writing_is_tried_once_even_on_windows(attempt, tmp_path, monkeypatch):
    """There `os.access` calls such a folder writable."""
    tries = []

    def refuse(path, *_, **__):
        tries.append(path)
        assert len(tries) == 1
        raise PermissionError(errno.EACCES, "Access is denied")

    path = tmp_path / "take.csv"
    with pytest.raises(FaceDynamicsError, match=r"Cannot write .* Access is denied"), monkeypatch.context() as patch:
        for name, value in (("mkdir", refuse), ("open", refuse), ("name", "nt")):
            patch.setattr(os, name, value)
        attempt(path)
