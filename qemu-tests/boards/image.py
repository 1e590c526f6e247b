"""A board's kernel and root file system, made from Debian's packages and cached."""

import lzma
import os
import re
import shutil
from pathlib import Path

from .cache import CACHE, build_once, digest
from .catalog import BoardSpec
from .process import run_tool
from .vendor_kernel import vendor_kernel

_PACKAGES = (
    "busybox-static",
    "dropbear-bin", "libcrypt1", "libgmp10", "libtomcrypt1", "libtommath1", "zlib1g",
    "libc6", "libgcc-s1", "libstdc++6", "musl",
    "sqlite3", "libsqlite3-0", "libtinfo6",
)
_UNWANTED = ("usr/share", "usr/lib/*/gconv")
_FILES = {
    "etc/passwd": "root:x:0:0::/root:/bin/sh\nguest:x:1000:1000::/home/guest:/bin/sh\n",
    "etc/group": "root:x:0:\nguest:x:1000:\n",
    "etc/hosts": "127.0.0.1 localhost\n",
}

# A change to how images are made makes new ones.
_RECIPE = Path(__file__).read_bytes()


def archive(tree: Path) -> bytes:
    """The tree as an initramfs. The kernel unpacks any number of them laid end to end."""
    names = run_tool("find", ".", "-mindepth", "1", "-print0", cwd=tree)
    return run_tool("cpio", "--create", "--null", "--format=newc", "--owner=0:0", cwd=tree, stdin=names)


def _make_links_relative(root: Path) -> None:
    """On this machine, an absolute link would lead out of the sysroot."""
    for link in list(root.rglob("*")):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(root / target.relative_to("/"), link.parent))


def userland(spec: BoardSpec) -> Path:
    """A folder with the board's files as `root/`, and as the archive `initramfs`."""
    tools = spec.toolchain

    def build(out: Path) -> None:
        readline = "libreadline8" if tools.suite == "bookworm" else "libreadline8t64"
        root = tools.unpack("unpack", out / "root", *_PACKAGES, readline)
        if spec.extra_packages:
            extra = tools.packages(*spec.extra_packages, dependencies=True)
            run_tool("cp", "-a", "--remove-destination", f"{extra}/.", root)
        (root / "etc").mkdir(exist_ok=True)
        # From Debian 13 on, packages have these only under /usr.
        for name in "bin", "sbin", "lib", "lib64":
            if (root / "usr" / name).exists() and not (root / name).exists():
                (root / name).symlink_to(f"usr/{name}")
        for pattern in _UNWANTED:
            for path in root.glob(pattern):
                shutil.rmtree(path)
        for name, text in _FILES.items():
            (root / name).write_text(text)
        _make_links_relative(root)
        (out / "initramfs").write_bytes(archive(root))

    key = digest(_RECIPE, spec.extra_packages)
    return build_once(CACHE / "boards" / f"userland-{tools.suite}-{tools.arch}-{key}", build)


def _copy_modules(wanted: tuple[str, ...], source: Path, destination: Path) -> None:
    """Copies modules and what they depend on. One with no file is built into the kernel."""
    files = {path.name.split(".")[0].replace("-", "_"): path for path in source.rglob("*.ko*")}
    destination.mkdir(parents=True)
    pending = list(wanted)
    while pending:
        name = pending.pop().replace("-", "_")
        if path := files.pop(name, None):
            module = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
            (destination / f"{name}.ko").write_bytes(module)
            for names in re.findall(rb"\0depends=([\w,-]+)\0", module):
                pending += names.decode().split(",")


def _quick_to_boot(vmlinuz: bytes) -> bytes:
    """A PC kernel unpacks itself, slowly under emulation. QEMU can boot the ELF file inside, through PVH."""
    if vmlinuz[0x202:0x206] != b"HdrS":
        return vmlinuz
    return lzma.LZMADecompressor().decompress(vmlinuz[vmlinuz.index(b"\xfd7zXZ\0\0"):])


def kernel(spec: BoardSpec) -> Path:
    """A folder with the `kernel`, its `config`, any `dtb`, and an `initramfs` of the board's modules."""
    if spec.built_with is not None:
        return vendor_kernel(spec)

    def build(out: Path) -> None:
        package = spec.toolchain.unpack("unpack-meta", out / "package", spec.kernel_package,
                                        suite=spec.kernel_suite)
        (out / "kernel").write_bytes(_quick_to_boot(next(package.glob("boot/vmlinu[xz]-*")).read_bytes()))
        next(package.glob("boot/config-*")).rename(out / "config")
        if spec.device_tree:
            next(package.rglob(spec.device_tree)).rename(out / "dtb")
        modules = next(package.glob("**/lib/modules/*"))
        _copy_modules(spec.modules, modules, out / "root/modules" / modules.name)
        (out / "initramfs").write_bytes(archive(out / "root"))
        shutil.rmtree(package)

    key = digest(_RECIPE, spec.modules, spec.kernel_suite)
    return build_once(CACHE / "boards" / f"{spec.kernel_package}-{key}", build)
