"""The reader's choices on the flame graph page, also with its data in bins and with lost records."""

import re
import shutil
import struct
from collections import Counter
from urllib.parse import quote

import pytest

from boards.budget import SOURCE, build, record
from boards.flame_page import DOWN, ENTER, ESCAPE, TAB, page_data, record_switches, total
from boards.process import wait_until
from boards.recording import FIXTURES, folded_paths as folded, report
from boards.runner import Xanalyze

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]
SLOW_CALLS, SYSTEM = FIXTURES / "v1-slow-calls.xpack", FIXTURES / "v1-whole-system.xpack"
# The pack brings its timed calls to the other two.
INPUTS = {"exact": [SLOW_CALLS], "binned": [SLOW_CALLS, "binned.xrec"], "lost": [SLOW_CALLS, "lost.xrec"]}
WALL = "--weight", "wall"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with Xanalyze(tmp_path_factory.mktemp("view")) as xanalyze:
        record_switches(xanalyze)
        source = shutil.copy(SOURCE, xanalyze.cwd / "budget.c")
        program = build(xanalyze.cwd / "app", "-g", source=source)
        record(xanalyze, "budget.xrec", "--", program, 60, 60, 120, 0)
        yield xanalyze


@pytest.fixture(params=INPUTS)
def inputs(request):
    return INPUTS[request.param]


@pytest.fixture
def page(show, inputs):
    shown = show("flame", *inputs, *WALL)
    assert shown.script("page.profile.isBinned") == ("binned.xrec" in inputs)
    assert "lost.xrec" not in inputs or "[unknown: records lost]" in shown.texts("#rows .name")
    return shown


def state(page):
    """All that the controls and the numbers say."""
    page.browser.settle()
    return (page.texts("[aria-pressed=true], #threads-summary, #crumbs button"),
            page.texts("#zoomed, #matched, #subject-name"),
            [page.value(f"#{field}") for field in ("search", "time-from", "time-to", "time-option")],
            page.texts("#rows tr")[:5], page.texts("#selection:not([hidden]) b"))


def choose_range(page, start, end):
    page.type("#time-from", f"{start}{TAB}")
    page.press(f"{end}{ENTER}")


def wall_us(page):
    return page.script("page.zoom.total.weight") / 1000


def only_thread(page, text):
    page.click("#threads-summary")
    page.type("#threads-find", text)
    page.click("#threads-list label:not(.process) button")
    page.click("#threads-summary")


def widest(page, depth):
    frames = page.frames()
    return max((path for path in frames if len(path) == depth), key=lambda path: frames[path][1])


def test_back_forward_reload_and_a_link_restore_each_choice(page):
    driver, states = page.browser.driver, [state(page)]
    for step in (lambda: only_thread(page, "/258"),
                 lambda: page.type("#time-option", "+0.5s,+2.999999s" + ENTER),
                 lambda: page.zoom(widest(page, 4)), lambda: page.find("#search").send_keys("lock"),
                 lambda: page.click("#direction [value=callees]"),
                 lambda: page.click("#weight [value=off-cpu]"),
                 lambda: page.click("#rows tr"), lambda: page.click("#show-callers"),
                 lambda: page.click("#pane [value=calls]"), lambda: page.click("#calls-rows tr")):
        step()
        states.append(state(page))
        assert states[-1] != states[-2]
    links = []
    for expected in reversed(states[:-1]):
        links.append(driver.current_url)
        driver.back()
        assert state(page) == expected
    for expected in states[1:]:
        driver.forward()
        assert state(page) == expected
    driver.refresh()
    assert state(page) == states[-1]
    page.click("#selection-clear")
    assert state(page) == states[-2]
    for link, expected in (links[0], states[-1]), (links[4], states[-5]):
        driver.get("data:,")
        driver.get(link)
        assert state(page) == expected and not page.find("#notice").text


def test_the_range_is_applied_after_a_visit_to_another_page(show):
    page = show("flame", SLOW_CALLS)
    choose_range(page, 1, 2)
    chosen = state(page)
    page.browser.driver.get("data:,")
    page.browser.driver.back()
    assert state(page) == chosen


