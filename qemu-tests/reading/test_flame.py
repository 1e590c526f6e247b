"""The flame graph pages. Every number is compared with what `export --format folded` gives."""

import json
import os
import re
from collections import Counter

import pytest

from boards.compiler import PROGRAMS
from boards.flame_page import BACKSPACE, DOWN, ENTER, ESCAPE, RIGHT, page_data, total
from boards.process import REPOSITORY, run_tool
from boards.recording import FIXTURES, folded_paths as folded, info
from boards.runner import Xanalyze

SYSTEM, ARM64 = FIXTURES / "v1-x86_32-system.xrec", FIXTURES / "v1-arm64-default.xrec"
SLOW_CALLS = FIXTURES / "v1-slow-calls.xpack"
DURING = "--during", "handle", "--slower-than", "30ms"
LOCK = 2
MARKUP = b"</script><!--<img src=x onerror=console.error(1)>; \"&amp;\x1b[2J\xff\n"
FUNCTION = r'</script><!--<img src=x onerror=console.error(1)>; "&amp;\x1b[2J\xff\x0a'
THREAD = r"[net 0]; <b>\x1b\xff"
SHIFT = "geo::Box<unsigned long, 3>::operator<<"
BEFORE, AFTER = "<b>before &amp;.xrec", "profile.xrec"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Two builds of one program. Their names differ, and so does that of one function."""
    with Xanalyze(tmp_path_factory.mktemp("flame")) as xanalyze:
        code, renamed = xanalyze.cwd / "named.o", xanalyze.cwd / "renamed.o"
        run_tool("g++", "-O2", "-g", "-c", f"-I{REPOSITORY}", PROGRAMS / "named.cpp", "-o", code)
        for output, program, name in (BEFORE, "old", "old_name"), (AFTER, "new", os.fsdecode(MARKUP)):
            run_tool("objcopy", f"--redefine-sym=odd_name={name}", code, renamed)
            run_tool("g++", "-pthread", "-Wl,--build-id=uuid", renamed, "-o", xanalyze.cwd / program)
            xanalyze("record", "--agent-dir", xanalyze.cwd / "agent", "-o", output, "--", f"./{program}")
        yield xanalyze


@pytest.fixture
def run(recorded):
    """What `show` writes its pages with."""
    return recorded


def without_offsets(stacks):
    """A comparison sums nameless code by its file, unless both recordings met that build."""
    summed = Counter()
    for stack, count in stacks.items():
        summed[tuple(re.sub(r"\+0x[0-9a-f]+]$", "]", name) for name in stack)] += count
    return summed


def under(stacks, path):
    return Counter({stack: count for stack, count in stacks.items() if stack[:len(path)] == path})


def path_to(stacks, name):
    stack = next(stack for stack, _ in stacks.most_common() if name in stack)
    return stack[:stack.index(name) + 1]


def data_stacks(recording, column):
    """Sums one column of the cells: 2 for samples, 3 for weights."""
    forms = {"kernel": "{}_[k]", "cut": "[cut: {}]"}
    names = [forms.get(kind, "{}").format(name) for name, _, kind in recording["labels"]]
    paths = [()]
    for back, frame in zip(recording["nodes"][::2], recording["nodes"][1::2]):
        paths.append((*paths[-back], names[frame // 2]))
    stacks = Counter()
    for node, *cells in recording["stacks"]:
        stacks[paths[node]] += sum(cells[column::4])
    for node, *cells in recording["stretches"]:
        stacks[paths[node]] += sum(cells[2::3]) if column == 3 else len(cells) // 3
    return stacks


@pytest.mark.parametrize("args", [
    [AFTER], [AFTER, "--no-inline", "--time", "+0.1s,"], [SYSTEM],
    [SYSTEM, ARM64], [FIXTURES / "v1-arm64-full-registers-tracepoint.xrec"],
], ids=["odd-names", "filtered", "system", "merged", "two-events"])
def test_the_page_holds_the_folded_stacks(recorded, args):
    [recording] = page_data(recorded("flame", "-o", "-", *args).stdout)
    assert data_stacks(recording, 2) == folded(recorded, *args) != Counter()
    assert data_stacks(recording, 3) == folded(recorded, "--weight", "period", *args)


def test_names_cannot_become_markup(recorded):
    recorded("flame")
    html = (recorded.cwd / "flame.html").read_bytes().decode()
    assert {FUNCTION, THREAD, SHIFT} <= {name for name, _, _ in page_data(html)[0]["labels"]}
    assert not re.search(r"<img|<b>|<!--|[\x00-\x08\x0b-\x1f\x7f-\x9f]", html)
    assert html.index("default-src 'none'") < html.index("<style>")


@pytest.mark.parametrize("args, status, message", [
    (["flame", "-o", AFTER], 2, "would overwrite the recording"),
    (["flame", "-o", "absent/page.html"], 1, "cannot write absent/page.html"),
    (["flame", "-o", "kept.html", "absent.xrec"], 1, "absent.xrec"),
    (["diff", BEFORE, AFTER, "-o", BEFORE], 2, "would overwrite the recording"),
    (["diff", BEFORE, AFTER, "-o", AFTER], 2, "would overwrite the recording"),
    (["diff", BEFORE, "absent.xrec", "-o", "kept.html"], 1, "absent.xrec"),
])
def test_a_failure_loses_nothing(recorded, args, status, message):
    (recorded.cwd / "kept.html").write_text("kept")
    files = {name: (recorded.cwd / name).read_bytes() for name in ("kept.html", BEFORE, AFTER)}
    assert message in recorded(*args, status=status).stderr
    assert files == {name: (recorded.cwd / name).read_bytes() for name in files}


def test_a_comparison_holds_both_recordings(recorded):
    table = recorded("diff", BEFORE, AFTER).stdout
    assert recorded("diff", BEFORE, AFTER, "-o", "diff.html").stdout == table
    html = (recorded.cwd / "diff.html").read_text()
    assert recorded("diff", BEFORE, AFTER, "-o", "-").stdout == html
    before, after = (data_stacks(side, 2) for side in page_data(html))
    assert without_offsets(before) == without_offsets(folded(recorded, BEFORE))
    assert without_offsets(after) == without_offsets(folded(recorded, AFTER))


def test_a_comparison_matches_nameless_code_as_its_table_does(recorded):
    output = recorded("diff", SYSTEM, ARM64, "--json", "-o", "diff.html").stdout
    names = {name for side in page_data((recorded.cwd / "diff.html").read_text())
             for name, _, kind in side["labels"] if kind in ("user", "kernel")}
    assert names == {function["sym"] for function in json.loads(output)["functions"]}
    assert any(re.fullmatch(r"\[[^+]+\.so[.\d]*]", name) for name in names)


@pytest.mark.parametrize("weight, args", [("period", ()), ("off-cpu", DURING), ("wall", ("--time", "+1s,"))])
def test_the_page_holds_each_weight(recorded, weight, args):
    [recording] = page_data(recorded("flame", "-o", "-", SLOW_CALLS, "--weight", weight, *args).stdout)
    parts = {"period" if part["weight"] == "cpu" else part["weight"]: part
             for part in (recording, *recording["others"])}
    assert parts.keys() == {"period", "wall", weight}
    for name, part in parts.items():
        stacks = folded(recorded, SLOW_CALLS, "--weight", name, *args)
        unit = 1 if name == "period" else 1000
        in_page = {stack: ns / unit for stack, ns in data_stacks(part, 3).items()}
        # Times are exported in whole microseconds.
        assert stacks and in_page == pytest.approx(dict(stacks), abs=0 if name == "period" else 1)


def test_the_timeline_has_the_filtered_threads_and_the_chosen_calls(recorded):
    def timeline(*args):
        return page_data(recorded("flame", "-o", "-", *args).stdout)[0]["timeline"]

    assert timeline(ARM64) is None
    lanes = timeline(SLOW_CALLS, *DURING)["lanes"]
    assert [lane["tid"] for lane in lanes] == [256, 258, 259, 260, 261]
    calls = [call for lane in lanes for call in lane["calls"]]
    assert (len(calls), sum(call[5] for call in calls)) == (292, 9)
    assert all(call[5] == (call[1] > 30e6) for call in calls)

    filters = SLOW_CALLS, "--tid", "258", "--time", "+0.9s,+2s"
    [lane] = timeline(*filters)["lanes"]
    start, _, state, _, is_part, source, _, waker = lane["spans"][0]
    assert (start, state, is_part, source, waker) == (900_000_000, LOCK, 1, "thread", "worker 260")
    assert sum(span[1] for span in lane["spans"]) == 1_100_001_000


@pytest.mark.slow
@pytest.mark.xdist_group("browser")
class TestInChromium:
    @pytest.mark.parametrize("file", [AFTER, SYSTEM], ids=["odd-names", "system"])
    def test_widths_table_and_quality(self, show, recorded, file):
        page, weights = show("flame", file), folded(recorded, "--weight", "period", file)
        page.check(folded(recorded, file))
        plain = Counter()
        for stack, weight in weights.items():
            plain[tuple(name.removesuffix("_[k]") for name in stack)] += weight
        # The folded stacks have no processes.
        levels, frames = int(page.find("#process-legend").is_displayed()), {}
        for path, (left, width) in page.frames().items():
            if len(path) > levels or not path:
                frames[path[levels:]] = left, frames.get(path[levels:], (0, 0))[1] + width
        assert len(frames) > 5
        for path, (_, width) in frames.items():
            share = total(under(plain, path)) / total(plain)
            # A frame under 1.5 pixels wide is not laid out, and may have the name of one that is.
            assert width == pytest.approx(share * frames[()][1], abs=1.5), path
        quality = re.findall(r"^# *(Stacks: .*|\S+ of stacks stop .*)", recorded("report", file).stdout,
                             re.MULTILINE)
        assert quality and all(line in page.texts(".quality")[0] for line in quality)

    def test_zoom_by_click_crumb_and_key(self, show, recorded):
        page, stacks = show("flame"), folded(recorded)
        path = path_to(stacks, SHIFT)
        page.zoom(path)
        page.check(under(stacks, path))
        assert page.frames()[path] == page.frames()[()]
        page.click("#crumbs button:nth-last-of-type(2)")
        page.check(under(stacks, path[:-1]))
        page.find("#graph").send_keys(BACKSPACE)
        assert page.texts("#crumbs button")[-1] == path[-3]
        page.click("#zoom-reset")
        page.check(stacks)
        page.find("#graph").send_keys(DOWN, RIGHT, ENTER)
        assert page.texts("#crumbs button") == ["All", THREAD]
        page.check(under(stacks, (THREAD,)))
        page.find("#graph").send_keys(ESCAPE)
        page.check(stacks)

    def test_callees_first(self, show, recorded):
        page, stacks = show("flame"), folded(recorded)
        page.click("[value=callees]")
        page.zoom(("burn", SHIFT))
        page.check(Counter({stack: stacks[stack] for stack in stacks if stack[-2:] == (SHIFT, "burn")}))

    @pytest.mark.parametrize("query, pattern", [
        ("OPERATOR()", r"operator\(\)"), ("[net 0]", r"\[net 0]"), ("/^(main|burn)$/", "^(main|burn)$"),
        ("</script>", "</script>"), ("no such name", "no such name"),
    ])
    def test_search_counts_a_sample_once(self, show, recorded, query, pattern):
        page, stacks = show("flame", "--weight", "samples"), folded(recorded)
        page.type("#search", query)
        matched = total(stacks, lambda stack: any(re.search(pattern, name) for name in stack))
        assert page.samples("#matched") == matched
        share = float(page.texts("#matched b")[0].strip("<>%"))
        assert share == pytest.approx(100 * matched / total(stacks), abs=0.1)
        assert {row[0] for row in page.table()} == {name for stack in stacks for name in stack[1:]
                                                    if re.search(pattern, name)}

    def test_a_bad_expression_is_explained(self, show):
        page = show("flame")
        page.type("#search", "/(/")
        assert "Invalid regular expression" in page.texts("#search-hint")[0]

    def test_threads_and_time_filter_together(self, show, recorded):
        page = show("flame")
        page.click("#threads-summary")
        page.type("#threads-find", "[net 0]")
        assert page.texts("#threads-list .name") == [THREAD]
        page.click("#threads-list input")
        page.check(folded(recorded) - under(folded(recorded), (THREAD,)))
        page.click("#threads-none")
        assert page.find("#nothing").is_displayed() and page.samples("#zoomed") == 0
        page.click("#threads-list button")
        page.check(under(folded(recorded), (THREAD,)))

        tid = page.texts("#threads-list .hint")[0].split("/")[1]
        [data] = page_data((recorded.cwd / "page.html").read_text())
        ticks = sorted(tick for _, *cells in data["stacks"] for thread, tick in zip(cells[::4], cells[1::4])
                       if data["threads"][thread][0] == THREAD)
        # Both ends are the times of samples: the first is inside, and the last is not.
        first, last = ticks[2], ticks[-3]
        page.type("#time-from", f"{first / 1e6:.6f}{ENTER}")
        page.type("#time-to", f"{last / 1e6:.6f}{ENTER}")
        page.check(folded(recorded, "--tid", tid, "--time", f"+{first}us,+{last - 1}us"))
        assert page.samples("#zoomed") == len(ticks) - 5

    def test_dragging_chooses_a_time_range(self, show, recorded):
        page, duration = show("flame"), info(recorded)["duration"]
        width = page.find("#activity").size["width"]
        page.browser.mouse("#activity", ("Pressed", width * 0.9, 9), ("Moved", width / 2, 9),
                           ("Released", width * 0.1, 9))
        start, end = (float(page.find(f"#time-{end}").get_property("value")) for end in ("from", "to"))
        assert (start, end) == pytest.approx((duration * 0.1, duration * 0.9), abs=duration / 100)
        page.check(folded(recorded, "--time", f"+{round(start * 1e6)}us,+{round(end * 1e6) - 1}us"))
        page.click("#time-reset")
        page.check(folded(recorded))

    def test_the_table_sorts_and_picks(self, show, recorded):
        page, stacks = show("flame", "--weight", "samples"), folded(recorded)
        for heading, column, descending in (1, 1, False), (3, 0, False), (2, 2, True):
            page.click(f"#columns th:nth-child({heading}) button")
            values = [row[column] if column else row[0].removesuffix("_[k]") for row in page.table()]
            assert values == sorted(values, reverse=descending)
        page.click(f"#rows tr:nth-child({[row[0] for row in page.table()].index(SHIFT) + 1})")
        assert page.samples("#matched") == total(stacks, lambda stack: SHIFT in stack)

    def test_names_stay_text(self, show, recorded):
        page, stacks = show("flame"), folded(recorded)
        path = path_to(stacks, FUNCTION)
        page.zoom(path)
        page.point(path, "Moved")
        assert page.texts("#tooltip b") == page.texts("#crumbs button")[-1:] == [FUNCTION]
        assert page.texts(".hovered .name") == [FUNCTION]
        assert page.samples("#tooltip dd.hint") == total(under(stacks, path))
        page.point((*path, "burn"), "Moved")
        assert page.texts("#tooltip p") == ["new · user code · inlined"]
        assert page.texts("img, #threads b") == []

    def test_an_empty_profile_says_so(self, show):
        page = show("flame", "--comm", "absent")
        assert page.find("#empty").is_displayed() and not page.find("#main").is_displayed()
        page.click("#theme")

    @pytest.mark.parametrize("command", [["flame"], ["diff", BEFORE, AFTER]], ids=["flame", "diff"])
    def test_a_narrow_dark_window(self, show, command):
        page = show(*command, width=400, dark=True)
        script = page.browser.driver.execute_script
        assert script("return document.documentElement.scrollWidth <= document.documentElement.clientWidth")
        dark = page.colour(())
        page.click("#theme")
        assert 0 < max(dark) < 128 < min(page.colour(()))

    def test_a_comparison_shows_what_vanished_and_what_grew(self, show, recorded):
        page = show("diff", "--no-inline", BEFORE, AFTER)
        sides = [folded(recorded, "--no-inline", file) for file in (BEFORE, AFTER)]
        assert page.texts("h1") == [f"Before{BEFORE}", f"After{AFTER}"]
        assert page.samples("#zoomed") == tuple(map(total, sides))
        rows = {name: whole for name, _, whole in page.table()}
        for name in "old_name", FUNCTION, SHIFT:
            assert rows[name] == tuple(total(side, lambda stack: name in stack) for side in sides)

        gone, new = path_to(sides[0], "old_name")[1:], path_to(sides[1], FUNCTION)[1:]
        table = json.loads(recorded("diff", "--no-inline", "--json", BEFORE, AFTER).stdout)
        verdicts = {row["sym"]: row["verdict"] for row in table["functions"]}
        for path, verdict in (gone, "faster"), (new, "slower"):
            red, _, blue = page.colour(path)
            assert verdicts[path[-1]] in (verdict, "noise")
            shown = "slower" if red > blue + 50 else "faster" if blue > red + 50 else "noise"
            assert shown == verdicts[path[-1]]
        for widths, shown in ("before", {gone}), ("after", {new}), ("both", {gone, new}):
            page.click(f"[value={widths}]")
            assert page.frames().keys() & {gone, new} == shown

        page.type("#search", "old_name")
        assert page.texts("#rows td:nth-child(2)") == ["~" * (verdicts["old_name"] == "noise") + "gone"]

    def test_a_request_or_an_error_would_be_noticed(self, browser, tmp_path):
        page = tmp_path / "control.html"
        page.write_text('<img src="absent.png"><script>console.error("noticed")</script>')
        browser.open(page)
        complaints = browser.complaints()
        assert (tmp_path / "absent.png").as_uri() in complaints
        assert any("noticed" in line for line in complaints)


def folded_waits(xanalyze, start, end, *args):
    """--time takes in the microsecond at its end, and the page does not. Each stack is rounded."""
    waits, stacks = Counter(), Counter()
    time = f"+{start}ns,+{end - 1000}ns"
    for stack, us in folded(xanalyze, SLOW_CALLS, "--weight", "wall", "--time", time, *args).items():
        if stack[-1].startswith("[wait: "):
            waits[stack[-1]] += us
            stacks[stack[-1]] += 1
    assert waits
    return {name: pytest.approx(us, abs=stacks[name]) for name, us in waits.items()}


@pytest.mark.slow
@pytest.mark.xdist_group("browser")
class TestTimelineInChromium:
    def test_selecting_a_wait_widening_and_clearing(self, show, recorded):
        page = show("flame", SLOW_CALLS)
        page.point_at_time(1, 0, 0.9)
        facts = page.texts("#tooltip")[0]
        assert all(fact in facts for fact in ("Lock, 273 ms", "lock < handle", "Woken by worker 260"))
        page.point_at_time(1, 0, 0.9, "Pressed", "Released")
        assert page.texts("#weight [aria-pressed=true]") == ["Wall"]
        assert "Switched to wall time" in page.find("#selection").text
        assert page.texts("#zoomed") == ["100.0% · 273 ms"]
        span = page.script("[page.filter.span.from, page.filter.span.to]")
        assert page.waits() == folded_waits(recorded, *span, "--tid", "258")
        page.click("#selection-widen")
        assert page.waits() == folded_waits(recorded, *span)
        assert "rebuild_index" in page.texts("#rows .name")[:3]
        page.click("#selection-clear")
        assert page.texts("#weight [aria-pressed=true]") == ["CPU"]
        assert page.samples("#zoomed") == total(folded(recorded, SLOW_CALLS))

    def test_a_cpu_s_lane_names_what_ran_and_selects_it(self, show):
        page = show("flame", FIXTURES / "v1-whole-system.xpack")
        titles = page.script("page.timeline.lanes.map(lane => lane.title)")
        assert titles[:2] == ["CPU 0", "CPU 1"] and "kthreadd 2" not in titles
        middle = page.script("""page.timeline.lanes[0].tracks[0].items
            .filter(item => item.title.startsWith("encoder") && item.to - item.from > 3e7)
            .map(item => (item.from + item.to) / 2e9)[0]""")
        page.point_at_time(0, 0, middle)
        assert all(fact in page.texts("#tooltip")[0] for fact in ("encoder", "CPU 0", "SCHED_FIFO 20"))
        page.point_at_time(0, 0, middle, "Pressed", "Released")
        assert page.texts("#rows .name")[0] == "burn"

    def test_a_range_takes_the_overlap_of_each_wait(self, show, recorded):
        page = show("flame", SLOW_CALLS)
        page.click("#weight [value=off-cpu]")
        page.type("#time-from", "0.9" + ENTER)
        page.type("#time-to", "2.1" + ENTER)
        assert page.waits() == folded_waits(recorded, 900_000_000, 2_100_000_000)
        assert page.script("page.slice.whole.weight") / 1000 == pytest.approx(sum(page.waits().values()))

    def test_a_call_by_keyboard_after_zooming_and_panning(self, show, recorded):
        page = show("flame", SLOW_CALLS, *DURING, dark=True)
        assert "Chosen call" in page.find("#states").text
        lanes, view = page.find("#lanes"), "[page.timeline.view.from, page.timeline.view.to]"
        _, length = page.script(view)
        lanes.send_keys("+")
        assert page.script(view) == pytest.approx([length / 4, length * 3 / 4], rel=0.01)
        page.browser.mouse("#lanes", ("Pressed", 600, 9), ("Moved", 1300, 9), ("Released", 1300, 9))
        assert page.script(view) == pytest.approx([0, length / 2], rel=0.01, abs=1e6)
        assert not page.find("#selection").is_displayed()
        page.point_at_time(1, 0, 0.9)
        lanes.send_keys(DOWN, ENTER)
        assert re.match(r"handle, 28\d\S* ms in worker 258", page.find("#selection").text)
        span = page.script("[page.filter.span.from, page.filter.span.to]")
        assert page.waits() == folded_waits(recorded, *span, "--tid", "258")
        lanes.send_keys(ESCAPE)
        assert page.samples("#zoomed") == total(folded(recorded, SLOW_CALLS, *DURING))

    def test_there_is_none_without_switches_or_calls(self, show):
        page = show("flame", ARM64)
        assert not page.find("#timeline").is_displayed() and not page.find("#weight").is_displayed()
