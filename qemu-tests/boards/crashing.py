"""Crashes on a board, and what gdb makes of their cores."""

import contextlib
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .board import Board
from .process import Argument, quote, run_tool
from .runner import Xanalyze

PATTERN = "/proc/sys/kernel/core_pattern"
MOST_FRAMES = 100
_LIST_FRAMES = f"""
for thread in gdb.selected_inferior().threads():
    thread.switch()
    frame, pcs = gdb.newest_frame(), []
    while frame and len(pcs) < {MOST_FRAMES}:
        if frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME):
            pcs.append(frame.pc())
        try:
            frame = frame.older()
        except gdb.error:
            break
    print("frames", thread.ptid[1], *pcs)
"""


@contextlib.contextmanager
def core_pattern(board: Board, pattern: str) -> Iterator[None]:
    earlier = board.read(PATTERN)
    limit = board.read("/proc/sys/kernel/core_pipe_limit")
    board.run(f"cat >{PATTERN}", stdin=pattern + "\n")
    try:
        yield
    finally:
        board.run(f"cat >{PATTERN}", stdin=earlier)
        board.run("cat >/proc/sys/kernel/core_pipe_limit", stdin=limit)


def crash(board: Board, command: Sequence[Argument], setup: str = "ulimit -c 0") -> int:
    """Runs it with a small stack, and returns its pid."""
    done = board.run(f"ulimit -s 256; {setup}; {quote(command)} & echo $!; wait $!; [ $? -gt 128 ]")
    return int(done.stdout.split()[0])


def crashes(xanalyze: Xanalyze, *args: Argument) -> Any:
    return json.loads(xanalyze("crashes", "--json", *args).stdout)["crashes"]


def gdb(*args: Argument, settings: Sequence[str] = (), commands: Sequence[str] = ()) -> str:
    first = ["set debuginfod enabled off", "set auto-load off", "set backtrace past-main on", *settings]
    return run_tool("sh", "-c", '"$@" 2>&1; :', "-", "gdb-multiarch", "-nx", "-batch", *args,
                    *(word for each in first for word in ("-iex", each)),
                    *(word for each in commands for word in ("-ex", each))).decode()


def gdb_frames(script: Path, *args: Argument, settings: Sequence[str] = ()) -> dict[int, list[int]]:
    """Each thread's pc and return addresses. `script` is a file that it may write."""
    script.write_text(_LIST_FRAMES)
    said = gdb(*args, settings=settings, commands=[f"source {script}"])
    rows = [list(map(int, line.split())) for line in re.findall(r"^frames (.*)", said, re.M)]
    assert rows, said
    return {tid: pcs for tid, *pcs in rows}


def our_frames(xanalyze: Xanalyze, *args: Argument) -> dict[int, tuple[list[int], str]]:
    """The same, with the reason for a cut or ""."""
    threads = {}
    for block in xanalyze("script", "--no-inline", "-F", "tid,ip,sym", *args).stdout.split("\n\n")[:-1]:
        head, *lines = block.split("\n")
        cut = re.search(r"\[cut: (.*)\]", block)
        addresses = [int(line.split()[0], 16) for line in lines if "[cut: " not in line]
        threads[int(head)] = (addresses[:MOST_FRAMES], cut[1] if cut else "")
    return threads
