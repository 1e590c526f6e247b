"""How fast recordings are read on this machine. Only programs that we start are recorded."""

import sys
from pathlib import Path

from boards.compiler import PROGRAMS
from boards.process import run_tool
from boards.runner import Xanalyze

from . import long_recordings, perf_files
from .machine import Machine, Workload

_SCRIPTS = PROGRAMS.parent / "workloads"
_SQL = f".read '{_SCRIPTS / 'sensors.sql'}'"
_SQLITE_LOOP = 'for _ in $(seq "$1"); do sqlite3 :memory: "$2"; done'

_SQLITE = Workload("sqlite3", lambda count: ["sh", "-c", _SQLITE_LOOP, "sh", count, _SQL], 12)
_PYTHON = Workload("python3", lambda ms: [sys.executable, _SCRIPTS / "orders.py", f"{ms / 1000}"], 2400)
_DEEP = Workload("deep.cpp", lambda rounds: ["./deep", rounds, 2], 4000)
# The programs that switch all the time yield to the agent, which would otherwise lose many samples.
_PING_PONG = Workload("ping_pong.c", lambda rounds: ["nice", "./ping_pong", rounds], 20_000)
_QUEUES = Workload("python3", lambda items: ["nice", sys.executable, _SCRIPTS / "queues.py", items], 5000)

_USUAL_OPTIONS = ("-F", "9999", "--call-graph", "dwarf")
_WHOLE_USER_STACKS = ("-e", "cpu-clock:u", "-F", "4000", "--call-graph", "dwarf,16384")


def compare_here(runs: int, folder: Path) -> None:
    with Xanalyze(folder / "host") as xanalyze:
        run_tool("g++", "-O2", "-g", "-pthread", PROGRAMS / "deep.cpp", "-o", xanalyze.cwd / "deep")
        run_tool("gcc", "-O2", "-g", PROGRAMS / "ping_pong.c", "-o", xanalyze.cwd / "ping_pong")
        machine = Machine(xanalyze, runs)
        perf_speeds = perf_files.compare(
            machine, [(_SQLITE, _USUAL_OPTIONS), (_PYTHON, _USUAL_OPTIONS), (_DEEP, _WHOLE_USER_STACKS)])
        long_recordings.measure(machine, [_PING_PONG, _QUEUES, _DEEP], perf_speeds)
