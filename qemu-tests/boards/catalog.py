"""The list of boards."""

from dataclasses import dataclass, replace

from .toolchain import Toolchain, toolchain


@dataclass(frozen=True)
class BoardSpec:
    name: str
    arch: str
    kernel_package: str  # A Debian metapackage; or with `built_with`, a package of source.
    qemu: str  # The program and its machine options.
    cpu: str
    network_device: str
    console: str
    modules: tuple[str, ...] = ("virtio_mmio", "virtio_pci", "virtio_net", "overlay")
    kernel_suite: str = "bookworm"  # The same on every workstation. Later suites have no i386 kernel.
    abi: str = ""  # The toolchain of its programs, if not the architecture's usual one.
    userland_suite: str = ""  # If not the toolchain's.
    extra_packages: tuple[str, ...] = ()  # With all that they depend on.
    probe_flags: tuple[str, ...] = ()  # What a program must be compiled with to take probes.
    # One CPU, whose clock advances with each instruction: its times do not depend on this machine's load.
    counts_instructions: bool = False
    ns_per_instruction: int = 1  # A power of two.
    kernel_options: str = ""  # They come last, and so win.
    cpu_count: int = 2
    memory_mib: int = 1024
    disk_writes_per_second: int = 0  # 0 for no limit.
    device_tree: str = ""  # The file's name, for a machine to which QEMU gives none.
    built_with: tuple[str, ...] | None = None  # Options beyond those of vendor_kernel.py.
    # When it is asked for by name, it also runs the tests of its architecture's own board.
    stands_in: bool = False
    runs_only_when_named: bool = False

    @property
    def is_variant(self) -> bool:
        """A variant runs only the tests that name it."""
        return self.name != self.arch

    @property
    def toolchain(self) -> Toolchain:
        tools = toolchain(self.abi or self.arch)
        return replace(tools, suite=self.userland_suite or tools.suite)


_ARM64 = BoardSpec(name="arm64", arch="arm64", kernel_package="linux-image-arm64",
                   qemu="qemu-system-aarch64 -M virt", cpu="cortex-a53",
                   network_device="virtio-net-device", console="ttyAMA0")
_X86_32 = BoardSpec(name="x86_32", arch="x86_32", kernel_package="linux-image-686-pae",
                    qemu="qemu-system-i386", cpu="max",
                    network_device="virtio-net-pci,romfile=", console="ttyS0")
_ARMV5 = BoardSpec(name="armv5", arch="arm32", abi="armel", kernel_package="linux-source-5.10",
                   kernel_suite="bullseye", built_with=("PERF_EVENTS",), modules=(),
                   qemu="qemu-system-arm -M versatilepb -audiodev none,id=sound -global pl041.audiodev=sound",
                   cpu="arm926", cpu_count=1, memory_mib=256, device_tree="versatile-pb.dtb",
                   network_device="virtio-net-pci,romfile=", console="ttyAMA0", stands_in=True,
                   counts_instructions=True, ns_per_instruction=4)

# Every test runs on these, unless it says otherwise.
MAIN_BOARDS = ("arm64", "x86_32")
_X86_64 = BoardSpec(name="x86_64", arch="x86_64", kernel_package="linux-image-amd64",
                    qemu="qemu-system-x86_64", cpu="Nehalem",
                    network_device="virtio-net-pci,romfile=", console="ttyS0")

BOARDS = {spec.name: spec for spec in (
    _ARM64,
    replace(_ARM64, name="arm64-pauth", cpu="max,pauth-impdef=on,sve=off"),
    # A later kernel, with 16 KiB pages.
    replace(_ARM64, name="arm64-16k", kernel_package="linux-image-arm64-16k", kernel_suite="trixie",
            cpu="neoverse-n1"),
    BoardSpec(name="arm32", arch="arm32", kernel_package="linux-image-armmp",
              qemu="qemu-system-arm -M virt,highmem=off", cpu="cortex-a15",
              network_device="virtio-net-device", console="ttyAMA0", probe_flags=("-marm",)),
    _X86_32,
    replace(_ARM64, name="arm64-counted", counts_instructions=True),
    replace(_X86_32, name="x86_32-counted", counts_instructions=True),
    _X86_64,
    replace(_X86_64, name="x86_64-counted", counts_instructions=True),

    # Only `make test-kernels` boots the rest.
    BoardSpec(name="riscv64", arch="riscv64", kernel_package="linux-image-riscv64", kernel_suite="trixie",
              qemu="qemu-system-riscv64 -M virt", cpu="rv64",
              network_device="virtio-net-device", console="ttyS0", runs_only_when_named=True),
    replace(_ARM64, name="arm64-5.10", kernel_suite="bullseye", stands_in=True),
    replace(_X86_32, name="x86_32-5.10", kernel_suite="bullseye", stands_in=True),
    replace(_ARM64, name="arm64-rt", kernel_package="linux-image-rt-arm64", stands_in=True),
    _ARMV5,
    replace(_ARMV5, name="armv5-no-perf", built_with=(), stands_in=False, runs_only_when_named=True),
    # A Raspberry Pi Zero. On the real clock, its emulated timer can stop for good.
    BoardSpec(name="armv6", arch="arm32", abi="armel", kernel_package="linux-image-rpi",
              modules=("dwc2", "phy_generic", "cdc_ether", "rndis_host", "overlay"),
              qemu="qemu-system-arm -M raspi0", cpu="arm1176", cpu_count=1, memory_mib=512,
              device_tree="bcm2835-rpi-zero.dtb", network_device="usb-net", console="ttyAMA0",
              counts_instructions=True, stands_in=True),
)}
