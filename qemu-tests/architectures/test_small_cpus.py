"""The 32-bit agents on the oldest CPUs that we promise. `make test-kernels` boots ARMv5 and ARMv6 boards."""

import re

import pytest

from boards.mock import agent_checksum
from boards.process import REPOSITORY, run_tool
from boards.toolchain import toolchain

BUILD = REPOSITORY / "build"
# What came later, and what needs a floating-point unit. tzcnt is bsf with a prefix that an i486 ignores.
AFTER_I486 = (r"cmov\w+|endbr32|nop[lw]|cmpxchg8b|rdtsc|cpuid|sysenter|prefetch\w*|[lms]fence|f\w+"
              r"|.*%[xy]?mm\d.*")


@pytest.mark.parametrize("arch, emulator, cpu", [("x86_32", "i386", "486"), ("x86_32", "i386", "pentium"),
                                                 ("arm32", "arm", "arm926"), ("arm32", "arm", "arm1176"),
                                                 ("arm32", "arm", "cortex-r5")])  # ARMv7 with no FPU.
def test_the_agent_starts(arch, emulator, cpu):
    agent = BUILD / f"xagent-{arch}"
    assert int(run_tool(f"qemu-{emulator}", "-cpu", cpu, agent, "checksum"), 16) == agent_checksum(arch)


def test_the_x86_32_agent_has_only_instructions_of_the_i486():
    listing = run_tool(toolchain("x86_32").tool("objdump"), "-d", "--no-show-raw-insn",
                       BUILD / "xagent-x86_32.debug").decode()
    instructions = re.findall(r"^ *\w+:\t(?:lock |cs |data16 )*(.*)$", listing, re.MULTILINE)
    assert len(instructions) > 10000
    assert {text for text in instructions if re.match(rf"({AFTER_I486})( |$)", text)} == set()


def test_the_arm32_agent_is_for_armv5_without_floating_point():
    """The linker records the newest CPU that any part was built for."""
    tools, agent = toolchain("arm32"), BUILD / "xagent-arm32.debug"
    attributes = run_tool(tools.tool("readelf"), "-A", agent).decode()
    assert "Tag_CPU_arch: v5TE" in attributes and "Tag_FP_arch" not in attributes
    # libgcc's need a page of helpers that later kernels can be built without.
    assert re.findall(r" (__sync_\w+)", run_tool(tools.tool("nm"), agent).decode()) == []
