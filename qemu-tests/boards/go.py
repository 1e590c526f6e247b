"""Building Go programs, and the true stacks of one that was single-stepped."""

import bisect
import json
import os
import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .board import Board
from .cache import CACHE
from .compiler import PROGRAMS
from .process import REPOSITORY, Argument, run_tool
from .runner import Xanalyze
from .stacks import address_stacks
from .toolchain import toolchain

GO_ARCHES = {"arm64": "arm64", "arm32": "arm", "riscv64": "riscv64", "x86_32": "386", "x86_64": "amd64"}
STRIPPED = "-ldflags=-s -w"
# Another file is the kernel's signal trampoline.
_SWITCHES = (r"(runtime\.)?(systemstack|morestack\w*|mcall|gogo|sigreturn\w*|nanotime1|walltime1?|vdsoCall)"
             r"|time\.now|another file")


def build_go(source: str, arch: str, out: Path, *flags: str, cgo: bool = False) -> Path:
    """With the toolchain that XANALYZE_TEST_GO names, or else Debian's."""
    settings = [f"GOARCH={GO_ARCHES[arch]}", "GOARM=7", f"CGO_ENABLED={int(cgo)}", f"GOCACHE={CACHE}/go",
                f"CC={toolchain(arch).tool('gcc')}"]
    out.parent.mkdir(parents=True, exist_ok=True)
    run_tool("env", *settings, os.environ.get("XANALYZE_TEST_GO", "go"), "build", *flags, "-o", out,
             PROGRAMS / source, timeout=900)
    return out


class Call(NamedTuple):
    return_address: int
    sp: int  # As it will be after the return.
    is_signal: bool = False


UNKNOWN = Call(0, 0)  # The callers from before the first step.


class ShadowStacks:
    """Follows calls and returns. Of the program it knows only the ELF symbols of the runtime's switches."""

    def __init__(self, arch: str, unstripped: Path):
        listing = run_tool(toolchain(arch).tool("nm"), "-n", unstripped).decode()
        symbols = re.findall(r"^(\w+) [tT] (.*?)(?:\.abi0)?$", listing, re.MULTILINE)
        self.starts = [int(address, 16) for address, _ in symbols]
        self.names: list[str] = [name for _, name in symbols]
        self.pushed = {"x86_32": 4, "x86_64": 8}.get(arch, 0)
        self.calls = [UNKNOWN]
        self.parked: dict[tuple[int, int], list[Call]] = {}  # By where a goroutine will go on.
        self.last_parked = (0, 0)

    def name(self, address: int) -> str:
        index = bisect.bisect(self.starts, address)
        return self.names[index - 1] if 0 < index < len(self.names) else ""

    def park(self) -> None:
        self.last_parked = self.calls[-1][:2]
        self.parked[self.last_parked] = self.calls[:-1]

    def resume(self, pc: int, sp: int, link: int) -> list[Call]:
        """At the end of gogo."""
        resumer = self.name(self.calls[-1].return_address - 1)
        if resumer == "runtime.newstack":
            moved = sp - self.last_parked[1]
            return [call if call is UNKNOWN else call._replace(sp=call.sp + moved)
                    for call in self.parked.pop(self.last_parked)]
        if resumer == "runtime.recovery":
            return [call for call in self.parked.pop(self.last_parked) if call is UNKNOWN or call.sp > sp]
        if pc in self.starts:
            return [Call(link, sp + self.pushed)]
        return self.parked.pop((pc, sp), [UNKNOWN])

    def leave_signal(self, pc: int, sp: int, link: int) -> None:
        interrupted = self.calls.pop()
        if sp != interrupted.sp:  # The handler has faked a call.
            assert self.name(pc).startswith(("runtime.asyncPreempt", "runtime.sigpanic")), self.name(pc)
            self.calls.append(Call(link, interrupted.sp))

    def follow(self, steps: str) -> Iterator[list[int]]:
        """Each step's stack, innermost first."""
        old_pc = old_sp = 0
        for line in steps.splitlines():
            pc, sp, called_from, link, signal = (int(word, 16) for word in line.split())
            old_name, name, top = self.name(old_pc), self.name(pc), (self.calls or [UNKNOWN])[-1]
            if signal:
                self.calls += [Call(old_pc, old_sp, is_signal=True), Call(link, sp + self.pushed)]
            elif called_from:
                self.calls.append(Call(called_from, old_sp))
            elif top.is_signal and sp != old_sp:
                self.leave_signal(pc, sp, link)
            elif old_name in ("gogo", "runtime.gogo") and name not in ("gogo", "runtime.gogo"):
                self.calls = self.resume(pc, sp, link)
            elif (pc, sp) == top[:2]:
                self.calls.pop()
            elif name == old_name == "runtime.mcall" and abs(sp - old_sp) > 64:
                self.park()
                self.calls = []
            elif name == old_name == "runtime.morestack" and abs(sp - old_sp) > 64:
                self.park()
            # A goroutine that was preempted in morestack does not wait for the scheduler to return.
            if called_from and name == "runtime.schedule":
                callers = [self.name(call.return_address - 1) for call in self.calls]
                if "runtime.morestack" in callers:
                    self.calls = self.calls[callers.index("runtime.morestack"):]
            yield [pc, *(call.return_address for call in reversed(self.calls))]
            old_pc, old_sp = pc, sp


