"""Times commands on this machine, and makes recordings of a given size there."""

import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from boards.process import Argument, HarnessError, quote
from boards.recording import info
from boards.runner import Xanalyze


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mib: float


@dataclass(frozen=True)
class Workload:
    name: str
    command: Callable[[int], Sequence[Argument]]  # Of the amount of work.
    trial_amount: int


def seconds_of(timings: Sequence[Timing]) -> list[float]:
    return [timing.seconds for timing in timings]


class Machine:
    def __init__(self, xanalyze: Xanalyze, runs: int) -> None:
        self.xanalyze, self.runs = xanalyze, runs
        # perf and samply keep their caches under the home folder.
        self._env = {**xanalyze.env, "HOME": str(xanalyze.cwd)}

    def run(self, *argv: Argument) -> Timing:
        # A child of this process would count this process's peak memory as its own.
        peak = self.xanalyze.cwd / "peak-kib"
        start = time.monotonic()
        status = subprocess.call(["time", "-f", "%M", "-o", str(peak), *map(str, argv)],
                                 cwd=self.xanalyze.cwd, env=self._env, stdin=subprocess.DEVNULL,
                                 stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        seconds = time.monotonic() - start
        if status:
            raise HarnessError(f"status {status} from {quote(argv)}")
        return Timing(seconds, int(peak.read_text()) / 1024)

    def in_turn(self, *commands: Sequence[Argument]) -> list[list[Timing]]:
        """Each command's timings, after one round that fills the caches."""
        rounds = [[self.run(*command) for command in commands] for _ in range(self.runs + 1)]
        return [list(timings) for timings in zip(*rounds[1:])]

    def record(self, name: str, wanted: int, workload: Workload, *recorder: Argument) -> int:
        """Scales the work until the file has that many samples, or up to a third more."""
        amount = workload.trial_amount
        for _ in range(6):
            self.run(*recorder, "-o", name, "--", *workload.command(amount))
            samples: int = info(self.xanalyze, name)["samples"]
            if wanted <= samples <= wanted * 4 / 3:
                return samples
            amount = round(amount * 1.15 * wanted / max(samples, 1))
        raise HarnessError(f"{name} of {workload.name} has {samples} samples, and not about {wanted}")
