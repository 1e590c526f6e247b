"""What record watches, with which events, and what it says of samples that it could not take."""

import re

import pytest

from boards.compiler import WORKLOADS
from boards.elf import build_id
from boards.process import wait_until
from boards.recording import agent_peak_kib, info, kernel_setting, samples_by, start_recording


@pytest.fixture
def workers(board, board_dir, compile):
    """The pid of workers.c, which prints to `log` in board_dir."""
    pid = board.spawn([board.push(compile("workers.c"), f"{board_dir}/workers")], output=f"{board_dir}/log")
    board.wait_until(f"[ $(wc -l <{board_dir}/log) = 2 ]")
    return pid


def test_command_gets_its_arguments_and_gives_its_output_and_status(board, xanalyze):
    words = ["two words", "", "it's", '"quoted"', "$HOME `id` $(id)", "line\nbreak", "*", "back\\", "-p", "é"]
    script = r'printf "%s\0" "$@"; seq 30000; echo complaint >&2; exit 7'
    result = xanalyze("record", "--", "sh", "-c", script, "sh", *words, status=7)
    assert result.stdout == "".join(f"{word}\0" for word in words) + "".join(
        f"{number}\n" for number in range(1, 30001))
    assert result.stderr.startswith("complaint\nRecorded ")
    assert info(xanalyze)["finished"]


@pytest.mark.boards("x86_32")
def test_command_killed_by_a_signal_gives_the_status_that_a_shell_would(board, xanalyze):
    xanalyze("record", "--", "sh", "-c", "kill -USR1 $$", status=128 + 10)


@pytest.mark.boards("x86_32")
def test_daemon_is_followed_and_may_print_afterwards(board, board_dir, xanalyze):
    daemon = f"echo $$ >{board_dir}/pid; while [ -d {board_dir} ]; do echo chatter; : >{board_dir}/beat; done"
    running = start_recording(xanalyze, "--", "sh", "-c", 'setsid sh -c "$0" & echo parent $$', daemon)
    running.wait_for("parent")
    parent = re.search(r"parent (\d+)", running.output().stdout)[1]
    board.wait_until(f"[ ! -e /proc/{parent} ] && [ -s {board_dir}/pid ]")
    pid = board.read(f"{board_dir}/pid").decode().strip()
    wait_until(lambda: samples_by(xanalyze, "pid")[pid] >= 50, "samples of the daemon")
    running.interrupt()
    running.wait()
    for _ in range(2):
        board.run(f"rm {board_dir}/beat")
        board.wait_until(f"[ -e {board_dir}/beat ]", timeout=60)
    board.run(f"kill {pid}")
    board.wait_until("! pidof xagent")


def test_process_is_followed_with_its_threads_and_children(board, board_dir, compile, workers, xanalyze):
    program = compile("workers.c")
    board.write(f"{board_dir}/workers", "another build, installed while the first one runs")
    running = start_recording(xanalyze, "-p", workers)
    board.run(f"kill -USR1 {workers}")
    wait_until(lambda: {"first", "second", "late", "child"} <= set(samples_by(xanalyze, "comm")),
               "samples of every thread")
    board.run(f"kill -USR2 {workers}")
    running.wait()

    facts = info(xanalyze)
    modules = {module["path"].rsplit("/")[-1]: module for module in facts["modules"]}
    assert facts["finished"] and modules["workers"]["found"] and modules["libc.so.6"]["found"]
    assert modules["workers"]["build_id"] == build_id(program.stripped)
    assert modules["libc.so.6"]["build_id"] == build_id(next(board.sysroot.glob("lib/*/libc.so.6")))
    folded = xanalyze("export", "--format", "folded", "--debug-dir", program.debug_dir).stdout
    for name in "first", "second", "late":
        assert re.search(rf"^{name};[^:\n]*;spin[; ]", folded, re.MULTILINE)
    # The kernel's copy may end at a stack page that the child has not touched since the fork.
    assert re.search(r"^child;(_start|\[cut: stack-unreadable]).*;spin[; ]", folded, re.MULTILINE)


@pytest.mark.boards("arm64")
def test_process_by_name_for_a_duration(board, workers, xanalyze):
    xanalyze("record", "-p", "workers", "--duration", "1500ms")
    assert set(samples_by(xanalyze, "pid")) == {str(workers)}
    assert info(xanalyze)["duration"] >= 1.5
    board.run(f"kill -0 {workers}")


@pytest.mark.boards("x86_32")
def test_thread_alone(board, board_dir, workers, xanalyze):
    tid = re.search(r"second (\d+)", board.read(f"{board_dir}/log").decode())[1]
    running = start_recording(xanalyze, "-t", tid)
    wait_until(lambda: info(xanalyze)["samples"] >= 50, "50 samples")
    running.interrupt()
    running.wait()
    assert set(samples_by(xanalyze, "tid")) == {tid}