def test_an_address_that_does_not_fit_is_explained_as_text(show):
    page, markup = show("flame", SLOW_CALLS), "<img src=x onerror=console.error(1)>"
    whole, driver = state(page), page.browser.driver
    link = driver.current_url
    for key in "zoom", "root", "picked", "weight", "without", "from", "selected", "pane":
        driver.get(f"{link}#{key}={quote(markup)}")
        assert state(page) == whole and f"{key}={markup}" in page.find("#notice").text
    driver.get(f"{link}#search={quote(markup)}&%zz")
    assert page.value("#search") == markup and page.texts("img") == []


def test_a_picture_has_every_row(page, tmp_path):
    page.browser.driver.execute_cdp_cmd("Page.setDownloadBehavior",
                                        {"behavior": "allow", "downloadPath": str(tmp_path)})
    page.click("#save")
    wait_until((tmp_path / "flame.png").exists, "the picture")
    data = (tmp_path / "flame.png").read_bytes()
    width, height = struct.unpack(">II", data[16:24])
    assert data.startswith(b"\x89PNG") and width > 2 * page.frames()[()][1]
    assert height > 2 * 22 * (max(map(len, page.frames())) + 1) and len(data) > 30000


def tree(page):
    """By path, the total and self weights of every frame that is a function's."""
    found = page.browser.driver.execute_script("""const found = [page.zoom];
        for (const branch of found) found.push(...branch.children);
        return found.filter(branch => isFunction(page.profile.labels[branch.label]))
            .map(branch => [branch.lineage.map(nameOf), branch.total.weight, branch.self.weight])""")
    return sorted((tuple(path), whole, own) for path, whole, own in found)


def reported_callers(run, name, *args):
    paths, rows = [], report(run, "--callers", name, *args)["rows"]
    for row in rows:
        paths.append((*(paths[row["parent"]] if row["depth"] else ()), row["name"]))
    return sorted((path, row["total"], row["self"]) for path, row in zip(paths, rows)
                  if row["kind"] == "function")


def test_callers_and_callees_of_a_function_with_no_time_of_its_own(page, run, inputs):
    page.type("#search", "el0_svc_common")
    page.click_row("el0_svc_common")
    page.click("#show-callers")
    assert tree(page) == reported_callers(run, "el0_svc_common", *inputs, *WALL) != []
    page.click("#show-callees")
    stacks, callees = folded(run, *inputs, *WALL), Counter()
    for stack, us in stacks.items():
        if "el0_svc_common_[k]" in stack[:-1]:
            callees[stack[stack.index("el0_svc_common_[k]") + 1].removesuffix("_[k]")] += us
    assert {path[1]: whole / 1000 for path, whole, _ in tree(page) if len(path) == 2} == pytest.approx(
        dict(callees), abs=len(stacks))


@pytest.mark.parametrize("name", ["parse", "descend"])
def test_recursion_is_one_level_among_callers(show, run, name):
    page = show("flame", "budget.xrec")
    page.click_row(name)
    page.press("c")
    assert tree(page) == reported_callers(run, name, "budget.xrec") != []


@pytest.mark.parametrize("by", ["row", "search"])
def test_a_deep_frame_is_scrolled_into_view(page, by):
    frames = page.frames()
    depths = {name: {len(path) for path in frames if path[-1:] == (name,)}
              for name in page.texts("#rows .name")}
    name = max((name for name in depths if depths[name]), key=lambda name: min(depths[name]))

    def is_in_view():
        top, height = page.script("[page.graph.scroller.scrollTop, page.graph.scroller.clientHeight]")
        return any(top <= 22 * depth <= top + height - 22 for depth in depths[name])

    page.script("page.graph.scroller.style.maxHeight = '150px'")
    assert not is_in_view()
    if by == "row":
        page.click_row(name)
    else:
        page.type("#search", f"/^{re.escape(name)}$/")
    assert is_in_view()


