"""Finding a board's files. One recording holds many builds of a program, and each case lays out this
machine's files anew and reads it with an empty cache."""

import collections
import contextlib
import lzma
import os
import re
import shutil
import socket
import struct
import subprocess
import urllib.request
from dataclasses import dataclass
from pathlib import Path

import pytest

from boards.compiler import PROGRAMS
from boards.process import REPOSITORY, run_tool, tied_to_us, wait_until
from boards.recording import info
from boards.runner import PROGRAM, Xanalyze

pytestmark = [pytest.mark.every_arch, pytest.mark.slow]

FOLDER = "/tmp/file-cases"
FULL = "main;exported;hidden;outer;inner"
NO_INLINES = "main;exported;hidden"
STRIPPED = "main;exported;?"

BUILDS = {
    "plain": [],
    "id8": ["-Wl,--build-id=0x0123456789abcdef"],
    "id16": ["-Wl,--build-id=md5"],
    "no-id": ["-Wl,--build-id=none"],
    "dwarf4": ["-gdwarf-4"],
    "lto": ["-flto"],
    "sysv-hash": ["-Wl,--hash-style=sysv", "-no-pie"],
    "split4": ["-gsplit-dwarf", "-gdwarf-4"],
    "split5": ["-gsplit-dwarf", "-gdwarf-5"],
    "clang-split": ["-gsplit-dwarf", "-gdwarf-5"],
}


def put(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)
    return target


@dataclass
class Builds:
    """FOLDER/NAME/ holds `full`, `stripped` and `debug`, and any .dwo file, moved from where it was built."""
    board: object
    folder: Path

    def tool(self, name, *args):
        return run_tool(self.board.toolchain.tool(name), *args).decode()

    def make(self, name, flags):
        tools, out = self.board.toolchain, self.folder / "building"
        out.mkdir()
        driver = ["clang", f"--target={tools.triplet}"] if "clang" in name else [tools.tool("gcc")]
        options = ["-O2", "-g", "-Wl,--build-id", "-fasynchronous-unwind-tables",
                   "-Wl,--export-dynamic-symbol=main,--export-dynamic-symbol=exported",
                   *(["-marm"] if tools.arch == "arm32" else []), *flags]  # Thumb code cannot be probed.
        for step in ["-c", PROGRAMS / "layers.c", "-o", "a.o"], ["a.o", "-o", "full"]:
            subprocess.run([*driver, "-w", *options, *step], cwd=out, check=True)
        self.tool("strip", out / "full", "-o", out / "stripped")
        self.tool("objcopy", "--only-keep-debug", out / "full", out / "debug")
        out.rename(self.folder / name)

    def can_make(self, name):
        return self.board.arch != "riscv64" or "split" not in name

    def __call__(self, name, kind):
        if not self.can_make(name):
            pytest.skip("for RISC-V, clang 14 writes no .dwo file, and gcc 12's gives each function size 0")
        return self.folder / name / kind

    def id(self, name):
        return re.search(r"Build ID: (\w+)", self.tool("readelf", "-n", self(name, "full")))[1]


@pytest.fixture(scope="module")
def builds(board, tmp_path_factory):
    made = Builds(board, tmp_path_factory.mktemp("builds"))
    for name, flags in {**BUILDS, "other": ["-O1"], "other-no-id": ["-O1", "-Wl,--build-id=none"]}.items():
        if made.can_make(name):
            made.make(name, flags)
    return made


@pytest.fixture(scope="module")
def recording(board, builds, tmp_path_factory):
    remotes = [board.push(builds(name, "stripped"), f"{FOLDER}/{name}")
               for name in BUILDS if builds.can_make(name)]
    with Xanalyze(tmp_path_factory.mktemp("recording"), board) as xanalyze:
        xanalyze("record", "--sysroot", board.sysroot, "--", "sh", "-c", ";".join(remotes))
    board.run(["rm", "-r", FOLDER])
    return xanalyze.cwd / "profile.xrec"