@pytest.mark.slow
def test_whole_system_has_the_kernel_s_own_names(board, workers, xanalyze):
    xanalyze("record", "-a", "-F", "199", "--", "sh", "-c", "dd if=/dev/zero of=/dev/null bs=64k count=5000")
    assert {"first", "second", "dd"} <= set(samples_by(xanalyze, "comm"))
    starts = {}
    for line in board.run("grep -i ' [tw] ' /proc/kallsyms").stdout.splitlines():
        address, _, name, *_ = line.split()
        starts.setdefault(name, set()).add(int(address, 16))
    text = xanalyze("script", "-F", "ip,sym,symoff,dso").stdout
    frames = re.findall(r"([0-9a-f]+) (\S+)\+0x([0-9a-f]+) \(\[kernel", text)
    assert len(frames) >= 0.99 * text.count("([kernel") and "vfs_read" in {name for _, name, _ in frames}
    assert [frame for frame in frames if int(frame[0], 16) - int(frame[2], 16) not in starts[frame[1]]] == []


def test_task_records_and_the_vdso(board, board_dir, compile, xanalyze):
    remote = board.push(compile("places.c"), f"{board_dir}/places")
    parent, child = xanalyze("record", "--", remote).stdout.split()
    text = xanalyze("script", "-F", "tid", "--show-task-events").stdout
    thread = re.search(rf"FORK\({parent}:(\d+)\)", text)[1]
    records = re.findall(r"PERF_RECORD_(.*)", text)
    assert sorted(records) == sorted([
        f"COMM exec: places:{parent}/{parent}", f"FORK({parent}:{thread}):({parent}:{parent})",
        rf"COMM: [net 0]; <b>\x1b\xff:{parent}/{thread}", f"EXIT({parent}:{thread})",
        f"FORK({child}:{child}):({parent}:{parent})", f"COMM: child:{child}/{child}",
        f"EXIT({child}:{child})", f"EXIT({parent}:{parent})"])
    assert [module["found"] for module in info(xanalyze)["modules"] if module["path"] == "[vdso]"] == [True]


def test_several_events_and_every_hit_of_a_tracepoint(board, xanalyze):
    """With such short stacks, the rings hold the whole run."""
    xanalyze("record", "-e", "page-faults,sched:sched_process_exec", "-e", "cpu-clock", "--stack-size", "256",
             "--", "sh", "-c", "for i in 1 2 3 4 5; do /bin/true; done; :")
    counts = {event["name"]: event["samples"] for event in info(xanalyze)["events"]}
    assert list(counts) == ["page-faults", "sched:sched_process_exec", "cpu-clock"]
    assert counts["sched:sched_process_exec"] == 6 and counts["page-faults"] and counts["cpu-clock"]


def test_a_command_starts_with_its_exec(board, xanalyze):
    """The kernel starts the events, then passes this tracepoint, and only then tells of the exec."""
    xanalyze("record", "-e", "task:task_rename", "--stack", "none", "--",
             "sh", "-c", "printf renamed >/proc/self/comm")
    assert samples_by(xanalyze, "comm") == {"sh": 1}
    assert re.search(r" sh > renamed \(from its exec\)$", xanalyze("report", "--processes").stdout, re.M)


@pytest.mark.boards("x86_32")
def test_count_without_stacks(board, xanalyze):
    xanalyze("record", "-e", "syscalls:sys_enter_write", "-c", "10", "--stack", "none", "--",
             "taskset", "1", "dd", "if=/dev/zero", "of=/dev/null", "count=1000")
    assert samples_by(xanalyze, "period") == {"10": 100}
    assert info(xanalyze)["events"][0]["stack"] == "none"
    lines = xanalyze("export", "--format", "folded").stdout.splitlines()
    assert lines and all(line.count(";") == 1 for line in lines)


@pytest.mark.boards("x86_32")
def test_rate_limit_lowers_a_frequency_and_throttles_a_period(board, xanalyze):
    spin = ["--", "sh", "-c", "i=0; while [ $i -lt 10000 ]; do i=$((i+1)); done"]
    with kernel_setting(board, "perf_event_max_sample_rate", 100):
        lowered = xanalyze("record", "-F", "999", "-o", "lowered.xrec", *spin)
        throttled = xanalyze("record", "-c", "1000000", *spin)
    assert "at 100 Hz, not 999 Hz" in lowered.stderr
    event, = info(xanalyze, "lowered.xrec")["events"]
    assert (event["frequency_asked"], event["frequency"]) == (999, 100) and event["samples"]
    assert "throttled" in throttled.stderr and info(xanalyze)["throttled"] > 0


def test_every_sample_that_overflows_the_ring_is_counted(board, xanalyze):
    script = "kill -STOP $PPID; dd if=/dev/zero of=/dev/null count=1000 status=none; kill -CONT $PPID"
    result = xanalyze("record", "-e", "syscalls:sys_enter_write", "--", "sh", "-c", script)
    facts = info(xanalyze)
    assert facts["lost"] == facts["losses"]["sample-ring"] > 0
    assert facts["samples"] + facts["lost"] == 1000
    assert "ring buffer was full" in result.stderr


@pytest.mark.slow
def test_agent_memory_on_the_sqlite3_run(board, board_dir, xanalyze):
    workload = board.push(WORKLOADS / "sensors.sql", f"{board_dir}/sensors.sql")
    script = f"sqlite3 :memory: <{workload} >/dev/null && cat /proc/$PPID/status /proc/$PPID/maps"
    text = xanalyze("record", "--", "sh", "-c", script).stdout
    peak = agent_peak_kib(text)
    print(f"Beside its rings on {board.name}: {peak} KiB mapped at most")
    assert peak <= 4096
