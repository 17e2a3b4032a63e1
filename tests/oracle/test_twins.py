"""What must hold of every twin, wherever its probes stand and whatever they are made of."""

import re

import pytest
from commands import in_parallel
from corpus import assemble_local
from elf import EXIT_OFFSETS, R_CUDA_CALLS, WORD, Cubin, bytes_of, field, with_field
from nvdisasm import complaints_about, disassemble
from targets import DEEP_TARGETS, THOROUGH
from twins import hazards_in, make_twins

REUSE = 15 << 122
SCHEDULING = (1 << 23) - 1 << 105
IMMEDIATE = (1 << 32) - 1 << 32
TARGET = (1 << 66) - 1 << 16
RESERVED_REGISTERS = 2
ADDS_REGISTER = re.compile(r"\b(BRX|CALL|RET).* U?R\d")


@pytest.fixture(
    scope="module",
    params=[
        *(("own-90", style) for style in (None, "plain", "spilling", "stamps plain")),
        *(("libraries-90", style) for style in (None, "stamps")),
        *(
            ("cuda11-90", style)
            for style in ((None, "memory", "trace") if THOROUGH else ("memory",))
        ),
        *(
            (f"own-{sm}", style)
            for sm in DEEP_TARGETS
            if sm != 90
            for style in ((None, "stamps") if THOROUGH else (None,))
        ),
    ],
    ids=lambda source: "-".join([source[0], *(source[1] or "").split()]),
)
def source(request):
    return request.param


@pytest.fixture(scope="module")
def attempts(source, corpus, tmp_path_factory):
    folder, samples = tmp_path_factory.mktemp("twins"), corpus(source[0])

    def attempt(name):
        return make_twins(samples[name].cubin, samples[name].kernels, folder / name, source[1])

    return [twin for twins in in_parallel(attempt, samples) for twin in twins]


@pytest.fixture(scope="module")
def twins(attempts):
    built = [twin for twin in attempts if twin.cubin]
    assert built
    return built


@pytest.fixture(scope="module")
def functions(twins):
    return [(twin, function) for twin in twins for function in twin.functions]


@pytest.fixture(scope="module")
def texts(functions):
    words = (word for _, function in functions for word in function.old + function.new)
    return disassemble(words, functions[0][0].original.sm)


def target_of(texts, words, position):
    return position + 1 + texts[words[position]].distance / WORD


def test_kernels_can_be_rewritten(source, attempts):
    refused = [(twin.kernel, twin.refusal) for twin in attempts if twin.refusal]
    allowed = len(attempts) // 100 if source[0].startswith("libraries") else 0
    assert len(refused) <= allowed, refused


def test_every_word_of_every_twin_disassembles(texts):
    assert [hex(word) for word, text in texts.items() if not text] == []


def structure_of(twin):
    cubin = twin.cubin
    return (
        frozenset(section.type for section in cubin.sections.values()),
        frozenset(relocation.type for relocation in cubin.loaded_relocations()),
        any(cubin.jump_tables(section) for section in cubin.code),
        any(symbol.value and symbol.section in cubin.code for symbol in cubin.symbols),
        len(cubin.code) > 1,
    )


def test_twins_disassemble_as_whole_cubins(twins):
    """nvdisasm takes half a second to start, so one twin stands for all of the same structure."""
    largest_first = sorted(twins, key=lambda twin: -sum(map(len, twin.cubin.code.values())))
    chosen = list({structure_of(twin): twin for twin in largest_first}.values())
    complaints = in_parallel(lambda twin: complaints_about(twin.cubin.path), chosen)
    assert [(twin.kernel, found) for twin, found in zip(chosen, complaints) if found] == []


def reads_own_address(text):
    return text.mnemonic == "LEPC" and text.distance is None


def test_instructions_keep_their_order(functions, texts):
    for _, function in functions:
        assert len(function.places) == len(function.old)
        after = function.starts[function.first]
        for index in range(function.first, len(function.old)):
            start, place = function.starts[index], function.places[index]
            if reads_own_address(texts[function.old[index]]):
                assert place == index, function.name
                place = int(target_of(texts, function.new, index + 1)) - 1
                assert target_of(texts, function.new, place) == index, function.name
            assert after <= start <= place, function.name
            assert all(texts[word] == "NOP" for word in function.new[after:start]), function.name
            after = place + 1


