"""A watched process that a signal kills is reported, and one that ends by itself is not."""

import json
import re

import pytest

from boards.crashing import crashes
from boards.process import wait_until
from boards.recording import folded, info, start_recording
from boards.unusual import NO_TRACEFS, agent_with_mounts

BUSY = ["sh", "-c", "while :; do :; done"]


@pytest.fixture
def waiting(board, board_dir, app):
    pid = board.spawn([app, "wait"], f"{board_dir}/output")
    board.wait_until(f"grep -q ready {board_dir}/output")
    return pid


@pytest.mark.every_arch
def test_a_crash_is_in_every_view(board, app, symbols, xanalyze):
    line = r"app was killed by SIGSEGV, in parse_header < handle_packet < main \(pid \d+\)\.\n"
    said = xanalyze("record", *symbols, "--", "sh", "-c", f"ulimit -c 0; exec {app} null", status=139).stderr
    assert len(re.findall("was killed", said)) == 1 and re.search(line, said)
    assert re.search(line, xanalyze("report").stdout)
    assert "app (from its exec, killed by SIGSEGV)" in xanalyze("report", "--processes").stdout
    assert [
        each["signal"] for each in json.loads(xanalyze("report", "--processes", "--json").stdout)["processes"]
    ] == ["SIGSEGV"]
    assert [event["name"] for event in info(xanalyze)["events"]] == ["cpu-clock"]
    xanalyze("pack", "-o", "death.xpack")
    assert [(each["signal"], each["function"])
            for each in crashes(xanalyze, "death.xpack")] == [("SIGSEGV", "parse_header")]
    said = xanalyze("trace", *symbols, "--syscalls=pipe2", "--", "sh", "-c",
                    f"ulimit -c 0; {app} abort; true").stderr
    assert re.search(r"app was killed by SIGABRT, in abort < give_up < handle_packet < main", said)


@pytest.mark.parametrize("signal", ["KILL", "TERM"])
def test_the_sender_is_named(board, waiting, symbols, xanalyze, signal):
    running = start_recording(xanalyze, "-p", f"{waiting},{board.spawn(BUSY)}", *symbols)
    # The sender lives until it has been named, and no longer.
    with board.ending_spawned():
        sender = board.spawn(["sh", "-c", f"kill -{signal} {waiting}; sleep 1000; true"])
        wait_until(lambda: "was killed" in xanalyze("report").stdout, "the death to be recorded")
    running.interrupt()
    assert f"app was killed by SIG{signal}, from sh {sender} (pid {waiting}).\n" in running.wait().stderr


def test_a_signal_that_is_handled_is_no_death(board, board_dir, compile, xanalyze):
    """Its exit then kills its other threads, just as the signal would have."""
    (xanalyze.cwd / "tidy.c").write_text("""#include <pthread.h>
        #include <signal.h>
        #include <unistd.h>
        void *idle(void *unused) { for (;;) pause(); }
        int main(void) { pthread_t thread; pthread_create(&thread, 0, idle, 0); usleep(100000);
            signal(SIGTERM, _exit); raise(SIGTERM); }""")
    path = board.push(compile(xanalyze.cwd / "tidy.c"), f"{board_dir}/tidy")
    assert "killed" not in xanalyze("record", "--sysroot", board.sysroot, "--", path, status=15).stderr


@pytest.mark.slow
def test_the_oom_killer_is_named(board, app, symbols, xanalyze):
    group = "/tmp/groups/small"
    board.run(
        "mkdir -p /tmp/groups; mount -t cgroup2 none /tmp/groups; "
        "echo +memory >/tmp/groups/cgroup.subtree_control; "
        f"mkdir {group}; echo 16M >{group}/memory.max")
    try:
        said = xanalyze("record", *symbols, "--", "sh", "-c",
                        f"echo $$ >{group}/cgroup.procs; exec {app} wait 64", status=137).stderr
    finally:
        board.run(f"rmdir {group}; umount /tmp/groups")
    assert "app was killed by SIGKILL, from the OOM killer" in said


def test_without_tracepoints_a_commands_death_is_still_told(app, symbols, xanalyze):
    said = xanalyze("record", *agent_with_mounts(NO_TRACEFS), *symbols, "--", app, "null", status=139).stderr
    assert "app was killed by SIGSEGV. Its stack needs" in said


def test_a_crash_sets_a_ring_aside(board, board_dir, waiting, symbols, xanalyze):
    xanalyze("record", "-a", "--detach", "--ring", "512K", "-o", f"{board_dir}/ring")
    board.run(f"kill -ABRT {waiting}")
    board.wait_until(f"grep -q 'snapshot 1 was taken' {board_dir}/ring.log")
    said = xanalyze("pull", "--stop", *symbols, f"{board_dir}/ring").stderr
    assert "snapshot 1 was taken at" in said and "app was killed by SIGABRT, " in said


@pytest.mark.boards("arm64", "x86_32", "armv5-no-perf")
def test_sampling_by_ptrace(board, board_dir, compile, symbols, xanalyze):
    path = board.push(compile("hung.c"), f"{board_dir}/hung")
    said = xanalyze("record", "--sampler", "ptrace", *symbols, "--duration", "2s", "--", "sh", "-c",
                    f"{path} deadlock; true").stderr
    assert re.search(r"Sampling by ptrace took [\d.]+% more, and stopped a thread for .* a sample", said)
    stacks = folded(xanalyze)
    assert sum(count
               for stack, count in stacks.items() if re.fullmatch(r"spin;[^;]+;[^;]+;spin", stack)) >= max(
                   5, 0.7 * stacks.total())
    assert info(xanalyze)["events"][0]["name"] == "ptrace-clock"
    assert "does not go with --sampler ptrace" in xanalyze("record", "--sampler", "ptrace", "--off-cpu", "-a",
                                                           status=2).stderr
