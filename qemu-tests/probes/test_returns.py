"""--latency and %return leave the program's stack alone, and see each return once."""

import os
import re

import pytest

from boards.cache import CACHE
from boards.compiler import PROGRAMS
from boards.go import GO_ARCHES
from boards.heap import push_library
from boards.process import run_tool
from boards.recording import folded, info, report


def timed(xanalyze):
    """Each function's paired calls, and its unpaired entries and returns."""
    return {row["name"]: (row["count"], row["unpaired_entries"], row["unpaired_returns"])
            for row in report(xanalyze)["latency"]}


def values(output, name):
    return [int(value) for value in re.findall(rf" {name}: \w+=(-?\d+)$", output, re.M)]


def install(board, board_dir, program):
    path = board.push(program, f"{board_dir}/{program.name}")
    return path, ["--debug-dir", program.debug_dir, "-x", path]


@pytest.fixture
def app(board, board_dir, compile):
    return install(board, board_dir, compile("returns.c", flags=["-fexceptions", *board.spec.probe_flags]))


@pytest.mark.every_arch
@pytest.mark.parametrize("case, output, calls", [
    ("coroutines", "turns 50 and 50", {"yield": (100, 2, 0)}),
    ("cancellation", "cleaned up", {"park": (0, 1, 0)}),
    ("signal-stack", "survived", {"interrupted": (10, 0, 0), "in_handler": (10, 0, 0)}),
    ("return-address", "called from the program", {"own_caller": (1, 0, 0)}),
])
def test_timing_does_not_change_the_program(board, app, xanalyze, case, output, calls):
    path, options = app
    timing = [word for name in calls for word in ("--latency", name)]
    assert xanalyze("record", *options, *timing, "--", path, case).stdout == f"{output}\n"
    assert timed(xanalyze) == calls


@pytest.mark.boards("x86_32")
def test_a_call_is_timed_when_the_kernel_cannot_copy_its_return_address(board, board_dir, compile, xanalyze):
    path, options = install(board, board_dir, compile("absent_stack.c"))
    assert xanalyze("record", *options, "--latency", "system_call", "--", path).stdout == "done\n"
    assert timed(xanalyze) == {"system_call": (10, 0, 0)}


def check_shapes(xanalyze, path, options, *for_values):
    calls = {"descend": (200, 0, 0), "jumper": (7, 1, 0), "chooser": (7, 0, 0), "looper": (7, 0, 0),
             "ping": (3, 0, 0)}
    xanalyze("record", *options, *(f"--latency={name}" for name in calls), "--", path, "shapes")
    assert timed(xanalyze) == calls
    probes = ["j=jumper%return $retval", "big=jumper%return $retval if $retval > 206",
              "c=chooser%return $retval", "turn=looper", "main%return $retval"]
    xanalyze("record", *options, *for_values, *(f"--probe={spec}" for spec in probes), "--", path, "shapes")
    hits = xanalyze("script").stdout
    assert values(hits, "j") == [200, -1, 204, 206, 208, 210, 212]
    assert values(hits, "big") == [208, 210, 212]
    assert values(hits, "c") == [0, 11, 22, 33, 44, 55, 12]
    assert hits.count(" turn:") == 7 and values(hits, "main__return") == [0]


@pytest.mark.every_arch
@pytest.mark.parametrize("compiler, level", [
    ("gcc", "-O2"),
    pytest.param("clang", "-Os", marks=pytest.mark.slow),
    pytest.param("gcc", "-O0", marks=pytest.mark.slow),
])
def test_tail_calls_switches_loops_and_deep_calls(board, board_dir, compile, xanalyze, compiler, level):
    program = compile("returns.c", compiler=compiler, flags=[level, *board.spec.probe_flags])
    check_shapes(xanalyze, *install(board, board_dir, program))


@pytest.mark.slow
@pytest.mark.boards("arm64-pauth")
def test_returns_that_authenticate(board, board_dir, compile, xanalyze):
    program = compile("returns.c", flags=["-march=armv8.3-a", "-mbranch-protection=pac-ret"])
    assert b"retaa" in run_tool(board.toolchain.tool("objdump"), "-d", program.unstripped)
    # Where the result is set just before retaa, only the kernel's return probe can read it.
    check_shapes(xanalyze, *install(board, board_dir, program), "--force")


@pytest.fixture
def library(board, board_dir, compile):
    """The flags that link to it, and the options that probe it."""
    built = compile("forwarder.c", link="shared", flags=["-funwind-tables", *board.spec.probe_flags])
    return [built.unstripped, f"-Wl,-rpath,{board_dir}"], install(board, board_dir, built)[1]


@pytest.mark.every_arch
def test_every_function_of_a_program_that_throws(board, board_dir, compile, library, xanalyze):
    linking, library_options = library
    program = compile("thrower.cpp", flags=[*linking, *board.spec.probe_flags])
    path, options = install(board, board_dir, program)
    result = xanalyze("record", *library_options, "--latency=apply", *options, "--latency=*", "--", path)
    assert result.stdout == board.run([path]).stdout
    calls = timed(xanalyze)
    thrown_through = {"apply", "app::check", "app::guarded"}
    assert {calls[name] for name in thrown_through} == {(20, 10, 0)} and calls["app::attempt"] == (30, 0, 0)
    assert {name for name, (_, *unpaired) in calls.items() if any(unpaired)} == thrown_through


@pytest.mark.parametrize("hazard, reason", [("swapcontext", "switches stacks"), ("pthread_cancel", "cancels"),
                                            ("sigaltstack", "signal stack"), ("dlsym", "return addresses")])
