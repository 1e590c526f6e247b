"""Running this machine's programs, always with a deadline."""

import os
import shlex
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]

# Far beyond what anything takes, so that only a hang reaches it, even on a loaded machine.
DEADLINE = float(os.environ.get("XANALYZE_TEST_DEADLINE") or 300)

Argument = str | int | Path


class HarnessError(Exception):
    """A command failed or a deadline passed."""


@dataclass(frozen=True, repr=False)
class Result:
    """A command that has ended."""

    command: str
    returncode: int
    stdout_bytes: bytes
    stderr_bytes: bytes

    @property
    def stdout(self) -> str:
        return self.stdout_bytes.decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self.stderr_bytes.decode(errors="replace")

    def expect(self, status: int | None) -> "Result":
        """Fails unless the command had that status; None accepts any."""
        if status not in (None, self.returncode):
            raise HarnessError(f"expected status {status} of {self!r}")
        return self

    def __repr__(self) -> str:
        return (f"{self.command}\nstatus: {self.returncode}\n"
                f"stdout: {self.stdout[-2000:]}\nstderr: {self.stderr[-6000:]}")


def quote(argv: Sequence[Argument]) -> str:
    return shlex.join(map(str, argv))


def tied_to_us(argv: Sequence[Argument]) -> list[str]:
    """Wraps a command so that the kernel kills it when the calling thread ends, however that happens."""
    return ["setpriv", "--pdeathsig", "KILL", *map(str, argv)]


def run_tool(*argv: Argument, cwd: Path | None = None, stdin: bytes = b"",
             timeout: float = DEADLINE) -> bytes:
    """Returns the command's stdout, or fails with its stderr."""
    done = subprocess.run(list(map(str, argv)), cwd=cwd, input=stdin, capture_output=True, timeout=timeout)
    return Result(quote(argv), done.returncode, done.stdout, done.stderr).expect(0).stdout_bytes


def write_script(path: Path, text: str) -> Path:
    """Makes a program of shell text."""
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])


def wait_until(condition: Callable[[], object], what: str, timeout: float = DEADLINE) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise HarnessError(f"waited {timeout:g} s for {what}")
        time.sleep(0.05)
