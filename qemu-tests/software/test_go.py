"""Go at full size: Debian's restic, 100,000 single steps, and each way of linking."""

import random

import pytest

from boards import software
from boards.go import build_go, check_steps, differences_from_dwarf, step_go
from boards.recording import folded
from boards.stacks import count

STEPPED = ["main.hugeFrame", "crypto/md5.block", "reflect.Value.call", "runtime.mcall", "runtime.newstack",
           "runtime.recovery"]
SIGNALS = ["runtime.sigtramp", "runtime.sigpanic", "runtime.asyncPreempt"]


@pytest.mark.boards("arm64", "x86_32", "arm32")
def test_restic_is_named_and_complete(board, xanalyze):
    software.record(board, xanalyze, software.SOFTWARE["restic"])
    stacks = folded(xanalyze)
    # The runtime's own work for a goroutine is on another stack, and a sample holds only one.
    elsewhere = count(stacks, r".*\[cut: system-stack.*")
    assert elsewhere <= 0.1 * stacks.total()
    assert count(stacks, r".*\[cut: .*") - elsewhere <= 0.005 * stacks.total()
    assert count(stacks, r"restic;runtime\.goexit;runtime\.main;main\.main;.*;main\.runBackup;.*") > 100
    assert count(stacks, r".*\[restic\+0x.*") <= 0.005 * stacks.total()  # Its C code.


@pytest.mark.boards("arm64", "x86_32", "x86_64")
def test_every_instruction(board, board_dir, xanalyze):
    verdict = step_go(board, board_dir, xanalyze, board.arch, "signals", 110000)
    check_steps(verdict, STEPPED + SIGNALS)
    assert verdict.judged >= 100000


@pytest.mark.boards("arm64")
def test_every_arm32_instruction(board, board_dir, xanalyze):
    check_steps(step_go(board, board_dir, xanalyze, "arm32", "signals", 110000), STEPPED + SIGNALS)


@pytest.mark.parametrize("arch, flags", [
    ("arm32", []), ("riscv64", []), ("x86_64", []), ("arm64", ["-buildmode=pie"]),
    ("arm64", ["-buildmode=pie", "-ldflags=-linkmode=external"]),
    ("x86_64", ["-buildmode=pie", "-ldflags=-linkmode=external -extldflags=-fuse-ld=lld"])], ids=str)
def test_a_stripped_program_has_the_frames_and_lines_of_its_dwarf(tmp_path, arch, flags):
    program = build_go("stepped.go", arch, tmp_path / "app", *flags, cgo=bool(flags))
    assert differences_from_dwarf(arch, program, random.Random(1), 20000) == []
