"""Probes and reports in large C++ programs that we did not write, beside perf probe and llvm-symbolizer."""

import random
import re
import shutil
import statistics
from collections.abc import Sequence
from pathlib import Path

from boards import crafted
from boards.elf import build_id, debug_file
from boards.process import Argument, HarnessError, run_tool
from boards.runner import PROGRAM, Xanalyze
from boards.toolchain import toolchain

from .machine import Machine, Timing
from .table import Ratios, Target, heading

_FUNCTIONS_A_FILE = 5
_ADDRESS_COUNTS = (30, 3000)
_SECOND_PROBE_SECONDS = 0.3
# The package, its debug package, the file, and whether its debug sections are unpacked first, as in a build.
_FILES = (("ceph-mon", "ceph-mon-dbg", "usr/bin/ceph-mon", True),
          ("ceph-mon", "ceph-mon-dbg", "usr/bin/ceph-monstore-tool", False),
          ("libstdc++6-12-dbg", "", "usr/lib/x86_64-linux-gnu/debug/libstdc++.so.6", False))


def _debug_file(binary: Path, package: str, is_unpacked: bool, folder: Path) -> Path:
    if not package:
        return binary
    packaged = debug_file(binary, toolchain("x86_64").packages(package))
    name = Path(*packaged.parts[-3:])
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    run_tool("objcopy" if is_unpacked else "cp", *["--decompress-debug-sections"] * is_unpacked,
             packaged, folder / name)
    return folder / name


def _functions(debug: Path) -> list[tuple[str, str]]:
    """Evenly spread over the code: each one's symbol, and its name as a user would type it."""
    symbols, names = (run_tool("nm", flags, debug).decode().splitlines() for flags in ("-n", "-nC"))
    plain = [(symbol.split()[2], found[1]) for symbol, name in zip(symbols, names)
             if (found := re.match(r"\w+ T (\w+(::\w+)+)\(", name)) and "@" not in symbol]
    return plain[len(plain) // (2 * _FUNCTIONS_A_FILE)::len(plain) // _FUNCTIONS_A_FILE][:_FUNCTIONS_A_FILE]


def _record_addresses(binary: Path, count: int, recording: Path) -> list[str]:
    """Writes a perf.data with one sample at each of that many random places in the code."""
    text = re.findall(r"\.text +PROGBITS +(\w+) (\w+) (\w+)", run_tool("readelf", "-SW", binary).decode())[0]
    address, offset, size = (int(field, 16) for field in text)
    places = random.Random(1).sample(range(size), count)
    recording.write_bytes(crafted.perf_pipe(
        crafted.perf_event(crafted.PERF_CALLCHAIN),
        crafted.perf_mapping(bytes(binary), bytes.fromhex(build_id(binary)), offset + size),
        *(crafted.perf_chain(crafted.CODE + offset + place) for place in places)))
    return [hex(address + place) for place in places]


class _Comparison:
    """Times a command with an empty cache and then again, and keeps the ratios to a peer."""

    def __init__(self, xanalyze: Xanalyze, runs: int) -> None:
        self._machine, self._runs = Machine(xanalyze, runs), runs
        self.ratios = Ratios()

    def _round(self, ours: Sequence[Argument], peer: Sequence[Argument]) -> tuple[Timing, Timing, Timing]:
        shutil.rmtree(self._machine.xanalyze.cache, ignore_errors=True)
        return self._machine.run(*ours), self._machine.run(*ours), self._machine.run(*peer)

    def _row(self, kind: str, measure: str, ours: list[float], peers: list[float], at_most: float) -> None:
        self.ratios.row("", f"{kind}, {measure}", ours, peers, Target(at_most))

    def run(self, kind: str, ours: Sequence[Argument], peer: Sequence[Argument], at_most: float,
            second_seconds: float | None = None) -> None:
        first, second, theirs = zip(*(self._round(ours, peer) for _ in range(self._runs)))
        peer_seconds, second_run = [each.seconds for each in theirs], [each.seconds for each in second]
        self._row(kind, "empty cache, s", [each.seconds for each in first], peer_seconds, at_most)
        peaks = [[each.peak_mib for each in timings] for timings in (first, theirs)]
        floor = self._machine.run("true").peak_mib  # A child's peak is never below our own.
        if max(statistics.median(each) for each in peaks) > floor + 1:
            self._row(kind, "empty cache, MiB", peaks[0], peaks[1], 1)
        else:
            print(f"  Both take under {floor + 1:.0f} MiB, which is too little to compare here.")
        if second_seconds:
            self._row(kind, "second run beside its limit, s", second_run, [second_seconds], 1)
        else:
            self._row(kind, "second run, s", second_run, peer_seconds, at_most)


def _compare_probes(comparison: _Comparison, binary: Path, debug: Path) -> None:
    heading(f"probe -D in {binary.name}, {debug.stat().st_size >> 20} MiB, beside perf probe")
    for symbol, name in _functions(debug):
        print(name)
        comparison.run("probe -D", [PROGRAM, "probe", "-x", binary, "--debug-dir", "debug", "-D", name],
                       ["perf", "probe", "-x", debug, "--no-demangle", "-D", f"event={symbol}"],
                       0.5, _SECOND_PROBE_SECONDS)


def _compare_reports(comparison: _Comparison, xanalyze: Xanalyze, binary: Path, debug: Path) -> None:
    heading(f"report in {binary.name}, beside llvm-symbolizer")
    report = ["report", "perf.data", "--debug-dir", "debug", "--sort", "sym,srcline"]
    for count in _ADDRESS_COUNTS:
        addresses = _record_addresses(binary, count, xanalyze.cwd / "perf.data")
        if not re.search(r"\.(cc|h):\d+", xanalyze(*report).stdout):
            raise HarnessError(f"the report of {binary.name} has no source lines")
        print(f"{count:,} addresses")
        comparison.run(f"report of {count:,} addresses", [PROGRAM, *report],
                       ["llvm-symbolizer", "-e", debug, *addresses], 1)


def compare_here(runs: int, folder: Path) -> None:
    with Xanalyze(folder / "large") as xanalyze:
        comparison = _Comparison(xanalyze, runs)
        (xanalyze.cwd / "debug").mkdir()
        for package, debug_package, path, is_unpacked in _FILES:
            binary = (toolchain("x86_64").packages(package) / path).resolve()
            debug = _debug_file(binary, debug_package, is_unpacked, xanalyze.cwd / "debug")
            _compare_probes(comparison, binary, debug)
            _compare_reports(comparison, xanalyze, binary, debug)
        comparison.ratios.summarize()
