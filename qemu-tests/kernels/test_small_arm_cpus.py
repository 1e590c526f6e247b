"""Stacks on ARMv5, from our recorder and from perf."""

import re

import pytest

from boards.process import run_tool
from boards.recording import folded

# Copying perf to the ARMv6 board takes minutes.
pytestmark = pytest.mark.boards("armv5")


def check_own_stacks(stacks):
    """On ARMv5, a sample in the middle of a switch is given the other process's stack."""
    assert [stack for stack in stacks if re.match("ping;.*as_pong|pong;.*as_ping", stack)] == []
    for name in "ping", "pong":
        in_a_call = rf"{name};.*main;as_{name};pass;.*sys_(read|write)_\[k]"
        assert any(re.match(in_a_call, stack) for stack in stacks)
    assert any("finish_task_switch" in stack for stack in stacks)


def record_with_perf(board, folder, xanalyze, options):
    board.install_tool("linux-perf", "/usr/bin/perf")
    board.run(f"cd {folder} && cat /proc/kallsyms >kallsyms && "
              f"HOME=$PWD perf record -o perf.data --no-bpf-event --buildid-all -e cpu-clock {options}")
    run_tool("tar", "-x", "-C", xanalyze.cwd, stdin=board.run(f"tar -c -C {folder} .").stdout_bytes)
    return folded(xanalyze, "--kallsyms", "kallsyms", "--sysroot", board.sysroot, "--debug-dir", ".",
                  "perf.data")


def test_no_stack_is_another_processes(board, board_dir, compile, xanalyze):
    program = board.push(compile("ping_pong.c").unstripped, f"{board_dir}/app")
    xanalyze("record", "-F", "999", "--", program, "20000")
    check_own_stacks(folded(xanalyze))


def test_nor_is_one_in_perf_data(board, board_dir, compile, xanalyze):
    board.push(compile("ping_pong.c").unstripped, f"{board_dir}/app")
    options = "-F 999 --call-graph dwarf,1024 ./app 20000"
    check_own_stacks(record_with_perf(board, board_dir, xanalyze, options))


def test_perf_data_of_a_soft_float_program(board, board_dir, compile, xanalyze):
    board.push(compile("for_perf.c").unstripped, f"{board_dir}/app")
    stacks = record_with_perf(board, board_dir, xanalyze, "-F 199 --call-graph dwarf,4096 ./app 20")
    in_leaf = {stack: count for stack, count in stacks.items() if stack.endswith(";leaf")}
    assert sum(in_leaf.values()) >= 20
    assert [stack for stack in in_leaf if not re.fullmatch("app;_start;.*;main;middle;leaf", stack)] == []