def test_two_keys_select_the_slowest_call_and_name_its_waker(page, run):
    calls = sorted(report(run, "--during", "handle", SLOW_CALLS)["calls"], key=lambda call: -call["ns"])
    page.zoom(widest(page, 3))
    zoomed = state(page)
    page.press("s", ENTER)
    listed = [float(text.split()[0]) for text in page.texts("#calls-rows td:first-child")[:9]]
    assert listed == pytest.approx([call["ns"] / 1e6 for call in calls[:9]], rel=1e-3)
    assert page.script("lengthOf(page.filter.span)") == calls[0]["ns"]
    assert re.search(r"Its longest wait: Lock, .* Woken by \S+ \d+", page.find("#selection").text)
    assert page.texts("#crumbs button") == ["All"]
    page.press(DOWN, ENTER)
    assert page.script("lengthOf(page.filter.span)") == calls[1]["ns"]
    page.click("#selection-clear")
    page.click("#pane [value=functions]")
    assert state(page) == zoomed


def test_a_call_has_its_own_length_of_wall_time_or_says_why_not(page, inputs):
    """So many steps in the history would be refused, so the page is only told to show each."""
    step = 1 if len(inputs) == 1 else 10
    shown = page.script("""page.timeline.calls.filter((_, index) => index % arguments[0] === 0).map(call => {
        page.show({...page.view, selected: call, span: call.item, threads: call.item.lane.threads}, false);
        return [lengthOf(call.item), call.item.to - call.item.lane.spans.at(-1).to, page.zoom.total.weight,
                byId("selection-text").textContent]})""", step)
    assert len(shown) >= 29
    for length, past_the_end, weight, text in shown:
        if "binned.xrec" in inputs and weight <= length - 1000:
            assert re.search(r"The graph has .* in bins of .* --time \+", text)
        elif past_the_end > 0:
            assert weight == length - past_the_end and "It ended after the recording of waits did." in text
        else:
            assert weight == pytest.approx(length, abs=1000 * ("binned.xrec" in inputs))
            assert "graph has" not in text


def test_a_span_of_lost_records_says_so(show):
    page = show("flame", "lost.xrec")
    lane, middle, length = page.script("""page.timeline.lanes.flatMap((lane, index) => lane.spans
        .filter(span => span.kind === "unknown")
        .map(span => [index, (span.from + span.to) / 2e9, lengthOf(span)]))
        .sort((a, b) => b[2] - a[2])[0]""")
    page.point_at_time(lane, 0, middle, "Pressed", "Released")
    assert "Records were lost for " in page.find("#selection").text
    assert page.texts("#rows .name") == ["[unknown: records lost]"] and wall_us(page) == length / 1000


def test_a_range_is_typed_in_order_and_carries_to_the_command_line(page, run, inputs):
    choose_range(page, 0.5, 1)
    choose_range(page, 1.5, 2)
    fields = [page.value(f"#time-{field}") for field in ("from", "to", "option")]
    assert fields == ["1.5", "2", "+1.5s,+1.999999s"]
    rows = report(run, *inputs, *WALL, "--time", page.value("#time-option"), "--sort", "tid")["rows"]
    assert wall_us(page) * 1000 == sum(row["self"] for row in rows)
    # A thread has a line for each of its names, and each line is rounded.
    shares, lines = Counter(), Counter()
    for ids, share in page.script("""[...document.querySelectorAll("#threads-list label:not(.process)")]
            .map(line => [".hint", ".share"].map(part => line.querySelector(part).textContent))"""):
        tid = int(ids.split("/")[1])
        shares[tid] += 0.025 if share == "<0.1%" else float(share.rstrip("%"))
        lines[tid] += 1
    assert dict(+shares) == {row["tid"]: pytest.approx(row["self_percent"], abs=0.051 * lines[row["tid"]])
                             for row in rows}
    page.type("#time-to", "1" + ENTER)
    assert page.value("#time-option") == "+0s,+0.999999s"


