"""Names, inlined calls and lines from Go's own table. No board is needed."""

import random
import re
import struct
import subprocess

import pytest

from boards.compiler import PROGRAMS
from boards.go import build_go, differences_from_dwarf
from boards.process import REPOSITORY, run_tool
from boards.toolchain import toolchain

MAGIC = struct.pack("<IH", 0xfffffff1, 0)
SMALLEST = [["main.outer main.go:10"], ["main.inner main.go:20", "main.outer main.go:10"],
            ["runtime.systemstack asm.s:1"]]


def smallest(folder, arch, *compiler):
    """Returns the file, and an address for each of SMALLEST."""
    run_tool(*(compiler or [toolchain(arch).tool("gcc")]), "-shared", "-nostdlib", "-s", "-o", folder / "go",
             PROGRAMS / "go_table.S")
    sections = run_tool("readelf", "-SW", folder / "go").decode()
    text = int(re.search(r"\.text +PROGBITS +(\w+)", sections)[1], 16)
    return folder / "go", [text, text + 8, text + 16]


def symbolize(file, addresses):
    return subprocess.run([REPOSITORY / "build/tools/symbolize", file], capture_output=True, timeout=60,
                          input="".join(f"{address:x}\n" for address in addresses).encode())


def frames(file, addresses):
    blocks = symbolize(file, addresses).stdout.decode().split("\n\n")[:-1]
    return [[" ".join(line.split("\t")[0:3:2]) for line in block.split("\n")] for block in blocks]


@pytest.mark.parametrize("arch, compiler", [
    ("arm32", []), ("arm64", []),
    # This linker leaves every pointer for the loader to fill in.
    ("arm64", ["clang", "--target=aarch64-linux-gnu", "-fuse-ld=lld"])], ids=["arm32", "arm64", "lld"])
def test_the_table_is_found_with_and_without_sections(tmp_path, arch, compiler):
    file, addresses = smallest(tmp_path, arch, *compiler)
    assert frames(file, addresses) == SMALLEST
    run_tool("llvm-objcopy", "--strip-sections", file)
    assert frames(file, addresses) == SMALLEST


def test_an_unknown_layout_is_refused(tmp_path, xanalyze):
    file, addresses = smallest(tmp_path, "arm64")
    assert "main.outer" in xanalyze("probe", "-x", file, "-F").stdout
    file.write_bytes(file.read_bytes().replace(MAGIC, b"\xf2" + MAGIC[1:]))
    assert b"unknown layout" in symbolize(file, addresses).stderr
    listing = xanalyze("probe", "-x", file, "-F", status=None)
    assert "unknown layout" in listing.stderr and "main.outer" not in listing.stdout


def test_inlined_calls_that_cannot_be_read_are_not_passed_over(tmp_path):
    file, addresses = smallest(tmp_path, "arm64")
    file.write_bytes(file.read_bytes().replace(struct.pack("<II", 4, 19), struct.pack("<II", 400, 19)))
    assert b"damaged, or has an unknown layout" in symbolize(file, addresses).stderr


def test_a_call_that_was_inlined_into_itself_ends(tmp_path):
    file, addresses = smallest(tmp_path, "arm64")
    file.write_bytes(file.read_bytes().replace(struct.pack("<II", 4, 19), struct.pack("<II", 8, 19)))
    assert 2 < len(frames(file, addresses)[1]) < 100


@pytest.mark.slow
@pytest.mark.parametrize("arch", ["arm64", "x86_32"])
def test_a_stripped_program_has_the_frames_and_lines_of_its_dwarf(tmp_path, arch):
    program = build_go("stepped.go", arch, tmp_path / "app")
    assert differences_from_dwarf(arch, program, random.Random(1), 3000) == []
