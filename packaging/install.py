"""`make install` and `make uninstall`, which give BUILD, DESTDIR and PREFIX in the environment."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path

import layout
from help_text import read_help


def install(prefix: Path) -> None:
    build = Path(os.environ["WARPMETER_BUILD"])
    files = layout.installation(build, read_help(build / layout.PROGRAM))
    os.umask(0o022)
    layout.write_files(files, prefix)
    # What an older version left, such as its builds for other CPUs, must not pass for this one's.
    for folder in (layout.CARRIED, layout.DOCUMENTS):
        for path in (prefix / folder).glob("**/*"):
            if path.is_file() and str(path.relative_to(prefix)) not in files:
                path.unlink()
    print(f"Installed {prefix / layout.PROGRAM}")


def uninstall(prefix: Path) -> None:
    names = [*layout.BINARIES, *layout.FROM_HELP, layout.CARRIED, layout.DOCUMENTS]
    found = [prefix / name for name in names if (prefix / name).exists()]
    if not found:
        sys.exit(f"warpmeter is not installed in {prefix}; give the PREFIX that installed it")
    for path in found:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
    print(f"Removed warpmeter from {prefix}")


def main(action: str) -> None:
    # Some shells pass on the ~ of PREFIX=~/.local as it is.
    prefix = os.path.abspath(os.path.expanduser(os.environ["PREFIX"] or "/"))
    destination = Path(os.path.expanduser(os.environ["DESTDIR"]) + prefix)
    try:
        {"install": install, "uninstall": uninstall}[action](destination)
    except OSError as error:
        advice = "; without root, use PREFIX=~/.local" * isinstance(error, PermissionError)
        sys.exit(f"cannot {action}: {error.filename or destination}: {error.strerror}{advice}")


if __name__ == "__main__":
    main(sys.argv[1])
