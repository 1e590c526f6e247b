"""Generated code, code that was moved, fibers, new threads, split functions and our own agent."""

import re
from collections import Counter
from types import SimpleNamespace

import pytest

from boards.process import run_tool
from boards.recording import folded
from boards.runner import Xanalyze
from boards.stacks import START, count

ARCHIVE_OFFSET = 3 << 16
CALLS = ["main", "enter", "outer", "inner", "work"]


@pytest.fixture(scope="module")
def recorded(board, compile, tmp_path_factory):
    """One recording of every case, each under a name of its own."""
    folder = "/tmp/unusual"
    plugin = compile("moved_code_plugin.c", link="shared")
    other_plugin = compile("moved_code_plugin.c", link="shared", flags=["-O1"])
    symbols = run_tool("readelf", "--dyn-syms", other_plugin.stripped).decode()
    address = re.search(r": (\w+) .* plugin_work", symbols)[1]
    moved = compile("moved_code.c")
    framed = compile("generated_calls.c", flags=["-fno-omit-frame-pointer"])
    board.push(plugin, f"{folder}/plugin.so")
    board.write(f"{folder}/bundle", bytes(ARCHIVE_OFFSET) + other_plugin.stripped.read_bytes() + bytes(70000))
    cases = {
        "framed": (framed, ""), "nameless": (framed, "nameless"),
        "frameless": (compile("generated_calls.c"), ""),
        "anonymous": (moved, "anonymous"), "memfd": (moved, "memfd"),
        "library": (moved, f"library {folder}/plugin.so"),
        "archive": (moved, f"archive {folder}/bundle {ARCHIVE_OFFSET} {address}"),
        "contexts": (compile("contexts.c"), ""),
    }
    if board.arch == "x86_32":  # clang 14 has the flag only for x86.
        split = compile("moved_code.c", compiler="clang", flags=["-fbasic-block-sections=all"])
        cases["blocks"] = split, "memfd"
    script = " && ".join(f"{board.push(program, f'{folder}/{name}')} {words}"
                         for name, (program, words) in cases.items())
    programs = [plugin, other_plugin, *(program for program, _ in cases.values())]
    debug_dirs = [word for program in programs for word in ("--debug-dir", program.debug_dir)]
    with Xanalyze(tmp_path_factory.mktemp("unusual") / "xanalyze", board) as xanalyze:
        xanalyze("record", "-a", "--call-graph", "fp", *debug_dirs, "--", "sh", "-c", script)
        stacks = Counter()
        for stack, samples in folded(xanalyze, "--no-inline").items():
            stacks[re.sub(r";[^;]*_\[k\]", "", stack)] += samples
        yield SimpleNamespace(xanalyze=xanalyze, stacks=stacks)
    board.run(["rm", "-rf", folder])


def generated_stacks(recorded, name):
    """The whole samples, and all of them, from `outer` inwards. Each must be right as far as it goes."""
    whole = total = 0
    for stack, samples in recorded.stacks.items():
        comm, *frames = stack.split(";")
        if comm != name or frames[-1:] not in (["outer"], ["inner"], ["work"]):
            continue
        true = CALLS[:CALLS.index(frames[-1]) + 1]
        total += samples
        if frames[0].startswith("[cut: "):
            assert frames[0] == "[cut: generated-code]" and frames[1:] == true[-len(frames[1:]):], stack
        else:
            assert re.fullmatch(";".join([START, *true[1:]]), ";".join(frames)), stack
            whole += samples
    assert total > 50
    return whole, total


@pytest.mark.every_arch
def test_generated_code_with_frame_pointers_is_followed(board, recorded):
    whole, total = generated_stacks(recorded, "framed")
    # GCC's Thumb code has no record at its frame pointer.
    assert whole > 0.9 * total or board.arch == "arm32"


@pytest.mark.every_arch
def test_generated_code_without_them_skips_no_caller(recorded):
    generated_stacks(recorded, "frameless")


