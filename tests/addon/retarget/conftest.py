import pytest
from support.driven import Head


@pytest.fixture
def head(face, tmp_path):
    return Head(face, tmp_path)
