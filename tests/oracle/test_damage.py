"""Real cubins with seeded damage: the rewriter may refuse them, but must not crash."""

import random
import shutil
import subprocess

import pytest
from commands import SUPPORT, in_parallel
from elf import SHF_EXECINSTR

ROUNDS = 150


def table_ranges(cubin, image):
    """The headers, and the sections that the rewriter follows indexes and offsets through."""
    section_table = int.from_bytes(image[40:48], "little")
    ranges = [range(section_table, section_table + 64 * len(cubin.section_names))]
    tables = [
        range(section.offset, section.offset + len(section.data))
        for section in cubin.sections.values()
        if section.data and not section.flags & SHF_EXECINSTR and "debug" not in section.name
    ]
    return [range(16, 64), *ranges * len(tables), *tables]


@pytest.mark.parametrize("name", ["calls", "control", "calls-G", "rdc"])
def test_damage_never_crashes_the_rewriter(own, name, tmp_path):
    cubin, _, kernels = own[name]
    sound = cubin.path.read_bytes()
    ranges = table_ranges(cubin, sound)

    def attempt(seed):
        generator, image, folder = random.Random(seed), bytearray(sound), tmp_path / str(seed)
        for _ in range(generator.randint(1, 8)):
            at = generator.choice(generator.choice(ranges)) & ~generator.choice((0, 3))
            image[at] = generator.choice((0, 255, generator.randrange(64), image[at] ^ 16))
        folder.mkdir()
        path = folder / "damaged"
        path.write_bytes(image)
        commands = (
            [SUPPORT / "add_anchors", path, folder / "anchored"],
            [SUPPORT / "make_twins", path, folder, *kernels],
        )
        pair = [subprocess.run(command, capture_output=True, check=False) for command in commands]
        if all(result.returncode in (0, 1) for result in pair):
            shutil.rmtree(folder)
        return pair

    results = [result for pair in in_parallel(attempt, range(ROUNDS)) for result in pair]
    assert [(r.args[1], r.stderr) for r in results if r.returncode not in (0, 1)] == []
    assert any(b"refused " in result.stdout for result in results)
    assert any(b"twin " in result.stdout for result in results)
