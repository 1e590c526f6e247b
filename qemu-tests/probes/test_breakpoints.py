"""Hardware breakpoints: each call is one hit, in the probed build and nowhere else."""

import json
import re
from collections import Counter

import pytest

from boards.recording import kernel_setting
from boards.unusual import without_uprobes

on_arm64 = pytest.mark.boards("arm64")
LATE = "ms late"


@pytest.fixture
def build(board, board_dir, compile):
    """Gives a program's path on the board, and the options that set breakpoints in it."""
    def make(name="app", **how):
        program = compile("called.c", name=name, **how)
        path = board.push(program, f"{board_dir}/{name}")
        return path, ["--breakpoints", "--debug-dir", program.debug_dir, "-x", path]
    return make


def steps(text):
    """The index of each hit of `step $params`, whose other values must follow from it."""
    indexes = []
    for line in re.findall(r" step: (.*)", text):
        index = int(re.match(r"index=(\d+) ", line)[1])
        assert line == f"index={index} negative={-index} name=(needs a uprobe) wide={2 ** 40 + index}"
        indexes.append(index)
    return sorted(indexes)


def counts(text):
    return Counter(re.findall(r"\d: (\w+):", text))


def stacks(xanalyze, event):
    return xanalyze("export", "--format", "folded", "--event", event, "hits.xrec").stdout


def inherits(board):
    return tuple(map(int, board.run("uname -r").stdout.split(".")[:2])) >= (5, 13)


def has_breakpoints(board):
    """Waits until the assistant has events other than the two rings that it inherits."""
    board.wait_until("[ $(ls -l /proc/$(pidof xassist)/fd | grep -c perf_event) -ge 4 ]")


def test_command_with_threads_and_a_child(board, build, xanalyze):
    path, options = build()
    result = xanalyze("trace", *options, "step $params", "empty_1", "--", path, "family")
    if inherits(board):
        assert steps(result.stdout) == list(range(400)) and counts(result.stdout)["empty_1"] == 800
        assert "missing" not in result.stderr
    else:
        assert steps(result.stdout)[:100] == list(range(100)) and "before Linux 5.13" in result.stderr
    assert "done\n" in result.stdout
    board.run("! pidof xassist")


@on_arm64
def test_a_buffer_is_a_marker_and_spoils_no_other_value(build, xanalyze):
    path, options = build()
    result = xanalyze("trace", *options, "step name:string[sink] index", "--", path)
    hits = re.findall(r" step: (.*)", result.stdout)
    assert hits == [f"name=(needs a uprobe) index={i}" for i in range(100)]


@on_arm64
def test_thumb_code_on_arm64(board, build, xanalyze):
    path, options = build(arch="arm32", link="static", flags=["-mthumb", "-falign-functions=2"])
    assert "--breakpoints" in xanalyze("trace", *options[1:], "step", "--", path, status=1).stderr
    result = xanalyze("trace", *options, "-g", "--stack-size", "4096", "-o", "hits.xrec", "step $params",
                      "empty_0", "empty_1", "--", path)
    assert steps(result.stdout) == list(range(100))
    assert counts(result.stdout) == {"step": 100, "empty_0": 100, "empty_1": 200}
    for event, count in ("step", 100), ("empty_1", 200):
        assert re.fullmatch(rf"app;_start;.*;main;make_calls;{event} {count}\n", stacks(xanalyze, event))
    assert "only an entry" in xanalyze("trace", *options, "step+2", "--", path, status=1).stderr


@pytest.mark.slow
def test_running_process_with_stacks_and_a_condition(board, board_dir, build, xanalyze):
    path, options = build()
    pid = board.spawn([path, "await", f"{board_dir}/go"], output=f"{board_dir}/output")
    board.wait_until(f"grep -q ready {board_dir}/output")
    running = xanalyze.start("record", *options, "--probe", "step $params if index >= 50", "-g",
                             "--stack-size", "2048", "-o", "hits.xrec", "-p", pid)
    has_breakpoints(board)
    board.run(f"{path} family && touch {board_dir}/go")  # That one is not watched.
    running.wait()
    found = steps(xanalyze("script", "hits.xrec").stdout)
    assert found[-100:] == list(range(400, 500))
    assert found == list(range(50, 500)) or not inherits(board)
    # The child's stacks are cut above main if a page starts there that it has not touched.
    calls = re.findall(r";main;in_threads_and_child;make_calls;step (\d+)\n", stacks(xanalyze, "step"))
    assert sum(map(int, calls)) == 150 if inherits(board) else calls
    assert board.read(f"{board_dir}/output") == b"ready\ndone\n"


