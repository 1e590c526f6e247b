"""What is particular to riscv64: its calling convention, its instructions, and its helper routines."""

import random
import re
from collections import Counter

import pytest

from boards import elf
from boards.compiler import Compiler
from boards.process import REPOSITORY, run_tool
from boards.recording import info, report
from boards.stacks import check_engines_agree
from boards.toolchain import toolchain

pytestmark = [pytest.mark.slow, pytest.mark.boards("riscv64")]

FLOAT_REGISTER = "(floating-point register)"
BUILDS = [("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O0"), ("clang", "-O2")]


def instructions(path, *options):
    return elf.instructions(toolchain("riscv64"), path, *options)


@pytest.fixture
def trace(board, board_dir, xanalyze):
    def run(program, *specs):
        path = board.push(program, f"{board_dir}/app")
        return xanalyze("trace", "--debug-dir", program.debug_dir, "-x", path, "-o", "hits.xrec", *specs,
                        "--", path).stdout

    return run


def values(output):
    return re.findall(r"\d: [\w:]+: (.*)$", output, re.M)


@pytest.mark.parametrize("compiler, level", [("gcc", "-O0"), ("clang", "-O2")])
def test_arguments_results_markers_and_conditions(board, compile, trace, xanalyze, compiler, level):
    passed = {
        "many a b f g h": "a=1 b=2 f=6 g=-7 h=-8000000000",
        "structures b=b.words[2] t=t.value l=w.low h=w.high last": "b=14 t=15 l=16 h=17 last=18",
        "crowded a d h=w.high last": "a=21 d=24 h=26 last=27",
        "r_pair=pair%return l=$retval.low h=$retval.high": "l=31 h=-31",
    }
    # clang 14 loses the places of variables at each auipc.
    program = compile("arguments.c", compiler=compiler, link="no-pie",
                      flags=[level, *board.toolchain.sdt_flags()])
    hits = values(trace(program, *passed, "visit i s=n->next->name:string if i >= 998 && n->next->id == 42",
                        "sdt_demo:visit if arg1 == 5"))
    assert sorted(hits) == sorted([*passed.values(), 'i=998 s="tail"', 'i=999 s="tail"',
                                   "arg1=5 arg2=77 arg3=-5"])
    assert info(xanalyze, "hits.xrec")["samples"] == len(hits)


@pytest.mark.parametrize("compiler, level", BUILDS)
def test_structures_that_are_taken_apart_or_split(compile, trace, compiler, level):
    hits = values(trace(compile("riscv_values.c", compiler=compiler, flags=[level]),
                        "flattened y=b.y r=c.ratio n=c.name z=d.z e=e.real last",
                        "spilled x=pair.inner.x[0] y=pair.y eighth ninth last",
                        "straddled b e last"))
    last = "(optimized out|29)" if (compiler, level) == ("clang", "-O2") else "29"  # Its DWARF leaves it out.
    assert re.fullmatch(rf"b=22 e=25 last=\(?{last}\)?", hits.pop())
    assert hits == [f'y={FLOAT_REGISTER} r=3.5 n="named" z=6.5 e=7.5 last=12',
                    f"x=1.5 y=2.5 eighth={FLOAT_REGISTER} ninth=9.5 last=13"]


def test_soft_float_code_has_its_floats_in_integer_registers(tmp_path, xanalyze):
    source = tmp_path / "soft.c"
    source.write_text("int scale(double factor, int count) { return count; }\n")
    flags = ["-O0", "-march=rv64imac", "-mabi=lp64", "-nostdlib"]
    library = Compiler("riscv64", tmp_path / "programs")(source, link="shared", flags=flags)
    assert " count=%a1:s32" in xanalyze("probe", "-x", library.unstripped, "-D", "scale count").stdout


def test_a_pointer_in_the_data_is_not_taken_for_the_got(tmp_path, xanalyze):
    """Both have the same type of relocation."""
    source = tmp_path / "pointing.c"
    source.write_text("int table[2];\nint *cursor = &table[1];\nint next(void) { return *cursor++; }\n")
    library = Compiler("riscv64", tmp_path / "programs")(source, link="shared")
    definition = xanalyze("probe", "-x", library.unstripped, "-D", "next t=table[0] c=cursor").stdout
    assert re.findall(r" (\w)=", definition) == ["c"]


