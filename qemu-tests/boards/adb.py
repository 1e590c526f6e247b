"""A board with Debian's adbd, and an adb server that knows only that board."""

import contextlib
import dataclasses
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from .board import Board
from .catalog import BOARDS
from .process import DEADLINE, Argument, Result, free_port, quote, tied_to_us, wait_until
from .qemu import boot

# adbd listens on an IPv6 socket, which takes IPv4 too.
SPEC = dataclasses.replace(BOARDS["arm64"], name="arm64-adb", userland_suite="trixie",
                           extra_packages=("adbd",), kernel_options="ipv6.disable=0")
_ADBD_PORT = 5555


def _is_listening(port: int) -> bool:
    return f"0100007F:{port:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text()


@contextlib.contextmanager
def _listening(argv: list[Argument], port: int, env: dict[str, str]) -> Iterator[None]:
    with subprocess.Popen(tied_to_us(argv), env={**os.environ, **env}, stdin=subprocess.DEVNULL,
                          start_new_session=True) as program:
        try:
            wait_until(lambda: program.poll() is not None or _is_listening(port), f"{argv[0]} to listen")
            assert program.poll() is None, f"{quote(argv)} has ended"
            yield
        finally:
            program.kill()


class AdbServer:
    """It looks for no USB device, emulator or service on the network."""

    def __init__(self, home: Path) -> None:
        self.port = free_port()
        self.environment = {"HOME": str(home), "ADB_SERVER_SOCKET": f"tcp:localhost:{self.port}",
                            "ADB_USB": "0", "ADB_EMU": "0", "ADB_MDNS": "0",
                            "ADB_LOCAL_TRANSPORT_MAX_PORT": "0"}

    def run(self, *args: Argument) -> str:
        argv = ["adb", *map(str, args)]
        done = subprocess.run(argv, env={**os.environ, **self.environment}, stdin=subprocess.DEVNULL,
                              capture_output=True, timeout=DEADLINE)
        return Result(quote(argv), done.returncode, done.stdout, done.stderr).expect(0).stdout


@contextlib.contextmanager
def adb_server(home: Path) -> Iterator[AdbServer]:
    server = AdbServer(home)
    with _listening(["adb", "nodaemon", "server"], server.port, server.environment):
        yield server


@contextlib.contextmanager
def adb_board(server: AdbServer) -> Iterator[tuple[Board, str]]:
    """Gives the board, which also answers over SSH, and its serial for adb."""
    with boot(SPEC) as board:
        pid = board.spawn(["/usr/lib/android-sdk/platform-tools/adbd"], "/tmp/adbd.log")
        board.wait_until(f"grep -q ':{_ADBD_PORT:04X} ' /proc/net/tcp6 || [ ! -e /proc/{pid} ]")
        board.run(f"cat /tmp/adbd.log; [ -e /proc/{pid} ]")
        port = free_port()
        serial = f"127.0.0.1:{port}"
        forward: list[Argument] = ["ssh", "-F", board.ssh_config, "-N", "-oExitOnForwardFailure=yes",
                                   "-L", f"{serial}:127.0.0.1:{_ADBD_PORT}", board.dest]
        with _listening(forward, port, {}):
            server.run("connect", serial)
            server.run("-s", serial, "wait-for-device")
            yield board, serial
