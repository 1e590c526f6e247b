"""The time that tracing system calls adds to a program, beside strace on that board."""

import re
from pathlib import Path
from statistics import median

from boards import strace
from boards.catalog import BoardSpec
from boards.process import quote
from boards.qemu import boot
from boards.recording import info
from boards.runner import Xanalyze

from .table import Target, heading, row

PATIENCE = 1200
# A title, our options, strace's, and how many times less we are to add.
WAYS: list[tuple[str, list[str], list[str], int]] = [("", ["--stack", "none"], [], 5),
                                                     (" with stacks", [], ["-k"], 20)]
_NOW = "grep -m1 'now at' /proc/timer_list"


def _seconds(text: str) -> float:
    start, end = map(int, re.findall(r"now at (\d+)", text))
    return (end - start) / 1e9


def compare_on(spec: BoardSpec, runs: int, folder: Path) -> None:
    with boot(spec) as board, Xanalyze(folder / f"syscalls-{spec.name}", board) as xanalyze:
        strace.install(board)

        def under(tool: list[str], script: str) -> float:
            command = f"{strace.RESET}; {quote([*tool, 'sh', '-c', script])}"
            return _seconds(board.run(command, timeout=PATIENCE).stdout)

        def under_ours(options: list[str], script: str) -> float:
            board.run(strace.RESET)
            return _seconds(xanalyze("record", "--sysroot", board.sysroot, "--syscalls", *options,
                                     "--", "sh", "-c", script, timeout=PATIENCE).stdout)

        has_stacks = board.run("strace -k true", status=None).returncode == 0
        heading(f"On {spec.name}, record --syscalls beside strace -f -o FILE")
        for name, command in strace.WORKLOADS.items():
            script = f"{_NOW}; {quote(command)} 2>/dev/null; {_NOW}"
            alone = min(under([], script) for _ in range(runs))
            for title, ours, theirs, share in WAYS:
                tool = ["strace", "-f", "-o", "/tmp/calls/log", *theirs]
                label = f"{name}: ms added to {1000 * alone:.1f}{title}"
                added = [1000 * (under_ours(ours, script) - alone) for _ in range(runs)]
                if theirs and not has_stacks:
                    print(f"{label}: {median(added):.3g}; this strace has no -k")
                else:
                    row(label, added, [1000 * (under(tool, script) - alone) for _ in range(runs)],
                        Target(1 / share))
                facts = info(xanalyze)
                print(f"  {facts['samples']} calls, {facts['lost']} lost", flush=True)
