"""QEMU, which is Debian 13's on every workstation.

A CPU may go on running code that the other CPU has just patched. A kernel patches itself when a perf event
opens, so the event then counts nothing, or on x86 the board hangs. With the other CPU in that code, QEMU 7.2
misses one patch in ten. QEMU 10.0 misses one in several thousand, on a busy machine.
"""

import functools
from pathlib import Path

from .catalog import BoardSpec
from .process import run_tool
from .toolchain import debian_packages

_SUITE = "trixie"
_PACKAGES = {"qemu-system-aarch64": "qemu-system-arm", "qemu-system-i386": "qemu-system-x86",
             "qemu-system-x86_64": "qemu-system-x86", "qemu-system-riscv64": "qemu-system-riscv"}


@functools.cache
def _installed(program: str) -> list[str | Path]:
    arch = run_tool("dpkg", "--print-architecture").decode().strip()
    usr = debian_packages(_SUITE, arch, (_PACKAGES.get(program, program),), dependencies=True) / "usr"
    loader = next(usr.glob("lib/*/ld-linux-*"))
    return [loader, "--library-path", loader.parent, usr / "bin" / program,
            "-L", usr / "share/qemu", "-L", usr / "share/seabios"]


def emulator(spec: BoardSpec) -> list[str | Path]:
    """The start of a command line, as far as the machine and its kind of CPU."""
    program, *machine = spec.qemu.split()
    return [*_installed(program), *machine, "-cpu", spec.cpu]
