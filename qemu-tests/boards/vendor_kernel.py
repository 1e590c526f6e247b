"""A small kernel for ARM's Versatile board, built from Debian's source as a vendor would, and cached."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

from .cache import CACHE, build_once, digest
from .catalog import BoardSpec
from .process import HarnessError, run_tool
from .toolchain import toolchain

_BUILD_DEADLINE = 3600
# Everything else is off: modules, tracing, BPF, namespaces, seccomp, inotify and the floating-point unit.
_OPTIONS = """
    MMU ARCH_MULTIPLATFORM ARCH_MULTI_V5 ARCH_VERSATILE AEABI ARM_THUMB KUSER_HELPERS CC_OPTIMIZE_FOR_SIZE
    BLK_DEV_INITRD BINFMT_ELF BINFMT_SCRIPT PRINTK BUG KALLSYMS MULTIUSER HIGH_RES_TIMERS POSIX_TIMERS
    COMPAT_32BIT_TIME FUTEX EPOLL SIGNALFD TIMERFD EVENTFD SHMEM FILE_LOCKING ADVISE_SYSCALLS
    PROC_FS PROC_SYSCTL SYSFS TMPFS DEVTMPFS TTY UNIX98_PTYS SERIAL_AMBA_PL011 SERIAL_AMBA_PL011_CONSOLE
    NET UNIX INET NETDEVICES NET_CORE PCI PCI_VERSATILE VIRTIO_MENU VIRTIO_PCI VIRTIO_PCI_LEGACY VIRTIO_NET
    RTC_CLASS RTC_HCTOSYS RTC_DRV_PL031 COREDUMP ELF_CORE
""".split()


def vendor_kernel(spec: BoardSpec) -> Path:
    """A folder with the `kernel`, its `config` and `dtb`, and an `initramfs` that is empty."""
    assert spec.built_with is not None
    wanted = [f"CONFIG_{name}=y" for name in (*_OPTIONS, *spec.built_with)]

    def build(out: Path) -> None:
        # Debian 11 no longer lists packages for armel. The source is the same in every list.
        package = replace(toolchain("arm64"), suite=spec.kernel_suite).packages(spec.kernel_package)
        source = out / "source"
        source.mkdir()
        archive = next(package.glob("usr/src/linux-source-*.tar.xz"))
        run_tool("tar", "-x", "--strip-components=1", "-f", archive, cwd=source, timeout=_BUILD_DEADLINE)
        (source / "wanted").write_text("\n".join(wanted) + "\n")
        make = ["env", "-u", "MAKEFLAGS", "make", "-s", f"-j{os.cpu_count()}", "ARCH=arm",
                f"CROSS_COMPILE={spec.toolchain.triplet}-"]
        run_tool(*make, "KCONFIG_ALLCONFIG=wanted", "allnoconfig", cwd=source, timeout=_BUILD_DEADLINE)
        if unmet := set(wanted) - set((source / ".config").read_text().split()):
            raise HarnessError(f"the kernel's configuration dropped {sorted(unmet)}")
        run_tool(*make, "zImage", spec.device_tree, cwd=source, timeout=_BUILD_DEADLINE)
        (source / "arch/arm/boot/zImage").rename(out / "kernel")
        (source / "arch/arm/boot/dts" / spec.device_tree).rename(out / "dtb")
        (source / ".config").rename(out / "config")
        (out / "initramfs").touch()
        shutil.rmtree(source)

    return build_once(CACHE / "boards" / f"{spec.kernel_package}-{digest(wanted, spec.device_tree)}", build)
