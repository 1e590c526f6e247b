"""A serial cable, between a pseudo-terminal for xanalyze and a console."""

import contextlib
import fcntl
import itertools
import os
import random
import re
import select
import subprocess
import termios
import threading
import time
import tty
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .process import DEADLINE, Argument, HarnessError, tied_to_us

BYTES_AT_115200 = 11520
_STEP = 0.004


@dataclass
class Direction:
    """The bytes that go one way."""

    source: int
    sink: int
    noise: random.Random
    sent: bytearray = field(default_factory=bytearray)  # Before any damage.
    damaged: int = 0
    fault: tuple[int, bytes] | None = None  # A place in `sent`, and what arrives in place of that byte.
    waiting: bytearray = field(default_factory=bytearray)
    free_at: float = 0  # When the line will have carried all that has left `waiting`.

    def take(self, damage_one_in: int) -> None:
        data = os.read(self.source, 4096)
        place = self.fault[0] - len(self.sent) if self.fault else -1
        self.sent += data
        if self.fault and 0 <= place < len(data):
            data = data[:place] + self.fault[1] + data[place + 1:]
            self.damaged += 1
        for byte in data if damage_one_in else ():
            if self.noise.randrange(damage_one_in):
                self.waiting.append(byte)
                continue
            self.damaged += 1
            flipped, replaced = byte ^ 1 << self.noise.randrange(8), byte ^ self.noise.randrange(1, 256)
            self.waiting += self.noise.choice([b"", bytes([flipped]), bytes([replaced])])
        if not damage_one_in:
            self.waiting += data

    def deliver(self, bytes_per_second: int, was_idle: bool) -> None:
        """A byte arrives no sooner than the line could have carried it."""
        now = time.monotonic()
        self.free_at = now if was_idle else self.free_at
        due = int((now - self.free_at) * bytes_per_second) if bytes_per_second else len(self.waiting)
        if due and self.waiting:
            with contextlib.suppress(BlockingIOError):
                count = os.write(self.sink, self.waiting[:due])
                del self.waiting[:count]
                self.free_at += count / bytes_per_second if bytes_per_second else 0


class Wire:
    """`bytes_per_second` and `damage_one_in` may be changed at any time; 0 turns each off."""

    def __init__(self, console: int, seed: int = 1) -> None:
        self._master, self.terminal = os.openpty()
        tty.setraw(self.terminal)
        self.device = os.ttyname(self.terminal)
        self.dest = f"serial:{self.device}"
        self.bytes_per_second = self.damage_one_in = 0
        self.to_board = Direction(self._master, console, random.Random(seed))
        self.from_board = Direction(console, self._master, random.Random(-seed - 1000))
        for fd in self._master, console:
            os.set_blocking(fd, False)
        self._marks = itertools.count(1)
        self._is_closing = False
        self._thread = threading.Thread(target=self._carry, daemon=True)
        self._thread.start()

    def _carry(self) -> None:
        directions = self.to_board, self.from_board
        with contextlib.suppress(OSError):
            while not self._is_closing:
                # xanalyze waits once a driver's buffer is full. QEMU must not: that stops its whole board.
                has_room = len(self.to_board.waiting) < 4096
                sources = [self.from_board.source, *[self.to_board.source] * has_room]
                is_busy = any(way.waiting for way in directions)
                ready = select.select(sources, [], [], _STEP if is_busy else 0.1)[0]
                for way in directions:
                    was_idle = not way.waiting
                    if way.source in ready:
                        way.take(self.damage_one_in)
                    way.deliver(self.bytes_per_second, was_idle)

    def close(self) -> None:
        if not self._is_closing:
            self._is_closing = True
            self._thread.join()
            os.close(self._master)
            os.close(self.terminal)

    @contextlib.contextmanager
    def set_to(self, bytes_per_second: int = 0, damage_one_in: int = 0) -> Iterator[None]:
        self.bytes_per_second, self.damage_one_in = bytes_per_second, damage_one_in
        try:
            yield
        finally:
            self.bytes_per_second = self.damage_one_in = 0

    def wait_until_free(self) -> None:
        """Until no xanalyze has the port, nor the process that cleans up after one."""
        fcntl.flock(self.terminal, fcntl.LOCK_EX)
        fcntl.flock(self.terminal, fcntl.LOCK_UN)

    def expect(self, pattern: str, keys: str = "", timeout: float = DEADLINE) -> re.Match[str]:
        """Types as a person would, and waits for the console to print `pattern` after that."""
        start = len(self.from_board.sent)
        os.write(self.terminal, keys.encode())
        deadline = time.monotonic() + timeout
        while True:
            while select.select([self.terminal], [], [], 0.02)[0]:
                os.read(self.terminal, 65536)
            text = self.from_board.sent[start if keys else 0:].decode(errors="replace").replace("\r", "")
            if match := re.search(pattern, re.sub(r"\[ *\d+\.\d{6}] .*\n", "", text), re.DOTALL):
                return match
            if time.monotonic() > deadline:
                raise HarnessError(f"the console did not print {pattern!r}, but: {text[-1000:]!r}")

    def run(self, command: str) -> str:
        """The output of a command that is typed at the console's shell."""
        mark = next(self._marks)
        keys = f"echo begin''{mark}; {command}; echo end''{mark}\r"
        return self.expect(rf"begin{mark}\n(.*)end{mark}\n.*[#$] ", keys)[1]


@contextlib.contextmanager
def local_console(argv: Sequence[Argument], home: Path, env: Mapping[str, str] | None = None,
                  seed: int = 1) -> Iterator[Wire]:
    """A program of this machine, on a terminal of its own."""
    master, terminal = os.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, b"\x18\0\x50\0\0\0\0\0")
    home.mkdir(exist_ok=True)
    settings = {"PATH": os.environ["PATH"], "HOME": str(home), "TERM": "vt100", "PS1": "board$ ",
                **(env or {})}
    command = tied_to_us(["setsid", "--ctty", "env", "--default-signal", "-i",
                          *(f"{name}={value}" for name, value in settings.items()), *argv])
    with subprocess.Popen(command, cwd=home, stdin=terminal, stdout=terminal, stderr=terminal) as program:
        try:
            with contextlib.closing(Wire(master, seed)) as wire:
                yield wire
        finally:
            os.close(master)
            os.close(terminal)
            program.kill()
