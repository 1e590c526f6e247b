"""Installing and removing probes, following processes, and timing calls."""

import os
import re
import signal
import sys
from collections import Counter

import pytest

from boards.elf import build_id
from boards.process import write_script
from boards.recording import info

PROBE_LIST = "/sys/kernel/tracing/uprobe_events"
UNITS = {"ns": 1e-6, "us": 1e-3, "ms": 1, "s": 1e3}


@pytest.fixture
def app(board, board_dir, compile):
    """The stripped program's path on the board, and the options that probe it."""
    program = compile("traced.c", flags=board.spec.probe_flags)
    path = board.push(program, f"{board_dir}/app")
    return path, ["--debug-dir", program.debug_dir, "-x", path]


def installed(board):
    return board.run(f"cat {PROBE_LIST} 2>/dev/null || true").stdout


def ids_in(text, name="handle"):
    return [int(value) for value in re.findall(rf" {name}: id=(\d+)$", text, re.M)]


def milliseconds(text, label):
    value, unit = re.search(rf"{label} ([\d.]+) (\w+)", text).groups()
    return float(value) * UNITS[unit]


def end_by_duration(board, running):
    running.wait()


def end_by_ctrl_c(board, running):
    running.interrupt()
    running.wait()


def end_by_dropping_the_link(board, running):
    os.kill(running.pid, signal.SIGKILL)
    board.wait_until("! pidof xagent")


@pytest.mark.own_login
@pytest.mark.parametrize("end", [end_by_duration, end_by_ctrl_c, end_by_dropping_the_link, "kill -9"])
def test_probes_are_removed_and_the_program_is_unharmed(board, board_dir, app, xanalyze, end):
    path, options = app
    pid = board.spawn([path, "serve", f"{board_dir}/stop"], output=f"{board_dir}/output")
    duration = ["--duration", "1"] if end is end_by_duration else []
    running = xanalyze.start("trace", *options, "handle id", "handle%return $retval", "-p", pid, *duration)
    running.wait_for("retval=")
    if end == "kill -9":
        board.run("kill -9 $(pidof xagent)")
        assert "agent was killed" in running.wait(status=1).stderr
        assert installed(board).count("xanalyze_") == 2
        xanalyze("trace", *options, "dispatch", "--", "true")
    else:
        end(board, running)
    assert installed(board) == ""

    ids = ids_in(running.output().stdout)
    assert ids and ids == list(range(ids[0], ids[0] + len(ids)))
    board.run(f"touch {board_dir}/stop")
    board.wait_until(f"grep -q done {board_dir}/output")
    *lines, _ = board.read(f"{board_dir}/output").decode().splitlines()
    assert lines == [f"{i} {3 * i + 1}" for i in range(len(lines))]


@pytest.mark.boards("arm64")
def test_probes_of_other_tools_and_live_agents_are_left_alone(board, board_dir, app, xanalyze):
    path, options = app
    pid = board.spawn([path, "serve", f"{board_dir}/stop"])
    first = xanalyze.start("trace", *options, "handle id", "-p", pid)
    first.wait_for("id=")
    offset = re.search(r":(0x[0-9a-f]+)", installed(board))[1]
    groups = ["other", "xanalyze", "xanalyze_1_x"]
    board.run("; ".join(f"echo p:{group}/mine {path}:{offset} >>{PROBE_LIST}" for group in groups))
    try:
        before = installed(board)
        assert len(ids_in(xanalyze("trace", *options, "handle id", "--", path, "call", "5").stdout)) == 5
        assert installed(board) == before
        end_by_ctrl_c(board, first)
        assert re.findall(r"p:(\w+)/", installed(board)) == groups
    finally:
        first.kill()
        board.run("; ".join(f"echo -:{group}/mine >>{PROBE_LIST}" for group in groups))


@pytest.mark.boards("arm64")
@pytest.mark.parametrize("spec, status, message", [
    ("handel id", 1, "handle"),
    ("handle id ->", 2, "column"),
    ("handle id if id >", 2, "column"),
    ("handle idd", 1, "idd"),
])
def test_one_bad_spec_installs_none(board, board_dir, app, xanalyze, spec, status, message):
    path, options = app
    result = xanalyze("trace", *options, "dispatch id", spec, "--", "touch", f"{board_dir}/ran",
                      status=status)
    assert message in result.stderr
    assert installed(board) == ""
    board.run(f"! test -e {board_dir}/ran")