class Case:
    """A sysroot with the board's libc, and an empty build tree."""

    def __init__(self, builds, xanalyze, folder):
        self.builds, self.xanalyze = builds, xanalyze
        self.root, self.tree, self.scratch = folder / "root", folder / "tree", folder
        self.root.mkdir()
        self.tree.mkdir()
        self.flags = ["--sysroot", self.root, "--debug-dir", self.tree]

    def install(self, name, source=None, link=None):
        target = put(source or self.builds(name, "stripped"), self.root / FOLDER[1:] / name)
        if link:
            self.builds.tool("objcopy", f"--add-gnu-debuglink={link}", target)
        return target

    def by_id(self, name):
        build = self.builds.id(name)
        return self.root / f"usr/lib/debug/.build-id/{build[:2]}/{build[2:]}.debug"

    def read(self, name, *flags):
        """The commonest stack from main inwards, with ? for a frame with no name; and the warnings."""
        result = self.xanalyze("export", "--format", "folded", "--comm", name, *flags)
        stacks = collections.Counter()
        for line in result.stdout.splitlines():
            stack, count = line.rsplit(" ", 1)
            stack = re.sub(rf"\[{name}\+0x\w+\]", "?", stack).replace("_[i]", "")
            if not stack.endswith("_[k]"):
                stacks[re.sub(r"^.*;(?=main;)", "", stack.removeprefix(f"{name};"))] += int(count)
        return stacks.most_common(1)[0][0], result.stderr.splitlines()

    def expect(self, name, stack, *warned):
        """With `warned`, there is one warning, which has all of those."""
        found, warnings = self.read(name, *self.flags)
        assert found == stack
        assert len(warnings) == bool(warned), warnings
        assert all(str(text) in warnings[0] for text in warned), warnings

    def expect_remembered(self, name, stack=FULL):
        self.expect(name, stack)
        shutil.rmtree(self.root)
        shutil.rmtree(self.tree)
        assert self.read(name) == (stack, [])

    def module(self, name, *flags):
        return next(module for module in info(self.xanalyze, *flags)["modules"]
                    if module["path"].endswith(f"/{name}"))


@pytest.fixture
def case(builds, recording, xanalyze, tmp_path):
    shutil.copy(recording, xanalyze.cwd)
    return Case(builds, xanalyze, tmp_path)


@pytest.mark.parametrize("name", ["plain", "no-id"])
@pytest.mark.parametrize("place", [
    f"root{FOLDER}/linked.dbg", f"root{FOLDER}/.debug/linked.dbg", f"root/usr/lib/debug{FOLDER}/linked.dbg",
    "tree/work/app/1.0-r0/package/usr/bin/.debug/linked.dbg",
], ids=["beside", "dot-debug", "usr-lib-debug", "debug-dir"])
def test_a_debug_link_is_followed(case, name, place):
    debug = put(case.builds(name, "debug"), case.scratch / place)
    binary = case.install(name, link=debug)
    case.expect_remembered(name)
    module = case.module(name)
    assert (module["binary_origin"], module["debug_origin"]) == (str(binary), str(debug))


@pytest.mark.parametrize("name", ["plain", "id8", "id16"])
def test_the_build_id_tree_is_searched_through_absolute_links(case, name):
    put(case.builds(name, "stripped"), case.root / "data/app" / name)
    (case.root / "tmp").mkdir()
    (case.root / FOLDER[1:]).symlink_to("/data/app")
    put(case.builds(name, "debug"), case.root / "symbols/x")
    case.by_id(name).parent.mkdir(parents=True)
    case.by_id(name).symlink_to("/symbols/x")
    case.expect_remembered(name)


