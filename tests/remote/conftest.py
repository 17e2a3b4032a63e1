import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from cli_harness import Shell
from ssh_harness import Account, Server


@pytest.fixture
def shell(tmp_path_factory):
    """For what needs no server. It cannot find an ssh."""
    shell = Shell(tmp_path_factory.mktemp("s"))
    shell.env.pop("WARPMETER_SSH", None)
    shell.env["PATH"] = str(shell.temporary)
    return shell


@pytest.fixture(scope="session")
def server():
    packages = os.environ.get("WARPMETER_SSHD_ROOT")
    if not (packages and shutil.which("ssh") and shutil.which("nvcc")):
        pytest.skip("sshd, ssh or nvcc is missing; `make test` provides them")
    # Not pytest's own folder, which only the user who runs the tests can enter.
    folder = Path(tempfile.mkdtemp(prefix="wm-", dir="/tmp"))
    try:
        started = Server(folder, Path(packages))
        yield started
        started.stop()
    finally:
        subprocess.run(["chmod", "-R", "u+rwX", folder], check=False)
        shutil.rmtree(folder)


@pytest.fixture
def make_account(server):
    accounts = []

    def make(**options):
        accounts.append(Account(server, **options))
        return accounts[-1]

    yield make
    for account in accounts:
        account.close()


@pytest.fixture
def account(make_account):
    return make_account()
