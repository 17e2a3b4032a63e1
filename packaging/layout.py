"""The files of an installation, by their paths from its prefix. Every way to install uses this."""

from __future__ import annotations

from pathlib import Path

import completions
from help_text import Help
from manual import man_page

ROOT = Path(__file__).resolve().parents[1]

PROGRAM = "bin/warpmeter"
BINARIES = [PROGRAM, "lib/libwarpmeter-agent.so"]
# Holds BINARIES for each CPU that --ssh can drive.
CARRIED = "lib/warpmeter"
DOCUMENTS = "share/doc/warpmeter"
FROM_HELP = {
    "share/man/man1/warpmeter.1": man_page,
    "share/bash-completion/completions/warpmeter": completions.bash,
    "share/zsh/site-functions/_warpmeter": completions.zsh,
    "share/fish/vendor_completions.d/warpmeter.fish": completions.fish,
}


def mode_of(name: str) -> int:
    return 0o755 if name.endswith(PROGRAM) else 0o644


def binaries(build: Path, folder: str = "") -> dict[str, bytes]:
    return {str(Path(folder, name)): (build / name).read_bytes() for name in BINARIES}


def documents(text: Help) -> dict[str, bytes]:
    pages = [ROOT / "README.md", ROOT / "LICENSE", *sorted(ROOT.glob("docs/**/*.*"))]
    files = {f"{DOCUMENTS}/{page.relative_to(ROOT)}": page.read_bytes() for page in pages}
    files.update((name, write(text).encode()) for name, write in FROM_HELP.items())
    return files


def left_by_dist(build: Path) -> dict[str, bytes]:
    """Unless the source has changed since: both ends of --ssh must be the same."""
    carried = sorted(path for path in (build / CARRIED).glob("**/*") if path.is_file())
    changed = max(path.stat().st_mtime for path in [*ROOT.glob("src/*/*"), *ROOT.glob("web/*")])
    if any(path.stat().st_mtime < changed for path in carried):
        print(f"Leaving out {build / CARRIED}, which is out of date; `make dist` renews it")
        return {}
    return {str(path.relative_to(build)): path.read_bytes() for path in carried}


def installation(build: Path, text: Help) -> dict[str, bytes]:
    """Of a plain build."""
    return {**binaries(build), **left_by_dist(build), **documents(text)}


def write_files(files: dict[str, bytes], prefix: Path) -> None:
    for name, content in files.items():
        path = prefix / name
        path.parent.mkdir(parents=True, exist_ok=True)
        # By renaming, since a run may have the old file mapped, and a full disk must not cut it.
        partial = path.with_name(f".{path.name}.partial")
        try:
            partial.write_bytes(content)
            partial.chmod(mode_of(name))
            partial.replace(path)
        except OSError:
            if partial.exists():
                partial.unlink()
            raise