@pytest.mark.parametrize("name", ["plain", "no-id"])
@pytest.mark.parametrize("fault", ["wrong", "missing", "itself"])
def test_a_bad_debug_link_is_skipped(case, name, fault):
    link = put(case.builds(name, "debug"), case.scratch / (name if fault == "itself" else "linked.dbg"))
    beside = case.install(name, link=link).with_name(link.name)
    warned = []
    if fault == "wrong":
        put(case.builds("other" if name == "plain" else "other-no-id", "debug"), beside)
        warned = [beside, case.builds.id(name) if name == "plain" else "checksum"]
    case.expect(name, STRIPPED, *warned)
    put(link, case.root / f"usr/lib/debug{FOLDER}" / link.name)
    case.expect(name, FULL, *warned)


@pytest.mark.parametrize("name", ["plain", "id8", "id16"])
@pytest.mark.parametrize("where", ["sysroot", "debug-dir"])
def test_another_build_is_refused_with_both_ids(case, name, where):
    other = case.builds("other", "full")
    wrong = case.install(name, other) if where == "sysroot" else put(other, case.tree / name)
    ids = case.builds.id(name), case.builds.id("other")
    case.expect(name, "[cut: no-file];?", wrong, *ids)
    refusal = f"it is build {ids[1]}, not {ids[0]}"
    assert f"{wrong}: {refusal}" in case.xanalyze("info", *case.flags).stdout
    module = case.module(name, *case.flags)
    assert not module["found"]
    assert {"path": str(wrong), "result": refusal} in module["searched"]


def test_info_says_where_it_looked(case):
    case.install("plain")
    searched = case.module("plain", *case.flags)["searched"]
    assert {"path": str(case.by_id("plain")), "result": "absent"} in searched
    text = case.xanalyze("info", *case.flags).stdout
    shown = re.search(rf"  stripped +{case.builds.id('plain')} +{FOLDER}/plain\n(( {{6}}.*\n)+)", text)[1]
    for folder in case.by_id("plain").parent, f"{case.root}{FOLDER}/.debug", case.tree:
        assert f"looked in  {folder}/\n" in shown


def test_this_machines_file_is_used_only_if_it_is_the_same_build(board, builds, xanalyze, tmp_path):
    path = tmp_path / "app"
    board.push(builds("plain", "stripped"), str(path))
    xanalyze("record", "--sysroot", board.sysroot, "--", path)
    board.run(["rm", path])
    shutil.rmtree(xanalyze.cache)
    case = Case(builds, xanalyze, tmp_path)
    put(builds("other", "full"), path)
    case.expect("app", "[cut: no-file];?")
    put(builds("plain", "full"), path)
    case.expect("app", FULL)


@pytest.mark.parametrize("name", ["plain", "no-id", "dwarf4", "lto", "split4", "split5", "clang-split"])
def test_each_kind_of_dwarf_gives_the_same_frames(case, name):
    shutil.copytree(case.builds(name, "full").parent, case.tree / "build/app-1.0")
    case.expect_remembered(name)
    lines = case.xanalyze("script", "--comm", name, "-F", "ip,sym,srcline").stdout
    source = (PROGRAMS / "layers.c").read_text().splitlines()
    for call in "sink += order->step;", "inner(order);", "outer(order);":
        number = next(index for index, line in enumerate(source, 1) if line.strip() == call)
        assert re.search(rf"layers\.c:{number}\b", lines), call


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
@pytest.mark.parametrize("name", ["plain", "split5"])
def test_compressed_sections_are_read(case, name, method):
    case.install(name)
    for dwo in (case.builds.folder / name).glob("*.dwo"):
        case.builds.tool("objcopy", f"--compress-debug-sections={method}", dwo, case.tree / dwo.name)
        assert (case.tree / dwo.name).stat().st_size < dwo.stat().st_size
    case.builds.tool("objcopy", f"--compress-debug-sections={method}", case.builds(name, "debug"),
                     case.tree / "x")
    assert (case.tree / "x").stat().st_size < case.builds(name, "debug").stat().st_size
    case.expect_remembered(name)


