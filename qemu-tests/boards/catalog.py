"""The list of boards."""

from dataclasses import dataclass, replace

from .toolchain import Toolchain, toolchain


@dataclass(frozen=True)
class BoardSpec:
    name: str
    arch: str
    kernel_package: str  # A Debian metapackage.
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
    # One CPU, whose clock advances 1 ns an instruction: its times do not depend on this machine's load.
    counts_instructions: bool = False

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

# Every test runs on these, unless it says otherwise.
MAIN_BOARDS = ("arm64", "x86_32")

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
    BoardSpec(name="x86_64", arch="x86_64", kernel_package="linux-image-amd64",
              qemu="qemu-system-x86_64", cpu="Nehalem",
              network_device="virtio-net-pci,romfile=", console="ttyS0"),
    BoardSpec(name="riscv64", arch="riscv64", kernel_package="linux-image-riscv64", kernel_suite="trixie",
              qemu="qemu-system-riscv64 -M virt", cpu="rv64",
              network_device="virtio-net-device", console="ttyS0"),
)}
