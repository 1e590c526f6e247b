"""System calls: against a program that knows its own, and against strace."""

import json
import re
from collections import Counter

import pytest

from boards import strace
from boards.process import quote
from boards.recording import folded, info, kernel_setting, report

ODD_PATH = r'/absent/\x1b[2J "settings"'


def calls_in(xanalyze, *args):
    return {row["name"]: row for row in report(xanalyze, "--syscalls", *args)["syscalls"]}


@pytest.fixture(scope="module")
def caller(board, compile):
    yield board.push(compile("caller.c").unstripped, "/tmp/caller")
    board.run("rm /tmp/caller")


@pytest.mark.every_arch
def test_counts_errors_paths_and_callers(board, caller, xanalyze):
    notices = xanalyze("record", "--sysroot", board.sysroot, "--syscalls", "--stack-size", "4096", "--",
                       caller).stderr
    calls = calls_in(xanalyze)
    assert [(each["function"], each["count"]) for each in calls["getppid"]["callers"]] == [("ask_parent", 30)]
    assert calls["close"]["errors_by_name"] == {"EBADF": 1}
    assert calls["syscall_999"]["errors_by_name"] == {"ENOSYS": 1}
    assert {each["function"]: each["errors"] for each in calls["openat"]["callers"]}["read_settings"] == 7
    (sleep,) = (row for name, row in calls.items() if "nanosleep" in name)
    assert sleep["ns"] >= 50e6 and sleep["callers"][0]["function"] == "rest"
    text = xanalyze("report", "--syscalls").stdout
    assert "close: 1 EBADF" in text and "\x1b" not in text
    if board.arch == "riscv64":
        assert "no paths: the kernel refused the probe" in notices and calls["openat"]["paths"] == []
    else:
        assert {each["path"]: each["errors"] for each in calls["openat"]["paths"]}[ODD_PATH] == 7
        assert r"on /absent/\x1b[2J" in text

    assert any(";main;rest;" in stack for stack in folded(xanalyze))
    events = json.loads(xanalyze("export", "--format", "chrome").stdout)["traceEvents"]
    assert sum(event["cat"] == "syscall" and event["name"] == "getppid" for event in events) == 30
    xanalyze("pack", "-o", "calls.xpack")
    assert calls_in(xanalyze, "calls.xpack") == calls


def test_trace_prints_the_chosen_calls(board, caller, xanalyze):
    lines = xanalyze("trace", "--sysroot", board.sysroot, "--syscalls=Close, rename*", "-g",
                     "--", caller).stdout
    assert re.search(r"close\(-1\) = -1 EBADF <[\d.]+ .s>\n(.*(vdso|libc\.so).*\n)+.* main\b", lines)
    assert re.search(r'rename\w*\(.*"/absent/old", .*"/absent/new".*\) = -1 ENOENT', lines)
    assert set(re.findall(r"(\w+)\(.*\) = ", lines)) <= {"close", "rename", "renameat", "renameat2"}
    assert "openat" in xanalyze("trace", "--syscalls=opnat", "--", caller, status=2).stderr


@pytest.mark.slow
def test_a_flood_is_kept_or_counted_as_lost(board, caller, xanalyze):
    xanalyze("record", "--sysroot", board.sysroot, "--syscalls=getppid", "--", caller, "30000")
    found = report(xanalyze, "--syscalls")
    (row,) = found["syscalls"]
    assert row["count"] <= 30000 <= row["count"] + found["lost"]
    assert {each["function"] for each in row["callers"]} <= {"ask_parent", None}


@pytest.mark.slow
@pytest.mark.parametrize("name", strace.WORKLOADS)
def test_counts_and_errors_equal_strace_s(board, xanalyze, name):
    strace.install(board)
    command = strace.WORKLOADS[name]
    # How often the loader calls munmap depends on where each library happens to land.
    with kernel_setting(board, "randomize_va_space", 0):
        said = board.run(f"{strace.RESET}; strace -f -c -U calls,errors,name -o /tmp/strace.txt "
                         f"{quote(command)} | cat; {strace.RESET}; cat /tmp/strace.txt; rm /tmp/strace.txt")
        xanalyze("record", "--sysroot", board.sysroot, "--syscalls", "--stack", "none", "--", *command,
                 status=None)
    expected_calls, expected_errors = strace.summary(said.stdout)
    calls = calls_in(xanalyze)
    print(f"{expected_calls.total()} calls and {expected_errors.total()} errors")
    assert info(xanalyze)["lost"] == 0 and expected_calls.total() > 200 and expected_errors
    assert +Counter({name: row["count"] for name, row in calls.items()}) == expected_calls
    assert +Counter({name: row["errors"] for name, row in calls.items()}) == expected_errors
