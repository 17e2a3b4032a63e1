"""pip and `make install` each give a warpmeter that works outside the checkout."""

import importlib.util
import os
import shutil
import sys

import pytest
from releases import BUILD, DIST, INSTALLED, ROOT, VERSION, files_under, output_of, run

import harness  # isort: skip

# The variables of the make that runs these tests must not reach those that they start.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith("MAKE") and name not in ("BUILD", "DESTDIR", "PREFIX", "WERROR")
}
PREBUILT = {**ENVIRONMENT, "PREBUILT": "1", "BUILD": str(BUILD)}


def succeed(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def make(*arguments, **environment):
    return run("make", "-C", ROOT, *arguments, env={**PREBUILT, **environment})


@pytest.fixture
def assert_works(machine_with):
    def check(prefix):
        assert files_under(prefix) >= INSTALLED
        machine = machine_with(prefix)
        done = machine.profile(machine.load("fatbin-zstd"), "function=fill", "launch")
        assert done.launches[0]["metrics"]["flop_count_sp"] == 2 * harness.THREADS
        preloaded = machine.run(["cat", "/proc/self/maps"], options=[]).stdout
        assert f"{prefix}/lib/libwarpmeter-agent.so" in preloaded

    return check


@pytest.fixture
def venv(tmp_path):
    succeed(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    return tmp_path / "venv"


def pip(venv, *arguments, env=ENVIRONMENT):
    """This Python's pip, run by the environment's, which has none of its own."""
    [folder] = importlib.util.find_spec("pip").submodule_search_locations
    succeed(venv / "bin/python", folder, "--disable-pip-version-check", *arguments, env=env)


def test_a_releases_wheel_installs_and_uninstalls(venv, assert_works):
    before = files_under(venv)
    pip(venv, "install", "--no-index", "--find-links", DIST, f"warpmeter=={VERSION}")
    assert_works(venv)
    assert os.access(venv / "lib/warpmeter/aarch64/bin/warpmeter", os.X_OK)
    pip(venv, "uninstall", "--yes", "warpmeter")
    assert files_under(venv) == before


def test_pip_finds_the_wheel_for_aarch64(venv, releases, tmp_path):
    target = ["--platform", "manylinux2014_aarch64", "--only-binary", ":all:"]
    source = ["--no-index", "--find-links", DIST, f"warpmeter=={VERSION}"]
    pip(venv, "install", "--target", tmp_path / "arm", *target, *source)
    program = "bin/warpmeter"
    assert (tmp_path / "arm" / program).read_bytes() == (releases["aarch64"] / program).read_bytes()


def test_a_wheel_of_the_checkout(venv, assert_works, tmp_path):
    pip(venv, "wheel", "--no-index", "--wheel-dir", tmp_path / "wheels", ROOT, env=PREBUILT)
    [wheel] = (tmp_path / "wheels").iterdir()
    pip(venv, "install", "--no-index", wheel)
    assert_works(venv)


def test_a_git_url(venv, assert_works, tmp_path):
    """The repository holds only what a source distribution does, so that is shown to be enough."""
    hook = "import pip_backend, sys; print(pip_backend.build_sdist(sys.argv[1]))"
    name = run(sys.executable, "-Bc", hook, tmp_path, cwd=ROOT / "packaging").stdout.strip()
    assert name == f"warpmeter-{VERSION}.tar.gz"
    output_of("tar", "-C", tmp_path, "-xzf", tmp_path / name)
    repository = tmp_path / f"warpmeter-{VERSION}"
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in (["init"], ["add", "."], [*author, "commit", "-m", "All"]):
        succeed("git", *words, cwd=repository)
    # Without optimisation, it builds in half the time.
    unoptimised = {**ENVIRONMENT, "CMAKE_BUILD_TYPE": "None"}
    pip(venv, "install", "--no-index", f"git+{repository.as_uri()}", env=unoptimised)
    shutil.rmtree(repository)
    assert_works(venv)


def test_make_install_and_uninstall(assert_works, tmp_path):
    prefix = tmp_path / "it's my prefix"
    stale, foreign = prefix / "lib/warpmeter/old/bin/warpmeter", prefix / "bin/other"
    for path in (stale, foreign):
        path.parent.mkdir(parents=True)
        path.touch()
    assert make("install", f"PREFIX={prefix}").returncode == 0
    assert_works(prefix)
    assert not stale.exists()
    assert os.access(prefix / "lib/warpmeter/aarch64/bin/warpmeter", os.X_OK)

    assert make("uninstall", f"PREFIX={prefix}").returncode == 0
    assert files_under(prefix) == {"bin/other"}
    assert "is not installed in" in make("uninstall", f"PREFIX={prefix}").stderr


def test_builds_for_ssh_that_are_older_than_the_source_are_left_out(tmp_path):
    for folder in ("bin", "lib"):
        shutil.copytree(BUILD / folder, tmp_path / "build" / folder)
    os.utime(tmp_path / "build/lib/warpmeter/aarch64/bin/warpmeter", (0, 0))
    done = make("install", f"PREFIX={tmp_path}/prefix", f"BUILD={tmp_path}/build")
    assert "out of date; `make dist` renews it" in done.stdout
    assert files_under(tmp_path / "prefix") >= INSTALLED
    assert not (tmp_path / "prefix/lib/warpmeter").exists()


def test_destdir_stages_and_a_tilde_is_the_home(tmp_path):
    staged = ["PREFIX=~/.local", f"DESTDIR={tmp_path}/stage"]
    assert make("install", *staged, HOME=str(tmp_path / "home")).returncode == 0
    assert files_under(tmp_path / f"stage{tmp_path}/home/.local") >= INSTALLED
    assert not (tmp_path / "home/.local").exists()


def test_a_prefix_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    done = make("install", f"PREFIX={tmp_path}/file")
    assert done.returncode != 0
    assert f"cannot install: {tmp_path}/file/bin: Not a directory\n" in done.stderr
