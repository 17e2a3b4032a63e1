"""The page of --format html, used as a person would. One file, so that one browser serves all."""

import csv
import io
import json
import os
import random
import re
import struct

import pytest
import test_analyze
import test_source
from cli_harness import ONE_LAUNCH, ROOT, TIMELINE
from fake_agent import NONE
from fake_tracer import ALL_LANES, Access, Site, run_tracing
from page_harness import (
    PANEL,
    column,
    details,
    in_view,
    pixel,
    press,
    table,
    tabs,
    text,
    turn_to,
    visit_all,
)

RECORDINGS = ROOT / "examples" / "recordings"
MISSING = "\N{EN DASH}"
GUTTER = 190
BASE = 0x7F0000000000
THREE_KERNELS = """
    with Agent() as a:
        for name, warps in (('beta', 90), ('alpha', 5), ('gamma', 700)):
            a.run(a.kernel(name), [warps, 32 * warps, 0, 0, 0, 0, 0, 0])
"""


def test_the_kernel_table_sorts_searches_and_opens_a_kernel(shell, show):
    shell.count(THREE_KERNELS)
    page = show()
    turn_to(page, "Kernels")
    assert column(page, "Kernels", "Kernel") == ["gamma", "beta", "alpha"]
    assert column(page, "Kernels", "inst_executed (exact)") == ["2,800", "360", "20"]
    heading = page.locator(f"{PANEL} th", has_text="inst_executed")
    heading.get_by_role("button").click()
    heading.get_by_role("button").click()
    assert heading.get_attribute("aria-sort") == "ascending"
    assert column(page, "Kernels", "Kernel") == ["alpha", "beta", "gamma"]
    page.get_by_label("Search kernels").fill("MM")
    assert column(page, "Kernels", "Kernel") == ["gamma"]
    page.get_by_label("Search kernels").fill("ta")
    page.get_by_label("Columns").select_option(label="Launch")
    assert column(page, "Kernels", "Registers (exact)") == ["32"]
    page.locator(PANEL).get_by_role("button", name="beta").click()
    assert text(page, "h2") == "beta"
    page.locator(PANEL).get_by_role("button", name="Instruction mix").click()
    assert column(page, "Opcodes", "Warp instructions (exact)") == ["90"] * 4
    page.go_back()
    page.get_by_label("Search kernels").fill("delta")
    assert "Nothing matches" in text(page)


def test_the_keyboard_reaches_tabs_search_sorting_and_theme(shell, show):
    shell.count(THREE_KERNELS)
    page = show()
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    press(page, "Tab", "Enter")
    dark = page.evaluate(background)
    assert dark != light
    press(page, "Tab", "ArrowRight")
    assert page.get_by_role("tab", selected=True).inner_text() == "Kernels"
    press(page, "/", "a", "Tab", "Tab", "Enter")
    assert column(page, "Kernels", "Kernel") == ["alpha", "beta", "gamma"]
    press(page, "3")
    assert page.get_by_role("tab", selected=True).inner_text() == "Instruction mix"
    page.emulate_media(color_scheme="dark")
    assert show().evaluate(background) == dark


def test_counts_that_a_double_cannot_hold_stay_exact_and_sort(shell, show):
    shell.count("""
        with Agent() as a:
            code = [('NOP', (0, 1, 1), 'class_misc', [])]
            for name, last in (('low', 1), ('high', 2)):
                kernel = a.kernel(name, code=code)
                for warps in (2**62,) * 5 + (last,):
                    a.run(kernel, [warps, 1])
    """)
    page = show(view="kernels")
    low, high = 5 * 2**62 + 1, 5 * 2**62 + 2
    assert column(page, "Kernels", "inst_executed (exact)") == [f"{high:,}", f"{low:,}"]
    page.get_by_role("button", name="inst_executed").dblclick()
    assert column(page, "Kernels", "Kernel") == ["low", "high"]
    turn_to(page, "Instruction mix")
    assert column(page, "Opcodes", "Warp instructions (exact)") == [f"{low + high:,}"]


def test_a_missing_figure_is_not_zero_and_a_modelled_one_is_marked(shell, show):
    program = """
        with Agent() as a:
            blind = a.kernel('blind', code=None)
            a.code(blind, 'blind', MEMORY_CODE, lacking='model')
            a.run(blind, [2 * count for count in MEMORY_SLOTS])
            a.run(a.kernel('seen', code=MEMORY_CODE), MEMORY_SLOTS)
            a.launch(a.kernel('odd', code=None), SKIPPED, 'it has no room')
    """
    shell.count(program, "--metrics", "inst_executed,dram_read_transactions")
    page = show()
    assert "1 launch\nit has no room\n" in text(page, ".pair")
    heading = "dram_read_transactions (modelled)"
    assert column(page, "Kernels", heading) == [MISSING, "~100"]
    for _ in ("descending", "ascending"):
        page.get_by_role("button", name="dram_read_transactions").click()
        assert column(page, "Kernels", heading) == ["~100", MISSING]


