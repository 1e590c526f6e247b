"""What a user installs works with the sources gone, and the agent builds with other SDKs."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
from types import SimpleNamespace

import pytest

from boards.packaging import source_archive, unpacked, users_environment
from boards.process import REPOSITORY, Result, run_tool, wait_until
from boards.recording import folded
from boards.runner import Xanalyze
from boards.toolchain import source_of

# One worker has them all, so the sources are built once.
pytestmark = [pytest.mark.slow, pytest.mark.boards("arm64"), pytest.mark.xdist_group("arm64")]

LZ4_DIR = "{lz4}/lib"
ARCHES = sorted(path.stem for path in (REPOSITORY / "toolchain/arch").glob("*.mk"))


def text_of(*argv, **keywords):
    return run_tool(*argv, **keywords).decode()


def make(folder, *args, status=0, without=(), **settings):
    """The programs in `without` fail, and so does the test if one is called."""
    stubs = folder.parent / "stubs"
    shutil.rmtree(stubs, ignore_errors=True)
    stubs.mkdir()
    for name in without:
        (stubs / name).write_text(f"#!/bin/sh\necho {name} >>{stubs}/called\nexit 127\n")
        (stubs / name).chmod(0o755)
    env = users_environment()
    words = [str(arg).replace("{lz4}", str(source_of("lz4"))) for arg in args]
    done = subprocess.run(["make", *words], cwd=folder, capture_output=True, timeout=1800,
                          env={**env, "PATH": f"{stubs}:{env['PATH']}", **settings})
    assert not (stubs / "called").exists()
    return Result(f"make {args}", done.returncode, done.stdout, done.stderr).expect(status)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def archive():
    return source_archive()


@pytest.fixture(scope="module")
def shipped(archive, tmp_path_factory):
    """One build serves: the archive is committed and cloned, and the clone is built with no git at hand."""
    top = tmp_path_factory.mktemp("shipped")
    origin, clone = unpacked(archive, top), top / "clone"
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for args in ["init"], ["add", "."], ["commit", "-m", "Import"], ["clone", origin.as_uri(), clone]:
        run_tool(*git, *args, cwd=origin)
    shutil.copytree(REPOSITORY / "build/libunwind", top / "prebuilt", symlinks=True)
    settings = ["CFLAGS=-O0", f"LIBUNWIND_DIR={top}/prebuilt"]
    log = make(clone, "install", "V=1", f"PREFIX={top}/prefix", *settings, without=["git"]).stdout
    make(clone, "deb", *settings, without=["git", "fakeroot", "sudo"])
    deb = shutil.move(next(clone.glob("build/*.deb")), top)
    run_tool("dpkg-deb", "-x", deb, top / "root")

    staged = [f"DESTDIR={top}/staged here", "PREFIX=/opt/x"]
    make(clone, "install", *staged, without=["cc", "gcc"], SUDO_USER="someone",
         XANALYZE_BUILD_CACHE=str(top / "cache-of-root"))
    staged_files = files_in(top / "staged here")
    make(clone, "uninstall", *staged, *settings)
    for folder in origin, clone, top / "prebuilt":
        shutil.rmtree(folder)
    return SimpleNamespace(top=top, log=log, deb=deb, staged_files=staged_files,
                           prefix=top / "prefix", usr=top / "root/usr")


@pytest.fixture(scope="module")
def helps(shipped):
    program = shipped.usr / "bin/xanalyze"
    names = re.findall(r"^  (\w+)  +[A-Z]", text_of(program, "--help"), re.MULTILINE)
    assert {"record", "annotate", "probe"} <= set(names)
    return {name: text_of(program, name, "--help") for name in names}


def flags_in(help_text):
    return {*re.findall(r"^  (?:-\w, |    )(--[\w-]+)", help_text, re.MULTILINE),
            *re.findall(r"\(also (--[\w-]+)\)", help_text)}


def assert_whole_stacks(xanalyze):
    inside = [stack for stack in folded(xanalyze) if ";scramble" in stack]
    assert any(re.fullmatch(r"churn;_start;.*;main;serve;scramble", stack) for stack in inside)


@pytest.fixture
def churn(board, board_dir, compile):
    program = compile("churn.c")
    board.spawn([board.push(program, f"{board_dir}/churn")], output=f"{board_dir}/log")
    board.wait_until(f"grep -q ready {board_dir}/log")
    return ["--debug-dir", program.debug_dir]


@pytest.mark.parametrize("place", ["prefix", "usr"])
def test_the_installed_program_profiles_a_board(shipped, place, board, board_dir, churn, tmp_path):
    with Xanalyze(tmp_path, board, getattr(shipped, place) / "bin/xanalyze") as xanalyze:
        xanalyze("record", "--agent-dir", board_dir, *churn, "-p", "churn", "--duration", "3s")
        assert_whole_stacks(xanalyze)
        xanalyze("flame")
        assert "scramble" in (xanalyze.cwd / "flame.html").read_text()
    assert board.run(["cat", f"{board_dir}/xagent"]).stdout_bytes == \
        (getattr(shipped, place) / "lib/xanalyze/xagent-arm64").read_bytes()


def test_install_and_uninstall(shipped, helps):
    expected = {"bin/xanalyze", *(f"lib/xanalyze/libxheap-{arch}.so" for arch in ARCHES),
                *(f"lib/xanalyze/xagent-{arch}" for arch in ARCHES),
                *(f"share/man/man1/{name}.1" for name in ("xanalyze", "xagent")),
                *(f"share/man/man1/xanalyze-{name}.1" for name in helps),
                "share/bash-completion/completions/xanalyze", "share/zsh/site-functions/_xanalyze",
                "share/doc/xanalyze/README.md",
                *(f"share/doc/xanalyze/docs/{name}" for name in files_in(REPOSITORY / "docs"))}
    assert files_in(shipped.prefix) == expected
    assert shipped.staged_files == {f"opt/x/{name}" for name in expected}
    assert not files_in(shipped.top / "staged here") and not (shipped.top / "cache-of-root").exists()


def test_libunwind_dir_is_what_gets_linked(shipped):
    libraries = set(re.findall(r"(\S+)/(\w+)/lib/libunwind-\w+\.a", shipped.log))
    assert libraries == {(f"{shipped.top}/prebuilt", arch) for arch in ARCHES}
    assert not re.search(r"BUILD +libunwind|build/libunwind", shipped.log)


def test_the_package_names_what_it_needs_and_holds(shipped):
    depends = set(re.findall(r"(?:^|, )([^ ,\n]+)", text_of("dpkg-deb", "-f", shipped.deb, "Depends")))
    dynamic = text_of("objdump", "-p", shipped.usr / "bin/xanalyze")
    owners = {text_of("dpkg-query", "-S", f"*/{os.uname().machine}-linux-gnu/{library}").partition(":")[0]
              for library in re.findall(r"NEEDED\s+(\S+)", dynamic)}
    assert {"libdw1", "libdw1t64"} & owners and depends == owners | {"openssh-client"}
    for line in text_of("dpkg-deb", "-c", shipped.deb).splitlines():
        assert re.match(r"(drwxr-xr-x|-rwxr-xr-x|-rw-r--r--) root/root ", line)
    notices = (shipped.usr / "share/doc/xanalyze/copyright").read_text()
    assert re.findall(r"^======== (\w+)", notices, re.MULTILINE) == \
        ["musl", "LZ4", "libunwind", "libiberty", "libgcc"]
    assert notices.count("Permission is hereby granted") >= 2 and "GCC RUNTIME LIBRARY EXCEPTION" in notices


def test_the_archive_has_the_sources_and_nothing_built(archive):
    with tarfile.open(archive) as opened:
        members = [member for member in opened if not member.isdir()]
    assert {member.name.partition("/")[0] for member in members} == {archive.name.removesuffix(".tar.gz")}
    names = {member.name.partition("/")[2] for member in members}
    assert {"Makefile", "README.md", ".ci/run", "target/main.c", "docs/flame.png",
            *(f"toolchain/sources/{name}.tar.gz" for name in ("musl", "lz4", "libunwind"))} <= names
    assert not [name for name in names if re.search(r"^build/|^\.git/|\.(o|pyc)$", name)]
    if (REPOSITORY / ".git").exists():
        assert set(text_of("git", "ls-files", cwd=REPOSITORY).splitlines()) <= names


@pytest.mark.parametrize("width", [60, 80])
def test_man_renders_every_page_without_warnings(shipped, helps, width):
    pages = {f"xanalyze-{name}": flags_in(text) for name, text in helps.items()}
    pages |= {"xanalyze": {f"xanalyze-{name}(1)" for name in helps}, "xagent": {"--ring", "checksum", "-F"}}
    for name, words in pages.items():
        done = subprocess.run(["man", "--warnings=w", "-M", shipped.usr / "share/man", name], text=True,
                              env={"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", "MANWIDTH": str(width)},
                              capture_output=True, timeout=300)
        assert (done.returncode, done.stderr) == (0, "")
        assert words <= set(re.findall(r"[\w-]+(?:\(1\))?", done.stdout))


class Shell:
    """An interactive shell in a terminal, with the package's completion."""

    def __init__(self, name, usr, folder):
        self.folder = folder
        self.tmux = ["tmux", "-f", "/dev/null", "-S", folder / "socket"]
        setup = {
            "bash": f". {usr}/share/bash-completion/completions/xanalyze",
            "zsh": f"fpath=({usr}/share/zsh/vendor-completions $fpath); autoload compinit; compinit -uD",
        }[name]
        self.run("new-session", "-d", "-x", "200", "-c", folder, "env", f"HOME={folder}",
                 *{"bash": ["bash", "--norc"], "zsh": ["zsh", "-f"]}[name])
        self.run("send-keys", setup + '; xanalyze() { echo "$*" >line.new; mv line.new line; }', "Enter")
        assert self.complete("ready") == "ready"

    def run(self, *args):
        run_tool(*self.tmux, *args)

    def complete(self, keys):
        """The arguments that typing `keys` comes to."""
        line = self.folder / "line"
        line.unlink(missing_ok=True)
        self.run("send-keys", "-l", f"xanalyze {keys}\r")
        wait_until(line.exists, f"the shell to run {keys!r}")
        return line.read_text().strip()


