"""strace on a board, and work to compare it on."""

import re
from collections import Counter

from .board import Board
from .process import REPOSITORY

# Each makes the same calls in every run.
WORKLOADS = {
    "sqlite3": ["sqlite3", "/tmp/calls/db", ".read /tmp/calls.sql"],
    "find": ["/usr/bin/find", "/usr/lib", "/etc", "/absent", "-name", "*.so*", "-size", "+0", "-printf", ""],
    "tar": ["/tmp/tar", "-c", "-f", "/tmp/calls/files.tar", "/etc", "/lib/modules", "/bin", "/absent"],
}
RESET = "rm -rf /tmp/calls; mkdir /tmp/calls"


def install(board: Board) -> None:
    board.install_tool("strace", "/usr/bin/strace")
    board.install_tool("findutils", "/usr/bin/find")
    board.push(REPOSITORY / "qemu-tests/workloads/commits.sql", "/tmp/calls.sql")
    board.run("ln -sf /bin/busybox /tmp/tar")


def summary(text: str) -> tuple[Counter[str], Counter[str]]:
    """The calls and the errors of `strace -c -U calls,errors,name`."""
    rows = [row for row in re.findall(r"^ *(\d+) +(\d+ +)?(\w+)$", text, re.M) if row[2] != "total"]
    return (Counter({name: int(calls) for calls, _, name in rows}),
            Counter({name: int(errors) for _, errors, name in rows if errors}))