def test_the_timeline_zooms_pans_and_describes_what_is_clicked(shell, show):
    shell.time(TIMELINE)
    page = show(view="timeline")
    assert in_view(page).startswith("102 µs in view")
    page.get_by_role("button", name="Zoom in").click()
    assert in_view(page).startswith("51 µs in view")
    page.get_by_label("Find a kernel").fill("memset")
    press(page, "Enter")
    assert details(page)["name"] == "cuMemsetD8"
    press(page, "Enter")
    assert details(page)["Size"] == "64 B exact"
    page.get_by_label("Find a kernel").fill("")
    page.get_by_role("button", name="GPU work").click()

    # Below the axis lie the range of no thread, two of nested ranges, and then the first stream.
    box = page.locator("canvas").bounding_box()
    x, y = GUTTER + 0.05 * (box["width"] - GUTTER), 32 + 3 * 26 + 12 + 4
    empty = (GUTTER + 0.155 * (box["width"] - GUTTER), y)
    assert pixel(page, x, y)[3] == 255 and pixel(page, *empty)[3] == 0
    page.mouse.click(box["x"] + x, box["y"] + y)
    copy = details(page)
    assert (copy["name"], copy["Duration"]) == ("HtoD (pageable)", "10 µs timed")
    assert copy["Rate"] == "5 GB/s timed"
    page.mouse.wheel(0, -400)
    page.get_by_text("25.5 µs in view").wait_for()
    assert pixel(page, *empty)[3] == 255
    before = in_view(page)
    page.mouse.down()
    page.mouse.move(box["x"] + 20, box["y"] + y, steps=2)
    page.mouse.up()
    assert in_view(page) != before and in_view(page).startswith("25.5 µs")
    assert details(page) == copy


def test_the_keyboard_walks_the_timeline(shell, show):
    shell.time(TIMELINE)
    page = show(view="timeline")
    page.locator("canvas").focus()
    press(page, "ArrowRight", "ArrowRight")
    kernel = details(page)
    assert (kernel["name"], kernel["Duration"], kernel["Launch"]) == ("saxpy", "20 µs timed", "1")
    assert (kernel["Grid"], kernel["Timed by"]) == ("2", "stamps")
    press(page, "Enter")
    assert in_view(page).startswith("40 µs")
    press(page, "w", "w", "s")
    assert in_view(page).startswith("20 µs")
    press(page, "ArrowUp")
    assert (details(page)["name"], details(page)["GPU time"]) == ("inner", "50 µs timed")
    press(page, "Escape", "0")
    assert details(page) == {"name": None} and in_view(page).startswith("111.7 µs")


def test_a_timeline_over_its_budget_is_merged_says_so_and_loses_no_time(shell, show):
    shell.time(TIMELINE)
    count = 400_000
    shell.query(
        f"""WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})
            INSERT INTO wm_call SELECT 100 + i, 0, 77, 0, i * 50000, 20000 + i % 7 FROM n"""
    )
    page = show(view="timeline")
    assert re.search(r"calls that fit within .+ are merged", text(page, ".note"))
    assert "kernels" not in text(page, ".note")
    totals = page.evaluate("""() => {
        const lane = unpackLane(report.timeline.tracks.at(-1).lanes[0]);
        const calls = lane.merged.reduce((n, merged, i) => n + (merged ? lane.values[i] : 1), 0);
        return [calls, lane.busyBefore[lane.count], lane.ends[lane.count - 1]];
    }""")
    durations = [20000 + i % 7 for i in range(1, count + 1)]
    assert totals == [count, sum(durations), count * 50000 + durations[-1]]
    page.locator("canvas").focus()
    press(page, *["ArrowDown"] * 8)
    assert details(page)["name"].endswith("merged)")


