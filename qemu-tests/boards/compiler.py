"""Cross-compiling the sample programs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from .cache import build_once, digest
from .process import REPOSITORY, Argument, run_tool
from .toolchain import Toolchain, toolchain

PROGRAMS = REPOSITORY / "qemu-tests/programs"
WORKLOADS = REPOSITORY / "qemu-tests/workloads"

_DEFAULT_FLAGS = ("-O2", "-g", "-fomit-frame-pointer", "-pthread", "-D_GNU_SOURCE", "-Wl,--build-id")
_LINK_FLAGS = {
    "pie": ("-fPIE", "-pie"),
    "no-pie": ("-fno-pie", "-no-pie"),
    "static": ("-fno-pie", "-static"),
    "shared": ("-fPIC", "-shared"),
}


@dataclass(frozen=True)
class Program:
    unstripped: Path
    stripped: Path  # The same name, in another folder.

    @property
    def name(self) -> str:
        return self.unstripped.name

    @property
    def debug_dir(self) -> Path:
        """For --debug-dir. It holds only the unstripped file."""
        return self.unstripped.parent


def line_of(source: str, text: str) -> int:
    """The number of the first line with that text, in a file of programs/."""
    lines = (PROGRAMS / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def _driver(tools: Toolchain, compiler: str, is_cpp: bool, lld: bool, scratch: Path) -> list[Argument]:
    # Debian 12's usual lld cannot link RISC-V's start-up files.
    linker = "/usr/bin/ld.lld-19" if tools.arch == "riscv64" else "/usr/bin/ld.lld"
    if compiler == "clang":
        return ["clang++" if is_cpp else "clang", f"--target={tools.triplet}", "-Qunused-arguments",
                # For RISC-V, clang 14 crashes on the constraint that <sys/sdt.h> would choose.
                *(["-DSTAP_SDT_ARG_CONSTRAINT=nr"] if tools.arch == "riscv64" else []),
                *(["-fuse-ld=lld", f"--ld-path={linker}"] if lld else [])]
    gcc = tools.tool("g++" if is_cpp else "gcc")
    if not lld:
        return [gcc]
    # A cross gcc would look for TRIPLET-ld.lld, which Debian does not have.
    (scratch / "ld").symlink_to(linker)
    return [gcc, "-B", scratch, "-fno-use-linker-plugin"]


def _musl_flags(tools: Toolchain, driver: Sequence[Argument], link: str) -> list[Argument]:
    sysroot = tools.musl_sysroot()
    compiler_headers = run_tool(*driver, "-print-file-name=include").decode().strip()
    loader = next(sysroot.glob("lib/ld-musl-*")).name
    return ["-nostdinc", "-isystem", sysroot / "include", "-isystem", compiler_headers,
            "-B", sysroot / "lib", "-L", sysroot / "lib", "-static-libgcc",
            *([f"-Wl,--dynamic-linker=/lib/{loader}"] if link in ("pie", "no-pie") else [])]


class Compiler:
    """Builds each distinct request once, under `directory`."""

    def __init__(self, arch: str, directory: Path) -> None:
        self._arch = arch
        self._directory = directory

    def __call__(self, *sources: str | Path, flags: Sequence[Argument] = (), name: str | None = None,
                 compiler: Literal["gcc", "clang"] = "gcc", libc: Literal["glibc", "musl"] = "glibc",
                 link: Literal["pie", "no-pie", "static", "shared"] = "pie", lld: bool = False,
                 arch: str | None = None) -> Program:
        """Sources are relative to programs/. `flags` come last, so they may name libraries and override
        the defaults. The result is named after the first source: NAME, or libNAME.so."""
        tools = toolchain(arch or self._arch)
        paths = [PROGRAMS / source for source in sources]
        output = name or (f"lib{paths[0].stem}.so" if link == "shared" else paths[0].stem)
        is_cpp = any(path.suffix == ".cpp" for path in paths)
        if is_cpp and libc == "musl":
            raise ValueError("Debian has no C++ library for musl")
        # Debian 12's ld crashes on the objects of Debian 13's musl for RISC-V.
        lld = lld or (libc, tools.arch) == ("musl", "riscv64")

        def build(out: Path) -> None:
            (out / "debug").mkdir()
            (out / "stripped").mkdir()
            driver = _driver(tools, compiler, is_cpp, lld, out)
            run_tool(*driver, *(_musl_flags(tools, driver, link) if libc == "musl" else []), *_DEFAULT_FLAGS,
                     *_LINK_FLAGS[link], *([f"-Wl,-soname,{output}"] if link == "shared" else []),
                     "-I", REPOSITORY, *paths, *flags, "-o", out / "debug" / output)
            run_tool(tools.tool("strip"), out / "debug" / output, "-o", out / "stripped" / output)

        key = digest([(path, path.read_bytes()) for path in paths], list(flags), compiler, libc, link, lld)
        built = build_once(self._directory / f"{output}-{tools.arch}-{key}", build)
        return Program(built / "debug" / output, built / "stripped" / output)
