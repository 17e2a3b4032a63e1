"""The hazard checker must accept the compiler's code and reject planted faults. Then every kind of
twin must pass it, on every target."""

import re

import pytest
from commands import decode, evenly_spaced, in_parallel
from corpus import assemble_local
from elf import WORD, Cubin, bytes_of, field, with_field
from targets import DEEP_TARGETS, EVERY_TARGET, THOROUGH
from twins import hazards_in, make_twins, try_style

STALL, WRITE_SCOREBOARD, WAITS = (105, 4), (110, 3), (116, 6)
KINDS = ("best", "stamps", "memory", "trace", "residence")
LIBRARY_KINDS = KINDS if THOROUGH else KINDS[:2]


def results(samples, styles, folder):
    def attempt(job):
        name, style = job
        return try_style(
            samples[name].cubin, samples[name].kernels, folder / f"{name} {style}", style
        )

    jobs = [(name, style) for name in samples for style in styles if samples[name].kernels]
    outcomes = in_parallel(attempt, jobs)
    refusals = [(job, why) for job, (whys, _) in zip(jobs, outcomes) for why in whys]
    hazards = [(job, line) for job, (_, lines) in zip(jobs, outcomes) for line in lines]
    return sum(len(samples[name].kernels) for name, _ in jobs), refusals, hazards


@pytest.mark.parametrize("sm", EVERY_TARGET)
def test_the_compilers_code_has_no_hazards(corpus, sm):
    samples = corpus(f"own-{sm}").values()
    found, checked = hazards_in([sample.cubin.path for sample in samples])
    assert checked == sum(len(sample.kernels) for sample in samples)
    assert found == []


@pytest.mark.parametrize("sm", EVERY_TARGET)
def test_twins_have_no_hazards(corpus, sm, tmp_path):
    styles = [*KINDS, "spilling"]
    if THOROUGH or sm == 90:
        styles += ["trace spilling", "memory plain"]
    if THOROUGH:
        styles += ["memory spilling", "plain", "stamps plain", "trace plain"]
    samples = {name: it for name, it in corpus(f"own-{sm}").items() if THOROUGH or "-G" not in name}
    _, refusals, hazards = results(samples, styles, tmp_path)
    assert hazards == []
    assert [(job, why) for job, why in refusals if job[1] in ("best", "stamps", "memory")] == []


@pytest.mark.parametrize("sm", EVERY_TARGET)
def test_nearly_all_library_kernels_get_twins_without_hazards(corpus, sm, tmp_path):
    samples = corpus(f"libraries-{sm}")
    samples = dict(evenly_spaced(list(samples.items()), len(samples) if THOROUGH else 50))
    tried, refusals, hazards = results(samples, LIBRARY_KINDS, tmp_path)
    assert hazards == []
    assert tried >= 40
    assert len(refusals) <= tried // 100, refusals


def with_change(cubin, section, index, word, path):
    image, at = bytearray(cubin.path.read_bytes()), cubin.sections[section].offset + index * WORD
    image[at : at + WORD] = bytes_of([word])
    path.write_bytes(image)
    return path


def faults_in(words, sm):
    """(what the checker must say, index, the faulty word), where the next instruction shows it."""
    decoded = decode(words, sm)
    for index, (word, following) in enumerate(zip(words, words[1:])):
        first, second = decoded[word], decoded[following]
        if first.guard or not first.exact or not second.exact or not field(word, *STALL):
            continue
        scoreboard = field(word, *WRITE_SCOREBOARD)
        reads = set(first.writes) & {*second.reads, second.guard.lstrip("@!")}
        if reads and scoreboard == 7 and first.name in ("LOP3", "ISETP", "IMAD", "VOTE"):
            yield "too few cycles", index, with_field(word, *STALL, 1)
        if reads and scoreboard != 7 and field(following, *WAITS) == 1 << scoreboard:
            yield "no wait for its scoreboard", index + 1, with_field(following, *WAITS, 0)


