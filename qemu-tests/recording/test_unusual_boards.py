"""Recording on boards unlike the usual ones: for real where QEMU can, and otherwise under pretend.c."""

import re

import pytest

from boards.process import run_tool, wait_until
from boards.recording import folded, info, kernel_setting, samples_by, start_recording
from boards.runner import PROGRAM
from boards.unusual import (DEBUGFS_ONLY, NO_TRACEFS, agent_under, agent_with_mounts, offline, set_online,
                            without_uprobes)

pytestmark = pytest.mark.slow
on_arm64 = pytest.mark.boards("arm64")

SPIN = "i=0; while [ $i -lt 5000 ]; do i=$((i+1)); done"
ON_EACH_CPU = ["--", "sh", "-c", f"for mask in 1 2; do taskset $mask sh -c '{SPIN}'; done"]
FOREVER = ["sh", "-c", "while :; do :; done"]


@pytest.fixture(scope="module")
def pretend(board, compile):
    path = board.push(compile("pretend.c"))
    yield lambda kind: agent_under(f"{path} {kind}")
    board.run(["rm", path])


@pytest.fixture
def traced(board, board_dir, compile):
    """The arguments of a trace with three hits."""
    path = board.push(compile("traced.c").unstripped, f"{board_dir}/traced")
    return ["-x", path, "handle id", "--", path, "call", "3"]


def cpus_sampled(xanalyze):
    return {int(cpu.strip("[]")) for cpu in samples_by(xanalyze, "cpu")}


@on_arm64
@pytest.mark.parametrize("kind, rate, fault", [("silent-pmu", [], "never interrupts"),
                                               ("silent-pmu", ["-c", "10000"], "never interrupts"),
                                               ("stuck-pmu", [], "never counts")])
def test_faulty_pmu_is_an_error_after_the_command_has_finished(board, pretend, xanalyze, kind, rate, fault):
    result = xanalyze("record", *pretend(kind), "-e", "cycles", *rate, "--", "sh", "-c",
                      f"{SPIN}; {SPIN}; echo done", status=1)
    assert result.stdout == "done\n" and fault in result.stderr and "try -e cpu-clock" in result.stderr
    assert not list(xanalyze.cwd.iterdir())


@on_arm64
def test_silent_pmu_ends_an_endless_recording_but_an_idle_program_does_not(board, pretend, xanalyze):
    options = ["record", *pretend("silent-pmu"), "-e", "cycles", "-p"]
    idle = board.spawn("sleep 1000")
    board.wait_until(f"grep -q '(sleep) S' /proc/{idle}/stat")
    assert "Recorded 0 samples" in xanalyze(*options, str(idle), "--duration", "1500ms").stderr
    assert "never interrupts" in xanalyze(*options, str(board.spawn(FOREVER)), status=1).stderr


@on_arm64
@pytest.mark.parametrize("kind, cpus", [("pmu-types", {0, 1}), ("pmu-on-cpu-0", {0})])
def test_two_kinds_of_pmu(board, pretend, xanalyze, kind, cpus):
    said = xanalyze("record", *pretend(kind), "-e", "cycles", *ON_EACH_CPU).stderr
    assert cpus_sampled(xanalyze) == cpus
    assert ("cycles is not sampled on 1 of 2 CPUs, such as CPU 1" in said) == (cpus == {0})


@on_arm64
@pytest.mark.parametrize("kind", ["cortex-a9", "cortex-a9-before-5.1"])
def test_counter_that_cannot_leave_out_the_kernel(board, pretend, xanalyze, kind):
    record = ["record", *pretend(kind), "-e", "cycles", "--", "sh", "-c", SPIN]
    xanalyze(*record)
    assert info(xanalyze)["samples"] and "cycles counts" in xanalyze("doctor", *pretend(kind)).stdout

    guest = ["--board", board.guest_dest]
    with kernel_setting(board, "perf_event_paranoid", 2):
        assert "perf_event_paranoid to 1" in xanalyze(record[0], *guest, *record[1:], status=1).stderr
        assert re.search(r"missing +counters .*programs alone.*\n.*perf_event_paranoid to 1",
                         xanalyze("doctor", *guest, *pretend(kind)).stdout)


@on_arm64
@pytest.mark.parametrize("watches_all", [False, True])
def test_cpu_that_comes_and_goes(board, xanalyze, watches_all):
    """Each program runs only on the second CPU, and only after that has come online once more."""
    shell = board.spawn(["sh", "-c", "while :; do [ -e /tmp/next ] && . /tmp/next; done"])

    def is_sampled(name):
        board.write("/tmp/next.new", f"rm /tmp/next; taskset 2 sh -c 'printf {name} >/proc/$$/comm; {SPIN}'")
        board.run("mv /tmp/next.new /tmp/next")
        board.wait_until("[ ! -e /tmp/next ]")
        lines = xanalyze("script", "-F", "comm,cpu", status=None).stdout
        return re.search(rf"{name} +\[0*1]", lines)

    with offline(board, 1):
        running = start_recording(xanalyze, "-F", "99", "--stack", "none",
                                  *(["-a"] if watches_all else ["-p", str(shell)]))
    for name in "first", "second":
        wait_until(lambda: is_sampled(name), f"samples of {name}")
        set_online(board, 1, False)
        set_online(board, 1, True)
    running.interrupt()
    assert ("CPU 1 has come online" in running.wait().stderr) == watches_all


