"""Writes files as a tarball or a wheel."""

from __future__ import annotations

import base64
import gzip
import hashlib
import io
import stat
import tarfile
import time
import zipfile
from pathlib import Path

import layout
from build_time import TIME


def metadata(version: str) -> bytes:
    return (
        "Metadata-Version: 2.1\nName: warpmeter\n"
        f"Version: {version}\n"
        "Summary: A CUDA profiler that needs no root\nLicense: MIT\n"
        "Description-Content-Type: text/markdown\n\n"
    ).encode() + (layout.ROOT / "README.md").read_bytes()


def write_tarball(files: dict[str, bytes], folder: Path, stem: str) -> Path:
    """STEM.tar.gz, which unpacks into STEM/."""
    path = folder / f"{stem}.tar.gz"
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in sorted(files.items()):
            member = tarfile.TarInfo(f"{stem}/{name}")
            member.size, member.mtime = len(content), TIME
            member.mode = 0o755 if content.startswith(b"#!") else layout.mode_of(name)
            archive.addfile(member, io.BytesIO(content))
    with gzip.GzipFile(path, "wb", compresslevel=6, mtime=TIME) as compressed:
        compressed.write(packed.getvalue())
    return path


def record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def write_wheel(files: dict[str, bytes], folder: Path, version: str, platforms: list[str]) -> Path:
    """It holds no Python: a launcher would change the signals and the locale of the program."""
    stem = f"warpmeter-{version}"
    members = {f"{stem}.data/data/{name}": content for name, content in files.items()}
    program = f"{stem}.data/scripts/warpmeter"
    members[program] = members.pop(f"{stem}.data/data/{layout.PROGRAM}")
    members[f"{stem}.dist-info/METADATA"] = metadata(version)
    members[f"{stem}.dist-info/WHEEL"] = (
        "Wheel-Version: 1.0\nGenerator: warpmeter\nRoot-Is-Purelib: false\n"
        + "".join(f"Tag: py3-none-{platform}\n" for platform in platforms)
    ).encode()
    record = f"{stem}.dist-info/RECORD"
    lines = [record_line(*member) for member in members.items()]
    members[record] = "".join([*lines, f"{record},,\n"]).encode()

    path = folder / f"{stem}-py3-none-{'.'.join(platforms)}.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            member = zipfile.ZipInfo(name, time.gmtime(TIME)[:6])
            mode = layout.mode_of(layout.PROGRAM if name == program else name)
            member.external_attr = (stat.S_IFREG | mode) << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return path