@pytest.mark.parametrize("sm", DEEP_TARGETS)
@pytest.mark.parametrize("kernel", ["uneven_loops", "jump_table_divergent"])
def test_planted_faults_are_found(corpus, sm, kernel, tmp_path):
    original = corpus(f"own-{sm}")["control"].cubin
    (twin,) = make_twins(original, [kernel], tmp_path / "twin", "plain")
    (function,) = twin.functions
    faults = [
        fault
        for fault in faults_in(function.new, sm)
        if fault[1] >= function.starts[function.first]
    ]
    decoded = decode(function.new, sm)

    def planted(index, word):
        path = with_change(twin.cubin, function.name, index, word, tmp_path / "planted.cubin")
        return " ".join(hazards_in([path], None if index in function.places else original.path)[0])

    probes = [
        i
        for i in range(function.starts[function.first], function.places[-1])
        if i not in function.places
    ]
    # A later access of the program's may cover one of these, but not all.
    additions = [i for i in probes if decoded[function.new[i]].name.startswith("RED")]
    unguarded = (planted(i, with_field(function.new[i], 113, 3, 7)) for i in additions)
    assert any("before it has been read" in findings for findings in unguarded)
    vote = next(i for i in probes if decoded[function.new[i]].name == "VOTE")
    faults.append(("beyond the register count", vote, with_field(function.new[vote], 16, 8, 200)))
    assert len({what for what, _, _ in faults}) == 3
    assert [
        (what, index)
        for what, index, word in evenly_spaced(faults, 20)
        if what not in planted(index, word)
    ] == []


def program_of(corpus, sm, body, folder):
    """The findings for a kernel whose first instructions are replaced."""
    cubin = corpus(f"own-{sm}")["control"].cubin
    image, at = bytearray(cubin.path.read_bytes()), cubin.sections[".text.straight_line"].offset
    image[at : at + len(body) * WORD] = bytes_of(body)
    (folder / "program.cubin").write_bytes(image)
    return " ".join(hazards_in([folder / "program.cubin"])[0])


def scheduled(word, stall, scoreboard=7, waits=0):
    return word | (stall | scoreboard << 5 | 7 << 8 | waits << 11) << 105


@pytest.mark.parametrize("sm", [72, 120])
def test_faults_on_one_path_to_a_join_are_found(corpus, sm, tmp_path):
    read_lane, set_p1 = 0x47919, 0x3F22070 << 64 | 0x50200720C  # S2R R4; ISETP P1
    use_r4, leave_if_p1, leave = 0xF00 << 64 | 0x400067202, 7 << 87 | 0x194D, 7 << 87 | 0x794D
    skip_one = 7 << 87 | 0x0947 | (4 << 16 if sm >= 90 else 4 << 34)  # @P0 BRA

    def findings(first, branch, between, last):
        body = [first, branch, between, last, scheduled(leave, 5)]
        return program_of(corpus, sm, body, tmp_path)

    load, nop = scheduled(read_lane, 2, scoreboard=0), scheduled(0x7918, 15, waits=1)
    branch = scheduled(skip_one, 5)
    assert "R4 is read with no wait" in findings(load, branch, nop, scheduled(use_r4, 5))
    assert findings(load, branch, nop, scheduled(use_r4, 5, waits=1)) == ""
    assert "P1 is read too few" in findings(
        scheduled(set_p1, 2), branch, nop, scheduled(leave_if_p1, 5)
    )
    assert findings(scheduled(set_p1, 8), branch, nop, scheduled(leave_if_p1, 5)) == ""


def test_a_probe_that_overwrites_a_live_register_is_found(own, tmp_path):
    original = own["control"].cubin
    (twin,) = make_twins(original, ["uneven_loops"], tmp_path / "twin", "plain")
    (function,) = twin.functions
    decoded = decode(function.new, 90)
    start, place = next(
        (start, place)
        for start, place in zip(function.starts, function.places)
        if start < place and any(name[0] == "R" for name in decoded[function.new[place]].reads)
    )
    live = int(next(name for name in decoded[function.new[place]].reads if name[0] == "R")[1:])
    vote = next(i for i in range(start, place) if decoded[function.new[i]].name == "VOTE")
    word = with_field(function.new[vote], 16, 8, live)
    path = with_change(twin.cubin, function.name, vote, word, tmp_path / "planted.cubin")
    assert f"R{live} is the program's" in " ".join(hazards_in([path], original.path)[0])