@dataclass
class Verdict:
    judged: int = 0  # Steps whose whole stack is known.
    wrong: Counter[str] = field(default_factory=Counter)
    cut: Counter[str] = field(default_factory=Counter)  # By the outermost function that is shown.
    visited: set[str] = field(default_factory=set)

    def __str__(self) -> str:
        return "\n".join([f"{self.judged} steps judged, {self.wrong.total()} wrong, {self.cut.total()} cut",
                          *(f"{n} wrong {what}" for what, n in self.wrong.most_common(8)),
                          *(f"{n} cut at {where}" for where, n in self.cut.most_common(25))])


def judge_steps(xanalyze: Xanalyze, arch: str, unstripped: Path, steps: str, *args: Argument) -> Verdict:
    shadow, verdict = ShadowStacks(arch, unstripped), Verdict()
    for true, (texts, complete) in zip(shadow.follow(steps), address_stacks(xanalyze, *args), strict=True):
        shown = [int(text, 16) for text in texts]
        if true[-1] == UNKNOWN.return_address:
            true, shown, complete = true[:-1], shown[:len(true) - 1], False
        else:
            verdict.judged += 1
            verdict.visited.add(shadow.name(true[0]))
            if not complete:
                verdict.cut[shadow.name(shown[-1]) or "another file"] += 1
        if shown != (true if complete else true[:len(shown)]):
            verdict.wrong[f"in {shadow.name(true[0])}: {[*map(hex, shown)]}, not {[*map(hex, true)]}"] += 1
    return verdict


def step_go(board: Board, board_dir: str, xanalyze: Xanalyze, arch: str, mode: str, count: int,
            args: Sequence[Argument] = ()) -> Verdict:
    """Steps a stripped stepped.go, and judges every stack. It leaves its files in xanalyze's folder."""
    unstripped = build_go("stepped.go", arch, xanalyze.cwd / "unstripped")
    stripped = xanalyze.cwd / "debug/stepped"
    stripped.parent.mkdir(exist_ok=True)
    run_tool(toolchain(arch).tool("strip"), "-o", stripped, unstripped)
    stepper = board.push(REPOSITORY / f"build/stepper-{arch}", f"{board_dir}/stepper")
    command = [stepper, "--go", f"{board_dir}/steps.xrec", str(count),
               board.push(stripped, f"{board_dir}/stepped"), mode]
    steps = board.run(command, timeout=1800).stdout
    (xanalyze.cwd / "steps").write_text(steps)
    (xanalyze.cwd / "profile.xrec").write_bytes(board.read(f"{board_dir}/steps.xrec"))
    return judge_steps(xanalyze, arch, unstripped, steps, "--debug-dir", stripped.parent, *args)


def check_steps(verdict: Verdict, functions: Sequence[str]) -> None:
    """No stack may be wrong, and outside the runtime's switches next to none may be cut."""
    print(verdict)
    assert not verdict.wrong, str(verdict)
    assert not set(functions) - verdict.visited, f"no step was in {set(functions) - verdict.visited}"
    elsewhere = sum(n for name, n in verdict.cut.items() if not re.fullmatch(_SWITCHES, name))
    assert elsewhere <= verdict.judged / 1000, str(verdict)


def _answers(command: Sequence[Argument], addresses: Sequence[int]) -> str:
    return run_tool(*command, stdin="".join(f"{address:#x}\n" for address in addresses).encode()).decode()


def differences_from_dwarf(arch: str, program: Path, chooser: random.Random, count: int) -> list[str]:
    """Compares our frames and lines for a stripped copy with llvm-symbolizer's for the program itself."""
    stripped = program.with_suffix(".stripped")
    run_tool(toolchain(arch).tool("strip"), "-o", stripped, program)
    listing = run_tool(toolchain(arch).tool("objdump"), "-d", "--no-show-raw-insn", program).decode()
    # Go's names have a dot, and C's have none. Go's table gives no size for the linker's trampolines.
    functions = re.findall(r"^\w+ <(?!.*-tramp\d)\w[^\n]*\.[^\n]*>:\n((?:.+\n)+)", listing, re.MULTILINE)
    # Padding is no part of a function, or of a line.
    code = re.findall(r"^ *(\w+):\t(?!int3|udf|\.|andeq|unimp|nop[lw])", "".join(functions), re.MULTILINE)
    addresses = sorted(int(text, 16) for text in chooser.sample(code, count))
    ours = _answers([REPOSITORY / "build/tools/symbolize", stripped], addresses).split("\n\n")[:-1]
    theirs = _answers(["llvm-symbolizer", "--output-style=JSON", "-e", program], addresses).splitlines()
    differences, inlined = [], 0
    for address, our_text, their_text in zip(addresses, ours, theirs, strict=True):
        our = [_comparable(*line.split("\t")[0:3:2]) for line in our_text.split("\n")]
        their = [_comparable(frame["FunctionName"], f"{frame['FileName']}:{frame['Line']}")
                 for frame in json.loads(their_text)["Symbol"]]
        inlined += len(our) > 1
        # DWARF leaves out much of the code that the compiler wrote itself.
        if our != their and not our[-1][1].startswith("<autogenerated>") and \
                not _go_agrees(program, address, our, their):
            differences.append(f"{address:#x}: {our} != {their}")
    assert inlined > count / 20
    return differences


def _go_agrees(program: Path, address: int, our: list[tuple[str, str]], their: list[tuple[str, str]]) -> bool:
    """At a few addresses, Go's own table and its DWARF have different lines. Go's tools read the table."""
    place = _answers(["go", "tool", "addr2line", program], [address]).split()[-1]
    return our == [_comparable(their[0][0], place), *their[1:]]


def _comparable(name: str, place: str) -> tuple[str, str]:
    """Older tables leave out type arguments."""
    return re.sub(r"\[.*\]", "[]", name.removesuffix(".abi0")).replace("·", "."), place.rpartition("/")[2]