def test_endless_names_and_tracks_keep_the_page_small_and_are_owned_up_to(shell, show):
    shell.time("""
        with Agent() as a:
            for i in range(1100):
                a.timed(a.kernel(f'k{i}_' + 'x' * 3000, code=None), i * 100, 50, stream=i)
            a.launch(0, SKIPPED, 'it was busy')
    """)
    page = show(view="timeline")
    assert (shell.folder / "page0.html").stat().st_size < 4e6
    assert "76 kernels and copies are left out" in text(page)
    assert "Not drawn, for want of a time: 1 launch." in text(page)
    page.locator("canvas").focus()
    press(page, *["ArrowDown"] * 30)
    assert details(page)["Launch"] == "29"
    assert page.locator(".plot").evaluate("(plot) => plot.scrollTop") > 0
    turn_to(page, "Kernels")
    [shown] = re.findall(r"100 of (\d+) rows", text(page))
    assert f"leaves out {1100 - int(shown)} more kernels" in text(page)
    page.locator(PANEL).get_by_role("button", name="Show more").click()
    assert len(table(page, "Kernels")) == int(shown)


def test_the_heat_map_puts_each_lane_in_its_cell(shell, show):
    rng = random.Random(6)
    sites = [Site("LDG", "load", 4, "a.cu", 3), Site("STG", "store", 8), Site("ATOM", "atomic", 4)]
    size, launches = 1 << 20, [[], []]
    for accesses in launches:
        for step in range(150):
            mask = rng.choice([ALL_LANES, ALL_LANES, 0xF0F])
            address = BASE + size + 8 * rng.randrange(-200, 4 * step**2 + 1)
            if rng.random() < 0.3:
                address = [address + 8 * rng.randrange(999) for _ in range(bin(mask).count("1"))]
            stride = rng.choice([0, 8, -8, 1024])
            accesses.append(Access(rng.randrange(3), address, stride, mask, time=step * 777))
    program = f"""
        with Tracer() as a:
            a.allocate({size}, 1, address={BASE})
            a.allocate({size}, 2, address={BASE + size})
            kernel = a.traced_kernel('walk', {sites})
            for accesses in {launches}:
                a.trace(kernel, accesses)
    """
    run_tracing(shell, program)
    page = show(view="memory")
    heat = page.evaluate("""() => report.heat.maps.map((map) => {
        const own = new HeatMap(report.heat), cells = [];
        own.load(map);
        own.read.forEach((read, at) => (read || own.written[at]) && cells.push(
          [map.first_byte / map.row_bytes + Math.floor(at / report.heat.columns),
           at % report.heat.columns, read, own.written[at]]));
        return [own.place.allocation, map.row_bytes, report.heat.column_ns, cells];
    })""")
    assert [allocation for allocation, *_ in heat] == [1, 0]
    for allocation, row_bytes, column_ns, cells in heat:
        expected = {}
        for number, accesses in enumerate(launches):
            for a in accesses:
                lanes = [lane for lane in range(32) if a.mask >> lane & 1]
                listed = isinstance(a.address, list)
                for address in a.address if listed else [a.address + n * a.stride for n in lanes]:
                    own, offset = divmod(address - BASE, size)
                    key = (offset // row_bytes, (number * (149 * 777 + 1) + a.time) // column_ns)
                    if own == allocation:
                        cell = expected.setdefault(key, [0, 0])
                        cell[0] += sites[a.site].width * (sites[a.site].kind != "store")
                        cell[1] += sites[a.site].width * (sites[a.site].kind != "load")
        assert {(row, at): flows for row, at, *flows in cells} == expected


def test_the_heat_map_is_drawn_zoomed_and_read_by_allocation(shell, show):
    program = f"""
        with Tracer() as a:
            a.allocate(4096, 1, address={BASE})
            a.allocate(4096, 2, address={BASE} + 4096)
            reads = [Access(0, {BASE}), Access(1, {BASE} + 128, time=32)]
            a.trace(a.traced_kernel('copy'), [*reads, Access(2, {BASE} + 4096, time=255)])
    """
    run_tracing(shell, program, "--sample", "4")
    page = show(view="memory")
    assert "one request in 4" in text(page, ".note")
    assert "Binned: a cell is 4 B of addresses by 32 ns" in text(page)
    assert column(page, "Allocations", "Read (exact)") == ["256 B", "0 B"]
    red, _, blue, _ = pixel(page, 200, 100)
    assert blue > red and pixel(page, 1250, 100)[3] == 0
    page.locator("canvas").click(position={"x": 200, "y": 54})
    assert (details(page)["name"], details(page)["Read"]) == ("+0x0 up to +0x4", "4 B exact")
    press(page, "ArrowRight", "w")
    assert details(page)["Read"] == "0 B exact" and in_view(page).startswith("128 ns")
    press(page, "0")
    page.get_by_role("button", name="Allocation 1").click()
    red, _, blue, _ = pixel(page, 1250, 100)
    assert red > blue and pixel(page, 200, 100)[3] == 0
    turn_to(page, "Source")
    assert column(page, "Instructions of copy", "global_sectors (exact)") == ["4", "4", "4"]
    assert "stretch" in visit_all(page)["Timeline"]


def test_the_roofline_places_a_kernel_by_its_timed_rate_and_modelled_traffic(shell, show):
    shell.analyze(test_analyze.program(test_analyze.ONE))
    page = show(view="roofline")
    [row] = table(page, "Roofline")
    assert (row["Rate (timed)"], row["DRAM (modelled)"]) == ("5 GFLOP/s", "~3.2 GB/s")
    assert "fp32: 66.91 TFLOP/s" in text(page) and "DRAM: 3.352 TB/s" in text(page)

    def place(label, axis):
        return float(page.locator("svg text").get_by_text(label, exact=True).get_attribute(axis))

    point = page.locator("circle")
    x = (float(point.get_attribute("cx")) - place("1", "x")) / (place("10", "x") - place("1", "x"))
    assert 10**x == pytest.approx(5000 / 3200)
    assert place("10 GFLOP/s", "y") < float(point.get_attribute("cy")) < place("1 GFLOP/s", "y")
    point.hover()
    assert "~1.56 modelled" in page.locator(".tip").inner_text()
    point.click()
    assert page.get_by_role("tab", selected=True).inner_text() == "Kernels"
    assert len(visit_all(page)) == 6


def test_a_finding_leads_to_its_place(shell, show):
    shell.analyze("""
        with Agent() as a:
            a.speeds()
            if read_settings()['mode'] == 'time':
                a.timed(a.kernel('gather', code=None), 0, 900_000, grid=(4000, 1, 1))
            else:
                sectors = {'global_load_sectors': 1, 'model_dram_read': 1}
                load = access('LDG', global_loads=0, global_load_bytes=1, **sectors)
                kernel = a.kernel('gather', code=[SAMPLE_CODE[0], load])
                a.run(kernel, [10**6, 32 * 10**6], grid=(4000, 1, 1))
    """)
    expected = shell.report()["findings"]
    page = show()
    assert page.locator(".finding h3").all_text_contents() == [own["title"] for own in expected]
    assert re.fullmatch(r"~[\d.]+ µs", text(page, ".saving .figure"))
    place = f"{expected[0]['opcode']} at {expected[0]['address']:#06x}"
    page.get_by_role("button", name=place).click()
    assert text(page, ".chosen td") == place.split()[-1]
    assert text(page, "[aria-label=Heat] :checked").startswith("Heat: excess_sectors")
    assert expected[0]["evidence"] in text(page, ".chosen + tr")


def test_source_lines_are_as_hot_as_the_chosen_figure(shell, show):
    path = shell.folder / "k.cu"
    path.write_text("\n".join(test_source.TEXT))
    shell.count(test_source.program(path))
    page = show(view="source")
    rows = {row["Line"]: row for row in table(page, str(path))}
    assert (rows["30"]["Source"], rows["30"]["warps (exact)"]) == (test_source.HOSTILE, "21")
    assert (rows["10"]["inlined_warps (exact)"], rows["31"]["warps (exact)"]) == ("8", "")
    assert "may have changed" in text(page, ".note")

    def heat(line):
        style = page.locator(f"[data-line='{line}']").first.get_attribute("style")
        return float(re.findall(r"[\d.]+", style)[0]) if style else 0

    assert heat(30) > heat(3) > heat(10) == 0
    page.get_by_label("Heat").press("End")
    assert heat(10) > heat(30) == 0


@pytest.mark.parametrize("path", sorted(RECORDINGS.glob("*.wm")), ids=lambda path: path.stem)
def test_every_view_of_a_real_recording_opens(shell, show, path):
    page = show(path)
    visit_all(page)
    turn_to(page, "Kernels")
    kernels = shell.report(path)["kernels"]
    assert len(table(page, "Kernels")) == len(kernels) > 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_page_has_only_the_views_that_it_has_data_for_and_names_the_rest(show):
    page = show(RECORDINGS / "demo.wm")
    assert tabs(page) == ["Overview", "Kernels", "Instruction mix", "Source"]
    assert all(f"warpmeter {name}" in text(page) for name in ("time", "analyze", "trace"))
    turn_to(page, "Source")
    assert "-lineinfo" in text(page, ".note")
    page = show(RECORDINGS / "demo-timeline.wm", "-k", "saxpy")
    assert tabs(page) == ["Overview", "Timeline", "Kernels"]
    assert "warpmeter analyze" in text(page) and "only part" in text(page, ".note")
    assert column(page, "Kernels", "Time (timed)") == ["3.52 µs"]


@pytest.mark.parametrize("command", ["count", "time", "trace", "analyze"])
def test_an_empty_recording_says_so(shell, show, command):
    shell.run(command, "-o", "run.wm", *shell.program("with Agent(): pass"))
    page = show()
    assert list(visit_all(page)) == ["Overview"]
    assert "No launch to report" in text(page)


def test_a_partial_recording_says_so_in_every_view(shell, show):
    program = """
        a = Agent()
        a.run(a.kernel('k'))
        for number in range(5):
            a.send(NOTICE, text(f'notice {number}'))
        os.kill(os.getpid(), 9)
    """
    shell.count(program, code=-9)
    page = show()
    page.get_by_text("3 more notes").click()
    assert re.findall(r"notice (\d)", text(page)) == list("01234")
    assert all("is partial" in view for view in visit_all(page).values())


def test_ranks_are_compared_and_each_has_its_tracks(shell, show):
    for rank in range(2):
        program = f"with Agent(rank=({rank}, 2)) as a: a.timed(a.kernel('k'), 0, {1 + 2 * rank}000)"
        shell.time(program, output=f"{rank}.wm")
    page = show("1.wm", "0.wm")
    assert column(page, "Ranks", "GPU time (timed)") == ["1 µs", "3 µs"]
    assert "1.5\N{MULTIPLICATION SIGN} the mean" in text(page)
    turn_to(page, "Timeline")
    page.locator("canvas").focus()
    press(page, "ArrowDown")
    assert details(page)["Duration"] == "1 µs timed"
    press(page, "ArrowDown")
    assert details(page)["Duration"] == "3 µs timed"


def test_the_page_is_refused_where_it_makes_no_sense(shell):
    words = ("report", RECORDINGS / "demo.wm", "--format", "html")
    assert "takes no --by" in shell.run(*words, "--by", "launch", code=2).stderr
    ours, terminal = os.openpty()
    assert "-o page.html" in shell.run(*words, stdout=terminal, code=2).stderr
    os.close(ours)
    os.close(terminal)


def test_a_run_can_print_the_page_itself(shell):
    printed = shell.count(ONE_LAUNCH, "--format", "html").stderr
    assert "<!DOCTYPE html>" in printed and '"opcodes":[["' in printed


HOSTILE = "=1+1\"'\\</script><!--<script><img src=x onerror=alert(1)>&amp;1234567890123456789"


def test_names_stay_text_in_html_json_and_csv(shell, show):
    kernel, file, label = HOSTILE[:40] + "k", HOSTILE + ".cu", HOSTILE + "r"
    program = f"""
        with Agent() as a:
            a.timed(a.kernel({kernel!r}, code=None, library={file!r}), 0, 1000)
            a.range({label!r}, 0, 2000)
    """
    shell.time(program, output="time.wm")
    sites = [Site("LDG", "load", 4, file, 1)]
    # One file, with one place, for one run of sites.
    lines = struct.pack("=3I2Q8I", 1, 1, 1, 0, 0, 0, 0, 0, 1, NONE, 0, 1, 0) + file.encode() + b"\0"
    program = f"""
        with Tracer() as a:
            send = a.send
            a.send = lambda event, *parts: send(event, *parts, {lines} if event == SITES else b'')
            a.trace(a.traced_kernel({kernel!r}, {sites}), [Access(0, 64)])
    """
    run_tracing(shell, program, output="trace.wm")

    def cells(name, rows, heading):
        printed = shell.run("report", name, "--format", "csv", "--by", rows).stdout
        return [row[heading] for row in csv.DictReader(io.StringIO(printed))]

    assert cells("time.wm", "launch", "kernel") == ["'" + kernel]
    assert cells("time.wm", "range", "text") == ["'" + label]
    assert cells("trace.wm", "line", "file") == ["'" + file]
    timed = shell.report("time.wm")
    assert (timed["launches"][0]["kernel"], timed["ranges"][0]["text"]) == (kernel, label)
    assert shell.report("trace.wm")["trace"]["lines"][0]["file"] == file

    page = show("time.wm")
    assert column(page, "Kernels", "Kernel") == [kernel]
    assert column(page, "NVTX ranges", "Range") == [label]
    assert file in visit_all(page)["Kernels"]
    turn_to(page, "Timeline")
    page.get_by_label("Find a kernel").fill("onerror=alert")
    press(page, "Enter")
    assert details(page)["name"] == label
    assert page.locator("img").count() == 0 and page.locator("script").count() == 2
    page = show("trace.wm")
    assert file in visit_all(page)["Source"]
    assert page.locator("img").count() == 0 and page.locator("script").count() == 2
    assert (
        json.loads(page.locator("#report").text_content())["kernels"]["rows"][0]["full"] == kernel
    )
