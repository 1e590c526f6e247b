"""Ways to make a board look like another."""

import contextlib
import shlex
from collections.abc import Iterator

from .board import Board


def agent_under(wrapper: str, setup: str = ":") -> list[str]:
    """Options for xanalyze that start the agent through `wrapper`, after `setup`. Both are shell text."""
    script = ('case $4 in "exec "*) exec $XANALYZE_SSH "$3" "$1; exec $2 ${4#exec }";; esac; '
              'exec $XANALYZE_SSH "$3" "$4"')
    return ["--ssh", shlex.join(["sh", "-c", script, "sh", setup, wrapper])]


def agent_with_mounts(setup: str, wrapper: str = "") -> list[str]:
    """The same, in a mount namespace of its own, which `setup` alters."""
    script = f'{setup} && exec {wrapper} "$@"'
    return agent_under(shlex.join(["unshare", "-m", "sh", "-c", script, "sh"]))


def set_online(board: Board, cpu: int, is_online: bool) -> None:
    board.run(f"echo {int(is_online)} >/sys/devices/system/cpu/cpu{cpu}/online")


@contextlib.contextmanager
def offline(board: Board, cpu: int) -> Iterator[None]:
    set_online(board, cpu, False)
    try:
        yield
    finally:
        set_online(board, cpu, True)


NO_TRACEFS = "mount -t tmpfs none /sys/kernel"
# A folder of tracefs that has events/, and no uprobe_events.
NO_UPROBES = (f"{NO_TRACEFS} && mkdir /sys/kernel/tracing /sys/kernel/real && "
              "mount -t tracefs none /sys/kernel/real && mkdir -p /sys/kernel/real/instances/bare && "
              "mount --bind /sys/kernel/real/instances/bare /sys/kernel/tracing")
DEBUGFS_ONLY = f"{NO_TRACEFS} && mkdir /sys/kernel/debug && mount -t debugfs none /sys/kernel/debug"


@contextlib.contextmanager
def without_uprobes(board: Board, wrapper: str = "") -> Iterator[list[str]]:
    try:
        yield agent_with_mounts(NO_UPROBES, wrapper)
    finally:
        board.run(["unshare", "-m", "sh", "-c", "mount -t tracefs none /mnt && rmdir /mnt/instances/bare"])
