"""The host program under ASan and UBSan: it records on a board, and reads as the ordinary build does."""

import re
from pathlib import Path

import pytest

from boards.crashing import core_pattern, crash
from boards.process import REPOSITORY, quote
from boards.recording import folded, info, report
from boards.runner import Xanalyze

SANITIZED = REPOSITORY / "build/xanalyze-asan"
BOARD_COMMANDS = {"stat", "list", "stacks", "crashes", "record", "trace", "top", "pull", "deploy", "doctor"}
FORMATS = ("folded", "pprof", "firefox", "speedscope", "chrome")

# FUNCTION stands for one that has samples and source lines.
FOR_ANY_RECORDING = [
    "info", "info --json",
    "script --show-task-events -F +srcline", "script --unwinder libunwind",
    "report --sort comm,dso,sym,srcline", "report --tree --json", "report --callers FUNCTION",
    "annotate FUNCTION", "flame -o -", "diff profile.xrec profile.xrec",
    "pack -o -", *(f"export --format {name}" for name in FORMATS),
]
FOR_WAITS = [
    "report --waits", "report --processes", "report --tree --weight off-cpu", "report --during handle",
    "report --wakeups", "flame -o - --weight wall", "export --format pprof --weight wall",
    "diff --weight wall -o - profile.xrec profile.xrec",
]


class BothBuilds:
    """They share a folder and a cache, so that the paths in their output are equal."""

    def __init__(self, ordinary, sanitized):
        self.ordinary, self.sanitized = ordinary, sanitized
        sanitized.cwd, sanitized.env = ordinary.cwd, ordinary.env

    def agree(self, *args):
        """A sanitizer's finding, a leak included, changes the exit status."""
        first, second = self.sanitized.start(*args), self.ordinary.start(*args)
        found, wanted = first.wait(), second.wait()
        assert wanted.stdout_bytes, args
        assert (found.stdout_bytes, found.stderr) == (wanted.stdout_bytes, wanted.stderr), args
        return found

    def agree_on_each(self, commands, function):
        for command in commands:
            self.agree(*command.replace("FUNCTION", function).split())


@pytest.fixture
def both(board, xanalyze, tmp_path):
    with Xanalyze(tmp_path / "sanitized", board, SANITIZED) as sanitized:
        yield BothBuilds(xanalyze, sanitized)


def test_the_program_is_sanitized_and_no_command_or_format_is_left_out(xanalyze):
    contents = SANITIZED.read_bytes()
    assert b"__asan_report_load8" in contents and b"__ubsan_handle_" in contents
    commands = set(re.findall(r"^  (\w+)  ", xanalyze("--help").stdout, re.M))
    assert commands - BOARD_COMMANDS == {command.split()[0] for command in FOR_ANY_RECORDING} | {"probe"}
    formats = re.search(r"--format FORMAT +(.*)", xanalyze("export", "--help").stdout.split("\n", 1)[1])[1]
    assert set(re.split(", | or ", formats)) == {*FORMATS, "core"}


def test_hangs_and_crashes(board, board_dir, compile, both):
    program = compile("crasher.c")
    path = board.push(program, f"{board_dir}/app")
    files = ["--sysroot", board.sysroot, "--debug-dir", program.debug_dir]
    with core_pattern(board, f"{board_dir}/core.%p"):
        both.sanitized("crashes", "--catch", "--dir", f"{board_dir}/caught")
        pid = crash(board, [path, "own-stack"], "ulimit -c unlimited")
        both.sanitized("crashes", "--stop", "-o", "profile.xrec", *files)
    (both.ordinary.cwd / "core").write_bytes(board.read(f"{board_dir}/core.{pid}"))
    both.sanitized("stacks", "-a", "-o", "all.xrec", *files)
    both.agree_on_each(["crashes profile.xrec core", "crashes --json core", "stacks all.xrec",
                        "stacks --json all.xrec", "export --format core", "flame -o - all.xrec",
                        "report core", "pack -o - core"], "")


@pytest.mark.slow
@pytest.mark.boards("arm64")
def test_the_heap(board, board_dir, compile, both):
    path = board.push(compile("heap.c").unstripped, f"{board_dir}/app")
    both.sanitized("record", "--sysroot", board.sysroot, "--heap", "--memory", "--", path, "serve", "30")
    both.agree_on_each([*FOR_ANY_RECORDING, "report --leaks", "report --leaks --json"], "fill_cache")


