"""Running xanalyze as a user would, apart from the user's own files and settings."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from .board import Board
from .folding import Printed
from .process import DEADLINE, REPOSITORY, Argument, HarnessError, Result, quote, tied_to_us, wait_until

PROGRAM = Path(os.environ.get("XANALYZE_TEST_PROGRAM") or REPOSITORY / "build/xanalyze").resolve()

_VIEWS = ("report", "annotate", "stacks", "crashes", "diff")
_USER_SETTINGS = ("XANALYZE_BOARD", "XANALYZE_SSH", "DEBUGINFOD_URLS")
# The default, 1, would pass for one of xanalyze's own failures.
_SANITIZER_STATUS = {"ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99:print_stacktrace=1"}


class Running:
    """A command in a process group of its own, as a shell would start it. Its output goes to files."""

    def __init__(self, argv: Sequence[Argument], cwd: Path, env: Mapping[str, str], stdin: bytes,
                 logs: Path) -> None:
        self._command = quote(argv)
        self._logs = logs
        self._prints_view = len(argv) > 1 and argv[1] in _VIEWS
        logs.mkdir(parents=True)
        (logs / "stdin").write_bytes(stdin)
        # A test run that was started in the background would hand down an ignored SIGINT.
        argv = tied_to_us(["env", "--default-signal", *argv])
        with (open(logs / "stdin") as source, open(logs / "stdout", "w") as out,
              open(logs / "stderr", "w") as err):
            self.process = subprocess.Popen(argv, cwd=cwd, env=env, stdin=source, stdout=out, stderr=err,
                                            start_new_session=True)
        self.pid = self.process.pid

    def output(self) -> Printed:
        """What it has printed so far."""
        status = self.process.poll()
        return Printed(self._command, -1 if status is None else status,
                       (self._logs / "stdout").read_bytes(), (self._logs / "stderr").read_bytes())

    def wait_for(self, text: str, timeout: float = DEADLINE) -> None:
        """Waits until it has printed `text`, on either stream."""
        def printed() -> bool:
            output = self.output()
            return text in output.stdout or text in output.stderr

        with contextlib.suppress(HarnessError):
            wait_until(lambda: printed() or self.process.poll() is not None, text, timeout)
        if not printed():
            raise HarnessError(f"{text!r} was not printed by {self.output()!r}")

    def interrupt(self) -> None:
        """Ctrl-C: SIGINT to the whole process group."""
        os.killpg(self.pid, signal.SIGINT)

    def wait(self, status: int | None = 0, timeout: float = DEADLINE) -> Result:
        try:
            self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            self.kill()
            raise HarnessError(f"killed after {timeout:g} s: {self.output()!r}") from None
        output = self.output()
        if too_wide := output.too_wide(self._prints_view):
            raise HarnessError(f"over 100 columns: {too_wide}, from {output!r}")
        return output.expect(status)

    def kill(self) -> None:
        if self.process.poll() is None:
            os.killpg(self.pid, signal.SIGKILL)
            self.process.wait()


class Xanalyze:
    """Runs xanalyze in `cwd`, an empty folder, with a cache of its own. As a context manager, it
    kills what is still running at the end."""

    def __init__(self, directory: Path, board: Board | None = None, program: Path = PROGRAM) -> None:
        self.program = program
        self.cwd = directory / "cwd"
        self.cache = directory / "cache"
        self.cwd.mkdir(parents=True)
        inherited = {name: value for name, value in os.environ.items() if name not in _USER_SETTINGS}
        self.env = {**_SANITIZER_STATUS, **inherited, "XDG_CACHE_HOME": str(self.cache),
                    **(board.shared_environment if board else {})}
        self._logs = directory / "logs"
        self._started: list[Running] = []

    def start(self, *args: Argument, env: Mapping[str, str] | None = None, stdin: bytes = b"") -> Running:
        running = Running([self.program, *args], self.cwd, {**self.env, **(env or {})}, stdin,
                          self._logs / str(len(self._started)))
        self._started.append(running)
        return running

    def __call__(self, *args: Argument, status: int | None = 0, env: Mapping[str, str] | None = None,
                 stdin: bytes = b"", timeout: float = DEADLINE) -> Result:
        """Runs it to its end, and fails unless it has that `status`; None accepts any."""
        return self.start(*args, env=env, stdin=stdin).wait(status, timeout)

    def transcript(self) -> str:
        return "\n\n".join(repr(running.output()) for running in self._started)

    def __enter__(self) -> "Xanalyze":
        return self

    def __exit__(self, *exception: object) -> None:
        for running in self._started:
            running.kill()
