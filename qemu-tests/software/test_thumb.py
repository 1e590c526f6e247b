"""Stripped Thumb code with no unwind tables, as Debian ships it."""

import re
from collections import Counter
from dataclasses import replace

import pytest

from boards import arm32_code, software
from boards.elf import debug_file
from boards.recording import folded, report
from boards.software import SOFTWARE
from boards.stacks import count
from boards.steps import arm32_libraries, check_steps
from boards.toolchain import toolchain

on_arm32 = pytest.mark.boards("arm32")
LIBRARIES = "lib/arm-linux-gnueabihf"
CFI_DIFFERS = {
    "strcmp": "After an early return, its CFI restores the frame one instruction too late.",
    "__gnu_mcount_nc": "Its CFI takes a word that the caller pushed for part of its own frame.",
}


def complete_share(xanalyze):
    stacks = folded(xanalyze)
    return 1 - count(stacks, r".*\[cut: .*") / stacks.total()


@on_arm32
def test_lua_is_complete_and_its_interpreter_is_one_row(board, xanalyze):
    software.record(board, xanalyze, SOFTWARE["lua5.4"])
    assert complete_share(xanalyze) >= 0.9
    hottest, second = report(xanalyze)["rows"][:2]
    assert hottest["sym"].startswith("[lua5.4+") and hottest["self"] > 2 * second["self"]


@on_arm32
def test_python_is_complete(board, xanalyze):
    software.record(board, xanalyze, SOFTWARE["python3"])
    assert complete_share(xanalyze) >= 0.9


@pytest.mark.boards("arm32", "arm64")
@pytest.mark.parametrize("digest", ["sha256", "sha512"])
def test_openssls_assembly_is_complete(board, xanalyze, digest):
    software.record(board, xanalyze,
                    replace(SOFTWARE["openssl"], arguments=("speed", "-seconds", "1", digest)))
    assert complete_share(xanalyze) >= 0.9


@pytest.mark.boards("x86_32")
def test_assembly_that_moves_its_stack_in_a_loop_is_cut_with_the_reason(board, xanalyze):
    openssl = replace(SOFTWARE["openssl"], arguments=("speed", "-seconds", "1", "-bytes", "1024", "sha512"))
    summary = software.record(board, xanalyze, openssl)
    assert re.search(r"stop .*libcrypto.* \(no-cfi\).*in assembly code, with \.cfi directives", summary)


@pytest.mark.boards("arm64")
@pytest.mark.parametrize("package, program, arguments, code", [
    ("sqlite3", "sqlite3", [":memory:", "select 1"], "libsqlite3"),
    ("lua5.4", "lua5.4", ["-e", "x = 1"], "lua5.4"),
])
def test_every_instruction(board, board_dir, xanalyze, package, program, arguments, code):
    tree = toolchain("arm32").packages(package, dependencies=True)
    with arm32_libraries(board):
        for library in tree.glob(f"**/{LIBRARIES}/lib[rt][ei][an]*.so.?"):  # readline and tinfo
            board.push(library, f"/{LIBRARIES}/{library.name}")
        path = board.push(tree / "usr/bin" / program, f"{board_dir}/{program}")
        script = check_steps(board, board_dir, xanalyze, [path, *arguments], 75000, "--debug-dir", tree,
                             arch="arm32", most_cut=0.015)
    innermost = Counter(re.findall(r"(?:\A|\n\n)\s*\S+ .*/([^/]+)\)", script))
    assert sum(steps for file, steps in innermost.items() if file.startswith(code)) > 10000


@pytest.mark.parametrize("package, debug_package, path", [
    ("libc6", "libc6-dbg", f"{LIBRARIES}/libc.so.6"),
    ("python3.11-minimal", "python3.11-dbg", "usr/bin/python3.11"),
])
def test_the_function_map_agrees_with_the_debug_file(package, debug_package, path):
    tools = replace(toolchain("arm32"), suite="bookworm")
    binary = tools.packages(package, dependencies=False) / path
    debug = debug_file(binary, tools.packages(debug_package, dependencies=False))
    found = arm32_code.compare(binary, debug)
    print(f"{path}: {found.verdicts}; {len(found.whole())} of {len(found.starts)} functions are one row")
    assert {function.name for function, _ in found.places["different"]} <= set(CFI_DIFFERS)
    assert found.verdicts["none"] <= 0.02 * found.verdicts.total()
    assert len(found.whole()) >= 0.95 * len(found.starts)
