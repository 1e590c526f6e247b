"""`stacks`, and the stacks of waits that began before a recording."""

import json
import os
import re

import pytest

from boards.compiler import line_of
from boards.process import wait_until
from boards.recording import folded, info

LOOKS = int(os.environ.get("XANALYZE_TEST_LOOKS") or 40)
SECOND_LOCK = line_of("hung.c", "The second lock")


@pytest.fixture
def hang(board, board_dir, compile):
    def start(*how, **build):
        pid = board.spawn([board.push(compile("hung.c", **build), f"{board_dir}/hung"), *how],
                          f"{board_dir}/output")
        board.wait_until(f"grep -q ready {board_dir}/output")
        return pid
    return start


def hides_caller_of_poll(board):
    """From glibc 2.41, such a call is made in a function whose caller is only in the link register."""
    return board.toolchain.suite != "bookworm" and not board.arch.startswith("x86")


def stacks(xanalyze, *args):
    return json.loads(xanalyze("stacks", "--json", *args).stdout)


def by_name(seen):
    return {thread["comm"]: thread for thread in seen["threads"]}


@pytest.mark.every_arch
def test_a_deadlock_is_named_first(board, board_dir, hang, symbols, xanalyze):
    pid = hang("deadlock")
    text = xanalyze("stacks", "-p", "hung", "-o", "hang.xrec", *symbols).stdout
    print(text)
    seen = stacks(xanalyze, "hang.xrec")
    threads = by_name(seen)
    debit, credit = threads["debit"]["tid"], threads["credit"]["tid"]
    assert seen["deadlocks"] == [[debit, credit]
                                 ] and len(seen["threads"]) == info(xanalyze, "hang.xrec")["samples"] == 7
    assert text.startswith(
        f"Deadlock in hung {pid}:\n"
        f"  debit {debit} waits for a mutex held by credit {credit}, in transfer < debit\n"
    )
    assert re.search(r"  2 threads, idle \d+, idle \d+: sleeping in (pause|ppoll)", text)
    assert text.count(f"transfer at hung.c:{SECOND_LOCK}\n") == 2
    assert (threads["debit"]["mutex_holder"], threads["hung"]["joins"]) == (credit, credit)
    in_kernel = [name for name in threads["debit"]["stack"] if name != "__switch_to"]  # arm64's 5.10 has it.
    assert threads["debit"]["syscall"].startswith("futex") and "futex_wait" in in_kernel[0]
    assert (threads["spin"]["state"], threads["spin"]["function"]) == ("running", "spin")
    poller = threads["poller"]
    assert poller["stopped_ns"] == 0 and "epoll" in poller["syscall"]
    if hides_caller_of_poll(board):
        assert "could not be stopped" in poller["note"]
    else:
        assert poller["function"] == "poll_events" and not any(thread["note"] for thread in seen["threads"])
    assert not [thread for thread in seen["threads"] if thread["cut"] and not thread["note"]]
    assert not re.search(r"State:\s+[tT]|TracerPid:\s+[1-9]",
                         board.run(f"cat /proc/{pid}/task/*/status").stdout)
    assert stacks(xanalyze, "-p", pid)["deadlocks"] == seen["deadlocks"]
    xanalyze("pack", "-o", "hang.xpack", "hang.xrec")
    assert xanalyze("stacks", "hang.xpack").stdout == text


@pytest.mark.slow
@pytest.mark.parametrize("libc, kind", [("glibc", "inherit"), ("glibc", "recursive"), ("musl", "inherit"),
                                        ("musl", "recursive")])
def test_other_kinds_of_mutex(hang, xanalyze, board, libc, kind):
    # glibc waits for ever in place of an inheriting mutex's EDEADLK, and so no longer for that mutex.
    seen = stacks(xanalyze, "-p", hang("deadlock", kind, libc=libc), "--sysroot", board.sysroot)
    threads = by_name(seen)
    debit, credit = threads["debit"], threads["credit"]
    holders = [debit["mutex_holder"], credit["mutex_holder"]]
    if kind == "inherit":
        assert holders in ([credit["tid"], None], [None, debit["tid"]]) and not seen["deadlocks"]
    else:
        assert holders == [credit["tid"], debit["tid"]] and seen["deadlocks"] == [holders[::-1]]


def test_a_mutex_whose_holder_has_ended(hang, symbols, xanalyze):
    pid = hang("abandoned")
    assert re.search(r"waits for a mutex held by thread \d+, which is not among these",
                     xanalyze("stacks", "-p", pid, *symbols).stdout)


