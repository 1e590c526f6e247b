"""stat, list, and perf's syntax for events."""

import json
import re

import pytest

from boards.process import quote
from boards.recording import info, report, samples_by

QUERY = ["sqlite3", ":memory:",
         "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200000) "
         "SELECT length(group_concat(i)) FROM n"]
PMUS = "/sys/bus/event_source/devices"


def stat(xanalyze, *args):
    return {count["event"]: count for count in json.loads(xanalyze("stat", "--json", *args).stdout)["counts"]}


def listed(xanalyze, *args):
    events = json.loads(xanalyze("list", "--json", *args).stdout)["events"]
    return {event["name"]: event["kind"] for event in events}


def test_stat_counts_a_command_and_its_children(board, xanalyze):
    script = "/bin/true; /bin/true; /bin/true; exit 0"
    counts = stat(xanalyze, "-e", "sched:sched_process_[ef][xo][er]*", "-e",
                  "faults, faults:u,faults:k", "--", "sh", "-c", script)
    assert [counts[f"sched:sched_process_{name}"]["value"] for name in ("exec", "fork")] == [4, 3]
    user, kernel = counts["faults:u"]["value"], counts["faults:k"]["value"]
    assert user > kernel > 0 and counts["faults"]["value"] == user + kernel
    text = xanalyze("stat", "--", "sh", "-c", "exit 3", status=3).stdout
    assert re.search(r"task-clock.*\n.*context-switches", text)


@pytest.mark.slow
def test_intervals_add_up_in_a_process_and_in_the_system(board, xanalyze):
    pid = board.spawn(["sh", "-c", "while :; do :; done"])
    for options, cpus in (f"-p {pid} -e task-clock", 1), ("-a -e cpu-clock", 2), ("-C 1 -e cpu-clock", 1):
        found = json.loads(xanalyze(*f"stat --json {options} -I 200 --duration 1s".split()).stdout)
        total = found["counts"][0]["value"]
        assert total == pytest.approx(cpus * found["elapsed_ns"], rel=0.15)
        assert len(found["intervals"]) > 2
        assert sum(each["counts"][0]["value"] for each in found["intervals"]) == total


@pytest.mark.slow
@pytest.mark.boards("arm64-counted")
def test_stat_agrees_with_perf(board, xanalyze):
    board.install_tool("linux-perf", "/usr/bin/perf")
    events = "task-clock,page-faults,instructions,instructions:u,r11"
    board.run(QUERY)
    rows = board.run(f"perf stat -x, -e {events} -- {quote(QUERY)}").stderr.splitlines()
    theirs = {name: float(value) * (1e6 if unit == "msec" else 1)
              for value, unit, name, *_ in (row.split(",") for row in rows)}
    ours = {name: count["value"] for name, count in stat(xanalyze, "-e", events, "--", *QUERY).items()}
    print(ours, theirs)
    assert len(ours) == 5 and ours == pytest.approx(theirs, rel=0.02)

    # That is more than the CPU has counters for.
    pmu = core_pmu(board)
    shared = stat(xanalyze, "-e", ",".join(f"{pmu}/name=copy{i},event=8/" for i in range(12)),
                  "--", *QUERY)
    assert all(count["is_scaled"] and count["raw_value"] < count["value"] for count in shared.values())
    values = [count["value"] for count in shared.values()]
    assert values == pytest.approx([ours["instructions"]] * 12, rel=0.1)


def core_pmu(board):
    return board.run(f"ls {PMUS} | grep ^armv8").stdout.strip()


@pytest.mark.slow
@pytest.mark.boards("arm64")
def test_two_kinds_of_core_are_summed_and_shown(board, xanalyze):
    """QEMU has one kind, so its PMU is given two names, with a CPU each."""
    kind = board.run(f"cat {PMUS}/{core_pmu(board)}/type").stdout.strip()
    board.run(f"mount -t tmpfs none {PMUS} && cd {PMUS} && mkdir little big && "
              f"echo {kind} | tee little/type >big/type && echo 0 >little/cpus && echo 1 >big/cpus")
    try:
        cycles = stat(xanalyze, "-a", "-e", "cycles", "--duration", "300ms")["cycles"]
        text = xanalyze("stat", "-a", "-e", "cycles", "--duration", "100ms").stdout
    finally:
        board.run(f"umount {PMUS}")
    cores = {core["pmu"]: core["value"] for core in cycles["cores"]}
    assert cores.keys() == {"little", "big"} and all(cores.values())
    assert sum(cores.values()) == cycles["value"]
    assert "on little" in text and "on big" in text


def test_list_shows_what_opens(board, xanalyze):
    events = listed(xanalyze)
    assert (events["cpu-clock"], events["sched:sched_switch"]) == ("software", "tracepoint")
    assert ("cycles" in events) == (board.arch == "arm64")
    assert set(listed(xanalyze, " IRQ:softirq_e*")) == {"irq:softirq_entry", "irq:softirq_exit"}
    assert "no event that matches" in xanalyze("list", "absent", status=1).stderr


@pytest.mark.slow
def test_record_and_trace_take_the_same_syntax(board, xanalyze):
    spin = ["taskset", "2", "sh", "-c", "for i in $(seq 40); do /bin/true; done"]
    xanalyze("record", "--sysroot", board.sysroot, "-C", "1", "-e", "cpu-clock:u,sched:sched_process_e*",
             "--stack", "none", "--", *spin)
    assert set(samples_by(xanalyze, "cpu")) == {"[001]"}
    by_event = {row["event"]: row["self"] for row in report(xanalyze, "--sort", "event")["rows"]}
    assert by_event == {event["name"]: event["samples"] for event in info(xanalyze)["events"]}
    assert by_event["sched:sched_process_exec"] >= 40 and len(by_event) == 3
    assert len(report(xanalyze, "--sort", "event", "--event", "sched:*")["rows"]) == 2
    assert all(row["dso"] != "[kernel.kallsyms]" for row in report(xanalyze)["rows"])
    assert "the board has no CPU 7" in xanalyze("record", "-C", "7", status=1).stderr

    lines = xanalyze("trace", "-e", "sched:sched_process_exec", "--", "sh", "-c", "/bin/true; exit 0").stdout
    assert re.search(r"sched:sched_process_exec: .*/bin/true", lines)


@pytest.mark.parametrize("event, cause", [("cycles:z", "z"), ("cyles", "cycles"), ("cpu/event=1", "/")])
def test_a_wrong_event_is_named(xanalyze, event, cause):
    assert cause in xanalyze("stat", "-e", event, "--", "true", status=2).stderr