def test_a_probes_value_is_followed_past_branches(own, tmp_path):
    original = own["control"].cubin
    (twin,) = make_twins(original, ["uneven_loops"], tmp_path / "twin", "plain")
    (function,) = twin.functions
    by_word = decode(function.new, 90)
    decoded = [by_word[word] for word in function.new]

    def first_uses_past_a_branch(vote):
        """The registers that the program reads next, but only after a branch."""
        touched, branched = set(), False
        for index in range(vote + 1, function.places[-1]):
            if branched and index in function.places:
                yield from (it for it in decoded[index].reads if it[0] == "R" and it not in touched)
            touched |= {*decoded[index].reads, *decoded[index].writes}
            branched |= decoded[index].name == "BRA"

    votes = (i for i, it in enumerate(decoded) if it.name == "VOTE" and i not in function.places)
    vote, live = next((vote, name) for vote in votes for name in first_uses_past_a_branch(vote))
    word = with_field(function.new[vote], 16, 8, int(live[1:]))
    path = with_change(twin.cubin, function.name, vote, word, tmp_path / "planted.cubin")
    assert f"{live} is the program's" in " ".join(hazards_in([path], original.path)[0])


def test_a_vote_that_overwrites_what_is_still_being_read_is_found(own, tmp_path):
    original = own["control"].cubin
    (twin,) = make_twins(original, ["uneven_loops"], tmp_path / "twin")
    (function,) = twin.functions
    add_ur62, vote_to_ur62 = 0xF8E0228 << 64 | 0x13E2878A4, 0x38E0100 << 64 | 0x3E7886

    def findings(stall):
        path = with_change(twin.cubin, function.name, 0, scheduled(add_ur62, stall), tmp_path / "a")
        path = with_change(Cubin(path), function.name, 1, scheduled(vote_to_ur62, 15), path)
        return " ".join(hazards_in([path], original.path)[0])

    assert "UR62 is overwritten too few cycles after it was read" in findings(2)
    assert "after it was read" not in findings(3)


def test_a_restore_that_overlaps_a_late_predicate_is_found(corpus, tmp_path):
    shuffle_to_p1 = 0x20000 << 64 | 0x0420000000FF7F89  # SHFL.UP P1, RZ, R0, 0x1, RZ
    restore_p6, leave = 0x4004007804, 7 << 87 | 0x794D  # R2P PR, R4, 0x40

    def findings(waits):
        body = [scheduled(shuffle_to_p1, 2, scoreboard=0), scheduled(restore_p6, 15, waits=waits)]
        return program_of(corpus, 90, [*body, scheduled(leave, 5)], tmp_path)

    assert "P1 is on its way while other predicates are restored" in findings(0)
    assert findings(1) == ""


@pytest.mark.parametrize("style", ["best", "plain", "memory"])
def test_a_borrowed_predicate_goes_back_only_after_a_barrier_has_answered(style, tmp_path):
    original = assemble_local("crowded_wait", 90, tmp_path / "original.cubin")
    (twin,) = make_twins(original, ["crowded_wait"], tmp_path / "twin", style)
    (function,) = twin.functions
    assert any(it.name == "R2P" for it in decode(function.new, 90).values())
    assert hazards_in([twin.cubin.path], original.path) == ([], 1)


def test_a_predicate_that_is_not_given_back_is_found(tmp_path):
    original = assemble_local("crowded_wait", 90, tmp_path / "original.cubin")
    (twin,) = make_twins(original, ["crowded_wait"], tmp_path / "twin", "plain")
    (function,) = twin.functions
    decoded, cubin = decode(function.new, 90), twin.cubin
    for index, word in enumerate(function.new):
        if decoded[word].name == "R2P" and index not in function.places:
            nop = scheduled(0x7918, 15, waits=field(word, *WAITS))
            cubin = Cubin(with_change(cubin, function.name, index, nop, tmp_path / "planted"))
    findings = " ".join(hazards_in([cubin.path], original.path)[0])
    assert re.search(r"P\d is the program's, but holds a probe's value", findings)
