"""The time and memory that long recordings of our own take to read."""

from collections.abc import Sequence

from boards.process import Argument
from boards.runner import PROGRAM

from .machine import Machine, Timing, Workload, seconds_of
from .table import Ratios, Target, heading, row

_SAMPLES = 1_500_000
_REPORT_LIMIT_MIB = 256
_HISTORY_LIMIT_MIB = 128
_EXPORT_LIMIT_SECONDS = 5
_FILE = "many.xrec"
_RECORDER: Sequence[Argument] = [PROGRAM, "record", "--agent-dir", "agent", "-F", "20000",
                                 "--stack-size", "16384", "--off-cpu"]


def _peaks(timings: Sequence[Timing]) -> list[float]:
    return [timing.peak_mib for timing in timings]


def _measure_history(machine: Machine, workload: Workload, ratios: Ratios) -> None:
    """No round fills the caches: counting the file's samples has."""
    report = [machine.run(PROGRAM, "report", "--weight", "wall", _FILE) for _ in range(machine.runs)]
    export = [machine.run(PROGRAM, "export", "--format", "firefox", _FILE) for _ in range(machine.runs)]
    measures = (("report --weight wall, MiB", _peaks(report), _HISTORY_LIMIT_MIB),
                ("export --format firefox, MiB", _peaks(export), _HISTORY_LIMIT_MIB),
                ("export --format firefox, s", seconds_of(export), _EXPORT_LIMIT_SECONDS))
    for name, figures, limit in measures:
        ratios.row(workload.name, f"{name}, beside its limit", figures, [limit], Target(1))


def _measure_report(machine: Machine, workload: Workload, many: int, perf_speeds: list[float]) -> None:
    few = machine.record("few.xrec", _SAMPLES // 15, workload, *_RECORDER)
    short, long = machine.in_turn([PROGRAM, "report", "few.xrec"], [PROGRAM, "report", _FILE])
    heading(f"report on that recording of {workload.name}")
    row("Samples a second, beside perf report on its perf.data", [many / each for each in seconds_of(long)],
        perf_speeds, Target(at_least=30))
    row("Peak memory, MiB, beside its limit", _peaks(long), [_REPORT_LIMIT_MIB], Target(1))
    row(f"Time a sample, us, beside that for {few:,} samples",
        [each * 1e6 / many for each in seconds_of(long)], [each * 1e6 / few for each in seconds_of(short)],
        Target(1.1))
    row(f"Peak memory, MiB, beside that for {few:,} samples", _peaks(long), _peaks(short))


def measure(machine: Machine, workloads: Sequence[Workload], perf_speeds: list[float]) -> None:
    """`perf_speeds` are perf report's samples a second on the last workload."""
    ratios = Ratios()
    samples = 0
    for workload in workloads:
        samples = machine.record(_FILE, _SAMPLES, workload, *_RECORDER)
        heading(f"{workload.name} with --off-cpu: {samples:,} samples")
        _measure_history(machine, workload, ratios)
    ratios.summarize()
    _measure_report(machine, workloads[-1], samples, perf_speeds)
