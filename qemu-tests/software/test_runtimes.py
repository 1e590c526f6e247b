"""Runtimes that generate code, and Boost's fibers, as Debian ships them."""

import re
from dataclasses import replace

import pytest

from boards import software
from boards.recording import folded, folded_paths
from boards.software import FOLDER, SOFTWARE
from boards.stacks import count

# Who calls whom in orders.js and orders.py. A callback has no name.
CALLERS = {"route": {"serve"}, "encode": {"route"}, "rank": {"route"}, "match": {"route"},
           "checksum": {"encode", "rank", "match"}}


def complete_share(stacks):
    return 1 - sum(samples for path, samples in stacks.items() if "[cut: " in path[1]) / stacks.total()


def check_callers(stacks, pattern, nameless=None):
    """Returns how many samples have `checksum` under all of its callers. `nameless` stands for any."""
    deepest = 0
    for path, samples in stacks.items():
        names = [frame if frame == nameless else found[1] for frame in path
                 if frame == nameless or (found := re.fullmatch(pattern, frame))]
        for caller, callee in zip(names, names[1:]):
            assert nameless in (caller, callee) or caller in CALLERS.get(callee, ()), path
        if names and "[cut: " not in path[1]:
            assert names[0] in ("serve", nameless), path
            deepest += samples * (names[-1] == "checksum")
    return deepest


@pytest.mark.boards("arm64", "x86_32", "arm32")
def test_node_is_followed_and_skips_no_caller(board, xanalyze):
    software.record(board, xanalyze, SOFTWARE["node"], "--no-turbo-inlining")
    stacks = folded_paths(xanalyze)
    assert complete_share(stacks) >= 0.9
    # On arm32, node cannot give a function that it interprets a name.
    nameless = "Builtin:InterpreterEntryTrampoline" if board.arch == "arm32" else None
    assert check_callers(stacks, r"\w+:[~^*+]?(\w+) .*orders.js.*", nameless) > 50


def test_the_flag_that_node_needs_is_named(board, xanalyze):
    summary = software.record(board, xanalyze,
                              replace(SOFTWARE["node"], arguments=(f"{FOLDER}/orders.js", "4")))
    assert "Run node with --perf-basic-prof" in summary
    assert not re.search("in [^ ]*(libnode|anon).*(debug file|CFI)", summary)


def test_luajits_code_is_named_as_generated(board, xanalyze):
    summary = software.record(board, xanalyze, SOFTWARE["luajit"])
    assert re.search(r"stacks stop .*in .* \(generated-code\)\. .*-joff", summary)
    assert count(folded(xanalyze), r".*;\[generated code\].*") > 100
    software.record(board, xanalyze, SOFTWARE["luajit"], "-joff")
    assert complete_share(folded_paths(xanalyze)) > 0.97


@pytest.mark.boards("arm64", "x86_64")
def test_python_functions_are_followed(board, board_dir, xanalyze):
    """Only from version 3.12, and on these CPUs, does Python have the flag."""
    tools = replace(board.toolchain, suite="trixie")
    tree = tools.packages("python3.13-minimal", "libpython3.13-stdlib", dependencies=True)
    software.install(board, SOFTWARE["sqlite3"])
    board.push_tree(tree, board_dir)
    libraries = f"usr/lib/{tools.multiarch}"
    loader = next((tree / libraries).glob("ld-linux*")).name
    xanalyze("record", "--", f"{board_dir}/{libraries}/{loader}", "--library-path",
             f"{board_dir}/{libraries}",
             f"{board_dir}/usr/bin/python3.13", "-X", "perf", f"{FOLDER}/orders.py", "8")
    stacks = folded_paths(xanalyze)
    assert complete_share(stacks) >= 0.97
    assert check_callers(stacks, r"py::(\w+):.*orders.py") > 50


@pytest.mark.every_arch
def test_a_boost_fiber_is_complete(board, board_dir, compile, xanalyze):
    tree = board.toolchain.packages("libboost-context-dev", dependencies=True)
    library = next(tree.glob("usr/lib/*/libboost_context.so.*"))
    program = compile("boost_fiber.cpp", flags=["-idirafter", tree / "usr/include", library])
    board.push(library, f"{board_dir}/{library.name}")
    xanalyze("record", "--debug-dir", program.debug_dir, "--", "env", f"LD_LIBRARY_PATH={board_dir}",
             board.push(program, f"{board_dir}/fiber"))
    stacks = folded(xanalyze, "--no-inline")
    assert count(stacks, r"fiber;make_fcontext;[^;]*fiber_entry[^;]*;leaf") == count(stacks, ".*;leaf") > 30
