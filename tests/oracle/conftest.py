import os
import shutil

import pytest
from corpus import library_samples, own_samples


@pytest.fixture(scope="session", autouse=True)
def cuda_tools():
    for tool in ("nvcc", "nvdisasm"):
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not on PATH; `make test` provides it")


@pytest.fixture(scope="session")
def own(tmp_path_factory):
    return own_samples(tmp_path_factory.mktemp("own"))


@pytest.fixture(scope="session")
def libraries(tmp_path_factory):
    samples = library_samples(tmp_path_factory.mktemp("libraries"))
    if not samples:
        # CI fails a skip, since it installs the other oracles; these libraries it cannot install.
        excuse = pytest.xfail if os.environ.get("CI") == "true" else pytest.skip
        excuse("not run: no cuBLAS, cuDNN or other library with sm_90 code is beside nvcc")
    return samples


@pytest.fixture(scope="session", params=["own", "libraries"])
def samples(request):
    return request.getfixturevalue(request.param)