def test_wall_time_in_a_short_range_is_divided_as_time_divides_it(show, run):
    page = show("flame", SLOW_CALLS, *WALL)
    for time in "+1.0003s,+1.0061s", "+200ms,+200.4ms":
        page.type("#time-option", time + ENTER)
        rows = report(run, SLOW_CALLS, *WALL, "--time", time)["rows"]
        own = dict(page.script("""page.functions.filter(row => row.self.weight)
            .map(row => [page.profile.labels[row.label].name, row.self.weight])"""))
        assert own == pytest.approx({row["sym"]: row["self"] for row in rows if row["self"]}, abs=10)


def test_the_times_that_script_prints_can_be_pasted(show, run):
    page = show("flame", "budget.xrec")
    times = re.findall(r"\d+\.\d+", run("script", "-F", "time", "budget.xrec").stdout)
    page.type("#time-option", f"--time {times[10]},{times[40]}{ENTER}")
    page.check(folded(run, "budget.xrec", "--time", f"{times[10]},{times[40]}"))
    chosen = state(page)
    page.type("#time-option", "1,2" + ENTER)
    assert "is not a range in this recording" in page.find("#notice").text and state(page) == chosen
    seconds = page_data((run.cwd / "page.html").read_text())[0]["clock"]["ofDay"] // 1000 + 100000
    clock = f"{seconds // 3600000000 % 24}:{seconds // 60000000 % 60}:{seconds % 60000000 / 1e6:.6f},"
    page.type("#time-option", clock + ENTER)
    page.check(folded(run, "budget.xrec", "--time", clock))


def test_a_page_names_the_filters_that_it_was_written_with(show, inputs):
    page = show("flame", *inputs, "--time", "+500ms,+2s", "--comm", "worker,<b>")
    assert "--comm worker,<b> --time +0.5s,+2s" in page.find(".filters").text
    assert show("flame", *inputs).texts(".filters") == []


def test_the_zoom_outlasts_a_change_of_direction(page):
    path = widest(page, 5)
    page.zoom(path)
    zoomed, weight = state(page), wall_us(page)
    page.click("#direction [value=callees]")
    assert wall_us(page) == weight and page.texts("#crumbs button") == ["All", f"Only through {path[-1]}"]
    page.click("#direction [value=callers]")
    assert state(page) == zoomed
    page.press(ESCAPE)
    assert wall_us(page) > weight


def test_each_form_of_search(page, run, inputs):
    stacks = folded(run, *inputs, *WALL)
    patterns = {"encode_frame|rebuild_index": "encode_frame|rebuild_index", "/^HANDLE$/i": "^handle$",
                "rebuild*": "^rebuild", "encode_frame ": "encode_frame", "*_frame": r"_frame(_\[k])?$"}
    for query, pattern in patterns.items():
        page.type("#search", query)
        expected = total(stacks, lambda stack: any(re.search(pattern, name) for name in stack))
        matched = page.script("page.slice.matched(page.zoom.stacks, page.marks).weight") / 1000
        assert expected and matched == pytest.approx(expected, abs=len(stacks)), query
    for query in "libplugin", "module:libplugin.so":
        page.type("#search", query)
        assert set(page.texts("#rows td .hint")) == {"libplugin.so"}
        assert "module" in page.find("#search-hint").text
    page.type("#search", "no such name")
    assert "Try text, a|b, name*" in page.find("#search-hint").text


@pytest.mark.parametrize("file", [SYSTEM, "binned.xrec", "lost.xrec"], ids=["system", "binned", "lost"])
def test_processes_are_a_level_above_threads(show, run, file):
    page = show("flame", file, *WALL)
    by_pid = {row["pid"]: row["self"] for row in report(run, file, *WALL, "--sort", "pid")["rows"]}
    levels = page.script("""page.zoom.children.flatMap(process => process.children.map(thread =>
        [process, thread].map(branch => page.profile.labels[branch.label].kind).join()))""")
    assert set(levels) == {"process,thread"}
    page.click("#threads-summary")
    pid = int(page.texts("#threads-list .process .hint")[0].split()[1])
    page.click("#threads-list .process button")
    assert wall_us(page) == by_pid[pid] / 1000
    page.click("#threads-all")
    page.click("#threads-list .process input")
    assert wall_us(page) == (sum(by_pid.values()) - by_pid[pid]) / 1000


