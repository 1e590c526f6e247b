"""What a recording costs a board, and what happens when the board has no CPU or memory to spare."""

import re
import struct

import pytest

from boards.crafted import CODE, perf_event, perf_pipe, perf_record
from boards.process import wait_until
from boards.recording import folded, info, kernel_setting, report, samples_by, start_recording
from boards.unusual import agent_under


@pytest.fixture
def burdens(board, board_dir, compile):
    """Its path on the board, and the flags that find its files."""
    program = compile("burdens.c", flags=["-pthread"])
    return board.push(program, f"{board_dir}/burdens"), ["--debug-dir", program.debug_dir, "--sysroot",
                                                         board.sysroot]


@pytest.mark.boards("x86_32")
@pytest.mark.every_arch
def test_the_summary_gives_the_cpu_time_that_the_kernel_counts(board, burdens, xanalyze):
    """The command reads the same two clocks, within the recording."""
    path, files = burdens
    note = "cut -d' ' -f1 /proc/$PPID/schedstat /proc/$(cut -d' ' -f4 /proc/$PPID/stat)/schedstat"
    script = f"{note}; timeout 2 {path} work /never; head -c 300000 /bin/busybox >&2; sleep 0.3; {note}"
    result = xanalyze("record", *files, "--", "sh", "-c", script)
    shares = re.search(r"Cost: the agent took (.*)% of one CPU, and its SSH server (.*)%\.\n", result.stderr)
    counted, duration = [int(ns) / 1e9 for ns in result.stdout.split()], info(xanalyze)["duration"]
    for share, before, after in zip(shares.groups(), counted[:2], counted[2:], strict=True):
        assert float(share) / 100 * duration == pytest.approx(after - before, rel=0.5, abs=0.05)
        assert float(share) > 0


@pytest.mark.slow
@pytest.mark.boards("x86_32")
@pytest.mark.every_arch
def test_real_time_threads_are_named_as_the_cause_of_a_loss(burdens, xanalyze):
    path, files = burdens
    running = xanalyze.start("record", *files, "--", path, "realtime", 100_000)
    running.wait_for("real-time priority")
    running.interrupt()
    said = running.wait().stderr
    assert "burdens runs at the real-time priority 30" in said and "--realtime 31" in said
    losses = info(xanalyze)["losses"]
    assert losses["starved"] > losses["sample-ring"]
    assert "--realtime" in xanalyze("report").stdout


@pytest.mark.boards("x86_32")
@pytest.mark.every_arch
def test_a_real_time_agent_is_not_starved_and_its_command_is_not_real_time(burdens, xanalyze):
    path, files = burdens
    script = f"cut -d' ' -f40,41 /proc/$PPID/stat /proc/$$/stat; exec {path} realtime 1500"
    result = xanalyze("record", *files, "-r", 31, "--", "sh", "-c", script)
    facts = info(xanalyze)
    assert result.stdout.splitlines() == ["31 1", "0 0", "done"]
    assert facts["samples"] > 10 * facts["lost"]


@pytest.mark.slow
@pytest.mark.boards("x86_32")
def test_a_real_time_priority_that_is_refused_is_an_error(board, xanalyze):
    assert "1 to 99" in xanalyze("record", "-r", 100, "--", "true", status=2).stderr
    with kernel_setting(board, "perf_event_paranoid", 2):
        result = xanalyze("record", "--board", board.guest_dest, "-r", 1, "--", "echo", "ran", status=1)
    assert "--realtime needs root" in result.stderr and not result.stdout


@pytest.mark.boards("x86_32")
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


@pytest.mark.boards("x86_32")
@pytest.mark.every_arch
def test_an_agent_that_is_killed_for_memory_says_so(board, burdens, xanalyze):
    """The key makes the kernel choose a victim, as it does when no memory is left."""
    path, files = burdens
    pid = board.spawn([path, "work", "/never"])
    xanalyze.env.update(board.environment)  # The second agent then needs a login of its own.
    running = start_recording(xanalyze, *files, "-p", pid)
    board.run("echo f >/proc/sysrq-trigger")
    said = running.wait(1).stderr
    assert "the board ran out of memory, and its kernel killed the agent" in said
    assert "lost the connection" not in said and info(xanalyze)["samples"]
    board.run(["kill", "-0", pid])


THREADS = 70


@pytest.fixture
def little_memory(board, board_dir):
    """Makes the agent see 4 MiB as available, which with --off-cpu is enough for about 40 threads."""
    meminfo = board.write(f"{board_dir}/meminfo", "MemTotal: 65536 kB\nMemAvailable: 4096 kB\n")
    board.run(["mount", "--bind", meminfo, "/proc/meminfo"])
    yield
    board.run("umount /proc/meminfo")


