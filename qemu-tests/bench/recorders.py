"""What recording costs a board, beside perf on that board."""

import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from boards import software
from boards.board import Board
from boards.catalog import BoardSpec
from boards.compiler import Compiler
from boards.process import REPOSITORY, quote
from boards.qemu import boot
from boards.recording import info
from boards.runner import Xanalyze

from .table import Ratios, Target, heading, row

PATIENCE = 1200
RATE = "499"
STACK_SIZE = 32768
SMALL_STACK_SIZE = 16384
AGENT_SIZE_LIMIT = 128 * 1024

# Its stacks vary little, which suits perf's compression.
_QUERY = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 1100000) SELECT sum(i) FROM n"

# The recorder is the parent of this script, which notes the time and its state around the work.
_MEASURED = """
servers=$(for pid in $(pidof dropbear); do echo /proc/$pid/schedstat; done)
cpu() { echo $1 $(cat $2 | cut -d' ' -f1); }
note() { grep -m1 'now at' /proc/timer_list; cpu cpu "/proc/$PPID/task/*/schedstat"; cpu server "$servers"; }
memory() { grep VmHWM /proc/$PPID/status; grep -A8 perf_event /proc/$PPID/smaps | grep ^Rss; echo end; }
memory; note; { %s; } >/dev/null; note; memory
"""


@dataclass(frozen=True)
class Workload:
    name: str
    script: str
    flags: tuple[str, ...] = ()
    has_small_stacks: bool = False  # They are whole at SMALL_STACK_SIZE. These take about 3 s.


WORKLOADS = (
    Workload("sqlite3", f"sqlite3 :memory: <{software.FOLDER}/sensors.sql"),
    Workload("other SQL", f"sqlite3 :memory: <{software.FOLDER}/orders.sql", has_small_stacks=True),
    Workload("one query", f"sqlite3 :memory: '{_QUERY}'", has_small_stacks=True),
    Workload("Lua", f"lua5.4 {software.FOLDER}/orders.lua 3", has_small_stacks=True),
    Workload("xz", f"/usr/bin/xz -T1 <{software.FOLDER}/text", has_small_stacks=True),
    Workload("deep C++", "/tmp/deep 3000"),
    Workload("short processes", "for i in $(seq 600); do /bin/true; sqlite3 -version; done", ("-a",)),
)


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    server_seconds: float
    peak_kib: int
    samples: int
    lost: int
    size: int


def _peak_without_rings(text: str) -> int:
    """The peak may lie at the start, before the rings were touched, or after it."""
    states = [[int(size) for size in re.findall(r"(\d+) kB", state)] for state in text.split("end\n")]
    return max(sizes[0] - sum(sizes[1:]) for sizes in states if sizes)


def _run_from(text: str, samples: int = 0, lost: int = 0, size: int = 0) -> Run:
    start, end = map(int, re.findall(r"now at (\d+)", text))

    def seconds_of(name: str) -> float:
        before, after = (sum(map(int, times.split())) for times in re.findall(f"{name} (.*)", text))
        return (after - before) / 1e9

    return Run((end - start) / 1e9, seconds_of("cpu"), seconds_of("server"), _peak_without_rings(text),
               samples, lost, size)


class Recorders:
    def __init__(self, board: Board, xanalyze: Xanalyze) -> None:
        self._board, self._xanalyze = board, xanalyze

    def _read(self, text: str, name: str) -> Run:
        facts = info(self._xanalyze, name)
        return _run_from(text, facts["samples"], facts["lost"], facts["bytes"])

    def nobody(self, workload: Workload) -> Run:
        return _run_from(self._board.run(["sh", "-c", _MEASURED % workload.script], timeout=PATIENCE).stdout)

    def ours(self, workload: Workload) -> Run:
        # With the board's files at hand, none crosses the link while the work runs.
        said = self._xanalyze("record", "--sysroot", self._board.sysroot, "--debug-dir", ".", "-F", RATE,
                              *workload.flags, "--", "sh", "-c", _MEASURED % workload.script,
                              timeout=PATIENCE)
        return self._read(said.stdout, "profile.xrec")

    def ours_with_cache(self, workload: Workload, is_empty: bool) -> Run:
        """Of the whole system, with no files but those that the board sends."""
        if is_empty:
            shutil.rmtree(self._xanalyze.cache, ignore_errors=True)
        said = self._xanalyze("record", "-F", RATE, "-a", "--", "sh", "-c", _MEASURED % workload.script,
                              timeout=PATIENCE)
        return self._read(said.stdout, "profile.xrec")

    def perf(self, workload: Workload, stack_size: int) -> Run:
        command = ["perf", "record", "-q", "-z", "-N", "--no-bpf-event", "-e", "cpu-clock", "-F", RATE,
                   f"--call-graph=dwarf,{stack_size}", "-o", "/tmp/perf.data", *workload.flags,
                   "--", "sh", "-c", _MEASURED % workload.script]
        said = self._board.run(f"rm -f /tmp/perf.data; {quote(command)}", timeout=PATIENCE)
        (self._xanalyze.cwd / "perf.data").write_bytes(self._board.read("/tmp/perf.data"))
        return self._read(said.stdout, "perf.data")


