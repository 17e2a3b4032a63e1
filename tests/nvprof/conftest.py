import pytest
from cli_harness import Shell
from nvprof_harness import Nvprof


@pytest.fixture
def nvprof(tmp_path_factory):
    return Nvprof(tmp_path_factory.mktemp("n"))


@pytest.fixture
def shell(tmp_path_factory):
    return Shell(tmp_path_factory.mktemp("s"))
