"""What the agent spares itself: waking while nothing happens, and reading the kernel's symbols again."""

import pytest

from boards.recording import AWAIT_WAKE_UP, agent_wake_ups, folded, info

KEPT_SYMBOLS = "/tmp/.xanalyze-root/xagent.kernel"
COPY = "dd if=/dev/zero of=/dev/null bs=64k count=1000"
# So few and so small that they never fill enough of a ring to wake the agent.
SPARSE = ["-F", 99, "--stack-size", 1024]


@pytest.fixture
def sleeper(board, board_dir):
    """A shell that works for a moment at each line that its FIFO gets."""
    board.run(["mkfifo", f"{board_dir}/lines"])
    work = "i=0; while [ $i -lt 9000 ]; do i=$((i + 1)); done"
    return board.spawn(["sh", "-c", f"while read line <{board_dir}/lines; do {work}; done"])


@pytest.mark.slow
def test_a_sleeping_process_seldom_wakes_the_agent(board, sleeper, xanalyze):
    running = xanalyze.start("record", "-p", sleeper)
    assert agent_wake_ups(board, 4) <= 2
    board.run(["kill", sleeper])
    running.wait()


@pytest.mark.slow
def test_a_sample_or_an_exit_ends_a_long_rest(board, board_dir, sleeper, xanalyze):
    """Each wait is for less than is left of the rest."""
    spool = f"{board_dir}/spool"
    xanalyze("record", *SPARSE, "-p", sleeper, "--detach", "-o", spool)
    assert agent_wake_ups(board, 5) <= 1 / 5
    board.run(f"{AWAIT_WAKE_UP} size=$(stat -c %s {spool}); echo >{board_dir}/lines; "
              f"timeout 3 sh -c \"while [ \\$(stat -c %s {spool}) = $size ]; do usleep 100000; done\"")
    board.run(f"sleep 2; {AWAIT_WAKE_UP} kill -KILL {sleeper}; "
              "timeout 3 sh -c 'while pidof xagent; do usleep 100000; done'")
    xanalyze("pull", spool)
    assert info(xanalyze)["samples"]


@pytest.mark.boards("x86_32")
def test_an_alarm_does_not_set_itself_off(board_dir, xanalyze):
    """On whole CPUs, the return from the agent's signal handler is a system call that is traced too."""
    script = f"usleep 900000; mkdir {board_dir}/made; grep SigBlk /proc/self/status"
    result = xanalyze("trace", "-a", "--syscalls=mkdir,mkdirat", "--", "sh", "-c", script)
    assert f"{board_dir}/made" in result.stdout
    assert "SigBlk:\t0000000000000000" in result.stdout


@pytest.mark.boards("x86_32")
def test_the_kernels_symbols_are_kept_until_its_code_changes(board, xanalyze):
    def kept_after_recording():
        xanalyze("record", "--sysroot", board.sysroot, "--", *COPY.split())
        assert any(";vfs_read" in stack for stack in folded(xanalyze))
        return board.run(f"stat -c '%a %i %s' {KEPT_SYMBOLS}").stdout.split()

    first = kept_after_recording()
    assert first[0] == "600" and kept_after_recording() == first
    board.run(f"truncate -s 300000 {KEPT_SYMBOLS}")
    assert kept_after_recording()[2] == first[2]
    board.run("rmmod overlay")
    try:
        assert int(kept_after_recording()[2]) < int(first[2])
    finally:
        board.run("modprobe overlay")
    assert int(kept_after_recording()[2]) == pytest.approx(int(first[2]), abs=200)
