import numpy as np
import pytest

from face_dynamics.core import sample_head
from face_dynamics.core.errors import FaceDynamicsError


def test_a_written_head_reads_back(tmp_path):
    head = sample_head.read_head()
    sample_head.write_head(tmp_path / "head.npz", head)
    again = sample_head.read_head(tmp_path / "head.npz")
    assert again.bones == head.bones
    np.testing.assert_equal([vars(part) for part in again.parts], [vars(part) for part in head.parts])


def test_another_format_or_a_missing_file_is_refused(tmp_path):
    with pytest.raises(FaceDynamicsError, match="missing"):
        sample_head.read_head(tmp_path / "head.npz")
    np.savez(tmp_path / "head.npz", contents=np.frombuffer(b'{"version": 99}', np.uint8))
    with pytest.raises(FaceDynamicsError, match="format 99"):
        sample_head.read_head(tmp_path / "head.npz")