@pytest.mark.slow
def test_contention_is_no_deadlock(hang, symbols, xanalyze):
    pid = hang("contend")
    seen = [stacks(xanalyze, "-p", pid, *symbols) for _ in range(25)]

    def has_met_a_wait():
        seen.append(stacks(xanalyze, "-p", pid, *symbols))
        return any(thread["mutex_holder"] for each in seen for thread in each["threads"])

    wait_until(has_met_a_wait, "a look at a thread that waits for the mutex")
    assert not any(each["deadlocks"] for each in seen)


@pytest.mark.slow
def test_a_mutex_that_is_taken_during_the_look_is_no_deadlock(board, hang, xanalyze):
    for _ in range(6):
        with board.ending_spawned():
            seen = stacks(xanalyze, "-p", hang("hand-over"), "--sysroot", board.sysroot)
        assert not seen["deadlocks"]
        assert all(thread["mutex_holder"] != thread["tid"] for thread in seen["threads"])


def test_uninterruptible_sleep_is_not_waited_for(hang, symbols, xanalyze):
    deep = by_name(stacks(xanalyze, "-p", hang("deep"), *symbols))["deep"]
    assert (deep["state"], deep["stopped_ns"]) == ("uninterruptible", 0)
    assert "kernel_clone" in deep["stack"] and any("vfork" in name for name in deep["stack"])
    assert "could not be stopped" in deep["note"]  # vfork keeps its return address in a register.


def test_a_process_that_is_being_debugged(hang, symbols, xanalyze):
    hang("debugged")
    (thread,) = stacks(xanalyze, "-p", "debugged", *symbols)["threads"]
    assert (thread["state"], thread["stopped_ns"]) == ("sleeping", 0) and "pause" in thread["stack"]


def test_the_whole_system(board, hang, symbols, xanalyze):
    hang("deadlock")
    seen = stacks(xanalyze, "-a", *symbols)
    threads = by_name(seen)
    assert len(seen["deadlocks"]) == 1 and "kthreadd" in threads["kthreadd"]["stack"]
    assert not {"xagent", "xassist"} & threads.keys()
    assert all(thread["stack"] and not thread["cut"] for thread in seen["threads"]
               if thread["comm"] == "dropbear")
    assert "no process named absent" in xanalyze("stacks", "-p", "absent", status=1).stderr


@pytest.mark.every_arch
def test_no_call_fails(board, board_dir, hang, symbols, xanalyze):
    """The sampler stops a running thread as `stacks` does, and so meets it at the door of each call."""
    pid = hang("cycle")
    stops = []

    def has_stopped_often():
        xanalyze("record", "--sampler", "ptrace", "-F", "199", "--duration", "3s", "-p", pid, *symbols)
        stops.append(info(xanalyze)["samples"])
        return sum(stops) > 30

    wait_until(has_stopped_often, "enough stops")
    assert board.read(f"{board_dir}/output").decode().splitlines() == ["ready"]


@pytest.mark.slow
@pytest.mark.boards("arm64", "x86_32")
def test_no_call_fails_in_many_looks(board, board_dir, hang, xanalyze):
    pid = hang("cycle")
    seen = [stacks(xanalyze, "-p", pid, "--sysroot", board.sysroot) for _ in range(LOOKS)]
    stops = [thread["stopped_ns"] for each in seen for thread in each["threads"] if thread["tid"] != pid]
    print(f"{board.name}: {sum(map(bool, stops))} stops in {LOOKS} looks, the longest of {max(stops)} ns")
    assert any(stops) and not all(stops)
    assert board.read(f"{board_dir}/output").decode().splitlines() == ["ready"]


def test_a_recording_has_the_stacks_of_waits_under_way(board, hang, symbols, xanalyze):
    xanalyze("record", "--off-cpu", "-p", hang("deadlock"), "--duration", "500ms", *symbols)
    waits = folded(xanalyze, "--weight", "off-cpu")
    assert not any("before the recording" in stack for stack in waits if not stack.startswith("spin"))
    poller = "poller;[cut: " if hides_caller_of_poll(board) else ";poll_events;"
    for calls in "debit;transfer;", "credit;transfer;", poller, ";main;":
        assert sum(ns for stack, ns in waits.items() if calls in stack) > 0.1 * waits.total(), calls
    assert any(stack.endswith("[wait: lock in transfer]") for stack in waits)