def test_a_missing_or_wrong_dwo_file_is_named(case):
    case.install("split5", case.builds("split5", "full"))
    case.expect("split5", NO_INLINES, "building/a.dwo")
    assert case.module("split5")["missing"] == [f"{case.builds.folder}/building/a.dwo"]
    put(case.builds("clang-split", "a.dwo"), case.tree / "a.dwo")
    stack, warnings = case.read("split5", *case.flags)
    assert stack == NO_INLINES
    assert sum(f"{case.tree}/a.dwo is not used" in warning for warning in warnings) == 1


def run_dwz(builds, folder, name, *options):
    """Returns the plain build's debug file, and the supplement, which it calls `name`."""
    files = [put(builds(build, "debug"), folder / f"{build}.dbg") for build in ("plain", "id8")]
    run_tool("dwz", *options, "-m", folder / "common", "-M", name, *files)
    return files[0], folder / "common"


@pytest.mark.parametrize("name, place", [
    ("/usr/lib/debug/.dwz/app", "root/usr/lib/debug/.dwz/app"),
    ("../../.dwz/app", "root/usr/lib/debug/.dwz/app"),
    ("/gone/app", "tree/renamed"),
], ids=["absolute", "relative", "by-id"])
def test_a_dwz_file_is_found_or_named(case, name, place):
    debug, common = run_dwz(case.builds, case.scratch, name)
    case.install("plain")
    put(debug, case.by_id("plain"))
    case.expect("plain", NO_INLINES, name)
    put(common, case.scratch / place)
    common.unlink()
    case.expect_remembered("plain")


def test_a_dwz_form_that_libdw_misreads_is_refused(case):
    debug, common = run_dwz(case.builds, case.tree, case.tree / "common", "--dwarf-5")
    case.install("plain")
    case.expect("plain", NO_INLINES, debug, "dwz --dwarf-5")


@pytest.mark.parametrize("name", ["dwz", "split4", "split5"])
@pytest.mark.parametrize("request_", [["-D", "exported order->step order->customer:string"], ["-D", "inner"],
                                      ["-V", "exported"], ["-L", "hidden"]], ids=" ".join)
def test_probes_see_through_dwz_and_split_dwarf(case, name, request_):
    def probe(binary):
        put(binary, case.scratch / "app")
        return case.xanalyze("probe", "-x", case.scratch / "app", "--debug-dir", case.tree, *request_).stdout

    if name == "dwz":
        run_dwz(case.builds, case.tree, "/gone/app")
    else:
        shutil.copytree(case.builds(name, "full").parent, case.tree / "moved")
    found = probe(case.builds("plain" if name == "dwz" else name, "stripped"))
    assert found == probe(case.builds("plain", "full")) != ""


@pytest.mark.parametrize("is_damaged", [False, True])
def test_mini_debug_info_names_functions(case, is_damaged):
    mini = case.scratch / "mini"
    case.builds.tool("objcopy", "--strip-all", "--keep-symbol=hidden", case.builds("plain", "debug"), mini)
    mini.write_bytes(lzma.compress(mini.read_bytes())[:-40 if is_damaged else None])
    binary = case.install("plain")
    case.builds.tool("objcopy", "--add-section", f".gnu_debugdata={mini}", binary)
    case.expect("plain", *([STRIPPED, binary, "MiniDebugInfo"] if is_damaged else [NO_INLINES]))
    assert case.module("plain")["mini_debug_info"] != is_damaged


def remove_section_headers(path):
    run_tool("llvm-objcopy", "--strip-sections", path)
    assert b"There are no sections" in run_tool("readelf", "-S", path)


