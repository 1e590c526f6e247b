"""What binutils say of an ELF file."""

import re
from pathlib import Path

from .process import run_tool
from .toolchain import Toolchain


def build_id(elf: Path) -> str:
    identity, = re.findall(r"Build ID: (\w+)", run_tool("readelf", "--notes", elf).decode())
    return str(identity)


def debug_file(elf: Path, tree: Path) -> Path:
    """Its place in a tree of Debian's debug packages."""
    identity = build_id(elf)
    return tree / f"usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug"


def instructions(tools: Toolchain, elf: Path, *options: str) -> dict[int, str]:
    """Each one's text, by address. `options` are objdump's."""
    listing = run_tool(tools.tool("objdump"), "-d", "-z", "--no-show-raw-insn", *options, elf).decode()
    return {int(address, 16): text.replace("\t", " ")
            for address, text in re.findall(r"^ *([0-9a-f]+):\t(.*)$", listing, re.MULTILINE)}


def offsets_in(tools: Toolchain, elf: Path, function: str) -> list[int]:
    """Of each of its instructions."""
    addresses = list(instructions(tools, elf, f"--disassemble={function}"))
    return [address - addresses[0] for address in addresses]
