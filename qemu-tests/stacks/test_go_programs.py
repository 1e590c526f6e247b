"""Stripped Go programs: their stacks, the runtime's switches, and probes by name."""

import re

import pytest

from boards.go import STRIPPED, build_go, check_steps, step_go
from boards.recording import folded, info, report
from boards.stacks import count

pytestmark = pytest.mark.slow

MAIN = r"app;runtime\.goexit;runtime\.main;main\.main"
CUT = r"app;\[cut: system-stack\]"
INTO_GO = r"((runtime\.cgocallback[\w.]*;)*_cgoexp_\w+_fromC;)?main\.fromC;|main\.main;"


def install(board, board_dir, tmp_path, source, cgo=False):
    return board.push(build_go(source, board.arch, tmp_path / "app", STRIPPED, cgo=cgo), f"{board_dir}/app")


@pytest.mark.every_arch
def test_each_stack_is_whole_or_says_that_the_goroutine_is_elsewhere(board, board_dir, xanalyze, tmp_path):
    path = install(board, board_dir, tmp_path, "calls_c.go", cgo=True)
    summary = xanalyze("record", "--sysroot", board.sysroot, "--debug-dir", tmp_path, "--", path).stderr
    assert "(system-stack). Go's runtime had left" in summary
    stacks = folded(xanalyze)
    in_go = count(stacks, rf"{MAIN};main\.spin(;.*)?")
    called_back = count(stacks, rf"{CUT};runtime\.cgocallback.*;main\.fromC;main\.spin(;.*)?")
    # A goroutine's signal handler and its preemption have frames above it, and no other callers.
    assert in_go > 5 and called_back > 5, stacks
    unread = count(stacks, rf"app;\[cut: stack-unreadable\];({INTO_GO})?main\.spin(;.*)?")
    assert unread <= 0.1 * (in_go + called_back) + 1, stacks
    assert in_go + called_back + unread == count(stacks, r".*;main\.spin(;.*)?"), stacks
    assert count(stacks, r".*;main\.spin;main\.mix") > 5, stacks
    assert count(stacks, rf"{CUT};runtime\.asmcgocall;_cgo_\w+_c_entry(;\[app\+0x\w+\]){{2}}") > 5, stacks

    marking = r"runtime\.gcBgMarkWorker\.func\d;runtime\.gcDrain.*"
    whole = rf"app;runtime\.goexit;(\S+wrap1;)?runtime\.gcBgMarkWorker;runtime\.systemstack;{marking}"
    assert count(stacks, whole) == count(stacks, f".*;{marking}") > 5, stacks

    xanalyze("pack", "-o", "app.xpack")
    (tmp_path / "app").unlink()
    assert folded(xanalyze, "app.xpack") == stacks


@pytest.mark.every_arch
def test_probes_take_go_names(board, board_dir, xanalyze, tmp_path):
    path = install(board, board_dir, tmp_path, "goroutines.go")
    options = ["--debug-dir", tmp_path, "-x", path, "--stack-size", "2048"]  # The ring then holds a burst.
    result = xanalyze("record", *options, "--latency", "main.desc*", "--latency", "os.(*File).Write",
                      "--probe", "runtime.mcall", "--", path)
    assert result.stdout == "sum 4900\n" and info(xanalyze)["lost"] == 0
    calls = {row["name"]: (row["count"], row["unpaired_entries"], row["unpaired_returns"])
             for row in report(xanalyze)["latency"]}
    assert calls == {"main.descend": (200, 0, 0), "os.(*File).Write": (1, 0, 0)}
    refusal = xanalyze("probe", "-x", tmp_path / "app", "-D", "runtime.add", status=None).stderr
    assert re.search(r"every call of runtime\.add was inlined|inlined calls are not probed", refusal)


@pytest.mark.boards("arm64")
def test_every_instruction(board, board_dir, xanalyze):
    verdict = step_go(board, board_dir, xanalyze, board.arch, "calls", 15000)
    check_steps(verdict, ["main.worker", "runtime.mcall", "runtime.newstack"])