@pytest.mark.parametrize("name", ["plain", "sysv-hash"])
def test_program_headers_are_enough(case, board, name):
    """With libc bare too, whole stacks are as they are with sections."""
    expected = case.xanalyze("export", "--format", "folded", "--comm", name, "--sysroot", board.sysroot,
                             "--debug-dir", put(case.builds(name, "stripped"), case.scratch / "s/x").parent)
    libc = case.module("libc.so.6")
    remove_section_headers(put(libc["binary"], case.root / libc["path"][1:]))
    shutil.rmtree(case.xanalyze.cache)
    remove_section_headers(case.install(name))
    found = case.xanalyze("export", "--format", "folded", "--comm", name, *case.flags)

    def in_program(result):
        return [line for line in result.stdout.splitlines() if re.search(r";exported;[^;]+$", line)]

    assert in_program(found) == in_program(expected)
    assert any(";__libc_start_main;" in line and "[cut" not in line for line in in_program(found))
    put(case.builds(name, "debug"), case.tree / "x")
    case.expect(name, FULL)


def spoil_dwarf(case, path):
    table = case.builds.tool("readelf", "-SW", path)
    offset = int(re.search(r"\.debug_info +PROGBITS +\w+ (\w+)", table)[1], 16)
    data = bytearray(path.read_bytes())
    struct.pack_into("<IH", data, offset, 0xfffffff5, 99)  # A reserved length, and no known version.
    path.write_bytes(data)