def test_every_instruction_is_refused_or_probed_without_harm(board, board_dir, compile, trace, xanalyze):
    program = compile("riscv_values.c")
    code = instructions(program.unstripped, "--disassemble=every_kind")
    offsets = {address - min(code): text for address, text in code.items()}
    first, last = (offset for offset, text in offsets.items() if re.match(r"(lr|sc)\.d", text))
    refused = {offset for offset, text in offsets.items()
               if first <= offset <= last or re.match("fence|frflags|ecall", text)}
    assert len(refused) == 7
    for offset in *refused, first + 2:
        error = xanalyze("probe", "-x", program.unstripped, "-D", f"every_kind+{offset}", status=1).stderr
        assert re.search("retry for ever|kernel cannot probe|inside an instruction", error)

    accepted = sorted(offsets.keys() - refused)
    output = trace(program, *(f"at{offset}=every_kind+{offset}" for offset in accepted))
    assert board.run([f"{board_dir}/app"]).stdout in output
    hits = Counter(int(offset) for offset in re.findall(r" at(\d+):", output))
    subroutine = accepted[-4:-2]  # It is called three times in each of the three rounds.
    assert hits == {offset: 9 if offset in subroutine else 3 for offset in accepted}


def test_an_older_kernel_gets_only_the_probes_that_it_can_take(board, board_dir, compile, xanalyze, tmp_path):
    """The board says that it runs Linux 6.1, which cannot probe a compressed return."""
    ssh = tmp_path / "ssh"
    uname = "uname() { case $1 in -r) echo 6.1.55-vendor;; *) echo riscv64;; esac; };"
    ssh.write_text(f"""#!/bin/bash\nuname='{uname}'\nexec {board.ssh} "${{@//eval /$uname eval }}"\n""")
    ssh.chmod(0o755)
    program = compile("arguments.c", flags=board.toolchain.sdt_flags())
    code = instructions(program.unstripped, "--disassemble=pair")
    path = board.push(program, f"{board_dir}/app")
    trace = ["trace", "--ssh", ssh, "--debug-dir", program.debug_dir, "-x", path]
    assert "Add missing fence.i" in xanalyze(*trace, "pair", "--", path, status=1).stderr
    trace.append("--force")
    error = xanalyze(*trace, f"pair+{max(code) - min(code)}", "--", path, status=1).stderr
    assert "return, which Linux before 6.6 cannot probe" in error
    # Only the kernel's return probe cannot reach a global.
    output = xanalyze(*trace, "pair%return l=$retval.low total", "--", path).stdout
    assert values(output) == ["l=31 total=(out of reach)"]


def test_frames_that_helper_routines_build(board, board_dir, compile, xanalyze):
    """A probe on each of their instructions takes a stack there."""
    program = compile("returns.c", flags=["-Os", "-msave-restore", "-fasynchronous-unwind-tables"])
    code = instructions(program.unstripped)
    symbols = run_tool(board.toolchain.tool("nm"), program.unstripped).decode()
    first, past = (int(re.search(rf"(\w+) . __riscv_{name}_12$", symbols, re.M)[1], 16)
                   for name in ("save", "restore"))
    path = board.push(program, f"{board_dir}/app")
    xanalyze("record", "--debug-dir", program.debug_dir, "-x", path, "-g", "--stack-size", 16384,
             *(f"--probe=at{address}={address:#x}" for address in code if first <= address < past),
             "--", path, "shapes")
    assert check_engines_agree(xanalyze) == info(xanalyze)["samples"]
    script = xanalyze("script", "--no-inline", "-F", "event,ip,sym").stdout
    stacks = [re.findall(r"^\t *\w+ (\S+)$", block, re.M) for block in script.strip().split("\n\n")]
    assert {(stack[0].rstrip("0123456789"), stack[-1]) for stack in stacks} == {("__riscv_save_", "_start")}
    assert len({stack[0] for stack in stacks}) > 1
    # It calls itself 199 times, in a burst that can fill the ring.
    depths = {stack.count("descend") for stack in stacks if stack[1] == "descend"}
    assert {1} <= depths <= {*range(1, 201)} and len(depths) >= 200 - info(xanalyze)["lost"]


def test_calls_that_end_in_a_helper_routine_are_timed(board, board_dir, compile, xanalyze):
    program = compile("returns.c", flags=["-Os", "-msave-restore"])
    assert any("__riscv_restore" in text
               for text in instructions(program.unstripped, "--disassemble=descend").values())
    path = board.push(program, f"{board_dir}/app")
    xanalyze("record", "--debug-dir", program.debug_dir, "-x", path, "--latency=descend", "--latency=chooser",
             "--probe=c=chooser%return $retval", "--", path, "shapes")
    assert {row["name"]: (row["count"], row["unpaired_entries"], row["unpaired_returns"])
            for row in report(xanalyze)["latency"]} == {"descend": (200, 0, 0), "chooser": (7, 0, 0)}
    results = re.findall(r" c: retval=(\d+)", xanalyze("script").stdout)
    assert results == ["0", "11", "22", "33", "44", "55", "12"]


