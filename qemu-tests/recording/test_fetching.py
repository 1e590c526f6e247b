"""Files travel after the recording, and those that vanish meanwhile still arrive."""

import re
from collections import Counter

import pytest

from boards.process import wait_until
from boards.recording import folded, info, start_recording


@pytest.fixture
def program(compile):
    """With its symbols, so only the board can name its functions. It is static, so it is the only file."""
    return compile("burdens.c", flags=["-pthread", "-static"]).unstripped


def cached_binaries(xanalyze):
    """In the order of their arrival."""
    paths = [path for path in xanalyze.cache.glob("xanalyze/binaries/*") if not path.suffix]
    return [path.read_bytes() for path in sorted(paths, key=lambda path: path.stat().st_mtime_ns)]


def is_named(xanalyze):
    return any("main;work_until" in stack for stack in folded(xanalyze))


def lead_of(xanalyze, name):
    """How many more samples that file has than any other, while no file is at hand to name them."""
    counts = Counter()
    for stack, count in folded(xanalyze).items():
        counts.update(dict.fromkeys(re.findall(r"\[([^;]+)\+0x\w+]", stack)[-1:], count))
    return counts.pop(name, 0) - max(counts.values(), default=0)


def agent_has_open(pattern):
    return f"ls -l /proc/$(pidof xagent)/fd | grep -q '{pattern}'"


@pytest.mark.boards("x86_32")
@pytest.mark.every_arch
def test_no_file_travels_until_the_end_and_the_hottest_is_first(board, board_dir, compile, xanalyze):
    program = compile("burdens.c", flags=["-pthread"]).unstripped
    remote = board.push(program, f"{board_dir}/burdens")
    script = f"i=0; while [ $i -lt 300 ]; do i=$((i + 1)); done; exec {remote} work /never"
    running = start_recording(xanalyze, "--", "sh", "-c", script)
    wait_until(lambda: lead_of(xanalyze, "burdens") > 200, "the program to be the hottest by far")
    assert not list(xanalyze.cache.glob("xanalyze/binaries/*"))
    running.interrupt()
    running.wait()
    arrived = cached_binaries(xanalyze)
    assert len(arrived) > 1 and arrived[0] == program.read_bytes() and is_named(xanalyze)


@pytest.mark.boards("x86_32")
@pytest.mark.every_arch
def test_a_file_system_can_be_unmounted_and_its_program_is_still_named(board, board_dir, program, xanalyze):
    disk = f"{board_dir}/disk"
    board.run(f"mkdir {disk} && mount -t tmpfs none {disk}")
    try:
        remote = board.push(program, f"{disk}/burdens")
        script = f"{remote} work {board_dir}/end; exec sleep 1000"
        running = start_recording(xanalyze, "--sysroot", board.sysroot, "--", "sh", "-c", script)
        board.wait_until(f"stat -L -c %s /proc/$(pidof xagent)/fd/* | grep -qx {program.stat().st_size}")
        board.write(f"{board_dir}/end", "")
        board.wait_until("! pidof burdens")
        board.run(["umount", disk])
    finally:
        board.run(["umount", "-l", disk], status=None)
    running.interrupt()
    assert "cannot fetch" not in running.wait().stderr and is_named(xanalyze)


@pytest.mark.slow
@pytest.mark.boards("x86_32")
def test_a_deleted_file_is_fetched_at_once_and_its_space_is_freed(board, board_dir, compile, xanalyze):
    program = compile("burdens.c", flags=["-pthread"]).unstripped
    remote = board.push(program, "/opt/burdens")
    script = f"{remote} work {board_dir}/end; rm {remote}; exec sleep 1000"
    running = start_recording(xanalyze, "--sysroot", board.sysroot, "--", "sh", "-c", script)
    board.wait_until(agent_has_open(remote))
    board.write(f"{board_dir}/end", "")
    board.wait_until(f"! {agent_has_open(remote)}")
    wait_until(lambda: program.read_bytes() in cached_binaries(xanalyze), "the deleted file")
    assert running.process.poll() is None
    running.interrupt()
    running.wait()


@pytest.mark.slow
@pytest.mark.boards("x86_32")
def test_ctrl_c_keeps_the_files_that_have_come(board, board_dir, compile, xanalyze):
    """The shell is padded, so that it never arrives in time."""
    program = compile("burdens.c", flags=["-pthread"]).unstripped
    remote, shell = board.push(program, f"{board_dir}/burdens"), f"{board_dir}/sh"
    board.run(f"cp /bin/busybox {shell} && truncate -s 2000M {shell}")
    script = f"i=0; while [ $i -lt 300 ]; do i=$((i + 1)); done; exec {remote} work /never"
    running = xanalyze.start("record", "--duration", "2s", "--", shell, "-c", script)
    wait_until(lambda: program.read_bytes() in cached_binaries(xanalyze), "the first file")
    running.interrupt()
    said = running.wait().stderr
    assert re.search(r"not fetched.*--sysroot", said, re.DOTALL) and "Recorded " in said
    assert info(xanalyze)["finished"] and not list(xanalyze.cache.rglob("*.partial-*"))
    assert program.read_bytes() in cached_binaries(xanalyze)


@pytest.mark.boards("x86_32")
def test_files_arrive_although_the_agent_was_killed(board, board_dir, program, xanalyze):
    pid = board.spawn([board.push(program, f"{board_dir}/burdens"), "work", "/never"])
    running = start_recording(xanalyze, "-p", pid)
    board.run("kill -KILL $(pidof xagent)")
    said = running.wait(1).stderr
    assert "its agent was killed" in said and "memory" not in said and is_named(xanalyze)


@pytest.mark.slow
@pytest.mark.boards("x86_32")
def test_a_live_view_fetches_at_a_bounded_share_of_the_cpu(board, board_dir, compile, xanalyze):
    """The C library is padded with 2 GB of zeros, so the board could be busy with it for the whole trace."""
    program = compile("burdens.c", flags=["-pthread"])
    remote, library = board.push(program, f"{board_dir}/burdens"), f"{board_dir}/libc.so.6"
    board.run(f"cp /lib/*/libc.so.6 {library} && truncate -s 2000M {library}")
    pid = board.spawn(["env", f"LD_LIBRARY_PATH={board_dir}", remote, "tick", "/never"])
    running = xanalyze.start("trace", "-g", "-x", remote, "--debug-dir", program.debug_dir, "tick", "-p", pid)
    wait_until(lambda: list(xanalyze.cache.rglob("*.partial-*")), "the fetch to begin")
    note = "cut -d' ' -f1 /proc/uptime /proc/$agent/schedstat /proc/$server/schedstat"
    before, after = board.run("agent=$(pidof xagent); server=$(cut -d' ' -f4 /proc/$agent/stat); "
                              f"{note}; echo and; sleep 3; {note}").stdout.split("and")
    elapsed, *cpu_ns = (float(new) - float(old) for old, new in zip(before.split(), after.split()))
    print(f"{sum(cpu_ns) / 1e9 / elapsed:.1%} of a CPU")
    assert list(xanalyze.cache.rglob("*.partial-*")) and sum(cpu_ns) / 1e9 < elapsed / 2
    board.run(["kill", pid])
    wait_until(lambda: running.interrupt() or running.process.poll() is not None, "the trace to end")