def without_target(text):
    return re.sub(r"\.reuse|\.[+-]\d+$", "", text)


def spills(twin, texts):
    def stores(words):
        return sum(texts[word].mnemonic == "STL" for word in words)

    return any(stores(function.new) > stores(function.old) for function in twin.functions)


def reads_address_of_constants(twin, text):
    sm = twin.original.sm
    return re.search(rf"c\[0x0\] ?\[0x{'5' if sm < 90 else 'd' if sm == 90 else '12'}[04]\]", text)


def test_instructions_are_unchanged(functions, texts):
    for twin, function in functions:
        relocated = {
            relocation.offset // WORD
            for relocation in twin.original.relocations(function.name)
            if relocation.type not in R_CUDA_CALLS
        }
        for index, (old, place) in enumerate(zip(function.old, function.places)):
            new = function.new[place]
            if new == old:
                continue
            where = (function.name, hex(index * WORD), texts[old], texts[new])
            free = REUSE & old if field(old, 109, 1) else 0  # else those bits mean something else
            if index == function.first and function is twin.functions[0] and spills(twin, texts):
                free |= SCHEDULING
            if index in relocated or reads_address_of_constants(twin, texts[old]):
                free |= IMMEDIATE  # an address, or where that of the constants is read
            if reads_address_of_constants(twin, texts[old]):
                assert re.sub(r"c\[0x3\] ?\[0x\w*[048c]\]", "", texts[new]) == re.sub(
                    r"c\[0x0\] ?\[\w+\]", "", texts[old]
                ), where
            if texts[old].distance is not None:
                free |= TARGET
                assert without_target(texts[new]) == without_target(texts[old]), where
            assert (old ^ new) & ~free == 0, where


def test_no_operand_is_reused_across_a_probe(functions):
    for _, function in functions:
        for place, following in zip(function.places, function.places[1:]):
            word = function.new[place]
            if following > place + 1 and field(word, 109, 1):
                assert not word & REUSE, (function.name, hex(place * WORD))


def test_branches_lead_to_the_probes_of_their_targets(functions, texts):
    checked = 0
    for _, function in functions:
        aimed = {word for word in set(function.old) if texts[word].distance is not None}
        for index, word in enumerate(function.old):
            if word not in aimed or index < function.first:
                continue
            target = int(target_of(texts, function.old, index))
            # What adds a register to the start of the section must go on doing so.
            expected = 0 if ADDS_REGISTER.search(texts[word]) else function.starts[target]
            found = target_of(texts, function.new, function.places[index])
            assert found == expected, (function.name, hex(index * WORD), texts[word])
            checked += 1
    assert checked


