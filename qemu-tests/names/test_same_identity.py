"""Files that share a build id but not their contents: rewritten, damaged, or changing while they are read."""

import os
import re
import resource
import shutil
import subprocess

import pytest

from boards import crafted
from boards.compiler import Compiler
from boards.process import run_tool, wait_until
from boards.recording import folded, info
from boards.runner import PROGRAM
from boards.stacks import count
from boards.toolchain import toolchain

BUILD_ID = bytes(range(1, 21))
FLAGS = [f"-Wl,--build-id=0x{BUILD_ID.hex()}", "-fno-toplevel-reorder"]


def build_twins(compile):
    return [compile("twins.c", flags=[*FLAGS, *more]) for more in ([], ["-DSWAPPED"])]


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    return build_twins(Compiler("x86_64", tmp_path_factory.getbasetemp() / "programs"))


def assert_named_right(xanalyze, *args):
    stacks = folded(xanalyze, *args)
    assert count(stacks, r".*;main;working") and not count(stacks, r".*;unused.*"), stacks


@pytest.mark.every_arch
def test_each_twin_gets_its_own_names(board, board_dir, compile, xanalyze):
    for name, twin in zip("ab", build_twins(compile)):
        board.push(twin.unstripped, f"{board_dir}/{name}")
    board.run(f"cd {board_dir} && cp a app")
    xanalyze("record", "--sysroot", board.sysroot, "-o", "first.xrec", "--", f"{board_dir}/a")
    # The second then takes the place of the first, within one recording.
    xanalyze("record", "--sysroot", board.sysroot, "-o", "both.xrec", "--", "sh", "-c",
             f"cd {board_dir} && ./app && sleep 1 && cp b app && ./app")
    assert_named_right(xanalyze, "first.xrec")
    assert_named_right(xanalyze, "both.xrec")

    shutil.rmtree(xanalyze.cache)
    first, second = build_twins(compile)
    refused = xanalyze("export", "--format", "folded", "--debug-dir", second.debug_dir, "first.xrec")
    assert "it has the right build id, but other code" in refused.stderr
    assert "unused" not in refused.stdout and "working" not in refused.stdout
    assert_named_right(xanalyze, "--debug-dir", second.debug_dir, "--debug-dir", first.debug_dir, "both.xrec")


def address_of(program, name):
    return int(re.search(rf"^(\w+) T {name}$", run_tool("nm", program.unstripped).decode(), re.M)[1], 16)


def write_perf_data(xanalyze, address):
    data = crafted.perf_pipe(crafted.perf_event(crafted.PERF_CALLCHAIN),
                             crafted.perf_mapping(b"/app", BUILD_ID),
                             crafted.perf_chain(crafted.CODE + address))
    (xanalyze.cwd / "perf.data").write_bytes(data)


def put(xanalyze, source, path):
    target = xanalyze.cwd / path
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)
    return target


def script(xanalyze, *flags):
    return xanalyze("script", "-F", "ip,sym,srcline", *flags, "perf.data")


def test_with_no_fingerprint_the_sysroot_says_which_twin_ran(twins, xanalyze):
    for number, twin in enumerate(twins):
        put(xanalyze, twin.unstripped, f"root{number}/app")
        write_perf_data(xanalyze, address_of(twin, "working"))
        result = script(xanalyze, "--sysroot", f"root{number}")
        assert " working" in result.stdout and not result.stderr
    assert "different files have its build id" in script(xanalyze).stderr
    assert info(xanalyze, "perf.data")["modules"][0]["state"] == "unverified"


def test_a_twin_is_no_debug_file(twins, xanalyze):
    put(xanalyze, twins[0].stripped, "root/app")
    write_perf_data(xanalyze, address_of(twins[0], "working"))
    result = script(xanalyze, "--sysroot", "root", "--debug-dir", twins[1].debug_dir)
    assert "[app+" in result.stdout and "other code" in result.stderr


def section_of(path, name):
    table = run_tool("readelf", "--wide", "--section-headers", path).decode()
    offset, size = re.search(rf" {re.escape(name)} +\w+ +\w+ (\w+) (\w+)", table).groups()
    return int(offset, 16), int(size, 16)


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


@pytest.mark.parametrize("sections, warning", [
    ([".debug_info"], "is damaged"), ([".debug_line"], "is damaged"),
    ([".symtab", ".debug_abbrev"], "holds only zeros")])
def test_a_repaired_debug_file_replaces_the_cached_one(twins, xanalyze, sections, warning):
    put(xanalyze, twins[0].stripped, "root/app")
    write_perf_data(xanalyze, address_of(twins[0], "working"))
    good = xanalyze.cwd / "good"
    run_tool(toolchain("x86_64").tool("objcopy"), "--only-keep-debug", twins[0].unstripped, good)
    debug = put(xanalyze, good, "tree/app.debug")
    for name in sections:
        offset, size = section_of(debug, name)
        overwrite(debug, offset, bytes(size))
    damaged = script(xanalyze, "--sysroot", "root", "--debug-dir", "tree")
    assert "twins.c" not in damaged.stdout

    shutil.copy(good, debug)
    for flags in ["--debug-dir", "tree"], []:
        result = script(xanalyze, *flags)
        assert " working" in result.stdout and "twins.c:" in result.stdout and not result.stderr
    assert warning in damaged.stderr


def test_a_file_size_limit_leaves_nothing_in_the_cache(twins, xanalyze):
    binary = put(xanalyze, twins[0].unstripped, "root/app")
    write_perf_data(xanalyze, address_of(twins[0], "working"))
    result = subprocess.run([PROGRAM, "script", "--sysroot", "root", "perf.data"], cwd=xanalyze.cwd,
                            env=xanalyze.env, capture_output=True, text=True,
                            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)))
    assert result.returncode == 0 and " working" in result.stdout
    assert f"{binary} is not cached" in result.stderr
    assert not [path for path in xanalyze.cache.rglob("*") if path.is_file()]


def test_a_file_that_shrinks_while_it_is_read_is_named(twins, xanalyze):
    """The first input has the file mapped, and the second, a pipe, then needs more of it."""
    put(xanalyze, twins[0].unstripped, "root/app")
    write_perf_data(xanalyze, address_of(twins[0], "working"))
    first = (xanalyze.cwd / "perf.data").rename(xanalyze.cwd / "first.data")
    write_perf_data(xanalyze, address_of(twins[0], "main"))
    os.mkfifo(xanalyze.cwd / "pipe")
    running = xanalyze.start("report", "--sort", "srcline", "--sysroot", "root", first, "pipe")

    def open_pipe():
        try:
            pipes.append(os.open(xanalyze.cwd / "pipe", os.O_WRONLY | os.O_NONBLOCK))
        except OSError:
            pass
        return pipes

    pipes = []
    wait_until(open_pipe, "the first input to be read")
    cached = xanalyze.cache / "xanalyze/binaries" / BUILD_ID.hex()
    os.truncate(cached, 0)
    os.write(pipes[0], (xanalyze.cwd / "perf.data").read_bytes())
    os.close(pipes[0])
    assert f"{cached} was cut short" in running.wait(1).stderr