@pytest.mark.parametrize("name", ["bash", "zsh"])
def test_tab_completes(shipped, name, tmp_path):
    (tmp_path / "boot.xrec").touch()
    (tmp_path / "rootfs").mkdir()
    (tmp_path / "rootfs.tar").touch()
    shell = Shell(name, shipped.usr, tmp_path)
    try:
        for keys, line in {
            "ann\t": "annotate",
            "help doc\t": "help doctor",
            "export --for\tspe\t": "export --format speedscope",
            "export --format=fi\t": "export --format=firefox",
            "flame --weight wa\tbo\t": "flame --weight wall boot.xrec",
            "report --sort comm,sr\t": "report --sort comm,srcline",
            "report -s bo\t": "report -s board",
            "record --stack po\t": "record --stack pointers",
            "record --sysroot roo\t": "record --sysroot rootfs",
            "record --duration bo\t": "record --duration bo",
            "report --off-c\t": "report --off-c",
            "record -- sha256s\t": "record -- sha256sum",
        }.items():
            assert re.sub(r"--format=(?=spe)", "--format ", shell.complete(keys).rstrip("/,")) == line
    finally:
        shell.run("kill-server")


def offered_by_bash(shipped, *words):
    script = (f". {shipped.usr}/share/bash-completion/completions/xanalyze; compopt() {{ :; }}; "
              f"COMP_WORDS=(xanalyze {shlex.join(words)}) COMP_CWORD={len(words)}; "
              f"_xanalyze xanalyze {shlex.join(words[:-3:-1])}; echo \"${{COMPREPLY[*]}}\"")
    return set(text_of("bash", "-c", script).split())


