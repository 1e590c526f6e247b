"""How soon a crashed process is gone with the catcher, beside a whole core."""

import re
from pathlib import Path

from boards.catalog import BoardSpec
from boards.compiler import Compiler
from boards.crashing import core_pattern
from boards.qemu import boot
from boards.runner import Xanalyze

from .table import Target, heading, row

HEAP_MIB = 256


def compare_on(spec: BoardSpec, runs: int, folder: Path) -> None:
    with boot(spec) as board, Xanalyze(folder / f"crashes-{spec.name}", board) as xanalyze:
        path = board.push(Compiler(spec.arch, folder)("crasher.c"))

        def time_to_die(core_limit: str) -> float:
            said = board.run(f"ulimit -c {core_limit}; {path} null {HEAP_MIB}; "
                             "grep -m1 'now at' /proc/timer_list; rm -f /tmp/core").stdout
            start, end = map(int, re.findall(r"now at (\d+)", said))
            return (end - start) / 1e6

        heading(f"On {spec.name}, the catcher beside a core in a tmpfs")
        with core_pattern(board, "/tmp/core"):
            whole, bare = ([time_to_die(limit) for _ in range(runs)] for limit in ("unlimited", "0"))
            xanalyze("crashes", "--catch")
            caught = [time_to_die("0") for _ in range(runs)]
        row(f"ms until a process of {HEAP_MIB} MiB is gone", caught, whole, Target(0.1))
        print(f"  {min(bare):.1f} ms with no core and no catcher", flush=True)
