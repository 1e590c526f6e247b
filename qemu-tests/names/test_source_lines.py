"""Inline frames and source lines against llvm-symbolizer's. No board is needed."""

import collections
import json
import posixpath
import random
import re
import subprocess

import pytest

from boards.compiler import Compiler
from boards.process import REPOSITORY, run_tool
from boards.toolchain import toolchain

ARCHES = sorted(path.stem for path in (REPOSITORY / "toolchain/arch").glob("*.mk"))

# The only ways in which llvm-symbolizer may write a place differently.
LLVM_SPELLINGS = [
    (r"^(\./.+?/)\1", r"\1"),  # Where a unit's folder is relative, it says it twice.
    (r"^[\w-]+\.o:0$", "??:0"),  # For libgcc, which has no DWARF, it gives the object file's name.
]

Frame = collections.namedtuple("Frame", "name mangled place definition")


def answers(command, addresses):
    return subprocess.run(command, input="".join(f"{address:#x}\n" for address in addresses), text=True,
                          stdout=subprocess.PIPE, check=True, timeout=600).stdout


def tidy(place):
    for pattern, replacement in LLVM_SPELLINGS:
        place = re.sub(pattern, replacement, place)
    return posixpath.normpath(place)


def our_frames(addresses, *files):
    blocks = answers([REPOSITORY / "build/tools/symbolize", *files], addresses).split("\n\n")[:-1]
    return [[Frame(*line.split("\t")) for line in block.split("\n")] for block in blocks]


def llvm_frames(addresses, file):
    def run(functions):
        command = ["llvm-symbolizer", "--output-style=JSON", "--no-demangle", f"-f={functions}", "-e", file]
        return [json.loads(line)["Symbol"] for line in answers(command, addresses).splitlines()]

    return [[Frame(short["FunctionName"], frame["FunctionName"],
                   f"{frame['FileName'] or '??'}:{frame['Line']}",
                   f"{frame['StartFileName'] or '??'}:{frame['StartLine']}") for short, frame in zip(*pair)]
            for pair in zip(run("short"), run("linkage"))]


def function_symbols(file):
    """Each one's start, size and name. Thumb's low bit is no part of the start."""
    lines = run_tool("llvm-nm", "--defined-only", "--print-size", file).decode().splitlines()
    found = [re.fullmatch(r"(\w+) (\w+) [tTwWi] ([^$@][^@]*).*", line) for line in lines]
    return [(int(match[1], 16), int(match[2], 16), match[3]) for match in found if match]


def stem(name):
    return re.sub(r"(\.(cold|part|isra|constprop|localalias|lto_priv)(\.\d+)?)+$|@.*", "", name)


def differences(addresses, ours, theirs, symbols):
    """llvm-symbolizer takes any of a function's aliases, and we the public one, so they count as equal."""
    starts = collections.defaultdict(set)
    for start, _, name in symbols:
        starts[stem(name)].add(start)

    def is_same(our, their):
        return tidy(our.place) == tidy(their.place) and (
            our.mangled in (stem(their.mangled), their.name) or our.name.endswith(f"::{their.name}")
            or starts[our.mangled] & starts[stem(their.mangled)])

    return [f"{address:#x}: {our} != {their}"
            for address, our, their in zip(addresses, ours, theirs, strict=True)
            if len(our) != len(their) or not all(map(is_same, our, their))]


@pytest.mark.parametrize("arch", ARCHES)
def test_libc_has_llvm_symbolizers_frames_and_lines(tmp_path, arch):
    tree = toolchain(arch).packages("libc6", "libc6-dbg")
    libc = next(tree.rglob("libc.so.6"))
    build_id = re.search(r"Build ID: (\w+)", run_tool("readelf", "-n", libc).decode())[1]
    debug = tree / f"usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
    symbols = function_symbols(debug)
    code = sorted({address for start, size, _ in symbols for address in range(start, start + size)})
    addresses = sorted(random.Random(1).sample(code, 20000))

    # It would take a label inside a function, such as .L7, for the function's name.
    run_tool("llvm-objcopy", "--wildcard", "--strip-symbol=.*", debug, tmp_path / "unlabelled")
    ours = our_frames(addresses, libc, debug)
    wrong = differences(addresses, ours, llvm_frames(addresses, tmp_path / "unlabelled"), symbols)
    inlined = sum(len(frames) > 1 for frames in ours)
    with_line = sum(not frames[0].place.endswith(":0") for frames in ours)
    print(f"{len(addresses)} addresses, {with_line} with a line, {inlined} inlined, {len(wrong)} differ")
    assert not wrong, "\n".join(wrong[::len(wrong) // 12 + 1])
    assert with_line >= 10000 and inlined >= 2000


@pytest.mark.parametrize("compiler, lld, flags", [
    ("gcc", False, []),
    ("gcc", False, ["-gdwarf-4"]),
    ("gcc", False, ["-gdwarf64"]),
    ("clang", True, []),
    ("clang", True, ["-gdwarf-4", "-ffunction-sections", "-Wl,--gc-sections"]),
], ids=["gcc", "gcc-dwarf4", "gcc-dwarf64", "clang", "clang-dwarf4-gc"])
def test_cpp_has_llvm_symbolizers_frames_and_lines(tmp_path, compiler, lld, flags):
    file = Compiler("arm64", tmp_path)("named.cpp", compiler=compiler, lld=lld, flags=flags).unstripped
    symbols = [symbol for symbol in function_symbols(file) if re.match("_Z|main", symbol[2])]
    addresses = sorted({address for start, size, _ in symbols for address in range(start, start + size, 4)})
    ours = our_frames(addresses, file)
    assert differences(addresses, ours, llvm_frames(addresses, file), symbols) == []
    assert max(map(len, ours)) >= 4


def test_a_discarded_functions_lines_are_not_shown(tmp_path):
    """GNU ld leaves them at address 0, from where they reach over the code that it kept."""
    source = tmp_path / "discarded.c"
    source.write_text("volatile int sink;\nint main(void) { sink = 1; sink = 2; return sink; }\n"
                      "void unused(void) {\n" + "sink = 3;\n" * 3000 + "}\n")
    file = Compiler("arm64", tmp_path)(source, flags=["-ffunction-sections", "-Wl,--gc-sections"]).unstripped
    start, size = next(symbol[:2] for symbol in function_symbols(file) if symbol[2] == "main")
    assert start + size < 3000 * 4
    assert {tuple(frames) for frames in our_frames(range(start, start + size), file)} == {
        (Frame("main", "main", f"{source}:2", f"{source}:2"),)}
