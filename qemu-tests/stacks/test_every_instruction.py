"""Stacks at every instruction, against the truth that single-stepping gives."""

import re
from collections import Counter
from functools import partial

import pytest

from boards import steps
from boards.process import run_tool
from boards.toolchain import toolchain

BUILDS = [(compiler, level) for compiler in ("gcc", "clang") for level in ("-O0", "-O2", "-Os")]
ARM32_TABLES = {
    "debug-frame": [],
    "exidx": ["-g0", "-funwind-tables"],
    "no-tables": ["-g0", "-fno-unwind-tables", "-fno-asynchronous-unwind-tables"],
}
ARM32_BUILDS = [
    ("gcc", "-O2", "-mthumb", "debug-frame"),
    ("gcc", "-O0", "-mthumb", "no-tables"),
    ("gcc", "-Os", "-marm", "exidx"),
    ("gcc", "-O2", "-marm", "no-tables"),
    ("clang", "-Os", "-mthumb", "exidx"),
    ("clang", "-O2", "-mthumb", "no-tables"),
    ("clang", "-O0", "-marm", "debug-frame"),
]
# Many of these steps are in the loader, whose ARM and Thumb code cannot always be told apart.
ARM32_MOST_CUT = 0.015
NO_TABLES = ARM32_TABLES["no-tables"]
RISCV64_BUILDS = {
    "gcc-O2": ("gcc", ["-O2"]),
    "gcc-O0-no-tables": ("gcc", ["-O0", *NO_TABLES]),
    "gcc-save-restore": ("gcc", ["-Os", "-msave-restore"]),
    "clang-O2": ("clang", ["-O2"]),
    "clang-Os-no-tables": ("clang", ["-Os", *NO_TABLES]),
}
LAZY = "-Wl,-z,lazy"


@pytest.fixture
def check_steps(board, board_dir, xanalyze):
    return partial(steps.check_steps, board, board_dir, xanalyze)


@pytest.fixture
def check_build(board, board_dir, compile, check_steps):
    def check(compiler, flags, count, **options):
        arch = options.get("arch", board.arch)
        program = compile("stepped.c", compiler=compiler, flags=[*flags, LAZY], arch=arch)
        path = board.push(program, f"{board_dir}/stepped")
        script = check_steps([path], count, "--debug-dir", program.debug_dir, **options)
        for part in ("@plt", "libc.so", "ld-linux"):
            assert part in script, f"no step was in {part}"
        return script

    return check


@pytest.fixture
def arm32_libraries(board):
    with steps.arm32_libraries(board) as root:
        yield root


@pytest.fixture
def one_cpu(board):
    """After each breakpoint that it sets, a riscv64 kernel waits for every other CPU."""
    board.run("echo 0 >/sys/devices/system/cpu/cpu1/online")
    yield
    board.run("echo 1 >/sys/devices/system/cpu/cpu1/online")


def assert_whole_round(script):
    for function in ("compare", "getppid", "tail_caller", "aligned_frame"):
        assert f"{function}+" in script, f"no step was in {function}"


def test_start_up_and_lazy_binding(check_build):
    check_build("clang", ["-O2"], 3000)


@pytest.mark.slow
@pytest.mark.boards("arm64", "x86_32", "x86_64")
@pytest.mark.parametrize("compiler, level", BUILDS)
def test_every_instruction(check_build, compiler, level):
    assert_whole_round(check_build(compiler, [level], 20000))


@pytest.mark.slow
@pytest.mark.boards("arm64")
@pytest.mark.parametrize("compiler, level, instruction_set, tables", ARM32_BUILDS)
def test_every_arm32_instruction(check_build, arm32_libraries, compiler, level, instruction_set, tables):
    flags = [level, instruction_set, *ARM32_TABLES[tables]]
    assert_whole_round(check_build(compiler, flags, 18000, arch="arm32", most_cut=ARM32_MOST_CUT))


@pytest.mark.slow
@pytest.mark.boards("riscv64")
@pytest.mark.parametrize("build", RISCV64_BUILDS)
def test_every_riscv64_instruction(check_build, one_cpu, build):
    compiler, flags = RISCV64_BUILDS[build]
    script = check_build(compiler, flags, 17000)
    assert_whole_round(script)
    assert ("__riscv_save_" in script) == ("-msave-restore" in flags)


@pytest.mark.slow
@pytest.mark.boards("riscv64")
def test_libunwind_is_not_misled_by_riscv64s_lazy_binding(board, board_dir, compile, check_steps, one_cpu):
    """The resolver's CFI is wrong, so libunwind must stop there."""
    program = compile("stepped.c", flags=["-fasynchronous-unwind-tables", LAZY])
    path = board.push(program, f"{board_dir}/stepped")
    script = check_steps([path], 3000, "--debug-dir", program.debug_dir, "--unwinder", "libunwind",
                         most_cut=1)
    cut_in = re.findall(r"\((\S+)\)\n.*\[cut: ", script)
    assert "@plt" in script and "ld-linux" in Counter(cut_in).most_common(1)[0][0]
    assert re.search(r" leaf\+.*\n(.+\n)+.* _start\+", script)


@pytest.mark.slow
@pytest.mark.boards("riscv64")
def test_every_riscv64_instruction_of_musl(board, board_dir, compile, check_steps, one_cpu):
    """Its functions have no CFI."""
    program = compile("stepped.c", libc="musl", link="static", flags=NO_TABLES)
    path = board.push(program, f"{board_dir}/stepped")
    script = check_steps([path], 15000, "--debug-dir", program.debug_dir, most_cut=0.1)
    assert_whole_round(script)
    # Start-up code gets there by jumps, so these have no caller. Until main is called, nothing shows that.
    assert {*re.findall(r" (\w+)\+.*\n.*\[cut: ", script)} <= {"_start_c", "__libc_start_main",
                                                               "libc_start_main_stage2"}


@pytest.mark.boards("arm64")
@pytest.mark.parametrize("has_cfi", [True, False])
def test_an_arm32_caller_that_cannot_be_known_is_not_invented(board, board_dir, compile, check_steps,
                                                              arm32_libraries, tmp_path, has_cfi):
    program = compile("arm_lost_frames.S", flags=["-Wl,-z,now"], arch="arm32")
    path = board.push(program, f"{board_dir}/lost")
    removal = [] if has_cfi else ["--strip-debug"]
    (tmp_path / "debug").mkdir()
    run_tool(toolchain("arm32").tool("objcopy"), *removal, program.unstripped, tmp_path / "debug/lost")
    # All that main calls is cut there, at best.
    script = check_steps([path], 2000, "--debug-dir", tmp_path / "debug", arch="arm32", most_cut=1)
    for function in ("arm_epilogue", "thumb_epilogue"):
        assert re.search(rf" {function}\+.*\n.* main\+", script)
        assert re.search(rf" {function}\+.*\n.*\[cut: no-cfi", script)


@pytest.mark.slow
@pytest.mark.boards("arm64")
def test_stripped_thumb_code_of_sqlite(board, board_dir, check_steps, arm32_libraries):
    program = board.push(arm32_libraries / "usr/bin/sqlite3", f"{board_dir}/sqlite3")
    script = check_steps([program, ":memory:", "create table t(a)"], 20000, "--debug-dir",
                         arm32_libraries / "usr/bin", arch="arm32", most_cut=ARM32_MOST_CUT)
    assert "libsqlite3" in script
