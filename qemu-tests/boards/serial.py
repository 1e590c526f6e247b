"""A board with no network device, whose kernel logs to its serial console every second."""

import contextlib
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from . import image
from .catalog import BoardSpec
from .emulator import emulator
from .process import REPOSITORY, tied_to_us
from .wire import Wire

PASSWORD = "a secret"
WORKLOAD = "/etc/sensors.sql"
_KERNEL_OPTIONS = "quiet panic=-1 cryptomgr.notests no_timer_check printk.devkmsg=on"


def _make_initramfs(spec: BoardSpec, directory: Path) -> Path:
    root = directory / "root"
    (root / "etc").mkdir(parents=True)
    shutil.copy(REPOSITORY / "qemu-tests/workloads/sensors.sql", root / WORKLOAD.lstrip("/"))
    shutil.copy(Path(__file__).with_name("serial_init.sh"), root / "init")
    (root / "init").chmod(0o755)
    initramfs = directory / "initramfs"
    initramfs.write_bytes((image.userland(spec) / "initramfs").read_bytes() + image.archive(root))
    return initramfs


@contextlib.contextmanager
def boot_serial(spec: BoardSpec) -> Iterator[Wire]:
    """It has one CPU, and root's shell is at its prompt."""
    ours, qemus = socket.socketpair()
    with tempfile.TemporaryDirectory(prefix="board-") as directory, ours, qemus:
        command = tied_to_us([
            *emulator(spec), "-m", 512, "-nodefaults", "-nic", "none",
            "-display", "none", "-no-reboot",
            "-chardev", f"socket,id=line,fd={qemus.fileno()}", "-serial", "chardev:line",
            "-kernel", image.kernel(spec) / "kernel", "-initrd", _make_initramfs(spec, Path(directory)),
            "-append", f"console={spec.console} {_KERNEL_OPTIONS}"])
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[qemus.fileno()],
                              start_new_session=True) as qemu:
            try:
                with contextlib.closing(Wire(ours.fileno())) as wire:
                    wire.expect("# ")
                    yield wire
            finally:
                qemu.kill()
