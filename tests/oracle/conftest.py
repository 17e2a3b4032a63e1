import fcntl
import os
import pickle
import shutil
from functools import cache

import pytest
from corpus import library_samples, own_samples, ported_samples
from targets import DEEP_TARGETS, THOROUGH, from_environment


@pytest.fixture(scope="session", autouse=True)
def cuda_tools():
    for tool in ("nvcc", "nvdisasm"):
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not on PATH; `make test` provides it")


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Gives the samples of "own-SM", "libraries-SM", or "cuda11-90"."""

    def build(name):
        kind, sm = name.split("-")
        folder, sm = tmp_path_factory.mktemp(name), int(sm)
        if kind == "cuda11":
            return ported_samples(folder, sm, from_environment("NVIDIA_PTXAS_11"))
        if kind == "own":
            return own_samples(folder) if sm == 90 else ported_samples(folder, sm)
        samples = library_samples(folder, sm)
        if not samples:
            # CI fails a skip, since it installs the other oracles; these it cannot install.
            excuse = pytest.xfail if os.environ.get("CI") == "true" else pytest.skip
            excuse(f"not run: no cuBLAS, cuDNN or other library with sm_{sm} code is beside nvcc")
        return samples

    @cache
    def samples_of(name):
        """The workers of pytest-xdist share them."""
        base = tmp_path_factory.getbasetemp()
        path = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / f"{name}.pickle"
        with path.open("ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if not path.stat().st_size:
                file.write(pickle.dumps(build(name)))
        return pickle.loads(path.read_bytes())

    return samples_of


@pytest.fixture(scope="session")
def own(corpus):
    return corpus("own-90")


@pytest.fixture(
    scope="session",
    params=[
        f"{kind}-{sm}"
        for sm in DEEP_TARGETS
        for kind in ("own", "libraries")
        if kind == "own" or sm == 90 or THOROUGH
    ],
)
def samples(request, corpus):
    return corpus(request.param)
