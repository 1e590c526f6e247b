"""The situations in which profilers lose or invent frames, each in the builds where it can arise."""

import re
from dataclasses import dataclass, field

import pytest

from boards.compiler import PROGRAMS
from boards.recording import folded, info
from boards.stacks import address_stacks, check_engines_agree

pytestmark = pytest.mark.slow

FRAME = "[^;]+"
LIBC = r"(?:(?!\[cut: |decoy)[^;]+;)"
MAIN = rf"{LIBC}{{1,4}}main;run_case"
WORK = "top;mid(;leaf)?"
TRAP = f"trap_into;interrupted;{FRAME}"
THUNK = r"(;__x86\.get_pc_thunk\.\w+)?"
IN_MID = "mid|leaf|framed|read_clock|call_kernel|through_plt|labs|getppid"
IN_KERNEL = r"(;[^;]+_\[k\])*"

# For each case of stack_cases.c: what every stack through mid() must be, and what at least one must have.
CASES = {
    "leaf": (f"{MAIN};{WORK}", ";leaf"),
    "framed": (f"{MAIN};top;mid(;framed(;leaf)?)?", ";framed;leaf"),
    "vdso": (f"{MAIN};top;mid(;read_clock(;{FRAME}){{0,6}})?",
             # x86_64's vDSO has an alias with the same name as libc's function.
             f";read_clock((;{FRAME}){{1,2}};__(vdso|kernel)_|;clock_gettime;)clock_gettime"),
    "kernel": (f"{MAIN};top;mid(;call_kernel(;{FRAME}){{0,2}})?",
               r";call_kernel;getppid(;__kernel_vsyscall)?;[^;]+_\[k\]"),
    "plt": (f"{MAIN};top;mid(;through_plt(;{FRAME}){{0,4}})?", ";through_plt;labs@plt"),
    "realigned": (f"{MAIN};realigned;{WORK}", ";leaf"),
    "littered": (f"{MAIN};littered;{WORK}", ";leaf"),
    "opaque": (f"{MAIN};opaque;{WORK}", ";leaf"),
    "noreturn": (f"{MAIN};ends_with_call;never_returns;{WORK}", ";leaf"),
    "thread": (f"{LIBC}{{2}}in_thread;{WORK}", ";leaf"),
    "signal": (f"{MAIN};{TRAP};handler;never_returns;{WORK}", ";leaf"),
    "siginfo": (f"{MAIN};{TRAP};info_handler;never_returns;{WORK}", ";leaf"),
    "nested": (f"{MAIN};{TRAP};outer_handler;{TRAP};info_handler;never_returns;{WORK}", ";leaf"),
    "altstack": (rf"\[cut: stack-unreadable\];{FRAME};handler;never_returns;{WORK}", ";leaf"),
    "oversized": (rf"\[cut: stack-size\];(run_case;)?oversized;{WORK}", ";leaf"),
    "unwritten": (rf"\[cut: stack-unreadable\];(run_case;)?unwritten;{WORK}", ";leaf"),
}
# clang for arm32 saves no return address in a function that never returns, so its caller cannot be known.
CASES_WITHOUT_RETURN = {**CASES, "noreturn": (rf"\[cut: word-absent\];never_returns;{WORK}", ";leaf")}
# For riscv64, clang 14 saves none in a function whose only call never returns.
CASES_WITH_LAST_CALL = {**CASES, "noreturn": (
    rf"({MAIN}|\[cut: word-absent\]);ends_with_call;never_returns;{WORK}", ";leaf")}
CLANG_CASES = {"arm32": CASES_WITHOUT_RETURN, "riscv64": CASES_WITH_LAST_CALL}
SIGNALS = ("signal", "siginfo", "nested", "altstack")
FLAGS = ("-fno-builtin", "-Wl,-z,now")  # test_every_instruction.py has lazy binding.
NO_TABLES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")


@dataclass
class Build:
    cases: tuple
    flags: tuple = ()
    options: dict = field(default_factory=dict)


BUILDS = {
    "gcc": Build(tuple(CASES)),
    "clang-lld": Build(("leaf", "framed", "plt", "noreturn"), options={"compiler": "clang", "lld": True}),
    "static": Build(("framed", "thread", "signal"), options={"link": "static"}),
    "musl": Build(("framed", "thread", "plt", *SIGNALS), options={"libc": "musl"}),
    "musl-static-no-cfi": Build(("framed", "littered", "thread", "noreturn"), ("-g0", *NO_TABLES),
                                {"libc": "musl", "link": "static"}),
}
SIGNED_BUILDS = {
    "a-key": Build(("framed", "nested"), ("-mbranch-protection=pac-ret",)),
    "b-key": Build(("framed", "opaque"), ("-mbranch-protection=pac-ret+leaf+b-key",)),
    "debug-frame": Build(("framed", "opaque"), ("-mbranch-protection=pac-ret", *NO_TABLES)),
}


@pytest.fixture
def record(board, board_dir, compile, xanalyze):
    """Records a build's cases, without its debug file. Returns the program and the summary."""
    def run(build):
        program = compile("stack_cases.c", flags=[*FLAGS, *build.flags], **build.options)
        remote = board.push(program, f"{board_dir}/cases")
        return program, xanalyze("record", "-F", "999", "--stack-size", "16384", "--", remote,
                                 *build.cases).stderr
    return run


