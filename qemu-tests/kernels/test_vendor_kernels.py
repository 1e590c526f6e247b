"""Kernels with most things left out. What works does, the rest names its option, and doctor agrees."""

import json

import pytest

from boards.recording import folded, info, report

without_tracing = pytest.mark.boards("armv5")
without_perf = pytest.mark.boards("armv5-no-perf")


def doctor(xanalyze, status=0):
    checks = json.loads(xanalyze("doctor", "--json", status=status).stdout)["checks"]
    return {check["name"]: "{status}: {remedy}".format(**check) for check in checks}


@pytest.fixture
def traced(board, board_dir, compile):
    return board.push(compile("traced.c").unstripped, f"{board_dir}/traced")


@without_tracing
def test_waits_are_timed_and_have_stacks_but_no_wakers(board, traced, xanalyze):
    assert board.run("uname -m").stdout == "armv5tejl\n" and b"tracefs" not in board.read("/proc/filesystems")
    said = xanalyze("record", "--off-cpu", "--", traced, "nap").stderr
    assert "no wakers" in said and "CONFIG_FTRACE" in said
    waits = folded(xanalyze, "--weight", "off-cpu")
    in_naps = sum(weight for stack, weight in waits.items() if ";main;take_naps;nap;" in stack)
    assert in_naps > 0.9 * sum(waits.values())
    assert report(xanalyze, "--waits")
    checks = doctor(xanalyze)
    assert checks["perf-events"] == checks["waits"] == "ok: None"
    assert checks["wakers"].startswith("missing") and "CONFIG_FTRACE" in checks["wakers"]


@without_tracing
def test_the_whole_system_and_a_detached_recording(board, board_dir, traced, xanalyze):
    xanalyze("record", "-a", "--", traced, "spin")
    assert any(";main;spin" in stack for stack in folded(xanalyze))
    board.spawn(["sh", "-c", f"while :; do {traced} spin; done"])
    xanalyze("record", "-a", "--detach", "--duration", "2s", "-o", f"{board_dir}/spool")
    board.wait_until("! pidof xagent")
    xanalyze("pull", "-o", "pulled.xrec", f"{board_dir}/spool")
    assert info(xanalyze, "pulled.xrec")["samples"] and any(
        ";main;spin" in stack for stack in folded(xanalyze, "pulled.xrec"))


@pytest.mark.boards("armv5", "armv5-no-perf")
def test_probes_and_tracepoints_name_their_options(board, traced, xanalyze):
    needed = "CONFIG_FTRACE and CONFIG_UPROBE_EVENTS"
    for command in ["trace", "handle"], ["record", "--probe", "handle"], ["record", "--latency", "handle"]:
        assert needed in xanalyze(*command, "-x", traced, "--", traced, status=1).stderr
    assert "CONFIG_FTRACE" in xanalyze("record", "-e", "sched:sched_switch", "--", traced, status=1).stderr
    checks = doctor(xanalyze, status=int(board.name == "armv5-no-perf"))
    assert checks["uprobes"].startswith("missing") and needed in checks["uprobes"]


@without_perf
@pytest.mark.parametrize("options", [[], ["-a"], ["--off-cpu"], ["-e", "cycles"]])
def test_sampling_names_its_option_and_starts_nothing(board, board_dir, xanalyze, options):
    said = xanalyze("record", *options, "--", "touch", f"{board_dir}/ran", status=1).stderr
    assert "CONFIG_PERF_EVENTS" in said and board.run(["ls", board_dir]).stdout == ""
    assert "CONFIG_PERF_EVENTS" in doctor(xanalyze, status=1)["perf-events"]


@without_tracing
def test_the_whole_board_without_tracepoints(board, board_dir, compile, xanalyze):
    late = board.push(compile("late.c", flags=["-pthread"]).unstripped, f"{board_dir}/late")
    pid, rival = board.spawn([late, "alone"]), board.spawn([late, "rival"])
    # With no wake-ups, only a thread that is preempted is known to wait for a CPU.
    busy = board.spawn(["sh", "-c", "while :; do :; done"])
    xanalyze("record", "-p", f"{pid},{busy}", "-r", "90", "--off-cpu", "--duration", "1s")
    board.run(["kill", busy])
    assert f"kept off the CPU by motord {rival} (SCHED_FIFO 50)" in xanalyze("report", "--waits").stdout
    assert "in usleep < main" in xanalyze("report", "--wakeups").stdout
    xanalyze("record", "-a", "-r", "90", "--duration", "1s")
    assert report(xanalyze)["processes"][0]["pid"] == rival
    board.run(["kill", pid, rival])
    assert "page-faults" in xanalyze("stat", "--", "true").stdout
    events = xanalyze("list")
    assert "cpu-clock" in events.stdout and "CONFIG_FTRACE" in events.stderr
    for command in "record --syscalls", "trace --syscalls", "trace -e irq:*", "stat -e a:b":
        assert "CONFIG_FTRACE" in xanalyze(*command.split(), "--", "true", status=1).stderr
