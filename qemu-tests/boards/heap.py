"""What the tests and the benchmark of the heap share."""

from collections import Counter
from typing import Any

from .board import Board
from .process import REPOSITORY, Argument, quote
from .recording import report
from .runner import Xanalyze


def sites(xanalyze: Xanalyze, weight: str, *args: Argument) -> dict[str, Any]:
    """The rows of the functions that allocate, by name."""
    rows = report(xanalyze, "--weight", weight, "--sort", "sym", *args)["rows"]
    return {row["sym"]: row for row in rows if row["self"]}


def amounts(xanalyze: Xanalyze, weight: str, *args: Argument) -> Counter[str]:
    return Counter({name: row["self"] for name, row in sites(xanalyze, weight, *args).items()})


def push_library(board: Board, folder: str) -> str:
    return board.push(REPOSITORY / f"build/libxheap-{board.arch}.so", f"{folder}/libxheap.so")


def install_library(board: Board, package: str, name: str) -> str:
    """One of Debian's libraries, with those that it needs. Returns its path."""
    tree = board.toolchain.packages(package, dependencies=True)
    return board.install_tool(package, "/" + str(next(tree.glob(f"usr/lib/**/{name}")).relative_to(tree)))


def under_heaptrack(board: Board, command: list[str], output: str) -> str:
    """Shell text that runs the command as `heaptrack --raw` does, less its compressor."""
    library = install_library(board, "libheaptrack", "libheaptrack_preload.so")
    return f"LD_PRELOAD={library} DUMP_HEAPTRACK_OUTPUT={output} {quote(command)}"


def heaptrack_sites(raw: str, depth: int) -> tuple[Counter[tuple[int, ...]], Counter[str]]:
    """From heaptrack's raw lines: the bytes allocated by the innermost addresses, each as its offset in a
    page; and the totals."""
    traces: list[tuple[int, ...]] = [()]
    own_code = range(0)
    live: dict[str, int] = {}
    sites: Counter[tuple[int, ...]] = Counter()
    totals: Counter[str] = Counter()
    for kind, *fields in (line.split() for line in raw.splitlines() if line):
        if kind == "m" and "libheaptrack" in "".join(fields[1:2]):
            base, *segments = (int(field, 16) for field in fields[2:])
            own_code = range(base, base + segments[-2] + segments[-1])
        elif kind == "t":
            address, callers = int(fields[0], 16), traces[int(fields[1], 16)]
            # On x86_32 its traces start in its own malloc.
            traces.append(callers if address in own_code else (address % 4096, *callers)[:depth])
        elif kind == "+":
            live[fields[2]] = size = int(fields[0], 16)
            sites[traces[int(fields[1], 16)]] += size
            totals.update(allocations=1, allocated=size, live=size)
            totals["peak"] = max(totals["peak"], totals["live"])
        elif kind == "-":
            totals["live"] -= live.pop(fields[0], 0)
    return sites, totals
