"""What a recording costs a board, and what happens when the board has no CPU or memory to spare."""

import re
import struct

import pytest

from boards.crafted import CODE, perf_event, perf_pipe, perf_record
from boards.recording import info, kernel_setting, report, samples_by, start_recording


@pytest.fixture
def burdens(board, board_dir, compile):
    """Its path on the board, and the flags that find its files."""
    program = compile("burdens.c", flags=["-pthread"])
    return board.push(program, f"{board_dir}/burdens"), ["--debug-dir", program.debug_dir, "--sysroot",
                                                         board.sysroot]


@pytest.mark.every_arch
def test_the_summary_gives_the_cpu_time_that_the_kernel_counts(board, burdens, xanalyze):
    """The command reads the same two clocks, within the recording."""
    path, files = burdens
    note = "cut -d' ' -f1 /proc/$PPID/schedstat /proc/$(cut -d' ' -f4 /proc/$PPID/stat)/schedstat"
    script = f"{note}; timeout 2 {path} work /never; head -c 300000 /bin/busybox >&2; sleep 0.3; {note}"
    result = xanalyze("record", *files, "--", "sh", "-c", script)
    shares = re.search(r"\nCost: the agent took (.*)% of one CPU, and its SSH server (.*)%\.\n", result.stderr)
    counted, duration = [int(ns) / 1e9 for ns in result.stdout.split()], info(xanalyze)["duration"]
    for share, before, after in zip(shares.groups(), counted[:2], counted[2:], strict=True):
        assert float(share) / 100 * duration == pytest.approx(after - before, rel=0.5, abs=0.05)
        assert float(share) > 0


@pytest.mark.every_arch
def test_real_time_threads_are_named_as_the_cause_of_a_loss(burdens, xanalyze):
    path, files = burdens
    said = xanalyze("record", *files, "--", path, "realtime", 4000).stderr
    assert "burdens runs at the real-time priority 30" in said and "--realtime 31" in said
    assert "lower -F" not in said and info(xanalyze)["losses"]["starved"]
    assert "--realtime" in xanalyze("report").stdout


@pytest.mark.every_arch
def test_a_real_time_agent_is_not_starved_and_its_command_is_not_real_time(burdens, xanalyze):
    path, files = burdens
    script = f"cut -d' ' -f40,41 /proc/$PPID/stat /proc/$$/stat; exec {path} realtime 1500"
    result = xanalyze("record", *files, "-r", 31, "--", "sh", "-c", script)
    facts = info(xanalyze)
    assert result.stdout.splitlines() == ["31 1", "0 0", "done"]
    assert facts["samples"] > 10 * facts["lost"]


@pytest.mark.boards("x86_32")
def test_a_real_time_priority_that_is_refused_is_an_error(board, xanalyze):
    assert "1 to 99" in xanalyze("record", "-r", 100, "--", "true", status=2).stderr
    with kernel_setting(board, "perf_event_paranoid", 2):
        result = xanalyze("record", "--board", board.guest_dest, "-r", 1, "--", "echo", "ran", status=1)
    assert "--realtime needs root" in result.stderr and not result.stdout


@pytest.mark.every_arch
def test_processes_live_within_the_recording(board, xanalyze):
    """The agent follows tasks while it reads the kernel's symbols, before the recording starts."""
    board.spawn(["sh", "-c", "while :; do /bin/true; done"])
    board.spawn(["sh", "-c", "while :; do sleep 1; done"])
    xanalyze("record", "--sysroot", board.sysroot, "-a", "--duration", "2s")
    duration_ns = info(xanalyze)["duration"] * 1e9
    processes = report(xanalyze, "--processes")["processes"]
    start = min(process["start_ns"] for process in processes)
    assert len(processes) > 10
    assert max(process["start_ns"] + process["wall_ns"] for process in processes) - start <= duration_ns + 1e6


def test_a_task_that_has_lost_its_id_has_a_name(xanalyze):
    sample = perf_record(9, struct.pack("<Qii", CODE, -1, -1))
    (xanalyze.cwd / "profile.xrec").write_bytes(perf_pipe(perf_event(), sample))
    assert samples_by(xanalyze, "comm") == {"[exiting]": 1}


@pytest.mark.every_arch
def test_an_agent_that_is_killed_for_memory_says_so(board, burdens, xanalyze):
    """The key makes the kernel choose a victim, as it does when no memory is left."""
    path, files = burdens
    pid = board.spawn([path, "work", "/never"])
    running = start_recording(xanalyze, *files, "-p", pid)
    board.run("echo f >/proc/sysrq-trigger")
    said = running.wait(1).stderr
    assert "the board ran out of memory, and its kernel killed the agent" in said
    assert "lost the connection" not in said and info(xanalyze)["samples"]
    board.run(["kill", "-0", pid])
