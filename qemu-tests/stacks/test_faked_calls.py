"""Callers whose address is not what a call instruction would have left."""

import re

import pytest

from boards import crafted
from boards.compiler import PROGRAMS, Compiler
from boards.go import GO_ARCHES
from boards.process import run_tool
from boards.recording import folded
from boards.stacks import count
from boards.toolchain import toolchain


def test_a_return_point_in_a_perf_data(xanalyze):
    (xanalyze.cwd / "kallsyms").write_text("1000 T __idmap_text_end\n2000 t ret_fast_syscall\n2100 T dies\n"
                                           "2200 T after\n3000 T sys_read\n")
    data = crafted.perf_pipe(crafted.perf_event(crafted.PERF_CALLCHAIN),
                             crafted.perf_chain(0x3010, 0x2200, 0x2000, in_kernel=True))
    out = xanalyze("export", "--format", "folded", "--kallsyms", "kallsyms", "-", stdin=data).stdout
    assert out.endswith(";ret_fast_syscall_[k];dies_[k];sys_read_[k] 1\n")


@pytest.mark.slow
@pytest.mark.boards("arm32")
def test_system_calls_return_to_ret_fast_syscall(board, xanalyze):
    xanalyze("record", "--sysroot", board.sysroot, "--",
             "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=500")
    stacks = folded(xanalyze)
    assert count(stacks, r".*;ret_fast_syscall_\[k\];.*") and not count(stacks, r".*text_end.*"), stacks


@pytest.mark.parametrize("arch, machine, distance", [
    ("arm64", b"aarch64", 4), ("arm64", b"aarch64", 2), ("arm64", b"aarch64", 0), ("arm32", b"armv7l", 4),
    ("arm32", b"armv7l", 2), ("x86_32", b"i686", 1), ("x86_64", b"x86_64", 1)])
def test_simpleperf_callers_point_into_their_calls(xanalyze, tmp_path_factory, arch, machine, distance):
    build_id = bytes(range(20))
    compile = Compiler(arch, tmp_path_factory.getbasetemp() / "programs")
    program = compile("twins.c", flags=[f"-Wl,--build-id=0x{build_id.hex()}"])
    listing = run_tool(toolchain(arch).tool("objdump"), "-d", program.unstripped).decode()
    leaf, after_call = (int(text, 16) for text in re.search(r"(\w+) <working>\n +(\w+):", listing).groups())
    caller = crafted.CODE + after_call + (arch == "arm32") - distance  # Thumb code.
    data = crafted.simpleperf_file(machine, crafted.perf_mapping(b"/app", build_id),
                                   crafted.perf_chain(crafted.CODE + leaf, caller),
                                   crafted.perf_chain(crafted.CODE + leaf, 0x10, caller))
    (xanalyze.cwd / "perf.data").write_bytes(data)
    stacks = folded(xanalyze, "--debug-dir", program.debug_dir, "perf.data")
    assert {stack.split(";", 1)[1] for stack in stacks} == {"main;working", "[cut: bad-frame];working"}


@pytest.mark.slow
@pytest.mark.every_arch
def test_the_callers_of_a_preempted_goroutine(board, board_dir, xanalyze, tmp_path):
    run_tool("env", f"GOARCH={GO_ARCHES[board.arch]}", "CGO_ENABLED=0", "go", "build", "-o", tmp_path / "app",
             PROGRAMS / "preempted.go")
    path = board.push(tmp_path / "app", f"{board_dir}/app")
    xanalyze("record", "--debug-dir", tmp_path, "-x", path, "--probe", "runtime.asyncPreempt2", "-g",
             "--", path)
    stacks = folded(xanalyze)
    right = r".*;main\.work;main\.churn(;main\.count)?;runtime\.asyncPreempt.*"
    assert count(stacks, right) == count(stacks, r".*;main\.(churn|count);.*") > 0, stacks