LIGHT = ["--off-cpu", "-F", 99, "--stack-size", 2048]


def start_threads(board, board_dir, path, user="root"):
    output = f"{board_dir}/output"
    command = f"exec {path} threads {THREADS} {board_dir}/end"
    pid = board.spawn(["su", user, "-c", command], output=output)
    board.wait_until(["grep", "started", output])
    return pid


@pytest.mark.boards("arm64", "arm32", "x86_32")
def test_too_many_threads_are_recorded_by_whole_cpus(board, board_dir, burdens, little_memory, xanalyze):
    path, files = burdens
    pid = start_threads(board, board_dir, path)
    board.spawn(["sh", "-c", "while :; do usleep 50000; done"])
    running = start_recording(xanalyze, *files, *LIGHT, "-p", pid)
    for_deaths = 3 * board.spec.cpu_count
    assert int(board.run("ls /proc/$(pidof xagent)/fd | wc -l").stdout) - for_deaths < 40
    wait_until(lambda: any("main;work_until" in stack for stack in folded(xanalyze)), "its samples")
    board.write(f"{board_dir}/end", "")
    assert "watches whole CPUs instead" in running.wait().stderr
    assert set(samples_by(xanalyze, "pid", "--event", "cpu-clock")) == {str(pid)}
    assert [process["pid"] for process in report(xanalyze, "--processes")["processes"]] == [pid]


@pytest.mark.slow
@pytest.mark.boards("x86_32")
def test_one_thread_of_too_many_is_recorded_alone(board, board_dir, burdens, little_memory, xanalyze):
    path, files = burdens
    pid = start_threads(board, board_dir, path)
    idle = max(map(int, board.run(f"ls /proc/{pid}/task").stdout.split()))
    said = xanalyze("record", *files, *LIGHT, "-t", idle, "--duration", "500ms").stderr
    assert "watches whole CPUs instead" in said and "Recorded 1 sample " in said
    assert xanalyze("script", "-F", "tid,event").stdout.split() == [str(idle), "first-waits:"]


@pytest.mark.boards("arm64", "arm32", "x86_32")
def test_threads_that_start_later_are_budgeted_too(board, board_dir, burdens, little_memory, xanalyze):
    path, files = burdens
    running = xanalyze.start("record", *files, *LIGHT, "--", path, "threads", THREADS, f"{board_dir}/end")
    running.wait_for("watches whole CPUs instead")
    running.wait_for("threads started")
    wait_until((xanalyze.cwd / "profile.xrec").exists, "the first samples")
    wait_until(lambda: any("main;work_until" in stack for stack in folded(xanalyze)), "its samples")
    board.write(f"{board_dir}/end", "")
    assert running.wait().stdout == "threads started\ndone\n" and info(xanalyze)["finished"]
    assert len(samples_by(xanalyze, "pid", "--event", "cpu-clock")) == 1


@pytest.mark.slow
@pytest.mark.boards("x86_32")
def test_too_many_threads_without_privilege(board, board_dir, burdens, little_memory, xanalyze):
    """It refuses a process that has them, and lets a command that starts them run on."""
    path, files = burdens
    record = ["record", "--board", board.guest_dest, *files, *LIGHT]
    pid = start_threads(board, board_dir, path, user="guest")
    with kernel_setting(board, "perf_event_paranoid", 1):
        said = xanalyze(*record, "-p", pid, "--duration", "1s", status=1).stderr
        assert f"events for {THREADS + 1} threads need too much memory" in said and "--sudo" in said
        running = xanalyze.start(*record, "--", path, "threads", THREADS, f"{board_dir}/end")
        running.wait_for("the recording ends here")
        board.write(f"{board_dir}/end", "")
        assert running.wait().stdout == "threads started\ndone\n" and info(xanalyze)["finished"]


@pytest.mark.slow
@pytest.mark.boards("x86_32")
def test_an_old_kernel_that_hides_the_last_loss_gets_a_notice(board, board_dir, burdens, compile, xanalyze):
    """The ring fills while the agent is stopped, and the program ends before it has room again."""
    path, files = burdens
    pretend = board.push(compile("pretend.c"), f"{board_dir}/pretend")
    pid = board.spawn([path, "work", f"{board_dir}/end"])
    running = start_recording(xanalyze, *agent_under(f"{pretend} linux-4.4"), *files, "-p", pid)
    board.run(f"kill -STOP $(pidof xagent); sleep 2; touch {board_dir}/end; "
              f"while [ -e /proc/{pid} ]; do usleep 10000; done; kill -CONT $(pidof xagent)")
    assert "more samples may be lost than are counted" in running.wait().stderr