DAMAGE = {
    "empty": lambda case, path: os.truncate(path, 0),
    "header-only": lambda case, path: os.truncate(path, 70),
    "half": lambda case, path: os.truncate(path, path.stat().st_size // 2),
    "last-byte": lambda case, path: os.truncate(path, path.stat().st_size - 1),
    "text": lambda case, path: path.write_text("<html>404</html>"),
}


@pytest.mark.parametrize("victim, damage", [
    *((victim, damage) for victim in ("binary", "debug") for damage in DAMAGE),
    ("debug", "dwarf"), ("tree", "half"), ("tree", "header-only"),
])
def test_a_damaged_file_costs_only_its_own_frames(case, victim, damage):
    case.install("id8", case.builds("id8", "full"))
    path = case.install("plain")
    if victim != "binary":
        path = case.tree / "plain" if victim == "tree" else case.by_id("plain")
        put(case.builds("plain", "debug"), path)
    DAMAGE.get(damage, spoil_dwarf)(case, path)
    left = "[cut: no-file];?" if victim == "binary" else NO_INLINES if damage == "dwarf" else STRIPPED
    case.expect("plain", left, path)
    assert case.read("id8", *case.flags)[0] == FULL


def test_a_damaged_cache_is_mended(case):
    put(case.builds("plain", "full"), case.tree / "x")
    case.expect("plain", FULL)
    cached = case.module("plain")["binary"]
    for path in cached, *(case.xanalyze.cache / "xanalyze/index").iterdir():
        os.truncate(path, os.path.getsize(path) - 3)
    case.expect("plain", FULL, cached)
    case.expect_remembered("plain")


def test_the_index_reads_only_what_is_new_or_rebuilt(case):
    def opened():
        log = case.scratch / "strace"
        subprocess.run(["strace", "-o", log, "-e", "trace=open,openat", PROGRAM, "info",
                        *case.flags], cwd=case.xanalyze.cwd, check=True, capture_output=True,
                       env={**case.xanalyze.env, "ASAN_OPTIONS": "detect_leaks=0"})
        return set(re.findall(rf'"{case.tree}/([^"]+)", (?!.*O_DIRECTORY)', log.read_text()))

    for name in "bin/a", "bin/b", "bin/a.o", "recipe-sysroot-native/c", "build/host-m4/m4":
        put(case.builds("other", "full"), case.tree / name)
    (case.tree / "build/host-m4/.stamp_host_installed").touch()
    (case.tree / "bin/script").write_text("#!/bin/sh")
    assert opened() == {"bin/a", "bin/b", "bin/script"}
    assert opened() == set()

    before = (case.tree / "bin/a").stat()
    put(case.builds("plain", "full"), case.tree / "bin/a")
    os.utime(case.tree / "bin/a", ns=(before.st_atime_ns, before.st_mtime_ns))
    put(case.builds("id8", "full"), case.tree / "new/d")
    assert opened() == {"bin/a", "new/d"}
    assert case.read("plain") == case.read("id8") == (FULL, [])


@contextlib.contextmanager
def debuginfod(folder, scratch):
    """Serves the folder, and gives the URL."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"

    def has_scanned():
        with contextlib.suppress(OSError):
            metrics = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/metrics")
            text = metrics.read().decode()
            return all(line in text for line in ('thread_work_total{role="traverse"} 1',
                                                 'thread_work_pending{role="scan"} 0',
                                                 'thread_busy{role="scan"} 0'))
        return False

    run_tool("gcc", "-shared", "-fPIC", PROGRAMS / "loopback_only.c", "-o", scratch / "loopback.so")
    settings = {"DEBUGINFOD_URLS": "", "LD_PRELOAD": str(scratch / "loopback.so")}
    server = subprocess.Popen(tied_to_us(["debuginfod", "-p", str(port), "-d", scratch / "db", "-F", folder]),
                              env={**os.environ, **settings}, stderr=subprocess.DEVNULL,
                              stdout=subprocess.DEVNULL)
    try:
        wait_until(has_scanned, "debuginfod's scan")
        yield url
    finally:
        server.kill()
        server.wait()


@pytest.mark.parametrize("client", ["library", "debuginfod-find"])
def test_debuginfod_supplies_binary_debug_and_dwz_files(case, client):
    if client == "debuginfod-find":
        case.xanalyze.program = REPOSITORY / "build/xanalyze-find"
    served = case.scratch / "served"
    run_dwz(case.builds, served, "/gone/app")
    for name in "plain", "id8":
        put(case.builds(name, "stripped"), served / name)
    with debuginfod(served, case.scratch) as url:
        case.expect("plain", "[cut: no-file];?")
        case.xanalyze.env.update(DEBUGINFOD_URLS=url, no_proxy="127.0.0.1",
                                 DEBUGINFOD_CACHE_PATH=str(case.scratch / "client"))
        case.expect("plain", FULL)
    shutil.rmtree(case.scratch / "client")
    stack, warnings = case.read("plain")
    assert stack == FULL
    assert len(warnings) == 1 and url in warnings[0]  # It is gone, and libc is still missing.
    assert case.module("plain")["debug_origin"] == f"{url}/buildid/{case.builds.id('plain')}/debuginfo"


def test_the_board_supplies_its_debug_files(board, board_dir, builds, xanalyze, tmp_path):
    case = Case(builds, xanalyze, tmp_path)
    debug, common = run_dwz(builds, tmp_path, f"{board_dir}/shared.dwz")
    by_id = f"/{case.by_id('plain').relative_to(case.root)}"
    board.push(debug, by_id)
    board.push(common, f"{board_dir}/shared.dwz")
    board.push(builds("no-id", "debug"), f"{board_dir}/.debug/debug")
    board.push(builds("other-no-id", "debug"), f"{board_dir}/debug")
    remotes = [board.push(case.install("plain"), f"{board_dir}/plain"),
               board.push(case.install("no-id", link=builds("no-id", "debug")), f"{board_dir}/no-id")]
    try:
        printed = xanalyze("record", "--sysroot", board.sysroot, "--", "sh", "-c", ";".join(remotes)).stderr
    finally:
        board.run(["rm", by_id])
    assert re.findall(r"warning: cannot fetch (\S+) .*checksum", printed) == [f"{board_dir}/debug"]
    assert printed.count("warning") == 1
    assert case.read("plain") == case.read("no-id") == (FULL, [])
    module = case.module("plain")
    assert module["debug_origin"] == f"board:{by_id}"
    assert module["dwz_origin"] == f"board:{board_dir}/shared.dwz"
