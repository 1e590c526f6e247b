"""An architecture's cross tools and Debian packages, as toolchain/arch/ describes them."""

import functools
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from .cache import CACHE, build_once, digest
from .process import REPOSITORY, run_tool

_SCRIPTS = REPOSITORY / "toolchain"
_DOWNLOAD_DEADLINE = 1800
_NEW_IN_TRIXIE = ("riscv64",)


@functools.cache
def default_suite() -> str:
    """The Debian suite of the boards' programs. Its glibc must be as new as the cross compilers'."""
    return run_tool(_SCRIPTS / "debian", "suite").decode().strip()


def source_of(library: str) -> Path:
    """The folder from which the build takes musl, lz4 or libunwind."""
    return Path(run_tool(_SCRIPTS / "source", library, timeout=_DOWNLOAD_DEADLINE).decode().strip())


def _unpack(suite: str, how: str, directory: Path, debian_arch: str, packages: tuple[str, ...]) -> Path:
    run_tool(_SCRIPTS / "debian", "--suite", suite, how, directory, debian_arch, *packages,
             timeout=_DOWNLOAD_DEADLINE)
    return directory


def debian_packages(suite: str, debian_arch: str, names: tuple[str, ...], *, dependencies: bool) -> Path:
    """A cached, read-only tree of these packages."""
    directory = CACHE / "packages" / f"{names[0]}-{debian_arch}-{digest(names, dependencies, suite)}"
    return _unpack(suite, "unpack-closure" if dependencies else "unpack", directory, debian_arch, names)


@dataclass(frozen=True)
class Toolchain:
    arch: str
    triplet: str
    debian_arch: str
    suite: str  # Of the board's programs.

    @property
    def multiarch(self) -> str:
        """The folder of its libraries and headers."""
        return self.triplet.replace("i686", "i386")

    def tool(self, name: str) -> str:
        """The cross version of gcc, objdump, strip and so on."""
        return f"{self.triplet}-{name}"

    def musl_sysroot(self) -> Path:
        """The board's own musl and the kernel's headers, as `include/` and `lib/`, for -isystem and -B."""
        def build(out: Path) -> None:
            root = self.packages("musl", "musl-dev", "linux-libc-dev")
            shutil.copytree(next(root.glob("usr/include/*-linux-musl*")), out / "include")
            for name in "linux", "asm-generic", f"{self.multiarch}/asm":
                shutil.copytree(root / "usr/include" / name, out / "include" / Path(name).name)
            shutil.copytree(next(root.glob("usr/lib/*-linux-musl*")), out / "lib", symlinks=True)
            libc = next(path for path in root.glob("**/*-linux-musl*/libc.so") if not path.is_symlink())
            (out / "lib/libc.so").unlink(missing_ok=True)
            shutil.copy(libc, out / "lib")
            (out / "lib" / next(root.glob("**/lib/ld-musl-*")).name).symlink_to("libc.so")

        return build_once(CACHE / "boards" / f"musl-{self.suite}-{self.arch}", build)

    def unpack(self, how: str, directory: Path, *packages: str, suite: str | None = None) -> Path:
        """`how` is one of toolchain/debian's unpack commands."""
        return _unpack(suite or self.suite, how, directory, self.debian_arch, packages)

    def packages(self, *names: str, dependencies: bool = False) -> Path:
        return debian_packages(self.suite, self.debian_arch, names, dependencies=dependencies)

    def sdt_flags(self) -> list[str | Path]:
        """What lets a program include <sys/sdt.h>."""
        return ["-I", next(self.packages("systemtap-sdt-dev").rglob("sys/sdt.h")).parents[1]]


@functools.cache
def toolchain(arch: str) -> Toolchain:
    """`arch` may also be "armel": arm32 as the boards with no floating-point unit have it."""
    if arch == "armel":
        return Toolchain(arch, "arm-linux-gnueabi", "armel", default_suite())
    text = (_SCRIPTS / "arch" / f"{arch}.mk").read_text()
    settings = dict(re.findall(rf"^{arch}_(\w+) := (.*)$", text, re.MULTILINE))
    is_too_old = default_suite() == "bookworm" and arch in _NEW_IN_TRIXIE
    suite = "trixie" if is_too_old else default_suite()
    return Toolchain(arch, settings["TRIPLET"], settings["DEBIAN_ARCH"], suite)
