"""What recording the heap adds to a program, beside heaptrack on that board."""

import re
from pathlib import Path
from statistics import median

from boards import software
from boards.catalog import BoardSpec
from boards.compiler import Compiler
from boards.heap import push_library, under_heaptrack
from boards.process import quote
from boards.qemu import boot
from boards.recording import info
from boards.runner import Xanalyze

from .table import Target, heading, row

PATIENCE = 1200
_NOW = "grep -m1 'now at' /proc/timer_list"
_OUTPUT = "/tmp/heaptrack.out"
_INTERPRETER = "/usr/lib/heaptrack/libexec/heaptrack_interpret"
# busybox takes the kernel's KiB for pages.
_PEAK = "/tmp/time -f 'pages %M'"
_OUR_PEAKS = "for pid in $(pidof xagent xassist); do grep VmHWM /proc/$pid/status; done"


def _figures(text: str) -> tuple[float, int]:
    """Milliseconds, and the sum of the peaks in KiB."""
    start, end = map(int, re.findall(r"now at (\d+)", text))
    peaks = sum(int(kib) // (4 if word == "pages" else 1) for word,
                kib in re.findall(r"(pages|HWM:)\s+(\d+)", text))
    return (end - start) / 1e6, peaks


def compare_on(spec: BoardSpec, runs: int, folder: Path) -> None:
    with boot(spec) as board, Xanalyze(folder / f"heap-{spec.name}", board) as xanalyze:
        software.install(board, software.SOFTWARE["sqlite3"])
        board.run("ln -s /bin/busybox /tmp/time")
        workloads = {"sqlite3": ["sqlite3", ":memory:", f".read {software.FOLDER}/sensors.sql"],
                     "a loop": [board.push(Compiler(spec.arch, folder)("heap.c")), "churn", "200000"]}

        def timed(command: str) -> str:
            return f"{_NOW}; {_PEAK} env {command} 2>&1 | tail -n 1; {_NOW}; {_OUR_PEAKS}"

        def run(script: str) -> tuple[float, int]:
            return _figures(board.run(f"{script}; rm -f {_OUTPUT}", timeout=PATIENCE).stdout)

        def under(command: str) -> tuple[float, int]:
            return run(timed(command))

        board.install_tool("libheaptrack", _INTERPRETER)
        interpret = f"mkfifo {_OUTPUT}; {_PEAK} {_INTERPRETER} <{_OUTPUT} 2>&1 >/dev/null | tail -n 1 &"
        heading(f"On {spec.name}, record --heap beside heaptrack, less its compressor")
        for name, command in workloads.items():
            ms, kib = min(under(quote(command)) for _ in range(runs))
            ours = [_figures(xanalyze("record", "--sysroot", board.sysroot, "--heap", "--force", "--",
                                      "sh", "-c", timed(quote(command)), timeout=PATIENCE).stdout)
                    for _ in range(runs)]
            traced = timed(under_heaptrack(board, command, _OUTPUT))
            for way, script in (("", f"{interpret} {traced}; wait"), (", beside --raw", traced)):
                theirs = [run(script) for _ in range(runs)]
                row(f"{name}: ms added to {ms:.1f}{way}", [each[0] - ms for each in ours],
                    [each[0] - ms for each in theirs], Target(0.1))
                row(f"{name}: KiB added to {kib}{way}", [each[1] - kib for each in ours],
                    [each[1] - kib for each in theirs], Target(0.1))
            facts = info(xanalyze)
            dormant = median(under(f"LD_PRELOAD={push_library(board, '/tmp')} {quote(command)}")[0]
                             for _ in range(runs))
            print(f"  {facts['samples']} samples, {facts['lost']} lost; "
                  f"dormant, the library adds {100 * (dormant / ms - 1):.2f}%", flush=True)