def addresses_in_data(twin, function, texts):
    """The instructions that jump tables name, and return points that no LEPC does."""
    tables = twin.original.jump_tables(function.name).values()
    offsets = {offset for table in tables for offset in table}
    if 0 in offsets:  # CUDA 11.8 lists zeros for sm_90
        constants = twin.original.sections[function.name.replace(".text", ".nv.constant2", 1)]
        offsets = set(memoryview(constants.data).cast("I"))
    cases = {offset // WORD for offset in offsets}
    mnemonics = [texts[word].mnemonic for word in function.old]
    returns = {index + 1 for index, mnemonic in enumerate(mnemonics) if mnemonic == "CALL"}
    aimed_anew = {
        target_of(texts, function.old, index)
        for index, mnemonic in enumerate(mnemonics)
        if mnemonic == "LEPC" and not reads_own_address(texts[function.old[index]])
    }
    return cases | (returns - aimed_anew)


def test_old_addresses_still_lead_to_their_instructions(functions, texts):
    for twin, function in functions:
        for index in addresses_in_data(twin, function, texts):
            where = (function.name, hex(index * WORD))
            assert without_target(texts[function.new[index]]) == "BRA ", where
            assert target_of(texts, function.new, index) == function.starts[index], where


def test_relocations_and_lists_move_with_their_instructions(functions, texts):
    for twin, function in functions:
        name = function.name
        moved = {index * WORD: place * WORD for index, place in enumerate(function.places)}
        now = {(r.offset, r.type, r.symbol.name) for r in twin.cubin.relocations(name)}
        for offset, kind, symbol, addend in twin.original.relocations(name):
            if kind in R_CUDA_CALLS or (addend and symbol.section == name):
                assert (moved[offset], kind, symbol.name) in now, name
        tables = twin.original.jump_tables(name)
        assert twin.cubin.jump_tables(name) == {moved[at]: tables[at] for at in tables}, name
        if twin.original.attribute(name, EXIT_OFFSETS):
            listed = set(twin.cubin.attribute(name, EXIT_OFFSETS))
            exit_words = {word for word in set(function.new) if texts[word].mnemonic == "EXIT"}
            exits = {i * WORD for i, word in enumerate(function.new) if word in exit_words}
            expected = {moved[at] for at in twin.original.attribute(name, EXIT_OFFSETS)}
            assert listed == expected | (exits - set(moved.values())), name


@pytest.mark.parametrize("sm", [80, 87])
def test_the_list_of_barrier_tests_moves_with_them(sm, tmp_path):
    instr_reg_map, record_words = 0x40, 3
    original = assemble_local("barrier_tests", sm, tmp_path / "original.cubin", "ptxas")
    (twin,) = make_twins(original, ["barrier_tests"], tmp_path / "twin", "memory")
    (function,) = twin.functions
    listed = list(original.attribute(function.name, instr_reg_map))
    offsets = listed[::record_words]
    texts = disassemble(function.old, sm)
    assert [texts[function.old[at // WORD]].split()[0] for at in offsets] == ["LDS"] * 3
    listed[::record_words] = [function.places[at // WORD] * WORD for at in offsets]
    assert listed[::record_words] != offsets
    assert list(twin.cubin.attribute(function.name, instr_reg_map)) == listed


PARK, UNPARK, NOP = 0x352, 0x353, 0x7918


def indexes_of(form, words):
    return [index for index, word in enumerate(words) if field(word, 0, 12) == form]


@pytest.mark.parametrize("sm", [100, 120])
@pytest.mark.parametrize("style", ["best", "spilling", "stamps", "memory", "trace"])
def test_no_probe_comes_while_a_value_is_parked(sm, style, tmp_path):
    original = assemble_local("cluster_size", sm, tmp_path / "original.cubin")
    (twin,) = make_twins(original, ["cluster_size"], tmp_path / "twin", style)
    (function,) = twin.functions
    pairs = list(zip(indexes_of(PARK, function.old), indexes_of(UNPARK, function.old)))
    assert pairs
    for first, last in pairs:
        assert function.places[last] - function.places[first] == last - first
    assert hazards_in([twin.cubin.path], original.path) == ([], 1)


@pytest.mark.parametrize(("removed", "why"), [(PARK, "reads a return"), (UNPARK, "sets a return")])
def test_a_return_address_that_is_not_just_borrowed_is_refused(removed, why, tmp_path):
    original = assemble_local("cluster_size", 120, tmp_path / "original.cubin")
    name, image = ".text.cluster_size", bytearray(original.path.read_bytes())
    at = original.sections[name].offset + indexes_of(removed, original.words(name))[-1] * WORD
    image[at : at + 8] = NOP.to_bytes(8, "little")
    original.path.write_bytes(image)
    (twin,) = make_twins(Cubin(original.path), ["cluster_size"], tmp_path / "twin")
    assert why in twin.refusal


def warps_per_scheduler(registers, sm):
    return min(
        {75: 8, 86: 12, 87: 12, 89: 12, 110: 12, 120: 12, 121: 12}.get(sm, 16),
        512 // (-(-registers // 8) * 8),
    )


def test_registers_cost_no_occupancy(twins):
    for twin in twins:
        old, new = (cubin.register_count(twin.kernel) for cubin in (twin.original, twin.cubin))
        assert 0 < old <= new <= 255, twin.kernel
        sm = twin.original.sm
        assert warps_per_scheduler(new, sm) == warps_per_scheduler(old, sm), twin.kernel


def test_probes_stay_within_the_register_count(functions, texts):
    for twin, function in functions:
        kept = {function.new[place] for place in function.places}
        added = " ".join(texts[word] for word in set(function.new) - kept)
        highest = max(map(int, re.findall(r"\bR(\d+)", added)), default=0)
        changes_count = any("USETMAXREG" in texts[word] for word in kept)
        limit = 256 if changes_count else twin.cubin.register_count(twin.kernel)
        assert highest < limit - RESERVED_REGISTERS, twin.kernel


def called_sections(cubin, kernel, texts, pointed_to):
    sections, todo = set(), {cubin.kernels[kernel].section}
    while todo:
        section = todo.pop()
        sections.add(section)
        calls = [r for r in cubin.relocations(section) if r.type in R_CUDA_CALLS]
        todo |= {call.symbol.section for call in calls if call.symbol.section}
        if any(re.search(r"CALL\.ABS\S* R", texts.get(word, "")) for word in cubin.words(section)):
            todo |= pointed_to
        todo -= sections
    return sections


def test_a_twin_holds_only_its_kernel_and_callees(twins, texts):
    originals = {twin.original for twin in twins}
    pointed_to = {cubin: set(cubin.address_taken_functions().values()) for cubin in originals}
    for twin in twins:
        surely = called_sections(twin.original, twin.kernel, texts, set())
        perhaps = called_sections(twin.original, twin.kernel, texts, pointed_to[twin.original])
        assert list(twin.cubin.kernels) == [twin.kernel]
        assert surely <= set(twin.cubin.code) <= perhaps, twin.kernel
        assert set(twin.cubin.code) == {function.name for function in twin.functions}


def test_workarounds_stay_whole(corpus, tmp_path):
    def twins_of(name, sm, style):
        cubin, _, kernels = corpus(f"own-{sm}")[name]
        twins = make_twins(cubin, kernels, tmp_path / f"{name}-{sm}-{style}", style)
        return [twin.functions[0] for twin in twins]

    for sm, words, last in ((72, 2, "@!PT SHFL"), (87, 20, "UMOV UR2")):
        functions = twins_of("control", sm, "stamps") + twins_of("control", sm, "trace")
        texts = disassemble([function.old[words - 1] for function in functions], sm)
        assert all(text.startswith(last) for text in texts.values())
        assert all(function.new[:words] == function.old[:words] for function in functions)

    def is_dummy_load(word):
        return field(word, 0, 16) == 0xF984

    def is_later_step(word):
        return field(word, 0, 12) == 0x236 and field(word, 79, 2)

    guarded = steps = 0
    for function in twins_of("memory", 87, "memory") + twins_of("zoo_memory", 87, "memory"):
        for index, place in enumerate(function.places[3:], 3):
            if all(map(is_dummy_load, function.old[index - 3 : index])):
                assert all(map(is_dummy_load, function.new[place - 3 : place])), function.name
                guarded += function.starts[index] < place
    for function in twins_of("steps", 72, "spilling"):
        for index, place in enumerate(function.places):
            if (
                is_later_step(function.old[index])
                and field(function.old[index - 1], 0, 12) == 0x236
            ):
                assert function.places[index - 1] == place - 1
                steps += 1
    assert guarded
    assert steps


def test_a_twin_has_no_mercury_code(corpus, tmp_path):
    cubin, _, kernels = corpus("own-120")["state"]
    assert any("merc" in name for name in cubin.section_names)
    for twin in make_twins(cubin, kernels, tmp_path / "twins"):
        names, flags = twin.cubin.section_names, twin.cubin.path.read_bytes()[48:52]
        assert [name for name in names if "merc" in name] == []
        assert names[flags[3]] == ".note.nv.cuinfo"


def test_an_unknown_opcode_refuses_its_kernel_and_no_other(own, tmp_path):
    cubin, _, kernels = own["control"]
    section = cubin.sections[cubin.kernels[kernels[0]].section]
    jump = with_field(cubin.words(section.name)[3], 0, 12, 0x94A)
    image = bytearray(cubin.path.read_bytes())
    image[section.offset + 3 * WORD : section.offset + 4 * WORD] = bytes_of([jump])
    (tmp_path / "planted.cubin").write_bytes(image)
    planted, *others = make_twins(Cubin(tmp_path / "planted.cubin"), kernels, tmp_path / "twins")
    assert re.search(r"not known.*0x94a at 0x30", planted.refusal)
    assert others
    assert [twin.refusal for twin in others if twin.refusal] == []
