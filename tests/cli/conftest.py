import pytest
from cli_harness import Shell


@pytest.fixture
def shell(tmp_path_factory):
    """Its folder has a short path, so that TMPDIR can hold a socket."""
    return Shell(tmp_path_factory.mktemp("s"))