@on_arm64
def test_probes_with_the_first_cpu_offline(board, traced, xanalyze):
    with offline(board, 0):
        assert re.findall(r"id=(\d)", xanalyze("trace", *traced).stdout) == ["0", "1", "2"]


@on_arm64
def test_tracefs_only_under_debugfs(board, traced, xanalyze):
    hits = xanalyze("trace", *agent_with_mounts(DEBUGFS_ONLY), *traced).stdout
    assert re.findall(r"id=(\d)", hits) == ["0", "1", "2"]


@on_arm64
def test_no_tracefs_or_no_uprobes(board, traced, xanalyze):
    no_tracefs = agent_with_mounts(NO_TRACEFS)
    assert "CONFIG_FTRACE" in xanalyze("trace", *no_tracefs, *traced, status=1).stderr
    said = xanalyze("record", *no_tracefs, "--off-cpu", "--", "sh", "-c", SPIN).stderr
    assert re.search("no wakers: .*CONFIG_FTRACE", said) and info(xanalyze)["samples"]
    with without_uprobes(board) as options:
        assert "CONFIG_UPROBE_EVENTS" in xanalyze("trace", *options, *traced, status=1).stderr


@pytest.mark.boards("arm64", "arm64-16k")
def test_user_with_little_locked_memory(board, board_dir, compile, xanalyze):
    program = board.push(compile("places.c").unstripped, f"{board_dir}/places")
    record = ["record", "--board", board.guest_dest, *agent_under("", "ulimit -l 0"), "--", program]
    with kernel_setting(board, "perf_event_paranoid", 3):
        assert "perf_event_paranoid is 3" in xanalyze(*record, status=1).stderr
    with kernel_setting(board, "perf_event_paranoid", 2):
        assert "rings of only 256 KiB" in xanalyze(*record).stderr
        with kernel_setting(board, "perf_event_mlock_kb", 16):
            assert "raise kernel.perf_event_mlock_kb" in xanalyze(*record, status=1).stderr
    assert any(";main;" in stack and "leaf" in stack for stack in folded(xanalyze))


@on_arm64
def test_read_only_root_and_noexec_tmp(board, xanalyze):
    board.run("rm -rf /tmp/.xanalyze-root; mount -o remount,noexec /tmp && mount -o remount,bind,ro /")
    try:
        board.run("touch /var/tmp/file", status=1)
        result = xanalyze("record", "--", "sh", "-c", f"{SPIN}; readlink /proc/$PPID/exe")
    finally:
        board.run("mount -o remount,bind,rw /; mount -o remount,exec /tmp; rm -rf /dev/shm/.xanalyze-root")
    assert result.stdout == "/dev/shm/.xanalyze-root/xagent\n" and info(xanalyze)["samples"]


@on_arm64
def test_summary_gives_the_rates_asked_and_achieved(board, xanalyze):
    spin = ["--stack", "none", "--", "sh", "-c", SPIN]
    with kernel_setting(board, "perf_event_max_sample_rate", 100):
        assert "999 Hz asked, 100 Hz allowed" in xanalyze("record", "-F", "999", *spin).stderr
        said = xanalyze("record", "-c", "500000", *spin).stderr
    # The kernel lets two samples through in each tick, which is 4 ms; a pause counts for at most 10 ms.
    assert 90 <= int(re.search(r"2000 Hz asked, about (\d+) Hz achieved", said)[1]) < 2000


def test_arm64_agent_can_be_loaded_with_64_kib_pages():
    headers = run_tool("readelf", "-lW", PROGRAM.parent / "xagent-arm64").decode()
    assert {line.split()[-1] for line in headers.splitlines() if "LOAD" in line} == {"0x10000"}


@pytest.mark.boards("arm64", "x86_64")
def test_a_shell_that_is_told_of_a_32_bit_kernel(board, board_dir, compile, xanalyze, tmp_path):
    ssh = tmp_path / "in-linux32"
    ssh.write_text(f'#!/bin/bash\nexec {board.ssh} "$1" "linux32 sh -c ${{2@Q}}"\n')
    ssh.chmod(0o755)
    program = board.push(compile("places.c").unstripped, f"{board_dir}/places")
    said = xanalyze("record", "--ssh", ssh, "--", "sh", "-c", f"uname -m; {program}").stdout
    assert said.split()[0] == {"arm64": "armv8l", "x86_64": "i686"}[board.arch]
    assert info(xanalyze)["arch"] == board.arch
    assert any(";main;" in stack and "leaf" in stack for stack in folded(xanalyze))
