"""--weight off-cpu and wall, --during, and spans, in the exports and the text views."""

import json
import math
import re
from collections import Counter, defaultdict

import pytest

from boards import exports
from boards.compiler import PROGRAMS
from boards.exports import export, gecko_rows
from boards.process import run_tool
from boards.recording import FIXTURES, report
from boards.viewers import firefox_profiler, speedscope_schema

DAEMON, WAITER = FIXTURES / "v1-slow-calls.xpack", FIXTURES / "v1-arm64-off-cpu.xrec"
SLOW_CALLS = ["--during", "handle", "--slower-than", "100ms"]
LOCK = "[wait: lock in handle]"
STATE_TRACK = 5_000_000


def self_time(xanalyze, name, *args):
    return next(row["self"] for row in report(xanalyze, *args)["rows"] if row["sym"] == name)


def ns(value, unit):
    return round(value * unit)


def firefox_spans(profile):
    return [(thread["tid"], row["data"]["state"], ns(row["startTime"], 1e6), ns(row["endTime"], 1e6),
             "; ".join(filter(None, (row["data"]["place"], row["data"]["waker"]))))
            for thread in profile["threads"] for row in gecko_rows(thread["markers"])
            if row["data"]["type"] == "Span"]


def chrome_spans(trace):
    return [(event["tid"] - STATE_TRACK, event["name"], ns(event["ts"], 1e3),
             ns(event["ts"], 1e3) + ns(event["dur"], 1e3), event["args"].get("detail", ""))
            for event in trace["traceEvents"] if event["cat"] == "span"]


@pytest.mark.parametrize("args", [["--weight", "wall", DAEMON, WAITER], ["--weight", "off-cpu", DAEMON],
                                  ["--weight", "wall", *SLOW_CALLS, DAEMON]])
def test_every_format_has_the_same_time(xanalyze, args):
    whole = report(xanalyze, *args)["whole"]
    pprof, speedscope = export(xanalyze, "pprof", *args), export(xanalyze, "speedscope", *args)
    assert pprof.types == [(args[1], "nanoseconds")]
    assert {profile["unit"] for profile in speedscope["profiles"]} == {"nanoseconds"}
    assert pprof.stacks() == exports.speedscope_stacks(speedscope) and pprof.stacks().total() == whole > 0
    folded = xanalyze("export", "--format", "folded", *args).stdout
    microseconds = exports.folded_stacks(folded)
    firefox = export(xanalyze, "firefox", *args)
    threads = len(firefox["threads"])
    for stack, weight in pprof.stacks().items():
        assert abs(microseconds[stack] * 1000 - weight) <= 500 * threads
    ticks = exports.firefox_stacks(firefox)
    assert firefox["meta"]["product"].endswith("1 sample = 1000000 ns")
    assert abs(ticks.total() * 10**6 - whole) <= threads * 10**6 / 2
    assert exports.chrome_stacks(export(xanalyze, "chrome", *args)) == ticks


@pytest.mark.parametrize("args", [[DAEMON], [DAEMON, "--time", "+1s,+2s", "--comm", "worker"],
                                  [DAEMON, *SLOW_CALLS], [DAEMON, WAITER]])
def test_spans_add_up_to_the_wall_time_whatever_the_weight(xanalyze, args):
    spans = firefox_spans(export(xanalyze, "firefox", *args))
    assert spans == chrome_spans(export(xanalyze, "chrome", *args))
    assert sorted(spans) == sorted(firefox_spans(export(xanalyze, "firefox", "--weight", "off-cpu", *args)))
    for weight, left_out in ("wall", None), ("off-cpu", "running"):
        assert sum(end - start for _, state, start, end, _ in spans if state != left_out) == report(
            xanalyze, "--weight", weight, *args)["whole"]
    stall = r"pthread_mutex_lock < handle < worker; woken by (board:)?housekeeper 261 in "
    assert any(state == "lock" and re.match(stall, text) for _, state, _, _, text in spans)


def test_a_wait_is_filled_with_samples_that_used_no_cpu(xanalyze):
    profile = export(xanalyze, "firefox", "--weight", "wall", DAEMON)
    tid, _, start, end, _ = max((span for span in firefox_spans(profile) if span[1] == "lock"),
                                key=lambda span: span[3] - span[2])
    thread = next(thread for thread in profile["threads"] if thread["tid"] == tid)
    stacks, samples = exports.gecko_stacks(thread), gecko_rows(thread["samples"])
    inside = [sample for sample in samples if start <= ns(sample["time"], 1e6) < end]
    assert len(inside) in (295, 296)
    assert {stacks[sample["stack"]][-1] for sample in inside} == {LOCK}
    assert {sample["threadCPUDelta"] for sample in inside[1:]} == {0}
    assert any(sample["threadCPUDelta"] for sample in samples)


