"""How often diff's gate fails on identical runs, and how often it catches a true slowdown."""

import json
import random
from collections.abc import Sequence
from pathlib import Path

from boards.compiler import PROGRAMS
from boards.process import Argument, run_tool
from boards.recording import info
from boards.runner import Xanalyze

_RUNS, _COMPARISONS, _A_SIDE = 24, 100, 3
_SQL = PROGRAMS.parent / "workloads" / "sensors.sql"
Sides = tuple[Sequence[str], Sequence[str]]


def _record(xanalyze: Xanalyze, name: str, *command: Argument) -> str:
    xanalyze("record", "--agent-dir", xanalyze.cwd / "agent", "-F", 7999, "-o", name, "--", *command)
    return name


def _failing(xanalyze: Xanalyze, sides: Sides) -> set[str]:
    said = xanalyze("diff", "--json", "--fail-above", 10, "--before", *sides[0], "--after", *sides[1],
                    status=None)
    return {row["sym"] for row in json.loads(said.stdout)["functions"] if row["fails"]}


def _count_false_alarms(xanalyze: Xanalyze, title: str, runs: Sequence[str]) -> None:
    drawn = [random.sample(runs, 2 * _A_SIDE) for _ in range(_COMPARISONS)]
    # A machine's speed drifts, so runs in a row are the harder case.
    in_a_row = [runs[first:first + 2 * _A_SIDE] for first in range(len(runs) - 2 * _A_SIDE + 1)]
    pairs = [random.sample(runs, 2) for _ in range(_COMPARISONS)]
    print(f"{title}, {len(runs)} identical runs of about {info(xanalyze, runs[0])['samples']} samples:")
    ways: dict[str, Sequence[Sequence[str]]] = {"three a side, drawn at random (target: at most 2%)": drawn,
                                                "three a side, in a row": in_a_row, "one a side": pairs}
    for how, groups in ways.items():
        failed = sum(bool(_failing(xanalyze, (group[:len(group) // 2], group[len(group) // 2:])))
                     for group in groups)
        print(f"  {failed} of {len(groups)} fail, {how}", flush=True)


def measure_here(folder: Path) -> None:
    with Xanalyze(folder / "gate") as xanalyze:
        run_tool("cc", "-O1", PROGRAMS / "stages.c", "-o", xanalyze.cwd / "stages")
        sqlite, same, slower = zip(*((_record(xanalyze, f"sql{run}", "sqlite3", ":memory:", f".read {_SQL}"),
                                      _record(xanalyze, f"same{run}", "./stages", 100),
                                      _record(xanalyze, f"slower{run}", "./stages", 120))
                                     for run in range(_RUNS)))
        _count_false_alarms(xanalyze, "sqlite3", sqlite)
        _count_false_alarms(xanalyze, "stages.c", same)
        drawn = [(random.sample(same, _A_SIDE), random.sample(slower, _A_SIDE)) for _ in range(_COMPARISONS)]
        caught = sum("checksum" in _failing(xanalyze, sides) for sides in drawn)
        print(f"  {caught} of {_COMPARISONS} catch 20% more in a tenth of the time (target: at least 95)")