def _compare(recorders: Recorders, workload: Workload, runs: int, ratios: Ratios) -> None:
    bare, ours, perf = zip(*((recorders.nobody(workload), recorders.ours(workload),
                              recorders.perf(workload, STACK_SIZE)) for _ in range(runs)))
    name, alone = workload.name, float(min(run.seconds for run in bare))

    def compare(measure: str, figure: Callable[[Run], float], target: Target | None = None) -> None:
        ratios.row(name, measure, map(figure, ours), map(figure, perf), target)

    compare("samples kept", lambda run: run.samples)
    compare("samples lost", lambda run: run.lost)
    compare("the recorder's CPU a sample, us", lambda run: run.cpu_seconds * 1e6 / run.samples, Target(0.2))
    compare("the same with the SSH server's",
            lambda run: (run.cpu_seconds + run.server_seconds) * 1e6 / run.samples, Target(1 / 3))
    if "lua5.4" not in workload.script:  # That runs for a set time.
        compare("slowdown, %", lambda run: 100 * (run.seconds / alone - 1), Target(1))
    compare("peak resident memory without rings, KiB", lambda run: run.peak_kib, Target(1 / 4))
    compare("bytes a sample", lambda run: run.size / run.samples,
            Target(1 / 20) if workload.has_small_stacks else None)
    if workload.has_small_stacks:
        least = [recorders.perf(workload, SMALL_STACK_SIZE) for _ in range(runs)]
        ratios.row(name, f"bytes a sample, perf at dwarf,{SMALL_STACK_SIZE}",
                   [run.size / run.samples for run in ours], [run.size / run.samples for run in least],
                   Target(1 / 20))


def _compare_caches(recorders: Recorders, workload: Workload, runs: int) -> None:
    bare, empty, full = zip(*((recorders.nobody(workload), recorders.ours_with_cache(workload, is_empty=True),
                               recorders.ours_with_cache(workload, is_empty=False)) for _ in range(runs)))
    alone = float(min(run.seconds for run in bare))

    def slowdown(run: Run) -> float:
        return 100 * (run.seconds / alone - 1)

    row(f"{workload.name}: slowdown of {alone:.2f} s, %", map(slowdown, empty), map(slowdown, full),
        Target(1.1))


def compare_on(spec: BoardSpec, runs: int, folder: Path, names: list[str], with_perf: bool) -> None:
    """`names` picks workloads; none picks them all."""
    program = Compiler(spec.arch, folder / "programs")("deep.cpp", flags=["-pthread"])
    with boot(spec) as board, Xanalyze(folder / spec.name, board) as xanalyze:
        for name in "lua5.4", "xz":
            software.install(board, software.SOFTWARE[name])
        board.push(program)
        (xanalyze.cwd / "deep").write_bytes(program.stripped.read_bytes())
        workloads = [each for each in WORKLOADS if not names or any(name in each.name for name in names)]
        recorders = Recorders(board, xanalyze)
        heading(f"On {spec.name}, record -a with an empty cache, beside a full one")
        _compare_caches(recorders, workloads[0], runs)
        if not with_perf:
            return
        board.install_tool("linux-perf", "/usr/bin/perf")
        heading(f"On {spec.name}, beside perf record -z, at {RATE} Hz")
        row("The agent's size, bytes, beside its limit",
            [(REPOSITORY / f"build/xagent-{spec.arch}").stat().st_size], [AGENT_SIZE_LIMIT], Target(1))
        ratios = Ratios()
        for workload in workloads:
            _compare(recorders, workload, runs, ratios)
        ratios.summarize()
