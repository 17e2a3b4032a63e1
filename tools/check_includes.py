"""Checks that each folder of src/ includes only the folders that it may depend on."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Besides these, a folder may include itself and base.
ALLOWED = {
    "base": "",
    "os": "",
    "arch": "",
    "wire": "",
    "cuda": "os",
    "model": "arch",
    "binary": "arch",
    "sass": "arch",
    "rewrite": "sass model binary arch wire",
    "metrics": "arch wire",
    "store": "wire",
    "report": "store metrics arch",
    "remote": "os",
    "agent": "rewrite model binary cuda arch wire os",
    "cli": "os arch wire cuda binary sass rewrite metrics store report remote",
}

INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)')


def objection(folder: str, quoted: bool, header: str) -> str | None:
    parts = header.split("/")
    if not quoted and parts[0] not in ALLOWED:
        return None
    if parts[0] not in ALLOWED or ".." in parts:
        return f"name {header} by its path from src/"
    if parts[0] not in (folder, "base", *ALLOWED[folder].split()):
        return f"{folder} may not include {header}"
    return None


def violations(root: Path) -> Iterator[str]:
    for path in sorted(root.rglob("*")):
        if path.suffix not in (".c", ".h", ".def", ".inc"):
            continue
        folder = path.relative_to(root).parts[0]
        if folder not in ALLOWED:
            yield f"{path}: {folder} is not a folder of the layout"
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            match = INCLUDE.match(line)
            reason = match and objection(folder, match[1] == '"', match[2])
            if reason:
                yield f"{path}:{number}: {reason}"


def main(arguments: list[str]) -> int:
    if len(arguments) != 1 or not Path(arguments[0]).is_dir():
        print("usage: check_includes.py SOURCE_FOLDER", file=sys.stderr)
        return 2
    found = list(violations(Path(arguments[0])))
    for violation in found:
        print(violation)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
