"""Booting a board."""

import contextlib
import dataclasses
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from . import image
from .board import Board, connect
from .catalog import BoardSpec
from .emulator import emulator
from .process import HarnessError, free_port, run_tool, tied_to_us, wait_until

_KERNEL_OPTIONS = ("quiet panic=-1 cryptomgr.notests ipv6.disable=1 no_timer_check maxcpus=1 "
                   "initcall_blacklist=crypto_kdf108_init,isapnp_init,bcm2835_pm_driver_init")
_READY = "The board is ready."
_PORT_TAKEN = "Could not set up host forwarding rule"
_PORT_ATTEMPTS = 5
_DISK_MODULES = ("virtio_blk", "crc32c_generic", "ext4")


def _make_keys(directory: Path) -> None:
    for name in ("client", "host"):
        (directory / name).unlink(missing_ok=True)
        run_tool("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", name, "-f", directory / name)
    (directory / "known_hosts").write_text("board " + (directory / "host.pub").read_text())


def _make_initramfs(spec: BoardSpec, directory: Path) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        (root / "etc/keys").mkdir(parents=True)
        for name in ("client.pub", "host"):
            shutil.copy(directory / name, root / "etc/keys")
        shutil.copy(Path(__file__).with_name("init.sh"), root / "init")
        (root / "init").chmod(0o755)
        run_tool(spec.toolchain.tool("gcc"), "-Os", "-o", root / "etc/hold_perf",
                 Path(__file__).with_name("hold_perf.c"))
        cached = [(part / "initramfs").read_bytes() for part in (image.userland(spec), image.kernel(spec))]
        (directory / "initramfs").write_bytes(b"".join([*cached, image.archive(root)]))


def _write_ssh_config(spec: BoardSpec, directory: Path, port: int) -> None:
    (directory / "ssh_config").write_text(f"""\
Host {spec.name}
    HostName 127.0.0.1
    Port {port}
    User root
    IdentityFile "{directory}/client"
    IdentitiesOnly yes
    IdentityAgent none
    BatchMode yes
    HostKeyAlias board
    UserKnownHostsFile "{directory}/known_hosts"
    StrictHostKeyChecking yes
    KexAlgorithms curve25519-sha256
""")


def _disk_options(spec: BoardSpec, disk: Path) -> list[str]:
    """What the board has written outlasts QEMU in this machine's cache, so it need not be synced here."""
    limit = f"throttling.iops-write={spec.disk_writes_per_second}"
    return ["-drive", f"file={disk},format=raw,if=none,id=disk,cache=unsafe,{limit}",
            "-device", spec.network_device.replace("-net-", "-blk-") + ",drive=disk"]


def _qemu_command(spec: BoardSpec, directory: Path, port: int, disk: Path | None) -> list[str]:
    cpus = f"-smp {spec.cpu_count} -accel tcg,thread=multi"
    if spec.counts_instructions:
        cpus = f"-smp 1 -icount shift={spec.ns_per_instruction.bit_length() - 1}"
    kernel = image.kernel(spec)
    return tied_to_us([
        *emulator(spec), *cpus.split(), "-m", spec.memory_mib,
        "-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot",
        "-kernel", kernel / "kernel", "-initrd", directory / "initramfs",
        *(["-dtb", f"{kernel}/dtb"] if spec.device_tree else []),
        "-append", f"console={spec.console} {_KERNEL_OPTIONS} {spec.kernel_options}",
        "-netdev", f"user,id=net,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:{port}-:22,"
                   f"hostfwd=udp:127.0.0.1:{port}-:9",
        "-device", f"{spec.network_device},netdev=net",
        *(_disk_options(spec, disk) if disk else []),
    ])


def _start_qemu(spec: BoardSpec, directory: Path, disk: Path | None, cleanup: contextlib.ExitStack) -> None:
    console = directory / "console.log"
    for _ in range(_PORT_ATTEMPTS):
        port = free_port()
        with console.open("wb") as log:
            qemu = subprocess.Popen(_qemu_command(spec, directory, port, disk), stdin=subprocess.DEVNULL,
                                    stdout=log, stderr=log, start_new_session=True)
        cleanup.callback(qemu.wait)
        cleanup.callback(qemu.kill)
        wait_until(lambda: qemu.poll() is not None or _READY in console.read_text(errors="replace"),
                   "the end of its init script")
        if qemu.poll() is None:
            _write_ssh_config(spec, directory, port)
            (directory / "port").write_text(str(port))
            (directory / "qemu.pid").write_text(str(qemu.pid))
            return
        if _PORT_TAKEN not in console.read_text(errors="replace"):
            break
    raise HarnessError(f"QEMU ended with status {qemu.returncode}")


@contextlib.contextmanager
def boot(spec: BoardSpec, directory: Path | None = None, disk: Path | None = None) -> Iterator[Board]:
    """Runs a fresh board for the length of a `with` block. `directory` gets its keys and console log.
    The image `disk` becomes /dev/vda, and may be ext4."""
    if disk:
        spec = dataclasses.replace(spec, modules=spec.modules + _DISK_MODULES)
    with contextlib.ExitStack() as cleanup:
        directory = directory or Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="board-")))
        (directory / "name").write_text(spec.name)
        _make_keys(directory)
        _make_initramfs(spec, directory)
        try:
            _start_qemu(spec, directory, disk, cleanup)
            board = cleanup.enter_context(connect(spec, directory))
        except HarnessError as error:
            console = (directory / "console.log").read_text(errors="replace")
            raise HarnessError(f"{spec.name} did not boot: {error}\nIts console:\n{console}") from None
        (directory / "initramfs").unlink()
        yield board