def check_cases(xanalyze, program, cases, table=CASES):
    everything = folded(xanalyze, "--no-inline", "--debug-dir", program.debug_dir)
    faults = []
    for case in cases:
        whole, needed = table[case]
        stacks = [stack for stack in everything if re.match(rf"{case};.*\b({IN_MID})\b", stack)]
        others = [stack for stack in stacks if not re.fullmatch(f"{case};{whole}{THUNK}{IN_KERNEL}", stack)]
        # The kernel copies nothing of a stack while it moves that page.
        uncopied = [stack for stack in others
                    if re.fullmatch(rf"{case};\[cut: stack-unreadable\];leaf{IN_KERNEL}", stack)]
        is_rare = sum(map(everything.get, uncopied)) <= 0.05 * sum(map(everything.get, stacks))
        faults += [stack for stack in others if not (is_rare and stack in uncopied)]
        if not any(re.search(needed, stack) for stack in stacks):
            faults.append(f"{case}: nothing has {needed} among {stacks[:10]}")
    assert not faults, "\n".join(faults)


@pytest.mark.every_arch
@pytest.mark.parametrize("name", BUILDS)
def test_each_case_has_its_true_stack(board, record, xanalyze, name):
    program, summary = record(BUILDS[name])
    loses_return = (board.arch, name) == ("arm32", "clang-lld")
    table = CLANG_CASES.get(board.arch, CASES) if name == "clang-lld" else CASES
    check_cases(xanalyze, program, BUILDS[name].cases, table)
    if "oversized" in BUILDS[name].cases:
        # The summary explains only some of the programs, which have about equal shares.
        assert "of stacks stop" in summary
        large, bare = (xanalyze("info", "--comm", name).stdout for name in ("oversized", "unwritten"))
        assert re.search(r"\d% of stacks stop early \(stack-size\)\.\s.*Try --stack-size 32768", large, re.S)
        advice = re.search(r"\d% of stacks stop .*\(stack-unreadable\).*(\n    .*)*", bare)[0]
        assert "unwritten" in advice and "sigaltstack" in advice and "--stack-size" not in advice
    if "noreturn" in BUILDS[name].cases and "-g0" not in BUILDS[name].flags and not loses_return:
        source = (PROGRAMS / "stack_cases.c").read_text()
        line = source[:source.index("The last call")].count("\n") + 1
        script = xanalyze("script", "--comm", "noreturn", "-F", "ip,sym,srcline").stdout
        assert {*re.findall(r"never_returns\n.*\n.* ends_with_call\n\s*\S*stack_cases.c:(\d+)", script)} == {
            str(line)}


@pytest.mark.parametrize("name", SIGNED_BUILDS)
class TestSignedReturnAddresses:
    @staticmethod
    def check(record, xanalyze, name):
        check_cases(xanalyze, record(SIGNED_BUILDS[name])[0], SIGNED_BUILDS[name].cases)

    @pytest.mark.boards("arm64")
    def test_on_a_cpu_that_ignores_them(self, record, xanalyze, name):
        self.check(record, xanalyze, name)

    @pytest.mark.slow
    @pytest.mark.boards("arm64-pauth")
    def test_on_a_cpu_that_signs(self, board, record, xanalyze, name):
        assert " paca" in board.run("cat /proc/cpuinfo").stdout
        self.check(record, xanalyze, name)


@pytest.mark.every_arch
def test_debug_frame_completes_what_the_code_alone_cannot(board, record, xanalyze, board_dir):
    build = Build(("framed", "littered", "opaque"), NO_TABLES)
    program, summary = record(build)
    # On arm32, the map of the whole function finds the frame even behind a computed jump.
    # The odd sample at a function's first instruction may still be cut.
    if board.arch == "arm32":
        facts = info(xanalyze)
        assert facts["stacks"]["cut"].get("no-cfi", 0) <= 0.01 * facts["samples"]
    else:
        assert re.search(rf"% of stacks stop (early, most often )?in {board_dir}/cases \(no-cfi\)\. "
                         ".*--debug-dir", summary)
    guessed = address_stacks(xanalyze)
    check_cases(xanalyze, program, build.cases)
    described = address_stacks(xanalyze)
    for (addresses, complete), (true, true_is_complete) in zip(guessed, described, strict=True):
        if true_is_complete:
            assert addresses == (true if complete else true[:len(addresses)])


@pytest.mark.every_arch
def test_the_engines_agree_on_threads_and_templates(board, board_dir, compile, xanalyze):
    program = compile("pool.cpp")
    remote = board.push(program, f"{board_dir}/pool")
    xanalyze("record", "-F", "999", "--debug-dir", program.debug_dir, "--", remote)
    facts = info(xanalyze)
    assert facts["samples"] >= 100
    # On arm32 libunwind stops at the C library's thread start, if not before. A third frame is from EXIDX.
    compared = check_engines_agree(xanalyze, cut_depth=3 if board.arch == "arm32" else None)
    print(f"{board.name}: {facts['stacks']} of {facts['samples']}; {compared} compared with libunwind's")
