"""Each thread of a caught crash has the frames that gdb finds in the whole core of that same crash."""

import gzip
import re

import pytest

from boards.crashing import crash, crashes, gdb_frames, our_frames

# The signal, the cause, and the program's own frames inside handle_packet.
CASES = {
    "null": ("SIGSEGV", "null-pointer", "parse_header"),
    "null-call": ("SIGSEGV", "null-call", "call_back"),
    "abort": ("SIGABRT", "abort", "give_up"),
    "overflow": ("SIGSEGV", "stack-overflow", "descend"),
    "handler": ("SIGSEGV", "null-pointer", "parse_header on_signal be_signalled"),
    "own-stack": ("SIGABRT", "abort", "give_up on_fault parse_header"),
    "smash": ("SIGSEGV", "bad-jump|no-address", None),
    "uncaught": ("SIGABRT", "exception", "parse_header"),
}
# A small kernel leaves the build ids out of a core unless it is asked.
WITH_CORE = "ulimit -c unlimited; echo 0x33 >/proc/self/coredump_filter"
OTHER_THREADS = [["rest"], ["wait_for_input"], ["wait_for_lock"]]


def own_functions(thread):
    return [frame["function"] for frame in thread["frames"]
            if (frame["file"] or "").endswith(("crasher.c", "uncaught.cpp"))]


def check_words(how, told):
    signal, cause, functions = CASES[how]
    crashed, *others = told["threads"]
    assert told["signal"] == signal and re.fullmatch(cause, told["cause"])
    assert sorted(map(own_functions, others)) == ([] if how == "uncaught" else OTHER_THREADS)
    if how == "smash":
        assert crashed["cut"] and own_functions(crashed) in ([], ["smash"], ["handle_packet"])
    elif how == "overflow":
        assert told["function"] in ("descend", "keep")
        assert set(own_functions(crashed)) - {"keep"} == {functions}
    else:
        assert told["function"] == functions.split()[0]
        assert own_functions(crashed) == [*functions.split(), "handle_packet", "main"]


def trusted_by_gdb(thread):
    """Debian's musl has no CFI, so gdb guesses the caller of its code. check_words judges the rest."""
    files = [frame["dso"] for frame in thread["frames"] if not frame["is_inlined"]]
    return next((number + 1 for number, file in enumerate(files) if re.search("musl|/libc.so$", file)), None)


@pytest.mark.slow
@pytest.mark.boards("arm64", "x86_32", "arm32", "x86_64", "riscv64", "armv5-no-perf")
@pytest.mark.parametrize("libc", ["glibc", "musl"])
def test_frames_equal_gdbs(board, board_dir, compile, catching, xanalyze, libc):
    programs = {how: compile("uncaught.cpp") if how == "uncaught" else compile("crasher.c", libc=libc)
                for how in CASES if (how, libc) != ("uncaught", "musl")}
    xanalyze(*catching)
    pids = {how: crash(board, [board.push(program, f"{board_dir}/{how}"), how], WITH_CORE)
            for how, program in programs.items()}
    folders = {f"--debug-dir={program.debug_dir}" for program in programs.values()}
    entries = crashes(xanalyze, "--stop", "-o", "caught.xrec", "--sysroot", board.sysroot, *folders)
    caught = {each["pid"]: each for each in entries}
    debug_files = board.toolchain.packages("libc6-dbg") / "usr/lib/debug"
    settings = [f"set sysroot {board.sysroot}", f"set debug-file-directory {debug_files}"]
    for how, pid in pids.items():
        core = xanalyze.cwd / f"{how}.core"
        core.write_bytes(gzip.decompress(board.run(f"gzip -1 <{board_dir}/core.{pid}").stdout_bytes))
        theirs = gdb_frames(xanalyze.cwd / "frames.py", programs[how].unstripped, core, settings=settings)
        ours = our_frames(xanalyze, "--pid", pid, "caught.xrec")
        assert ours.keys() == theirs.keys() and our_frames(xanalyze, core) == ours, how
        for thread in caught[pid]["threads"]:
            frames, cut = ours[thread["tid"]]
            may_be_cut = thread["tid"] == pid and how in ("smash", "overflow")
            depth = len(frames) if may_be_cut else trusted_by_gdb(thread)
            if (board.arch, libc) == ("riscv64", "musl"):  # gdb 13 finds no caller in what lld has linked.
                depth = 1
            assert frames[:depth] == theirs[thread["tid"]][:depth] and bool(cut) == may_be_cut, how
        for told in caught[pid], *crashes(xanalyze, core):
            check_words(how, told)
