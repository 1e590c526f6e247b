"""How fast a probe is placed in large C++ programs that we did not write, beside perf probe."""

import re
import statistics
from pathlib import Path

from boards.process import run_tool
from boards.runner import PROGRAM, Xanalyze
from boards.toolchain import toolchain

from .readers import Machine
from .table import Target, heading, row

_FUNCTIONS_A_FILE = 5
# The package, its debug package, the file, and whether its debug sections are unpacked first, as in a build.
_FILES = (("ceph-mon", "ceph-mon-dbg", "usr/bin/ceph-mon", True),
          ("ceph-mon", "ceph-mon-dbg", "usr/bin/ceph-monstore-tool", False),
          ("libstdc++6-12-dbg", "", "usr/lib/x86_64-linux-gnu/debug/libstdc++.so.6", False))


def _debug_file(binary: Path, package: str, is_unpacked: bool, folder: Path) -> Path:
    if not package:
        return binary
    build_id = re.findall(r"Build ID: (\w+)", run_tool("readelf", "-n", binary).decode())[0]
    name = Path(".build-id", build_id[:2], f"{build_id[2:]}.debug")
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    run_tool("objcopy" if is_unpacked else "cp", *["--decompress-debug-sections"] * is_unpacked,
             toolchain("x86_64").packages(package) / "usr/lib/debug" / name, folder / name)
    return folder / name


def _functions(debug: Path) -> list[tuple[str, str]]:
    """Evenly spread over the code: each one's symbol, and its name as a user would type it."""
    symbols, names = (run_tool("nm", flags, debug).decode().splitlines() for flags in ("-n", "-nC"))
    plain = [(symbol.split()[2], found[1]) for symbol, name in zip(symbols, names)
             if (found := re.match(r"\w+ T (\w+(::\w+)+)\(", name)) and "@" not in symbol]
    return plain[len(plain) // (2 * _FUNCTIONS_A_FILE)::len(plain) // _FUNCTIONS_A_FILE][:_FUNCTIONS_A_FILE]


def compare_here(runs: int, folder: Path) -> None:
    with Xanalyze(folder / "large") as xanalyze:
        machine = Machine(xanalyze, runs)
        (xanalyze.cwd / "debug").mkdir()
        for package, debug_package, path, is_unpacked in _FILES:
            binary = (toolchain("x86_64").packages(package) / path).resolve()
            debug = _debug_file(binary, debug_package, is_unpacked, xanalyze.cwd / "debug")
            heading(f"probe -D in {binary.name}, {debug.stat().st_size >> 20} MiB, beside perf probe")
            ratios = []
            for symbol, name in _functions(debug):
                ours, perf = machine.in_turn(
                    [PROGRAM, "probe", "-x", binary, "--debug-dir", "debug", "-D", name],
                    ["perf", "probe", "-x", debug, "--no-demangle", "-D", f"event={symbol}"])
                seconds = [[each.seconds for each in timings] for timings in (ours, perf)]
                row(f"{name[-58:]}, s", seconds[0], seconds[1], Target(0.5))
                row("  MiB", [each.peak_mib for each in ours], [each.peak_mib for each in perf], Target(1))
                ratios.append(statistics.median(seconds[0]) / statistics.median(seconds[1]))
            print(f"  Ratios of time: median {statistics.median(ratios):.2f}, worst {max(ratios):.2f}")