def test_kernel_refusal_leaves_nothing_installed(board, board_dir, compile, xanalyze):
    """The host cannot know that another tool has a probe with a semaphore at this place."""
    program = compile("traced.c")
    path = board.push(program, f"{board_dir}/app")
    options = ["--debug-dir", program.debug_dir, "-x", path]
    line = xanalyze("probe", "-x", program.unstripped, "-D", "handle").stdout
    offset = re.search(r":(0x[0-9a-f]+)", line)[1]
    xanalyze("trace", *options, "handle", "--", "true")
    board.run(f"echo 'p:other/mine {path}:{offset}(0x2000)' >>{PROBE_LIST}")
    try:
        result = xanalyze("trace", *options, "dispatch", "handle", "--", "true", status=1)
        assert "kernel refuses probe handle: Invalid argument" in result.stderr
        assert "xanalyze" not in installed(board)
    finally:
        board.run(f"echo -:other/mine >>{PROBE_LIST}")


@pytest.mark.every_arch
def test_every_hit_of_children_and_grandchildren(board, app, xanalyze):
    path, options = app
    out = xanalyze("trace", *options, "handle id", "--", path, "family").stdout
    assert Counter(ids_in(out)) == {i: 13 for i in range(100)}


@pytest.mark.every_arch
def test_a_thousand_hits_arrive_in_order(board, app, xanalyze):
    path, options = app
    out = xanalyze("trace", *options, "handle id", "--", path, "call", "1000").stdout
    assert ids_in(out) == list(range(1000))


def test_library_with_a_space_in_its_path_before_its_dlopen(board, board_dir, app, compile, xanalyze):
    plugin = compile("traced.c", link="shared", name="plugin.so")
    path = board.push(plugin, f"{board_dir}/my plugin.so")
    out = xanalyze("trace", "--debug-dir", plugin.debug_dir, "-x", path, "handle id",
                   "--", app[0], "plugin", path).stdout
    assert ids_in(out) == list(range(100))


@pytest.mark.boards("x86_32")
def test_running_build_is_probed_after_its_file_is_replaced(board, board_dir, app, compile, xanalyze):
    path, options = app
    pid = board.spawn([path, "serve", f"{board_dir}/stop"], output=f"{board_dir}/output")
    board.wait_until(f"test -s {board_dir}/output")
    board.run(["mv", board.push(compile("traced.c", flags=["-O0"]), f"{board_dir}/new"), path])
    running = xanalyze.start("trace", *options, "handle id", "-p", pid)
    running.wait_for("id=")
    end_by_ctrl_c(board, running)


@pytest.mark.every_arch
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_entry_probe_has_its_callers_in_record_script_and_report(board, board_dir, compile, xanalyze, level):
    program = compile("traced.c", flags=[level, *board.spec.probe_flags])
    path = board.push(program, f"{board_dir}/app")
    xanalyze("record", "--debug-dir", program.debug_dir, "-x", path, "--probe", "handle id if id >= 5", "-g",
             "--", path, "call", "25")
    facts = info(xanalyze)
    assert (facts["samples"], facts["stacks"]["complete"]) == (20, 20)
    assert ids_in(xanalyze("script").stdout) == list(range(5, 25))
    assert re.fullmatch(r"app;.*;main;dispatch;handle 20\n", xanalyze("export", "--format", "folded").stdout)
    assert re.search(r"100.00% +100.00% +20 +app +handle$", xanalyze("report").stdout, re.M)


@pytest.mark.boards("arm64")
def test_trace_prints_stacks_with_an_empty_cache_and_saves(board, app, xanalyze):
    path, options = app
    out = xanalyze("trace", *options, "handle id", "-g", "-o", "saved.xrec", "--", path, "call", "3").stdout
    assert out.count("__libc_start_main") == out.count(" dispatch+") == 3
    assert xanalyze("script", "saved.xrec").stdout == out


def test_samples_within_a_call_whose_return_is_probed_are_whole(board, app, xanalyze):
    path, options = app
    xanalyze("record", *options, "--probe", "spin%return", "-F", "499", "--", path, "spin")
    lines = xanalyze("export", "--format", "folded").stdout.splitlines()
    under_spin = [line for line in lines if re.search(r";spin[; ]", line)]
    assert under_spin
    for line in under_spin:
        assert re.match(r"app;_start;.*;main;spin[; ]", line), line