def test_arrows_lead_from_the_running_waker_to_the_end_of_the_wait(xanalyze):
    trace = export(xanalyze, "chrome", DAEMON)
    spans, arrows = chrome_spans(trace), defaultdict(dict)
    for event in trace["traceEvents"]:
        if event["cat"] == "waking":
            arrows[event["id"]][event["ph"]] = (event["tid"] - STATE_TRACK, ns(event["ts"], 1e3))
    expected = [((int(waker[1]), end), (tid, end)) for tid, _, _, end, text in spans
                if (waker := re.search(r"woken by \w+ (\d+) in ", text))]
    assert expected and [(arrow["s"], arrow["f"]) for arrow in arrows.values()] == expected
    calls = {event["tid"] for event in trace["traceEvents"] if event["cat"] == "call"}
    assert calls and max(calls) < STATE_TRACK


def test_during_keeps_only_the_marks_of_its_time(xanalyze):
    def calls(*args):
        return [event["dur"] for event in export(xanalyze, "chrome", DAEMON, *args)["traceEvents"]
                if event["cat"] == "call"]
    every, kept = calls(), calls(*SLOW_CALLS)
    assert [dur for dur in every if dur > 10**5] == [dur for dur in kept if dur > 10**5] != []
    assert len(kept) < len(every) / 2


def test_a_process_has_the_name_of_a_main_thread_without_samples(xanalyze):
    threads = export(xanalyze, "firefox", DAEMON, "--comm", "worker")["threads"]
    assert {(thread["name"], thread["processName"]) for thread in threads} == {("worker", "camd")}


def test_scheduling_events_are_marks_only_when_named(xanalyze):
    def instants(*args):
        return {event["name"] for event in export(xanalyze, "chrome", WAITER, *args)["traceEvents"]
                if event["ph"] == "i"}
    assert instants() == set()
    assert instants("--event", "sched:sched_waking") == {"sched:sched_waking"}
    assert [name for name, _ in export(xanalyze, "pprof", WAITER).types] == ["samples", "cpu-clock"]


def test_report_and_annotate_show_times(xanalyze):
    args = ["--weight", "off-cpu", DAEMON]
    assert round(self_time(xanalyze, LOCK, *args), -7) == 2_550_000_000
    for view in [], ["--tree"], ["--callers", LOCK]:
        text = xanalyze("report", *view, *args).stdout
        assert text.startswith("# 17.54 s of off-cpu time") and "Samples" not in text
        assert re.search(rf"% +2\.55 s +\[schedule\] +{re.escape(LOCK)}", text)
    text = xanalyze("annotate", "handle", "--source-dir", PROGRAMS, *args).stdout
    longest = max(re.findall(r"% +([\d.]+)% +(\S+ \S+) +(\d+) ", text), key=lambda row: float(row[0]))
    assert longest[1].endswith(" s") and longest[2] == "26"  # The call of pthread_mutex_lock.


def test_diff_counts_waits_by_their_squares(xanalyze):
    result = json.loads(xanalyze("diff", "--json", "--weight", "off-cpu", DAEMON, WAITER).stdout)
    changes = {function["sym"]: function["self"] for function in result["functions"]}
    lengths = [end - start for _, state, start, end, _ in firefox_spans(export(xanalyze, "firefox", DAEMON))
               if state == "lock"]
    count = round(sum(lengths) ** 2 / sum(length**2 for length in lengths))
    assert math.isclose(changes[LOCK]["p_value"], 2 / 2**count, rel_tol=1e-4)
    assert changes["[wait: sleep in worker]"]["verdict"] == "faster"
    # Nearly all of this function's time is in three sleeps, however many short waits it has.
    keeper = next(function["total"] for function in result["functions"] if function["sym"] == "housekeeper")
    assert keeper["before"]["samples"] > 30 and keeper["verdict"] == "noise"


@pytest.mark.slow
def test_pprof_and_speedscope_take_wall_time(xanalyze, tmp_path):
    import jsonschema  # Only the slow tests install it.
    args = ["--weight", "wall", DAEMON]
    jsonschema.validate(export(xanalyze, "speedscope", *args), speedscope_schema())
    xanalyze("export", "--format", "pprof", "-o", tmp_path / "out.gz", *args)
    top = run_tool("go", "tool", "pprof", "-top", "-unit=ns", tmp_path / "out.gz").decode()
    assert "Type: wall" in top and f"of {report(xanalyze, *args)['whole']}ns total" in top
    assert re.search(rf"^ *{self_time(xanalyze, LOCK, *args)}ns .*{re.escape(LOCK)}$", top, re.M)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["firefox", "chrome"])
def test_the_firefox_profiler_shows_our_spans(xanalyze, tmp_path, name):
    args = ["--weight", "wall", "--comm", "housekeeper", DAEMON]
    xanalyze("export", "--format", name, "-o", tmp_path / "profile", *args)
    with firefox_profiler(tmp_path / "profile") as profiler:
        markers = [marker for thread in profiler.threads() for marker in profiler.query(
            "thread", "markers", "--thread", thread["threadHandle"], "--list", "--limit", "0")["flatMarkers"]]
    expected = Counter(span[1] for span in firefox_spans(export(xanalyze, "firefox", *args)))
    assert Counter(marker["name"] for marker in markers if marker["name"] in expected) == expected
    assert any(re.search("usleep < housekeeper;? woken by a timer", marker["label"]) for marker in markers)
