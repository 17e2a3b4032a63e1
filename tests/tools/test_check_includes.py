import subprocess
import sys
from pathlib import Path

import pytest

TOOL = Path(__file__).parents[2] / "tools" / "check_includes.py"


def check(root):
    return subprocess.run([sys.executable, TOOL, root], capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("file", "line", "complaint"),
    [
        ("cuda/a.c", '#include "os/files.h"', None),
        ("cuda/a.c", '#include "cuda/a.h"', None),
        ("sass/a.c", '#include "base/span.h"', None),
        ("base/a.c", "#include <sys/stat.h>", None),
        ("cli/a.c", '#include "rewrite/inspect.h"', None),
        ("cli/a.c", '#include "agent/a.h"', "a.c:2: cli may not include agent/a.h"),
        ("base/a.h", '#  include "os/files.h"', "a.h:2: base may not include os/files.h"),
        ("store/a.c", "#include <cli/a.h>", "store may not include cli/a.h"),
        ("agent/deep/a.c", '#include "sass/a.h"', "agent may not include sass/a.h"),
        ("os/a.c", '#include "../cli/a.h"', "by its path from src/"),
        ("os/a.c", '#include "base/../cli/a.h"', "by its path from src/"),
        ("utils/a.c", "", "utils is not a folder of the layout"),
    ],
)
def test_the_rule(tmp_path, file, line, complaint):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f"/* First line. */\n{line}\n")
    result = check(tmp_path)
    assert result.returncode == (1 if complaint else 0)
    assert complaint in result.stdout if complaint else result.stdout == ""


def test_a_missing_folder_does_not_pass(tmp_path):
    assert check(tmp_path / "absent").returncode == 2
