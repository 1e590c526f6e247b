"""Libraries by their bare names, their ifuncs, and many probes in one."""

import json
import re
from collections import Counter

import pytest

SQLITE = ["--", "sqlite3", ":memory:", "select 1"]
on_arm64 = pytest.mark.boards("arm64")


@pytest.fixture
def app(board, board_dir, compile):
    return board.push(compile("called.c", flags=board.spec.probe_flags), f"{board_dir}/app")


def sizes(text, function):
    found = map(int, re.findall(rf" {function}: size=(\d+)$", text, re.M))
    return [size for size in found if 7000 <= size < 7100]


def test_ifuncs_of_a_stripped_library_that_is_given_by_name(board, app, xanalyze):
    result = xanalyze("trace", "-x", "libc.so.6", "memcpy size=$arg3:u32", "memchr size=$arg3:u32",
                      "strlen", "--", app, "ifuncs")
    assert sizes(result.stdout, "memcpy") == sizes(result.stdout, "memchr") == list(range(7000, 7100))
    assert result.stdout.count(" strlen:") >= 100
    assert re.search(r"libc.so.6 is /\S*-linux-gnu/libc.so.6", result.stderr)
    assert "memcpy is an ifunc. The implementation in use is at 0x" in result.stderr


@pytest.mark.slow
@pytest.mark.boards("x86_32")
def test_choice_is_that_of_the_watched_process(board, board_dir, app, xanalyze):
    debug_dir = board.toolchain.packages("libc6-dbg", dependencies=False) / "usr/lib/debug"
    tuning = "GLIBC_TUNABLES=glibc.cpu.hwcaps=-SSE2,-SSSE3,-Fast_Unaligned_Load"
    pid = board.spawn(["env", tuning, app, "ifuncs", f"{board_dir}/go"])
    board.wait_until(f"grep -q libc /proc/{pid}/maps && grep -qx app /proc/{pid}/comm")
    running = xanalyze.start("trace", "--debug-dir", debug_dir, "-x", "libc.so.6", "memcpy size=$arg3:u32",
                             "access", "-p", pid)
    running.wait_for(" access:")
    board.run(f"touch {board_dir}/go")
    result = running.wait()
    assert "in use is __memcpy_ia32." in result.stderr
    assert sizes(result.stdout, "memcpy") == list(range(7000, 7100))


@pytest.mark.slow
@on_arm64
def test_names_that_share_an_implementation(board, board_dir, compile, xanalyze):
    program = compile("chosen.c", flags=board.spec.probe_flags)
    path = board.push(program, f"{board_dir}/chosen")
    options = ["trace", "--debug-dir", program.debug_dir, "-x", path, "add_left value"]
    assert "Start one that runs" in xanalyze(*options, "--", "true", status=1).stderr
    running = xanalyze.start(*options, "-p", board.spawn([path]))
    running.wait_for("value=2")
    running.interrupt()
    result = running.wait()
    assert "add_left shares its implementation with add_right" in result.stderr
    assert "add_left: value=1" in result.stdout


@pytest.mark.slow
@on_arm64
def test_name_means_the_copy_that_the_program_loads(board, board_dir, compile, xanalyze):
    own = f"{board_dir}/own/libsqlite3.so.0"
    board.run(f"mkdir {board_dir}/own && cp /usr/lib/*/libsqlite3.so.0 {own}.1 && ln -s {own}.1 {own}")
    linked = compile("called.c", flags=["-Wl,-rpath,$ORIGIN/own,--no-as-needed",
                                        *map(str, board.sysroot.glob("usr/lib/*/libsqlite3.so.0")),
                                        "-Wl,--allow-shlib-undefined"])
    path = board.push(linked, f"{board_dir}/linked")

    def found(name, *watched, status=0):
        return xanalyze("trace", "-x", name, "sqlite3_close", *watched, status=status).stderr

    assert f"is {own}.\n" in found("libsqlite3.so.0", "--", path)
    pid = board.spawn([path, "await", "never"], output=f"{board_dir}/output")
    board.wait_until(f"grep -q ready {board_dir}/output")
    assert f"is {own}.1.\n" in found("libsqlite3.so.0", "-p", pid, "--duration", "10ms")
    assert re.search(r"is (/usr)?/lib/aarch64", found("libsqlite3.so.0", "--duration", "10ms"))
    assert "on the library path; give its path" in found("libabsent.so.1", "--", path, status=1)


def test_report_counts_the_calls_of_each_function(board, xanalyze):
    traced = xanalyze("trace", "-x", "libsqlite3.so.0", "sqlite3_*", "-o", "calls.xrec", *SQLITE).stdout
    expected = Counter(re.findall(r"\d: (sqlite3_\w+):", traced))
    assert len(expected) > 20 and expected["sqlite3_open_v2"] == 1
    text = xanalyze("report", "calls.xrec").stdout
    assert text.startswith(f"# {sum(expected.values())} hits of {len(expected)} probes")
    rows = [(name, int(hits)) for hits, name in re.findall(r"^ +[\d.]+% +(\d+)  (\w+)$", text, re.M)]
    assert rows == sorted(expected.items(), key=lambda row: (-row[1], row[0]))
    report = json.loads(xanalyze("report", "--json", "calls.xrec").stdout)
    assert [(probe["function"], probe["hits"]) for probe in report["probes"]] == rows
    assert report["recording"]["samples"] == expected[report["recording"]["event"]]
    one = xanalyze("report", "calls.xrec", "--event", "sqlite3_free").stdout
    assert one.startswith(f"# {expected['sqlite3_free']} samples of sqlite3_free")


@pytest.mark.slow
def test_probes_that_differ_are_few_events_of_the_kernel(board, board_dir, compile, xanalyze):
    program = compile("called.c", flags=board.spec.probe_flags)
    path = board.push(program, f"{board_dir}/app")
    specs = [f"step_{i}=step index_{i}=index negative wide" for i in range(10)]
    specs += [f"empty_{i} if %sp != 0" for i in range(7)]
    result = xanalyze("trace", "--debug-dir", program.debug_dir, "-x", path, *specs, "--", "sh", "-c",
                      f"{path}; cat /sys/kernel/tracing/uprobe_events")
    assert len(set(re.findall(r"^p:(\S+)", result.stdout, re.M))) == 2
    for i in range(10):
        assert re.findall(rf" step_{i}: (.*)", result.stdout) == [
            f"index_{i}={index} negative={-index} wide={2 ** 40 + index}" for index in range(100)]
    assert (result.stdout.count(" empty_0:"), result.stdout.count(" empty_1:")) == (100, 200)
