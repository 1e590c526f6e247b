"""The fixtures of a whole system: late.c's priority inversion, with waits and system calls."""

import json
from collections import Counter

import pytest

from boards.recording import FIXTURES, report
from xrec.reader import SYSCALL, read_cpu_use, read_event_kinds, read_samples, read_syscall

RECORDING, PACK = FIXTURES / "v1-arm64-whole-system.xrec", FIXTURES / "v1-whole-system.xpack"
OPENAT = 56


@pytest.mark.parametrize("path", [RECORDING, PACK], ids=["xrec", "pack"])
def test_they_keep_their_causes_processes_and_calls(xanalyze, path):
    cause = report(xanalyze, "--during", "cycle", path)["causes"][0]
    assert (cause["comm"], cause["taken_by"]["name"]) == ("logger", "encoder")
    assert cause["inverted"]["priority"] == 30
    assert report(xanalyze, path)["processes"][0]["comm"] == "control"
    kinds = read_event_kinds(RECORDING)
    calls = [read_syscall(each.sample) for each in read_samples(RECORDING)
             if kinds[each.sample.event] == SYSCALL]
    opens = [call for call in calls if call.number == OPENAT]
    (row,) = (row for row in report(xanalyze, "--syscalls", path)["syscalls"] if row["name"] == "openat")
    assert {each["path"]: each["count"] for each in row["paths"]} == Counter(call.paths[0] for call in opens)
    assert row["errors"] == sum(call.result < 0 for call in opens) > 0


def test_the_second_reader_agrees_on_interrupts(xanalyze):
    items = list(read_cpu_use(RECORDING))
    names = {item.numbers[0]: item.text for item in items if item.kind == 7}
    begun, expected = {}, Counter()
    for item in items:
        if item.kind == 0:
            begun[item.cpu] = item
        elif item.kind == 1 and item.cpu in begun:
            expected[names[begun[item.cpu].numbers[0]]] += (item.time - begun.pop(item.cpu).time) / 1000
    shown = Counter()
    for event in json.loads(xanalyze("export", "--format", "chrome", RECORDING).stdout)["traceEvents"]:
        if event["cat"] == "cpu" and event["args"]["detail"].startswith("the interrupt"):
            shown[event["name"]] += event["dur"]
    assert shown["arch_timer"] == pytest.approx(expected["arch_timer"], rel=0.02)
    assert shown.keys() == expected.keys()


@pytest.mark.parametrize("options, status, cause", [
    (["--syscalls", FIXTURES / "v1-arm64-default.xrec"], 1, "made with --syscalls"),
    (["--wakeups", FIXTURES / "v1-arm64-default.xrec"], 1, "made with --off-cpu"),
    (["--wakeups", "--syscalls", PACK], 2, "a view of its own"),
    (["--waits", "--dso", "late", PACK], 2, "--dso chooses samples"),
    (["--sort", "event", "--weight", "wall", PACK], 2, "counts samples"),
    (["--cpu", "one", PACK], 2, "0,2-3"),
])
def test_a_wrong_report_says_why(xanalyze, options, status, cause):
    assert cause in xanalyze("report", *options, status=status).stderr