@pytest.mark.every_arch
def test_generated_code_with_no_perf_map_is_named_as_such(recorded):
    assert count(recorded.stacks, r"nameless;.*\[generated code\];work") > 20
    report = recorded.xanalyze("report", "--comm", "nameless").stdout
    assert re.search(r"Names: [\d.]+% of stacks have generated code with no name\. .*perf map", report)
    assert "debug file" not in "".join(line for line in report.splitlines() if "generated-code" in line)


@pytest.mark.every_arch
@pytest.mark.parametrize("name, calls", [
    ("anonymous", "repeat;leaf"), ("memfd", "repeat;leaf"),
    ("library", "repeat;plugin_work;plugin_leaf"), ("archive", "repeat;plugin_work;plugin_leaf")])
def test_moved_code_is_named_and_whole(recorded, name, calls):
    assert count(recorded.stacks, f"{name};{START};(run_from_\\w+;)?{calls}") > 50
    assert not count(recorded.stacks, rf"{name};.*\[(cut: (no-file|generated-code)|generated code).*")


@pytest.mark.boards("x86_32")
def test_the_blocks_of_a_function_add_up_under_its_name(recorded):
    assert count(recorded.stacks, f"blocks;{START};repeat;leaf") > 50
    assert not count(recorded.stacks, ".*__part.*")
    assert "leaf.__part." in recorded.xanalyze("script", "--comm", "blocks").stdout


@pytest.mark.every_arch
def test_a_fiber_is_complete(recorded):
    in_leaf = count(recorded.stacks, "contexts;.*;leaf")
    assert count(recorded.stacks, r"contexts;(\[libc[^;]*|\w*context\w*);fiber;leaf") == in_leaf > 10


@pytest.mark.every_arch
def test_a_thread_that_is_still_in_clone_is_complete(board, compile, xanalyze):
    program = compile("new_threads.c", flags=["-pthread"])
    path = board.push(program, "/tmp/new_threads")
    newborn = Counter()
    # Where the threads share a CPU, about one sample in a hundred is of this moment. So gather them.
    for _ in range(20):
        xanalyze("record", "-a", "--call-graph", "fp", "--debug-dir", program.debug_dir, "--", path)
        newborn.update({stack: samples for stack, samples in folded(xanalyze, "--comm", "new_threads").items()
                        if ";schedule_tail_[k]" in stack and "__libc_start_main" not in stack
                        and "ld-linux" not in stack})
        if newborn.total() >= 5:
            break
    assert newborn.total() >= 5
    for stack in newborn:
        assert len([frame for frame in stack.split(";")[1:] if not frame.endswith("_[k]")]) == 1, stack


@pytest.mark.every_arch
def test_the_agent_is_named_and_whole(recorded):
    whole = count(recorded.stacks, r"xagent;(_start\w*;)*libc_start_main_stage2;main;.*")
    assert whole > max(10, 0.95 * count(recorded.stacks, "xagent;.*"))
    assert not count(recorded.stacks, r"xagent;.*\[xagent\+.*")


@pytest.mark.every_arch
def test_cuts_are_given_by_program(recorded):
    report = recorded.xanalyze("report").stdout
    assert re.search(
        r"In frameless, [\d.]+% of stacks are complete:\n(#.* stop .*\n)*#.* stop .*\(generated-code\)",
        report)


@pytest.mark.boards("x86_32")
def test_a_librarys_entry_point_that_is_called_is_no_root(board, board_dir, compile, xanalyze):
    """As in a library that can also be run."""
    plugin = compile("moved_code_plugin.c", link="shared", flags=["-Wl,-e,plugin_work"])
    program = compile("moved_code.c")
    xanalyze("record", "--debug-dir", plugin.debug_dir, "--debug-dir", program.debug_dir, "--",
             board.push(program, f"{board_dir}/moved"), "library", board.push(plugin, f"{board_dir}/lib.so"))
    stacks = [stack for stack in folded(xanalyze, "--no-inline") if ";plugin_work" in stack]
    assert stacks and all(";main;" in stack or ";[cut: " in stack for stack in stacks), stacks
    assert any(";main;" in stack for stack in stacks)
