"""A running board, reached over SSH."""

import contextlib
import itertools
import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from . import image
from .catalog import BoardSpec
from .compiler import Program
from .process import DEADLINE, Argument, HarnessError, Result, quote, run_tool, tied_to_us, wait_until

Command = str | Sequence[Argument]  # Shell text, or words that need no quoting by the caller.


def _shell_text(command: Command) -> str:
    return command if isinstance(command, str) else quote(command)


def _library_path(tree: Path, soname: str) -> Path | None:
    return next(itertools.chain(tree.glob(f"lib/**/{soname}"), tree.glob(f"usr/lib/**/{soname}")), None)


class Board:
    def __init__(self, spec: BoardSpec, directory: Path, control_socket: Path) -> None:
        self.spec = spec
        self.name = spec.name
        self.arch = spec.arch
        self.toolchain = spec.toolchain
        self.directory = directory
        self.dest = f"root@{spec.name}"
        self.guest_dest = f"guest@{spec.name}"
        self.ssh_config = directory / "ssh_config"
        self.ssh = quote(["ssh", "-F", self.ssh_config])
        self.sysroot = image.userland(spec) / "root"
        self._control_socket = control_socket
        self._spawned: list[int] = []

    @property
    def environment(self) -> dict[str, str]:
        """What points xanalyze at this board."""
        return {"XANALYZE_BOARD": self.dest, "XANALYZE_SSH": self.ssh}

    @property
    def shared_environment(self) -> dict[str, str]:
        """The same, over root's open connection: a login takes an emulated board about a second."""
        socket = self._control_socket.with_name("%r")
        return {**self.environment, "XANALYZE_SSH": f"setsid {self.ssh} -S {quote([socket])}"}

    def console(self) -> str:
        return (self.directory / "console.log").read_text(errors="replace")

    @property
    def discard_address(self) -> tuple[str, int]:
        """Datagrams that are sent here arrive at the board's network device."""
        return "127.0.0.1", int((self.directory / "port").read_text())

    def cut_power(self) -> None:
        """Only for a board that the test has booted for itself."""
        os.kill(int((self.directory / "qemu.pid").read_text()), signal.SIGKILL)

    def run(self, command: Command, *, status: int | None = 0, stdin: bytes | str = b"", user: str = "root",
            timeout: float = DEADLINE) -> Result:
        """Runs a command to its end, and fails unless it has that `status`; None accepts any."""
        text = _shell_text(command)
        if user != "root":
            text = quote(["su", user, "-c", f"cd; {text}"])
        argv = ["ssh", "-F", str(self.ssh_config), "-S", str(self._control_socket), self.dest, text]
        done = subprocess.run(argv, input=stdin.encode() if isinstance(stdin, str) else stdin,
                              capture_output=True, timeout=timeout)
        return Result(f"on {self.name}: {text}", done.returncode, done.stdout, done.stderr).expect(status)

    def read(self, remote: str) -> bytes:
        return self.run(["cat", remote]).stdout_bytes

    def write(self, remote: str, content: bytes | str, mode: int = 0o644) -> str:
        """Makes a new file, and its folders. A process that has the old one open keeps it."""
        path, folder = quote([remote]), quote([str(PurePosixPath(remote).parent)])
        self.run(f"mkdir -p {folder} && rm -f {path} && cat >{path} && chmod {mode:o} {path}", stdin=content)
        return remote

    def push(self, local: Path | Program, remote: str | None = None) -> str:
        """Copies a file, or a program's stripped copy, to `remote` or /tmp/NAME. Returns that path."""
        path = local.stripped if isinstance(local, Program) else local
        return self.write(remote or f"/tmp/{path.name}", path.read_bytes(), path.stat().st_mode & 0o777)

    def push_tree(self, local: Path, remote: str) -> str:
        """Copies a folder's contents, less its usr/share."""
        tar = run_tool("tar", "-c", "--owner=0", "--group=0", "--exclude=./usr/share", "-C", local, ".")
        self.run(f"mkdir -p {quote([remote])} && tar -x -C {quote([remote])}", stdin=tar)
        return remote

    def install_tool(self, package: str, program: str) -> str:
        """Copies one program of a Debian package, with only the libraries that it needs and the board
        lacks, each to its usual place: install_tool("linux-perf", "/usr/bin/perf")."""
        if self.run(["test", "-e", program], status=None).returncode == 0:
            return program
        tree = self.toolchain.packages(package, dependencies=True)
        files = [tree / program.lstrip("/")]
        for file in files:
            dynamic = run_tool("readelf", "--dynamic", file).decode()
            for soname in re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic):
                library = None if _library_path(self.sysroot, soname) else _library_path(tree, soname)
                if library and library not in files:
                    files.append(library)
        names = [file.relative_to(tree) for file in reversed(files)]
        self.run("tar -x -C /", stdin=run_tool("tar", "-c", "--dereference", "-C", tree, *names))
        return program

    def spawn(self, command: Command, output: str = "/dev/null") -> int:
        """Starts one program in the background, and returns its pid once it has been exec'ed.
        It and its process group are killed after the test."""
        # In the middle of an exec, a process has no command line.
        pid = int(self.run(f"{{ exec setsid {_shell_text(command)}\n}} </dev/null >{quote([output])} 2>&1 &\n"
                           "while [ -e /proc/$!/exe ]; do case $(tr -d '\\0' </proc/$!/cmdline) in\n"
                           "'' | *setsid*) ;; *) break ;; esac; done; echo $!").stdout)
        self._spawned.append(pid)
        return pid

    def wait_until(self, condition: Command, timeout: float = DEADLINE) -> None:
        """Waits for a command to succeed on the board."""
        wait_until(lambda: self.run(condition, status=None).returncode == 0, _shell_text(condition), timeout)

    @contextlib.contextmanager
    def ending_spawned(self) -> Iterator[None]:
        """Kills what was spawned within the `with` block, and waits until it is gone."""
        earlier = len(self._spawned)
        try:
            yield
        finally:
            pids, self._spawned = self._spawned[earlier:], self._spawned[:earlier]
            if pids:
                self.run("; ".join(f"kill -KILL -{pid}; while [ -e /proc/{pid} ]; do usleep 10000; done"
                                   for pid in pids))


@contextlib.contextmanager
def _connection(board: Board, control_socket: Path) -> Iterator[None]:
    log = control_socket.with_suffix(".log")
    argv = tied_to_us(["ssh", "-F", board.ssh_config, "-E", log, "-MN", "-S", control_socket, board.dest])
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, start_new_session=True) as master:
        try:
            wait_until(lambda: control_socket.exists() or master.poll() is not None, "ssh to log in")
            if master.poll() is not None:
                raise HarnessError(f"cannot log in to the board of {board.directory}: {log.read_text()}")
            yield
        finally:
            master.kill()


@contextlib.contextmanager
def connect(spec: BoardSpec, directory: Path) -> Iterator[Board]:
    """Opens one connection for a Board's commands, and one for xanalyze. On a single one, dropbear 2022.83
    can close a new session as another ends."""
    with tempfile.TemporaryDirectory(prefix="board-ssh-") as temporary:
        board = Board(spec, directory, Path(temporary) / "commands")
        with _connection(board, Path(temporary) / "commands"), _connection(board, Path(temporary) / "root"):
            yield board