def test_a_renamed_process_is_still_one(show, run):
    page = show("flame", SYSTEM)
    [own] = [row for row in report(run, SYSTEM, "--sort", "pid")["rows"] if row["pid"] == 1384]
    page.zoom(("control",))
    assert page.samples("#zoomed") == own["self_samples"] and ("control", "late") in page.frames()


def test_a_process_has_the_name_of_its_first_thread(run):
    [data] = page_data(run("flame", SLOW_CALLS, "--tid", "258", "-o", "-").stdout)
    assert [(name, process) for name, _, _, process, _ in data["threads"]] == [("worker", "camd")]


@pytest.mark.parametrize("file, name, args", [
    ("budget.xrec", "parse", ()), ("binned.xrec", "pass", WALL), ("lost.xrec", "pass", WALL),
], ids=["exact", "binned", "lost"])
def test_source_lines_have_the_shares_that_annotate_gives(show, run, file, name, args):
    page = show("flame", "--source", file, *args)
    page.show_all_rows()  # `pass` may have no time of its own.
    page.click_row(name)
    page.click("#pane [value=source]")
    text = run("annotate", name, file, *args).stdout
    expected = {line: (pytest.approx(float(whole), abs=0.11), code) for whole, line, code
                in re.findall(r"(?m)^ *[\d.]+% +([\d.]+)% +[\d.]+(?: \w?s)? +(\d+)  (.*)$", text)}
    rows = page.script("""[...byId("source-rows").rows]
        .map(row => [...row.cells].map(cell => cell.textContent))""")
    assert expected and expected == {row[2]: (float(row[1].strip("<>%")), row[3])
                                     for row in rows if any(row[1:2])}


def test_source_is_only_in_a_page_that_asks_for_it(show, run):
    assert "budget.c" not in run("flame", "budget.xrec", "-o", "-").stdout
    with_source = run("flame", "budget.xrec", "--source", "-o", "-").stdout
    assert "LINE parse" in with_source and "Spends the milliseconds" not in with_source
    assert "need --source" in run("flame", "budget.xrec", "--source-dir", ".", status=2).stderr
    page = show("flame", "budget.xrec")
    page.click("#pane [value=source]")
    assert "--source" in page.find("#source-pane").text


@pytest.mark.parametrize("text, problem", [("short\n", "too short"), ("new\n" * 99, "newer than the build")],
                         ids=["short", "newer"])
def test_source_that_does_not_fit_the_build_says_so(show, run, tmp_path, text, problem):
    (tmp_path / "budget.c").write_text(text)
    page = show("flame", "budget.xrec", "--source", "--source-dir", tmp_path)
    page.click_row("parse")
    page.click("#pane [value=source]")
    assert problem in page.find("#source-pane").text


def test_a_short_window_folds_the_panels_and_the_keyboard_has_a_mark(show, inputs):
    page = show("flame", *inputs, width=1366, height=625)

    def rows():
        return page.script("page.graph.scroller.clientHeight") // 22

    folded_rows = rows()
    assert folded_rows >= 14 and not page.find("#lanes").is_displayed()
    unmarked = page.colour((), 1)
    page.find("#graph").send_keys("x")
    assert max(page.colour((), 1)) < 64 < min(unmarked)
    page.click("#timeline-title")
    assert page.find("#lanes").size["height"] > 50 and rows() < folded_rows


def test_the_legend_of_memory_has_colours(show):
    page = show("flame", FIXTURES / "v1-heap.xpack")
    colours = page.script("""[...document.querySelectorAll("#curves i")]
        .map(i => getComputedStyle(i).backgroundColor)""")
    assert len(set(colours)) == 3 and "rgba(0, 0, 0, 0)" not in colours


def test_a_row_under_the_headings_can_be_scrolled_to_and_picked(show):
    page = show("flame", SLOW_CALLS, *WALL)
    page.script("byId('functions-pane').scrollTop = byId('rows').rows[2].offsetTop")
    name = page.texts("#rows .name")[2]
    page.click_row(name)
    assert page.texts("#subject-name") == [name]
