"""Every view of the heap, on the fixtures: `heap.c serve 100`, with --memory and an interval of 16 KiB."""

import json
import subprocess
from collections import Counter

import pytest

from boards.browser import start_browser
from boards.compiler import PROGRAMS
from boards.exports import Pprof, export, speedscope_stacks
from boards.heap import amounts, sites
from boards.process import DEADLINE, run_tool
from boards.recording import FIXTURES, folded, report
from boards.runner import PROGRAM
from xrec.heap import ALLOCATION, FREE, read_heap

RECORDING, PACK = FIXTURES / "v1-arm64-heap.xrec", FIXTURES / "v1-heap.xpack"
WEIGHTS = {"live": "inuse_space", "peak": "peak_space", "allocated": "alloc_space",
           "allocations": "alloc_objects"}
INTERVAL = 16384
LIVE = {"leak": 100 * 20000, "fill_cache": 15 * 210000, "replace_oldest": 10 * 50000, "before_main": 70001}


def by_site(stacks):
    summed = Counter()
    for stack, weight in stacks.items():
        summed[stack.split(";")[-1] if isinstance(stack, str) else stack[-1]] += weight
    return +summed


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    program = tmp_path_factory.mktemp("heap") / "heap"
    run_tool("gcc", "-O2", "-g", "-pthread", "-D_GNU_SOURCE", PROGRAMS / "heap.c", "-o", program)
    return program


def record_here(xanalyze, *args):
    return xanalyze("record", "--agent-dir", xanalyze.cwd / "agent", "--heap", *args)


def test_the_fixtures_agree_with_the_second_reader(xanalyze):
    live, allocated = {}, 0
    for item in read_heap(RECORDING):
        if item.kind == ALLOCATION:
            live[item.numbers[0]] = max(item.numbers[1], INTERVAL)
            allocated += live[item.numbers[0]]
        elif item.kind == FREE:
            del live[item.numbers[0]]
    for path in (RECORDING, PACK):
        found = report(xanalyze, path)
        assert (found["weight"], found["unit"], found["whole"]) == ("live", "bytes", sum(live.values()))
        assert found["heap"]["allocated"]["value"] == allocated and len(found["memory"][0]["readings"]) > 10
    assert amounts(xanalyze, "live", PACK) == LIVE
    assert [row["function"] for row in report(xanalyze, "--leaks", PACK)["leaks"]] == ["leak"]


@pytest.mark.parametrize("weight", WEIGHTS)
def test_the_exports_agree_with_the_report(xanalyze, weight):
    expected = amounts(xanalyze, weight, PACK)
    assert by_site(folded(xanalyze, "--weight", weight, PACK)) == expected
    assert by_site(speedscope_stacks(export(xanalyze, "speedscope", "--weight", weight, PACK))) == expected
    profile = Pprof(xanalyze("export", "--format", "pprof", "--weight", weight, PACK).stdout_bytes)
    assert profile.types[:4] == [("alloc_objects", "count"), ("alloc_space", "bytes"),
                                 ("inuse_objects", "count"), ("inuse_space", "bytes")]
    assert profile.default_type == WEIGHTS[weight] and by_site(profile.stacks()) == expected
    assert export(xanalyze, "firefox", "--weight", weight, PACK)["threads"][0]["samples"]["data"]
    assert export(xanalyze, "chrome", "--weight", weight, PACK)["traceEvents"]


def test_estimates_show_their_error(xanalyze, tmp_path):
    rows = sites(xanalyze, "allocated", PACK)
    assert rows["leak"]["self_error"] == 0 < rows["churn"]["self_error"]
    lines = xanalyze("report", "--weight", "allocated", PACK).stdout.splitlines()
    assert [line.split()[-1] for line in lines if "±" in line and line[0] != "#"] == ["churn"]
    # The fixture is of an earlier heap.c, which had the call on line 88.
    source = tmp_path / "qemu-tests/programs/heap.c"
    source.parent.mkdir(parents=True)
    source.write_text("\n" * 87 + "malloc(700)" + "\n" * 10)
    assert "malloc(700)" in next(line for line in xanalyze(
        "annotate", "churn", "--weight", "allocated", "--context", "0", "--source-dir", tmp_path,
        PACK).stdout.splitlines() if "±" in line and line[0] != "#")


