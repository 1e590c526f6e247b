"""What is particular to x86_64: its calling convention, its red zone, and 32-bit programs on its kernel."""

import re

import pytest

from boards.recording import folded, info
from boards.stacks import START
from boards.toolchain import toolchain
from xrec.reader import read_samples

pytestmark = pytest.mark.boards("x86_64")

PASSED = {
    "many a b f g h": "a=1 b=2 f=6 g=-7 h=-8000000000",
    "structures c=m.count b=b.words[2] t=t.value l=w.low h=w.high last": "c=11 b=14 t=15 l=16 h=17 last=18",
    "crowded a d h=w.high last": "a=21 d=24 h=26 last=27",
    "r_pair=pair%return l=$retval.low h=$retval.high": "l=31 h=-31",
    "r_crowded=crowded%return w=$retval.words[2]": "w=27",
}


def stacks(xanalyze, pattern):
    found = [stack for stack in folded(xanalyze, "--no-inline") if re.fullmatch(pattern, stack)]
    assert found, pattern
    return found


def all_are(found, pattern):
    assert [stack for stack in found if not re.fullmatch(pattern, stack)] == []


@pytest.fixture
def trace(board, board_dir, xanalyze):
    def run(program, *specs):
        path = board.push(program, f"{board_dir}/app")
        out = xanalyze("trace", "--debug-dir", program.debug_dir, "-x", path, "-o", "hits.xrec", *specs,
                       "--", path).stdout
        return re.findall(r"\d: [\w:]+: (.*)$", out, re.M)

    return run


@pytest.mark.parametrize("compiler, level", [
    ("gcc", "-O0"), ("clang", "-O2"),
    pytest.param("gcc", "-O2", marks=pytest.mark.slow), pytest.param("clang", "-O0", marks=pytest.mark.slow)])
def test_arguments_results_markers_and_conditions(board, compile, trace, xanalyze, compiler, level):
    hits = trace(compile("arguments.c", compiler=compiler, flags=[level, *board.toolchain.sdt_flags()]),
                 *PASSED, "visit i s=n->next->name:string if i >= 998 && n->next->id == 42",
                 "sdt_demo:visit if arg1 == 5")
    assert sorted(hits) == sorted([*PASSED.values(), 'i=998 s="tail"', 'i=999 s="tail"',
                                   "arg1=5 arg2=77 arg3=-5"])
    assert info(xanalyze, "hits.xrec")["samples"] == len(hits)


def test_a_32_bit_program_gives_right_values_or_none(compile, trace):
    flags = ["-O0", *toolchain("x86_32").sdt_flags()]
    hits = trace(compile("arguments.c", arch="x86_32", link="static", flags=flags),
                 "many a g h", "r_pair=visit%return v=$retval if $retval == 50",
                 "visit i total id=n->id next=n->next->id name=n->name:string if i == 3")
    assert hits[0] == "a=1 g=-7 h=-8000000000" and hits[2:] == ["v=50"]
    assert hits[1] == "i=3 total=77 id=(out of reach) next=(out of reach) name=(out of reach)"


def test_32_bit_and_64_bit_programs_share_a_recording(board, board_dir, compile, xanalyze):
    programs = {"narrow": compile("places.c", arch="x86_32", link="static"), "wide": compile("places.c")}
    paths = [board.push(program, f"{board_dir}/{name}") for name, program in programs.items()]
    xanalyze("record", *(f"--debug-dir={program.debug_dir}" for program in programs.values()),
             "--", "sh", "-c", f"{paths[0]} & {paths[1]}; wait")
    for name in programs:
        all_are(stacks(xanalyze, rf"{name};.*;leaf"),
                rf"{name};{START};(signal_self;.*;handler;)?repeat;leaf")
        all_are(stacks(xanalyze, rf"{name};.*mincore_\[k\].*"), rf"{name};{START};repeat;call_kernel;.*")
    all_are(stacks(xanalyze, r".*call_kernel;.*__kernel_vsyscall.*"), r"narrow;_start;.*")
    facts = info(xanalyze)
    assert len({module["build_id"] for module in facts["modules"]
                if module["path"] == "[vdso]" and module["found"]}) == 2
    assert {each.sample.word_size for each in read_samples(xanalyze.cwd / "profile.xrec")} >= {4, 8}
    text = xanalyze("script", "--comm", "narrow", "-F", "ip,sym").stdout
    assert re.search(r"^\tffffffff\w{8} \w*sys_mincore$", text, re.M)


def test_a_register_saved_in_the_red_zone_is_not_guessed(board, board_dir, compile, xanalyze):
    program = compile("red_zone.c", flags=["-fno-omit-frame-pointer"])
    xanalyze("record", "--debug-dir", program.debug_dir, "--", board.push(program, f"{board_dir}/app"))
    all_are(stacks(xanalyze, ".*;leaf"), rf"app;({START};outer|\[cut: red-zone\]);inner;leaf")
    all_are(stacks(xanalyze, ".*;aligning"), rf"app;({START};outer|\[cut: red-zone\]);aligning")
    assert re.search(r"stop .*in .* \(red-zone\)\. .*below the stack pointer", xanalyze("report").stdout)


@pytest.mark.slow
def test_musl_signal_frames_and_thread_roots(board, board_dir, compile, xanalyze):
    program = compile("places.c", libc="musl", link="static")
    xanalyze("record", "--debug-dir", program.debug_dir, "--", board.push(program, f"{board_dir}/app"))
    all_are(stacks(xanalyze, ".*;handler;repeat;leaf"), r"app;_start;.*main;signal_self;.*")
    all_are(stacks(xanalyze, ".*;in_thread;repeat;leaf"), r"[^;]+;_*clone;start;in_thread;repeat;leaf")
