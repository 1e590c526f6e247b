"""What the tests of recording share."""

import contextlib
import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from .board import Board
from .process import REPOSITORY, Argument, wait_until
from .runner import Running, Xanalyze

FIXTURES = REPOSITORY / "host/recording/tests/fixtures"


def info(xanalyze: Xanalyze, *args: Argument) -> Any:
    return json.loads(xanalyze("info", "--json", *args).stdout)


def report(xanalyze: Xanalyze, *args: Argument) -> Any:
    return json.loads(xanalyze("report", "--json", *args).stdout)


def samples_by(xanalyze: Xanalyze, field: str, *args: Argument) -> Counter[str]:
    """Counts the samples by one field of `script`."""
    lines = xanalyze("script", "-F", field, *args).stdout.splitlines()
    return Counter(line.strip() for line in lines if line.strip())


def folded(xanalyze: Xanalyze, *args: Argument) -> Counter[str]:
    lines = xanalyze("export", "--format", "folded", *args).stdout.splitlines()
    stacks = Counter({stack: int(count) for stack, _, count in (line.rpartition(" ") for line in lines)})
    assert len(stacks) == len(lines), "a stack has two lines"
    return stacks


def folded_paths(xanalyze: Xanalyze, *args: Argument) -> Counter[tuple[str, ...]]:
    """Each stack as a tuple of unescaped names, its thread's first."""
    return Counter({tuple(name.replace(r"\x3b", ";") for name in stack.split(";")): weight
                    for stack, weight in folded(xanalyze, *args).items()})


def whole_share(stacks: Counter[str], start: str, calls: list[str]) -> float:
    """Of the folded stacks in the last of `calls`, the share that is whole. The pattern `start` is what comes
    before those calls. Every other stack must say that it is cut, and be right as far as it goes."""
    whole = cut = 0
    for stack, weight in stacks.items():
        frames = stack.split(";")[1:]
        if calls[-1] not in frames:
            continue
        frames = frames[:frames.index(calls[-1]) + 1]
        if frames[0].startswith("[cut: "):
            kept = frames[1:][-len(calls):]
            assert kept == calls[-len(kept):], f"a wrong stack: {stack}"
            cut += weight
        else:
            assert re.fullmatch(";".join([start, *calls]), ";".join(frames)), f"a wrong stack: {stack}"
            whole += weight
    assert whole, f"no whole stack is in {calls[-1]}"
    return whole / (whole + cut)


def agent_peak_kib(text: str) -> int:
    """From the agent's /proc status and maps: the most that it has had mapped, less its rings. The resident
    peak has some unknown part of the rings in it, and this bounds the rest."""
    assert "Name:\txagent" in text
    rings = re.findall(r"^(\w+)-(\w+) .*\[perf_event]", text, re.MULTILINE)
    peak = int(re.findall(r"VmPeak:\s*(\d+) kB", text)[0])
    return peak - sum(int(end, 16) - int(start, 16) for start, end in rings) // 1024


# Shell text. It returns just after the agent has woken, and `$since` is the board's time just before.
AWAIT_WAKE_UP = """
wake_ups() { awk '/^voluntary/ { print $2 }' /proc/$(pidof xagent)/status; }
read now rest </proc/uptime; was=$(wake_ups); since=$now
while read now rest </proc/uptime; [ $(wake_ups) = $was ]; do since=$now; usleep 50000; done
"""


def agent_wake_ups(board: Board, seconds: float) -> float:
    """A second, over that long from one of them, once the agent has settled."""
    board.wait_until("grep -q perf_event /proc/$(pidof xagent)/maps")
    said = board.run(f"sleep 2; {AWAIT_WAKE_UP} echo $since $was; "
                     f"sleep {seconds}; wake_ups; cat /proc/uptime")
    start, before, after, end, _ = map(float, said.stdout.split())
    return (after - before - 1) / (end - start)


def start_recording(xanalyze: Xanalyze, *args: Argument) -> Running:
    """Returns once profile.xrec, which must not exist yet, has samples."""
    running = xanalyze.start("record", *args)
    wait_until(lambda: (xanalyze.cwd / "profile.xrec").exists() or running.process.poll() is not None,
               "the first samples")
    return running


@contextlib.contextmanager
def kernel_setting(board: Board, name: str, value: int) -> Iterator[None]:
    path = f"/proc/sys/kernel/{name}"
    before = board.run(f"cat {path} && echo {value} >{path}").stdout.strip()
    try:
        yield
    finally:
        board.run(f"echo {before} >{path}")
