import json

import pytest

from face_dynamics.core.takes.formats import read_take


@pytest.fixture
def read(tmp_path):
    def read(content, name="take.dat", **options):
        content = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_take(tmp_path / name, **options)

    return read
