"""What recording costs on this machine's own CPU, beside perf and samply. It records only its children."""

import os
import shutil
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

from boards.compiler import PROGRAMS
from boards.process import REPOSITORY, Argument, run_tool
from boards.recording import info
from boards.runner import PROGRAM, Xanalyze

from .recorders import RATE, STACK_SIZE
from .table import Ratios, Target, heading

_ORDERS = REPOSITORY / "qemu-tests/workloads/orders.sql"
_WORKLOADS = {
    "sqlite3": f"for i in 1 2 3 4 5 6; do sqlite3 :memory: <{_ORDERS}; done",
    "xz": "xz -T1 <text",
    "deep C++": "./deep 250000 2",
}
# The script's parent is the recorder; or xanalyze, whose agent is another child.
_MEASURED = """
recorder=$(pgrep -P $PPID ^xagent || echo $PPID)
note() { date +%%s%%N; awk '{ n += $1 } END { printf "%%.0f\\n", n }' /proc/$recorder/task/*/schedstat; }
note; { %s; } >/dev/null; note
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float


def _run(xanalyze: Xanalyze, recorder: list[Argument], script: str) -> Run:
    environment = {**xanalyze.env, "HOME": str(xanalyze.cwd)}
    said = subprocess.run([*map(str, recorder), "sh", "-c", _MEASURED % script], cwd=xanalyze.cwd,
                          env=environment, check=True, capture_output=True).stdout
    start, before, end, after = map(int, said.split()[:4])
    return Run((end - start) / 1e9, (after - before) / 1e9)


def compare_here(runs: int, folder: Path) -> None:
    recorders: dict[str, list[Argument]] = {
        "nobody": [],
        "xanalyze": [PROGRAM, "record", "-F", RATE, "-o", "xanalyze", "--"],
        "perf": ["perf", "record", "-q", "-z", "-N", "--no-bpf-event", "-e", "cpu-clock", "-F", RATE,
                 f"--call-graph=dwarf,{STACK_SIZE}", "-o", "perf", "--"],
    }
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 1 or not shutil.which("samply"):
        print("\nsamply is left out. It must be on PATH, and needs kernel.perf_event_paranoid at most 1.")
    else:
        recorders["samply"] = ["samply", "record", "--save-only", "-r", RATE, "-o", "samply.json.gz", "--"]
    with Xanalyze(folder / "native") as xanalyze:
        run_tool("g++", "-O2", "-pthread", "-o", xanalyze.cwd / "deep", PROGRAMS / "deep.cpp")
        lines = (f"{n * 7919 % 100003} sensor{n % 89}\n" for n in range(300_000))
        (xanalyze.cwd / "text").write_text("".join(lines))
        heading(f"On this machine's {os.uname().machine} CPU, at {RATE} Hz")
        ratios = Ratios()
        for name, script in _WORKLOADS.items():
            rounds = [[_run(xanalyze, recorder, script) for recorder in recorders.values()]
                      for _ in range(2 * runs + 1)]
            found = dict(zip(recorders, zip(*rounds)))
            alone = statistics.median(run.seconds for run in found["nobody"])
            for peer in list(recorders)[2:]:
                pair = found["xanalyze"], found[peer]
                ours, theirs = ([100 * run.cpu_seconds / run.seconds for run in side] for side in pair)
                ratios.row(name, f"the recorder's % of a CPU, beside {peer}", ours, theirs,
                           Target(0.2 if peer == "perf" else 1))
                ours, theirs = ([run.seconds / alone for run in side] for side in pair)
                ratios.row(name, f"time over the bare {alone:.1f} s, beside {peer}", ours, theirs)
            our_file, their_file = info(xanalyze, "xanalyze"), info(xanalyze, "perf")
            ratios.row(name, "bytes a sample, beside perf", [our_file["bytes"] / our_file["samples"]],
                       [their_file["bytes"] / their_file["samples"]], Target(1 / 20))
        ratios.summarize()