def test_completion_has_every_flag(shipped, helps):
    for name, text in helps.items():
        assert offered_by_bash(shipped, name, "--") == flags_in(text) | {"--help"}


@pytest.mark.parametrize("command, flag, rest", [
    ("export", "--format", []), ("flame", "--weight", []), ("report", "--unwinder", []),
    ("report", "--sort", []), ("diff", "--per", ["a", "b"]), ("record", "--stack", ["--", "true"]),
])
def test_completion_has_the_choices_that_the_program_takes(shipped, xanalyze, command, flag, rest):
    refusal = xanalyze(command, flag, "nonsense", *rest, status=2).stderr
    taken = re.split(r", ?| or | and ", re.search(r"\w+(, ?[\w-]+)* (or|and) [\w-]+", refusal)[0])
    assert offered_by_bash(shipped, command, flag, "") == set(taken)


def sdk_settings(kind, toolchain):
    compiler = toolchain.tool("gcc")
    if kind == "glibc":
        lz4 = toolchain.packages("liblz4-dev")
        return [f"CC={compiler}", f"CPPFLAGS=-I{lz4}/usr/include",
                f"LDFLAGS=-L{lz4}/usr/lib/{toolchain.triplet}"]
    musl = toolchain.musl_sysroot()
    return [f"CC={compiler} -B{musl}/lib -nostdinc -isystem {musl}/include -iwithprefix include",
            "CFLAGS=-Os -mno-outline-atomics", "LDFLAGS=-static", f"LZ4_DIR={LZ4_DIR}"]