@pytest.fixture(scope="module")
def libc():
    """Debian's libc, its debug file, and its instructions."""
    tree = toolchain("riscv64").packages("libc6", "libc6-dbg")
    path = next(tree.rglob("libc.so.6"))
    return path, elf.debug_file(path, tree), instructions(path, "-j", ".text")


def run_test_tool(tmp_path, name, *args, lines):
    return run_tool("env", f"XDG_CACHE_HOME={tmp_path}", REPOSITORY / "build/tools" / name, *args,
                    stdin="".join(f"{line}\n" for line in lines).encode()).decode().splitlines()


def test_accepted_offsets_are_the_instructions_of_libc(tmp_path, libc):
    path, debug, code = libc
    symbols = run_tool(toolchain("riscv64").tool("nm"), "-S", debug).decode()
    extents = {(int(start, 16), int(size, 16))
               for start, size in re.findall(r"^(\w+) (\w+) [TtWi] ", symbols, re.M)}
    starts = {address for start, size in extents for address in range(start, start + size) if address in code}
    refused, is_reserved = set(), False
    for address in sorted(starts):
        is_reserved |= code[address].startswith("lr.")
        if is_reserved or re.match(r"ecall|ebreak|unimp|fence|pause|csr|f[rs](csr|rm|flags)", code[address]):
            refused.add(address)
        is_reserved &= not code[address].startswith("sc.")

    listed = run_test_tool(tmp_path, "probe_offsets", path, debug.parent,
                           lines=(f"{start:x} {size:x}" for start, size in sorted(extents)))
    print(f"{len(extents)} functions, {len(starts)} instructions, {len(refused)} refused")
    assert len(starts) > 250_000 and len(refused) > 1000
    accepted = {int(line, 16) for line in listed}
    assert {hex(address): code.get(address) for address in accepted ^ (starts - refused)} == {}


def test_the_code_of_libcxx_gives_the_frames_of_its_cfi_or_none(tmp_path):
    """Many of its functions end in a call that never returns, and many more only jump through a pointer."""
    path = next(toolchain("riscv64").packages("libstdc++6").rglob("libstdc++.so.6"))
    code = instructions(path, "-j", ".text")
    addresses = [address for address, text in code.items() if text not in ("nop", "unimp")]
    returns = [after for before, after in zip(code, list(code)[1:]) if re.match("jalr? (?!t)", code[before])]
    chosen = random.Random(1)
    places = [*(f"{address:x}" for address in chosen.sample(addresses, 10000)),
              *(f"{address:x}r" for address in chosen.sample(returns, 2000))]
    verdicts = run_test_tool(tmp_path, "rules_from_code", path, lines=places)
    totals = Counter(line.split()[1] for line in verdicts)
    print(totals)
    assert [line for line in verdicts if re.search("different|impossible", line)] == []
    assert totals["same"] >= 0.9 * len(places)


def test_perfs_recording_is_unwound(board, board_dir, compile, xanalyze):
    """perf cannot unwind these itself, so the truth is what the program prints."""
    board.install_tool("linux-perf", "/usr/bin/perf")
    program = compile("chain.c", flags=["-funwind-tables"])
    path = board.push(program, f"{board_dir}/chain")
    printed = board.run(f"cd {board_dir} && HOME=$PWD perf record -o perf.data --no-bpf-event -e cpu-clock "
                        f"-F 199 --call-graph dwarf,32768 {path}").stdout
    (xanalyze.cwd / "perf.data").write_bytes(board.read(f"{board_dir}/perf.data"))
    script = xanalyze("script", "--no-inline", "-F", "ip,sym", "--debug-dir", program.debug_dir,
                      "--sysroot", board.sysroot, "perf.data").stdout
    chains = {tuple(int(word, 16) for word in line.split()[1:]) for line in printed.splitlines()}
    stacks = [[line.split() for line in block.strip().splitlines()] for block in script.split("\n\n")]
    own = [stack for stack in stacks if stack and stack[0][1] == "weigh"]
    assert len(own) >= 50
    assert {tuple(int(frame[0], 16) for frame in stack[1:]) for stack in own} <= chains