def test_a_span_of_time_has_what_it_allocated_and_did_not_free(xanalyze):
    early, late = (amounts(xanalyze, "live", "--time", span, PACK) for span in (",+1s", "+1s,"))
    assert early["leak"] + late["leak"] == LIVE["leak"] and early["leak"] and late["leak"]
    assert early["replace_oldest"] == late["replace_oldest"] == LIVE["replace_oldest"]
    assert "fill_cache" not in late


@pytest.mark.slow
def test_a_missing_record_leaves_no_false_leak(xanalyze, native):
    record_here(xanalyze, "--heap-interval", "16K", "--", native, "serve", "350")
    data = bytearray((xanalyze.cwd / "profile.xrec").read_bytes())
    data[len(data) // 2] ^= 1
    (xanalyze.cwd / "profile.xrec").write_bytes(data)
    assert report(xanalyze)["heap"]["doubted"] and "is left out of live memory" in xanalyze("report").stdout
    assert amounts(xanalyze, "live")["replace_oldest"] == LIVE["replace_oldest"]


def test_comparing_two_heaps(xanalyze, native):
    for name, rounds in (("before", 20), ("after", 30)):
        record_here(xanalyze, "--heap-interval", "16K", "-o", name, "--", native, "serve", rounds)
    found = json.loads(xanalyze("diff", "--json", "--fail-above", "20", "before", "after", status=1).stdout)
    verdicts = {row["sym"]: row["self"]["verdict"] for row in found["functions"]}
    assert found["unit"] == "bytes" and (verdicts["leak"], verdicts["fill_cache"]) == ("more", "noise")


@pytest.mark.parametrize("options, status, cause", [
    (["--leaks", FIXTURES / "v1-arm64-default.xrec"], 1, "--leaks needs a recording made with --heap"),
    (["--weight", "peak", FIXTURES / "v1-arm64-default.xrec"], 1, "made with --heap"),
    ([PACK, FIXTURES / "v1-arm64-default.xrec"], 1, "made with --heap"),
    (["--leaks", "--tree", PACK], 2, "a view of its own"),
    (["--weight", "live", "--during", "serve", PACK], 2, "choose a span with --time"),
])
def test_a_wrong_report_says_why(xanalyze, options, status, cause):
    assert cause in xanalyze("report", *options, status=status).stderr


@pytest.mark.slow
def test_memory_does_not_follow_the_recording_s_length(xanalyze, native):
    def peak_kib(calls, *command):
        # On a busy machine the program outruns the recorder, and most samples are lost.
        for _ in range(10):
            record_here(xanalyze, "--heap-interval", "8K", "--", native, "churn", calls)
            samples = report(xanalyze)["recording"]["samples"]
            if samples > calls / 50:
                break
        assert samples > calls / 200
        # A child of this process would count this process's peak as its own.
        peak = xanalyze.cwd / "peak"
        subprocess.run(["time", "-f", "%M", "-o", peak, PROGRAM, *command], cwd=xanalyze.cwd,
                       env=xanalyze.env, stdout=subprocess.DEVNULL, timeout=DEADLINE, check=True)
        print(samples, "samples,", peak.read_text().strip(), "KiB")
        return int(peak.read_text())

    assert peak_kib(30_000_000, "report", "--leaks") < peak_kib(3_000_000, "report", "--leaks") + 8192


@pytest.mark.slow
def test_the_page(xanalyze):
    xanalyze("flame", PACK)

    def shown():
        return {name: round(weight) for name, weight in browser.driver.execute_script(
            "return page.functions.map(row => [page.profile.labels[row.label].name, row.self.weight])")
            if weight}

    with start_browser() as browser:
        browser.open(xanalyze.cwd / "flame.html")
        assert [text.split(",")[0] for text in browser.texts("#curves > span")] == ["Heap", "Resident",
                                                                                    "Anonymous"]
        for weight in reversed(WEIGHTS):
            browser.click(f"#weight [value={weight}]")
            assert shown() == amounts(xanalyze, weight, PACK)
        browser.driver.execute_script("page.setFilter({span: {from: 1e9, to: 1.5e9}})")
        assert shown() == amounts(xanalyze, "live", "--time", "+1s,+1.5s", PACK) != LIVE
        assert "MiB" in browser.texts("#zoomed")[0] or "KiB" in browser.texts("#zoomed")[0]
        assert not browser.complaints()
