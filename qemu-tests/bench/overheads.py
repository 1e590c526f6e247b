"""What a recording costs when there is little to record: its start, its wake-ups, and an idle board."""

import re
import time
from collections.abc import Callable
from pathlib import Path

from boards.board import Board
from boards.catalog import BoardSpec
from boards.process import run_tool
from boards.qemu import boot
from boards.recording import agent_wake_ups
from boards.runner import Xanalyze

from .table import Ratios, Target, heading, row

_STARTS = ("-- true", "-- sqlite3 -version", "-a -- true", "--off-cpu -- true")
_SLEEPERS = {"sleep": ["sleep", "1000"], "sqlite3": ["sqlite3", ":memory:", ".read /tmp/nothing"],
             "dropbear": ["dropbear", "-F", "-p", "127.0.0.1:2222", "-r", "/etc/keys/host.dropbear"]}
_WATCH_SECONDS = 15.2
_IDLE_SECONDS = 10


def _seconds_of(action: Callable[..., object], *arguments: str | Path) -> float:
    start = time.monotonic()
    action(*arguments)
    return time.monotonic() - start


def _compare_starts(board: Board, xanalyze: Xanalyze, runs: int) -> None:
    heading(f"On {board.name}, with the agent in place, beside ssh true; seconds")
    ratios = Ratios()
    for flags in _STARTS:
        command = ["record", *flags.split()]
        xanalyze(*command)
        ours, bare = zip(*((_seconds_of(xanalyze, *command),
                            _seconds_of(run_tool, "ssh", "-F", board.ssh_config, board.dest, "true"))
                           for _ in range(3 * runs)))
        ratios.row(f"record {flags}", "time", ours, bare, Target(2.5))
    ratios.summarize()


def _count_wake_ups(board: Board, xanalyze: Xanalyze) -> None:
    heading(f"On {board.name}, the agent's wake-ups a second, beside their limit")
    board.run("mkfifo /tmp/nothing")
    for name, command in _SLEEPERS.items():
        pid = board.spawn(command)
        running = xanalyze.start("record", "-p", pid)
        row(f"Watching {name}", [agent_wake_ups(board, _WATCH_SECONDS)], [2], Target(1))
        running.interrupt()
        running.wait()
        xanalyze("record", "-p", pid, "--detach")
        row(f"Watching {name}, detached", [agent_wake_ups(board, _WATCH_SECONDS)], [1 / 5], Target(1))
        xanalyze("pull", "--stop")


def measure_with_real_clock(spec: BoardSpec, runs: int, folder: Path) -> None:
    with boot(spec) as board, Xanalyze(folder / f"overheads-{spec.name}", board) as xanalyze:
        xanalyze.env.update(board.environment)  # Each command logs in.
        board.run("kill $(pidof hold_perf)")  # The first event to open takes longer.
        _compare_starts(board, xanalyze, runs)
        _count_wake_ups(board, xanalyze)


def measure_idle(spec: BoardSpec, runs: int, folder: Path) -> None:
    heading(f"On {spec.name}, idle under record -a, beside the limit")
    with boot(spec) as board, Xanalyze(folder / f"idle-{spec.name}", board) as xanalyze:
        shares = []
        for _ in range(runs):
            said = xanalyze("record", "--sysroot", board.sysroot, "-a", "--duration", f"{_IDLE_SECONDS}s")
            agent, server = re.findall(r"took (.*)% of one CPU, and its SSH server (.*)%", said.stderr)[0]
            shares.append((float(agent), float(server)))
        row("The agent, % of a CPU", [agent for agent, _ in shares], [0])
        row("With the SSH server, % of a CPU", map(sum, shares), [1], Target(1))