def test_latency_counts_calls_through_recursion_and_longjmp(board, app, xanalyze):
    path, options = app
    out = xanalyze("trace", *options, "--latency", "nap", "--latency", "descend", "--slower-than", "1.4s",
                   "-o", "naps.xrec", "--", path, "nap").stdout
    nap, descend = (re.search(rf"^{name}: count.*(\n  .*)*", out, re.M)[0] for name in ("nap", "descend"))
    assert "count 20," in nap and "Unpaired" not in nap
    assert sum(map(int, re.findall(r"(\d+) #", nap))) == 20
    assert 20 <= milliseconds(nap, "p50") < 1500 <= milliseconds(nap, "max")
    assert re.search(r"app +\d+ +[\d.]+: nap took [\d.]+ s: id=7 ms=1500$", out, re.M)
    assert out.count(" took ") < 10
    # Four levels, each with its own 10 ms and all those below it; three more were left by the longjmp.
    assert "count 4," in descend and "3 without a return, 0 without an entry" in descend
    assert milliseconds(descend, "max") >= 40 and milliseconds(descend, "total") >= 100
    report = xanalyze("report", "naps.xrec").stdout
    assert nap in report and descend in report


@pytest.mark.boards("arm64")
def test_tracepoint_fields_are_decoded(board, xanalyze):
    xanalyze("record", "-e", "sched:sched_process_exec", "--stack", "none", "--", "/bin/true")
    out = xanalyze("script").stdout
    assert re.search(r"sched_process_exec: filename=/bin/true pid=(\d+) old_pid=\1$", out)


@pytest.mark.boards("arm64")
def test_what_cannot_be_probed_is_named(board, app, xanalyze):
    for path, message in [("/no/such/file", "No such file"), ("/etc/passwd", "not an ELF")]:
        assert message in xanalyze("trace", "-x", path, "main", status=1).stderr
    result = xanalyze("trace", "--board", board.guest_dest, *app[1], "handle", "--", "true", status=1)
    assert "--sudo" in result.stderr
    assert "-x PATH" in xanalyze("trace", "handle", status=2).stderr


def ssh_that_runs(tmp_path, script):
    """A stand-in for ssh: shell text, which gets DEST and the command as $1 and $2."""
    return ["--ssh", write_script(tmp_path / "wrapper", script)]


def ssh_that_alters_the_plan(tmp_path, old, new):
    """Lets the board see what our own checks would never send it."""
    relay = tmp_path / "relay.py"
    relay.write_text("import os\nwhile data := os.read(0, 1 << 20):\n"
                     f"    os.write(1, data.replace({old!r}, {new!r}))\n")
    return ssh_that_runs(tmp_path, f'case $2 in *serve) {sys.executable} {relay} | $XANALYZE_SSH "$@";; '
                                   '*) exec $XANALYZE_SSH "$@";; esac')


@pytest.mark.boards("arm64")
def test_kernel_explains_a_line_that_it_refuses(board, app, xanalyze, tmp_path):
    ssh = ssh_that_alters_the_plan(tmp_path, b"ms=%x1", b"ms=%q1")
    result = xanalyze("trace", *ssh, *app[1], "handle id", "nap ms", "--", "true", status=1)
    assert "kernel refuses probe nap: Invalid register name" in result.stderr and "^" in result.stderr
    assert installed(board) == ""


@pytest.mark.boards("arm64")
def test_agent_refuses_another_build(board, app, compile, xanalyze, tmp_path):
    identity = bytes.fromhex(build_id(compile("traced.c").stripped))
    ssh = ssh_that_alters_the_plan(tmp_path, identity, identity[::-1])
    result = xanalyze("trace", *ssh, *app[1], "handle id", "--", "true", status=1)
    assert "is not the build that its probes were resolved against" in result.stderr
    assert installed(board) == ""


def test_host_applies_a_condition_without_bpf(board, board_dir, app, compile, xanalyze, tmp_path):
    deny = board.push(compile("deny.c"), f"{board_dir}/deny")
    ssh = ssh_that_runs(tmp_path, f'exec $XANALYZE_SSH "$1" "exec {deny} bpf ${{2#exec }}"')
    result = xanalyze("trace", *ssh, *app[1], "handle id if id > 6", "--", app[0], "call", "10")
    assert ids_in(result.stdout) == [7, 8, 9]
    assert "host applies the condition" in result.stderr and "CONFIG_BPF_SYSCALL" in result.stderr
