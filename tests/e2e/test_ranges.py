"""NVTX, through NVIDIA's own headers."""

import pytest
from harness import CLIENTS, output_of

WIDE = "w\u00e9\u4e16\U0001f600"


@pytest.fixture(scope="session")
def library(images):
    path = images.folder / "nvtx.so"
    flags = ["-x", "c++", "-shared", "-Xcompiler", "-fPIC", "-cudart", "none", "-ldl"]
    output_of("nvcc", *flags, CLIENTS / "nvtx.cu", "-o", path)
    return path


def test_every_way_to_give_a_text(machine, library):
    run = machine.client("ranges.every_form", library)
    texts = [("", text) for text in (WIDE, "ascii", "")]
    texts += [("d\u00f6main", text) for text in ("unicode", "registered", WIDE)]
    found = run.query("SELECT coalesce(domain, ''), text, kind FROM ranges ORDER BY start_ns")
    assert found == [(*text, kind) for text in texts for kind in ("mark", "start", "push")]


def test_ranges_may_begin_or_end_with_a_payload(machine, library):
    run = machine.client("ranges.with_payloads", library)
    found = run.query("SELECT text, kind, unfinished FROM ranges ORDER BY start_ns")
    assert found == [("outer", "push", 0), ("", "push", 0), ("outer", "start", 0)]


def test_nesting_threads_and_ranges_that_begin_early_or_never_end(machine, library):
    run = machine.client("ranges.nested", library, compare=False)
    assert run.stdout == "0 0 1 1 0 -1 0\n"
    found = run.query(
        "SELECT text, depth, unfinished, thread = pid FROM ranges JOIN processes USING (process)"
        " ORDER BY start_ns"
    )
    assert found == [
        ("early mark", None, 0, 1),
        ("early", 0, 0, 1),
        ("outer", 0, 0, 1),
        ("apart", 0, 0, 1),
        ("inner", 1, 0, 1),
        ("crossing", None, 0, 1),
        ("left by a thread", 0, 1, 0),
        ("left pushed", 0, 1, 1),
        ("left started", None, 1, 1),
    ]
    around_init = run.column(
        "SELECT text FROM ranges r, calls c WHERE name = 'cuInit'"
        " AND c.start_ns BETWEEN r.start_ns AND r.start_ns + r.duration_ns"
    )
    assert around_init == ["outer"]


def test_a_process_without_cuda_never_connects(machine, library):
    run = machine.client("ranges.flood", library, "no")
    assert run.query("SELECT * FROM processes") == []


def test_what_is_kept_for_the_start_is_bounded_and_the_rest_is_owned_up_to(machine, library):
    run = machine.client("ranges.flood", library, "yes")
    *kept, last = run.column("SELECT text FROM ranges ORDER BY start_ns")
    assert last == "after"
    assert 1000 < len(kept) < 5000
    assert f"{10000 - len(kept)} NVTX ranges" in " ".join(run.column("SELECT text FROM notices"))


def test_a_child_forked_before_cuda_reports_only_its_own(machine, library):
    run = machine.client("ranges.forked", library)
    found = "SELECT text, thread = pid FROM ranges JOIN processes USING (process) ORDER BY text"
    assert run.query(found) == [("child", 1), ("parent", 1)]


@pytest.mark.parametrize(
    ("expressions", "turns"),
    [
        (["A"], [2, 3, 4, 7, 8]),
        (["A/"], [2, 3, 4]),
        (["Dom@A/"], [6]),
        (["A/B"], [3]),
        (["A/*/B"], [3, 4]),
        (["A/+/B"], [4]),
        (["A,B"], [3, 4, 8]),
        (["A]"], [2]),
        (["[B"], []),
        (["[A/B]"], [3]),
        (["x\\/y/B"], [4]),
        (["B/A"], []),
        (["A/B", "Dom@A"], [3, 6]),
    ],
    ids=str,
)
def test_nvtx_include(machine, library, expressions, turns):
    options = [word for expression in expressions for word in ("--nvtx-include", expression)]
    image = machine.images["cubin"]
    run = machine.client("ranges.filtered", library, image, options=options, compare=False)
    assert run.measured_grids == turns
    assert run.column("SELECT bytes FROM transfers ORDER BY call") == turns


def test_nvtx_include_when_counting(machine, library):
    image, options = machine.images["cubin"], ["--nvtx-include", "A/*/B"]
    run = machine.client("ranges.filtered", library, image, mode="count", options=options)
    assert run.measured_grids == [3, 4]
    assert run.query("SELECT * FROM ranges") == []