@pytest.mark.parametrize("kind", ["glibc", "musl"])
def test_an_agent_from_another_sdk_records(archive, kind, board, board_dir, churn, xanalyze, tmp_path):
    sources = unpacked(archive, tmp_path)
    shutil.rmtree(sources / "host")
    made = make(sources, "agent", "ARCH=arm64", *sdk_settings(kind, board.toolchain),
                without=["git", "cc", "gcc", "apt-get", "dpkg-query"],
                XANALYZE_BUILD_CACHE=str(tmp_path / "no-cache"))
    assert made.stderr == "" and not (tmp_path / "no-cache").exists()
    built = sources / "build/sdk/arm64/xagent"
    assert (b"libc.so.6" in run_tool("readelf", "--dynamic", built)) == (kind == "glibc")
    symbols = text_of(board.toolchain.tool("nm"), built)
    addresses = {line.split()[-1]: line.split()[0] for line in symbols.splitlines()}
    assert addresses["malloc"] == addresses["small_malloc"], "the limit on memory needs the agent's allocator"

    agent, spool = board.push(built, f"{board_dir}/sdk-agent"), f"{board_dir}/spool"
    board.run([agent, "record", "-o", spool, "--", "sh", "-c", "exit 3"], status=3)
    board.run([agent, "record", "-p", "churn", "--off-cpu", "--duration", "2s", "-o", spool])
    xanalyze("pull", *churn, spool)
    assert_whole_stacks(xanalyze)


@pytest.mark.parametrize("args, text", [
    ([], "give ARCH=NAME, one of: " + " ".join(ARCHES)),
    (["ARCH=mips"], "give ARCH=NAME"),
    (["ARCH=arm64", "CC=i686-linux-gnu-gcc", f"LZ4_DIR={LZ4_DIR}"], "CC must be a compiler for arm64"),
    (["ARCH=arm64", "CC=aarch64-linux-gnu-gcc", "LZ4_DIR=nowhere"], "the folder of lz4.c"),
    (["ARCH=arm32", "CC=arm-linux-gnueabihf-gcc"], "Add LZ4 to the SDK"),
])
def test_a_wrong_agent_build_says_why(archive, tmp_path, args, text):
    assert text in make(unpacked(archive, tmp_path), "agent", *args, status=2).stderr


@pytest.mark.parametrize("link, is_good", [
    ("docs/a.md#info---json", True), ("docs/a.md#gone", False), ("docs/b.md", False), ("#top", False),
])
def test_link_checker(tmp_path, link, is_good):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/a.md").write_text("## info --json\n```\n# gone\n```\n")
    (tmp_path / "README.md").write_text(f"[`text`]({link})\n")
    done = subprocess.run([sys.executable, REPOSITORY / "toolchain/check_links.py"], cwd=tmp_path,
                          capture_output=True, text=True, timeout=60)
    assert (done.returncode, link in done.stderr) == ((0, False) if is_good else (1, True))
