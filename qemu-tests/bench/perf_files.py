"""How fast a perf.data is read, beside perf script and samply."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass

from boards.process import Argument
from boards.runner import PROGRAM

from .machine import Machine, Workload, seconds_of
from .table import Ratios, Target, heading

_SAMPLES = 21_000
_FILE = "perf.data"


@dataclass(frozen=True)
class _Contest:
    name: str
    ours: Sequence[Argument]
    peer: Sequence[Argument]
    times_as_fast: float


_CONTESTS = (
    _Contest("script beside perf script", ["script"], ["perf", "script"], 5),
    _Contest("script --no-inline beside perf script", ["script", "--no-inline"],
             ["perf", "script", "--no-inline"], 6),
    _Contest("export --format firefox --no-inline beside samply import",
             ["export", "--format", "firefox", "--no-inline", "-o", "ours.json"],
             ["samply", "import", "--save-only", "-o", "samply.json", _FILE], 3),
)


def compare(machine: Machine, workloads: Sequence[tuple[Workload, Sequence[Argument]]]) -> list[float]:
    """Each workload comes with perf record's options. Returns perf report's samples a second on the last."""
    contests = [contest for contest in _CONTESTS if shutil.which(str(contest.peer[0]))]
    if not shutil.which("samply"):
        print("samply is not on PATH, so export is not compared with it; conda-forge has it.")
    ratios = Ratios()
    samples = 0
    for workload, options in workloads:
        samples = machine.record(_FILE, _SAMPLES, workload, "perf", "record", "-q", "-m", "4096", *options)
        size = (machine.xanalyze.cwd / _FILE).stat().st_size
        heading(f"A perf.data of {workload.name}: {samples:,} samples, {size >> 20} MiB")
        for contest in contests:
            ours, peer = map(seconds_of, machine.in_turn([PROGRAM, *contest.ours, _FILE], contest.peer))
            ratios.row(workload.name, f"{contest.name}, s", ours, peer, Target(1 / contest.times_as_fast))
    ratios.summarize()
    return [samples / each for each in seconds_of(machine.in_turn(["perf", "report", "--stdio"])[0])]