@pytest.mark.boards("arm64")
def test_a_hazard_refuses_the_kernels_probe(board, board_dir, compile, library, xanalyze, hazard, reason):
    linking, options = library
    path = install(board, board_dir, compile("forwarder_user.c", flags=[f"-DHAZARD={hazard}", *linking]))[0]
    message = xanalyze("record", *options, "--latency", "forward", "--", path, status=1).stderr
    assert "jumps through a pointer" in message and path in message and reason in message


def test_kernel_return_probe_is_used_where_no_process_minds(board, board_dir, compile, library, xanalyze):
    linking, options = library
    record = ["record", *options, "--latency", "forward"]
    user = compile("forwarder_user.c", flags=[*linking, "-Wl,--no-as-needed", "-lm"])
    harmless = install(board, board_dir, user)[0]
    assert xanalyze(*record, "--", harmless).stdout == "42\n" and timed(xanalyze) == {"forward": (1, 0, 0)}
    for probe, caller in ("--latency=forward", "main"), ("--probe=forward%return", r"\[cut: return-probe]"):
        xanalyze("record", *options, "--debug-dir", user.debug_dir, probe, "-F", 999, "--", harmless)
        within = [stack for stack in folded(xanalyze, "--event", "cpu-clock") if ";twice" in stack]
        assert within and all(re.search(rf";{caller};(forward;)?twice", stack) for stack in within), within
    both = xanalyze("trace", *options, "forward forwarder_version",
                    "forward%return $retval forwarder_version", "--", harmless).stdout
    assert re.findall(r"forward\w*: (.*)", both) == ["forwarder_version=7",
                                                     "retval=42 forwarder_version=(out of reach)"]
    assert "cannot be seen which program" in xanalyze(*record, "-a", "--duration", 1, status=1).stderr
    assert "/bin/sh is static and stripped" in xanalyze(*record, "--", "sh", "-c", harmless, status=1).stderr

    # The heap library names no other library, and is still no static program.
    preload = f"LD_PRELOAD={push_library(board, board_dir)}"
    board.spawn(["env", preload, harmless, "wait"], output=f"{board_dir}/carrier")
    board.wait_until(f"grep -q 42 {board_dir}/carrier")
    assert xanalyze(*record, "--", harmless).stdout == "42\n"

    # It is not watched, and would get the probe all the same.
    bystander = compile("forwarder_user.c", name="bystander", flags=["-DHAZARD=swapcontext", *linking])
    board.spawn([install(board, board_dir, bystander)[0], "wait"], output=f"{board_dir}/output")
    board.wait_until(f"grep -q 42 {board_dir}/output")
    assert "bystander switches stacks" in xanalyze(*record, "--", harmless, status=1).stderr
    assert xanalyze(*record, "--force", "--", harmless).stdout == "42\n"


@pytest.mark.slow
@pytest.mark.every_arch
def test_every_function_of_a_go_program(board, board_dir, xanalyze, tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")
    settings = [f"GOARCH={GO_ARCHES[board.arch]}", "CGO_ENABLED=0", f"GOCACHE={CACHE}/go"]
    run_tool("env", *settings, "go", "build", "-o", folder / "app", PROGRAMS / "goroutines.go")
    path = board.push(folder / "app", f"{board_dir}/app")
    options = ["--debug-dir", folder, "-x", path]

    result = xanalyze("trace", *options, "main.descend", "--", path)
    assert result.stdout.count(" main_descend:") == 200

    result = xanalyze("record", *options, "--latency", "main.*", "--latency", "fmt.*", "--", path)
    assert result.stdout == "sum 4900\n" and info(xanalyze)["lost"] == 0
    calls = timed(xanalyze)
    assert calls["main.descend"] == (200, 0, 0) and calls["fmt.Fprintln"] == calls["main.main"] == (1, 0, 0)
    # The program may end while a worker is still in its last line.
    unfinished = {name for name, (_, *unpaired) in calls.items() if any(unpaired)}
    assert unfinished <= {"main.worker", "main.main.func1"}


@pytest.mark.slow
def test_every_function_of_sqlite(board, board_dir, xanalyze):
    library = os.path.realpath(next(board.sysroot.glob("usr/lib/*/libsqlite3.so.0")))
    script = "create table t(a, b); insert into t values (1, 'x'), (2, 'y'); select sum(a), max(b) from t;"
    result = xanalyze("record", "--sysroot", board.sysroot, "-x", library.removeprefix(str(board.sysroot)),
                      "--latency", "*", "--", "sqlite3", ":memory:", script)
    assert result.stdout == "3|y\n" and info(xanalyze)["lost"] == 0
    calls = timed(xanalyze)
    refused = re.findall(r"(\w+) needs the kernel's return probe, since it ", result.stderr)
    print(f"{len(calls)} timed, {len(refused)} refused; {sum(row[0] for row in calls.values())} calls")
    assert sum(bool(count) for count, _, _ in calls.values()) > 200
    assert {name: counts for name, counts in calls.items() if any(counts[1:])} == {}
    symbols = run_tool(board.toolchain.tool("nm"), "-D", "--defined-only", library).decode()
    addresses = {name: address for address, name in re.findall(r"(\w+) T (\w+)", symbols)}
    # On x86 this function starts with an instruction that the kernel takes no probe on.
    locked = re.findall(r"cannot probe (\w+)\+0: it is an instruction with a lock prefix", result.stderr)
    assert set(locked) <= {"sqlite3MemoryBarrier"}
    assert {addresses[name] for name in (*calls, *refused, *locked)} == set(addresses.values())