def test_waits_timed_calls_and_kernel_frames(board, board_dir, compile, both):
    program = compile("camd.c", flags=board.spec.probe_flags)
    plugin = compile("camd_plugin.c", link="shared")
    camd, library = board.push(program, f"{board_dir}/camd"), board.push(plugin, f"{board_dir}/plugin.so")
    board.spawn([camd, library], output=f"{board_dir}/log")
    board.wait_until(f"grep -q ready {board_dir}/log")
    both.sanitized("record", "--debug-dir", program.debug_dir, "--debug-dir", plugin.debug_dir, "-p", "camd",
                   "--sysroot", board.sysroot, "--off-cpu", "-x", camd, "--latency", "handle",
                   "--duration", "2s")
    assert any(";handle;encode_frame" in stack for stack in folded(both.ordinary))
    assert any("_[k];[wait: " in stack for stack in folded(both.ordinary, "--weight", "off-cpu"))
    assert any(wait["chain"] for wait in report(both.ordinary, "--waits")["waits"])
    both.agree_on_each([*FOR_ANY_RECORDING, *FOR_WAITS], "encode_frame")

    both.sanitized("pack", "--with-binaries", "-o", "all.xpack")
    both.agree_on_each(["script all.xpack", "report --during handle all.xpack", "flame -o - all.xpack"], "")


@pytest.mark.boards("x86_32")
def test_cpp_with_whole_stack_copies_registers_and_a_tracepoint(board, board_dir, compile, both):
    program = compile("pool.cpp")
    path = board.push(program, f"{board_dir}/pool")
    both.sanitized("record", "--debug-dir", program.debug_dir, "--sysroot", board.sysroot,
                   "-e", "cpu-clock,task:task_newtask", "-F", "49", "--stack", "full", "--user-regs", "-I",
                   "--", path)
    assert any("churn<double>" in stack and "std::" in stack for stack in folded(both.ordinary))
    assert re.search(r"task_newtask: pid=\d+ comm=pool", both.agree("script").stdout)
    both.agree("script", "--event", "cpu-clock", "-F", "tid,uregs,iregs")
    both.agree_on_each(FOR_ANY_RECORDING, "churn<double>")
    both.agree("probe", "-x", program.unstripped, "-F")


def test_probes_with_values_are_traced_live_and_read_back(board, board_dir, compile, both):
    program = compile("values.c", "values_other.c", "values_main.c", flags=board.spec.probe_flags)
    path = board.push(program, f"{board_dir}/values")
    specs = ["inspect *r if r->id > 0", "mixed $params", "make_point%return $retval"]
    live = both.sanitized("trace", "-g", "--debug-dir", program.debug_dir, "-o", "profile.xrec", "-x", path,
                          *specs, "--", path).stdout
    read_back = both.agree("script").stdout
    for text in live, read_back:
        assert all(value in text for value in ('r.name="first"', "wide=-6000000000", "retval.y=-6"))
    assert len(info(both.ordinary)["events"]) == len(specs)
    both.agree_on_each(FOR_ANY_RECORDING, "inspect")
    for option in ["-L", "handle"], ["-V", "inspect"], *(["-D", spec] for spec in specs):
        both.agree("probe", "-x", program.unstripped, *option)


@pytest.mark.slow
def test_top_doctor_and_a_detached_recording(board, board_dir, compile, both, tmp_path):
    program = compile("churn.c")
    board.spawn([board.push(program, f"{board_dir}/churn")], output=f"{board_dir}/log")
    board.wait_until(f"grep -q ready {board_dir}/log")
    options = ["--debug-dir", program.debug_dir, "-p", "churn"]
    both.sanitized("deploy")
    assert board.arch in both.sanitized("doctor").stdout
    with Xanalyze(tmp_path / "top", board, Path("script")) as in_terminal:
        top = quote([SANITIZED, "top", *options, "--sysroot", board.sysroot, "--off-cpu", "--duration", "4s"])
        screen = {"TERM": "xterm", "LINES": "24", "COLUMNS": "100"}
        assert "scramble" in in_terminal("--return", "-c", top, "/dev/null", env=screen).stdout
    spool = f"{board_dir}/spool"
    both.sanitized("record", *options, "--detach", "-o", spool)
    try:
        board.wait_until(f"[ $(stat -c%s {spool}) -gt 8000 ]")
    finally:
        both.sanitized("pull", "--debug-dir", program.debug_dir, "--stop", spool)
    assert "scramble" in both.agree("report").stdout