@pytest.mark.slow
def test_same_address_in_another_program_is_no_hit(board, build, compile, xanalyze):
    builds = {"app": {"link": "static"}, "other": {"link": "static", "flags": ["-DIS_OTHER_PROGRAM"]}}
    places = {xanalyze("probe", "-x", compile("called.c", name=name, **how).unstripped, "-D", "step")
              .stdout.split(":")[-1] for name, how in builds.items()}
    assert len(places) == 1
    (path, options), (other, _) = (build(name, **how) for name, how in builds.items())
    result = xanalyze("trace", *options, "step $params", "--", path, "exec", other, "family")
    assert steps(result.stdout) == list(range(100)) and "done\n" in result.stdout


@pytest.mark.slow
@on_arm64
def test_32_bit_program_can_fork_after_a_64_bit_one(board, build, xanalyze):
    path, options = build()
    narrow, _ = build("narrow", arch="arm32", link="static")
    result = xanalyze("trace", *options, "step $params", "--", path, "exec", "/bin/sh", "-c",
                      f"{narrow} family")
    assert steps(result.stdout) == list(range(100)) and "done\n" in result.stdout


@pytest.mark.slow
def test_library_that_is_loaded_later(board, board_dir, build, xanalyze):
    path, _ = build()
    pid = board.spawn([path, "load", "libsqlite3.so.0", f"{board_dir}/load", f"{board_dir}/call"])
    running = xanalyze.start("trace", "--breakpoints", "-x", "libsqlite3.so.0", "sqlite3_libversion_number",
                             "-p", pid)
    board.wait_until("[ $(ls -l /proc/$(pidof xassist)/fd | grep -c signalfd) = 1 ]")
    board.run(f"touch {board_dir}/load")
    has_breakpoints(board)
    board.run(f"touch {board_dir}/call")
    assert counts(running.wait().stdout) == {"sqlite3_libversion_number": 100}


@pytest.mark.slow
@pytest.mark.boards("arm64", "x86_32", "x86_64")
def test_counts_are_those_of_uprobes(board, xanalyze):
    call = ["-x", "libsqlite3.so.0", "sqlite3_free", "sqlite3_step", "-x", "libc.so.6", "malloc", "strlen",
            "--", "sqlite3", ":memory:", "select 1"]
    expected = counts(xanalyze("trace", *call).stdout)
    assert len(expected) == 4 and counts(xanalyze("trace", "--breakpoints", *call).stdout) == expected


@pytest.mark.slow
@on_arm64
def test_kernel_without_uprobes(board, build, xanalyze):
    path, options = build()
    with without_uprobes(board) as unusual:
        refusal = xanalyze("trace", *unusual, *options[1:], "step", "--", path, status=1).stderr
        result = xanalyze("trace", *unusual, *options, "step $params", "--", "env", "A=1", path)
    assert "no uprobes" in refusal and "--breakpoints" in refusal
    assert steps(result.stdout) == list(range(100)) and LATE not in result.stderr


@pytest.mark.slow
def test_refusals(board, build, xanalyze):
    path, options = build()

    def refusal(*args, status=1):
        return xanalyze("trace", *options, *args, "--", path, status=status).stderr

    checks = json.loads(xanalyze("doctor", "--json").stdout)["checks"]
    detail, = (check["detail"] for check in checks if check["name"] == "breakpoints")
    count = {"arm64": 6, "x86_32": 4}[board.arch]
    assert detail == f"{count} in the CPU; one caught 100 of 100 calls"
    assert f"need 7 hardware breakpoints, and the board has {count}" in refusal("empty_*")
    assert "cannot read name" in refusal("step if *name == 1")
    assert "%return" in refusal("step%return", status=2)
    assert "--latency" in refusal("--latency", "step", status=2)
    with kernel_setting(board, "perf_event_paranoid", 3):
        assert "--sudo" in xanalyze("trace", "--board", board.guest_dest, "--breakpoints", "-x", "libc.so.6",
                                    "malloc", "--", "true", status=1).stderr


@pytest.mark.slow
@pytest.mark.boards("arm32")
def test_breakpoints_that_do_not_work_are_refused(board, build, xanalyze):
    path, options = build(flags=["-mthumb"])
    assert "--breakpoints" in xanalyze("trace", *options[1:], "step", "--", path, status=1).stderr
    result = xanalyze("trace", *options, "step", "--", path, status=1)
    assert re.search(r"do not work: one caught \d+ of 100 calls", result.stderr) and not result.stdout
