"""Debian's own programs, stripped as it ships them, each with some seconds of work."""

from dataclasses import dataclass

from .board import Board
from .process import REPOSITORY, quote, run_tool
from .runner import Xanalyze

FOLDER = "/tmp/software"
_SECONDS = 8
_PATIENCE = 900
_PERL = "my %seen; until (time > $^T + 8) { $seen{$_ % 997} = join q(,), sort split //, $_ for 1..999 }"


@dataclass(frozen=True)
class Software:
    name: str
    kind: str
    package: str
    program: str
    arguments: tuple[str, ...]
    data: tuple[str, ...] = ()  # Globs of the further files that it needs, without the first slash.
    before: str = ""  # Shell text that prepares a run.
    leaves_out: tuple[str, ...] = ()  # The architectures for which Debian does not have it.


_TEXT = f"{FOLDER}/text"
_NOT_ON_ARM32 = "--interpreted-frames-native-stack"
_RESTIC = ("--no-cache", "--repo", f"{FOLDER}/repository", "--password-command", "echo secret")

SOFTWARE = {software.name: software for software in (
    Software("sqlite3", "C", "sqlite3", "/usr/bin/sqlite3", (":memory:", f".read {FOLDER}/sensors.sql")),
    Software("xz", "C", "xz-utils", "/usr/bin/xz", ("-T2", "-fk", _TEXT)),
    Software("7zz", "C++", "7zip", "/usr/bin/7zz", ("a", "-bso0", "-bsp0", f"{FOLDER}/text.7z", _TEXT),
             before=f"rm -f {FOLDER}/text.7z"),
    Software("ninja", "C++", "ninja-build", "/usr/bin/ninja", ("-f", f"{FOLDER}/rules", "-n", "--quiet"),
             before=f"{{ printf 'rule copy\\n command = cp $in $out\\nbuild f0: copy {_TEXT}\\n'; "
                    f"seq 40000 | awk '{{ print \"build f\" $1 \": copy f\" int($1 / 2) }}'; "
                    f"}} >{FOLDER}/rules"),
    Software("rg", "Rust", "ripgrep", "/usr/bin/rg", ("-c", r"\b(\w{3})\w*7\s+\pL", *[_TEXT] * 12)),
    Software("restic", "Go", "restic", "/usr/bin/restic",
             (*_RESTIC, "--quiet", "backup", "/usr/bin/restic", "/bin"),
             before=f"rm -rf {FOLDER}/repository; restic {quote(_RESTIC)} init"),
    Software("openssl", "assembly", "openssl", "/usr/bin/openssl",
             ("speed", "-seconds", "1", "-bytes", "1024", "sha256", "sha512", "aes-128-cbc", "ecdsap256")),
    Software("x265", "assembly", "x265", "/usr/bin/x265",
             ("--input", _TEXT, "--input-res", "176x144", "--fps", "25", "--frames", "8", "--log-level",
              "none",
              "--preset", "fast", "-o", "/dev/null")),
    Software("lua5.4", "interpreter", "lua5.4", "/usr/bin/lua5.4", (f"{FOLDER}/orders.lua", str(_SECONDS))),
    Software("python3", "interpreter", "python3", "/usr/bin/python3", (f"{FOLDER}/orders.py", str(_SECONDS)),
             data=("usr/lib/python3.*",)),
    Software("perl", "interpreter", "perl-base", "/usr/bin/perl", ("-e", _PERL)),
    Software("node", "JIT", "nodejs", "/usr/bin/node",
             ("--perf-basic-prof", _NOT_ON_ARM32, "--no-logfile-per-isolate",
              f"--logfile={FOLDER}/v8.log", f"{FOLDER}/orders.js", str(2 * _SECONDS)),
             data=("usr/share/nodejs/*",)),
    Software("luajit", "JIT", "luajit", "/usr/bin/luajit", (f"{FOLDER}/orders.lua", str(_SECONDS)),
             leaves_out=("riscv64",)),
)}


def install(board: Board, software: Software) -> None:
    if board.run(["test", "-e", FOLDER], status=None).returncode:
        board.push_tree(REPOSITORY / "qemu-tests/workloads", FOLDER)
        board.run(f"seq 60000 | awk '{{ print $1 * 7919 % 100003, \"sensor\" $1 % 89, $1 }}' >{_TEXT}")
    if board.run(["test", "-e", software.program], status=None).returncode == 0:
        return
    tree = board.toolchain.packages(software.package, dependencies=True)
    names = [path.relative_to(tree) for pattern in software.data for path in tree.glob(pattern)]
    if names:
        board.run("tar -x -C /", stdin=run_tool("tar", "-c", "-C", tree, *names), timeout=_PATIENCE)
    board.install_tool(software.package, software.program)


def record(board: Board, xanalyze: Xanalyze, software: Software, *arguments: str) -> str:
    """Leaves profile.xrec, and returns the summary. `arguments` come before the program's usual ones."""
    install(board, software)
    board.run(software.before or "true", timeout=_PATIENCE)
    # The package's own files spare their way back over an emulated network. They are just as stripped.
    sysroot = board.toolchain.packages(software.package, dependencies=True)
    usual = [word for word in software.arguments if (word, board.arch) != (_NOT_ON_ARM32, "arm32")]
    return xanalyze("record", "--sysroot", sysroot, "--", software.program, *arguments, *usual,
                    timeout=_PATIENCE).stderr
