"""Go's integers, strings and slices show as the program itself prints them, or as a marker."""

import re
from collections import Counter

import pytest

from boards.elf import instructions
from boards.go import STRIPPED, build_go
from boards.process import run_tool
from test_library_values import has_markers_for, lines_by_name
from test_probe_doubts import MARKER
from test_probe_values import hits_by_name

pytestmark = pytest.mark.slow

SPECS = {
    **{name: f"main.{name} $params" for name in ("integers", "texts", "slices", "many", "escapes", "small")},
    **{name: f"main.{name}%return $retval" for name in ("single", "double")},
    "mixed": "main.mixed x s p n",
    "unnamed": "main.unnamed unused last",
    "method": '"main.(*Stop).method" s->town n',
    "nameless": "main.Stop.nameless n",
    "generic": "main.generic* $params",
    "results": "main.results%return count text q stops",
    "deferred": "main.deferred%return $retval.text $retval.count",
    "blank": "main.blank%return text count",
}
STEPPED = {"n": "1234", "text": '"step"', "stops": "{7,-8}", "wide": str(0x500000006)}


def places_to_step(board, program):
    if board.arch == "riscv64":  # Go's objdump cannot read it.
        return [*map(hex, instructions(board.toolchain, program, "--disassemble=main.stepped"))][:60]
    listing = run_tool("go", "tool", "objdump", "-s", "^main.stepped$", program).decode()
    places = re.findall(r"^ +\S+\s+(0x\w+)\s+(\w+)\s+(.*)", listing, re.M)[:60]
    if board.arch == "arm32":  # It refuses a conditional instruction, and the constants after the code.
        places = [place for place in places if place[1].startswith("e") and "?" not in place[2]]
    return [address for address, _, _ in places]


def check_go_values(board, board_dir, xanalyze, *flags):
    program = build_go("values.go", board.arch, xanalyze.cwd / "debug/values", *flags)
    path = board.push(program, f"{board_dir}/values")
    steps = [f"step={address} $params" for address in places_to_step(board, program)]
    traced = xanalyze("trace", "-x", path, *(f"{name}={spec}" for name, spec in SPECS.items()), *steps,
                      "both=main.both n text", 'chosen=main.texts n if first ~ "rth*" && second == "Ely"',
                      "--", path, f"{board_dir}/printed")
    hits = hits_by_name(traced.stdout)
    printed = lines_by_name(board.run(["cat", f"{board_dir}/printed"]).stdout)
    missing = set()
    for name in SPECS:
        assert len(hits[name]) == len(printed[name]) > 0, name
        for shown, wanted in zip(hits[name], printed[name]):
            if shown.replace("(floating-point register)", "0.5") != wanted:
                assert has_markers_for(shown, wanted), f"{name}: {shown}, not {wanted}"
                missing.add(name)
    # The parameter that DWARF leaves out is so small that the size of the arguments does not show it.
    # On the stack, DWARF gives an unused one no place, and it follows others that are left out.
    assert missing <= ({"small", "unnamed"}
                       if board.arch.endswith("32") else {"small"}), {name: hits[name] for name in missing}
    assert hits["chosen"] == ["n=-4"] and printed["both"][0] in hits["both"]
    # Only the length of its text is used, and DWARF gives the place of that as the string's.
    assert all(re.fullmatch(rf'n=\S+ text=("both"|"step"|"x"|{MARKER})|n={MARKER} .*', hit) and
               "(fault)" not in hit for hit in hits["both"]), hits["both"]

    seen = Counter(pair for name in hits if name.startswith("step") for hit in hits[name]
                   for pair in re.findall(rf"(\w+)=({MARKER}|\S+)", hit) if not pair[1].startswith("("))
    assert dict(seen.keys()) == STEPPED and len(seen) == len(STEPPED)
    # Some words of these are never used. On the stack DWARF leaves them out, so only the entry has the value.
    partly_listed = {"stops", "wide"} if board.arch.endswith("32") else set()
    assert all(times >= 3 for (name, _), times in seen.items() if name not in partly_listed), seen


def test_no_value_is_read_on_the_way_to_a_larger_stack(xanalyze):
    program = build_go("values.go", "x86_64", xanalyze.cwd / "values")
    listing = run_tool("go", "tool", "objdump", "-s", "^main.stepped$", program).decode()
    address = re.search(r"JBE (0x\w+)", listing)[1]
    assert " n=" in xanalyze("probe", "-x", program, "-D", "main.stepped n").stdout
    assert " n=" not in xanalyze("probe", "-x", program, "-D", f"{address} n").stdout


@pytest.mark.every_arch
def test_go_values(board, board_dir, xanalyze):
    check_go_values(board, board_dir, xanalyze)


def test_arguments_of_a_stripped_go_program(board, board_dir, xanalyze):
    path = board.push(build_go("values.go", board.arch, xanalyze.cwd / "values", STRIPPED),
                      f"{board_dir}/values")
    traced = xanalyze("trace", "-x", path,
                      "texts=main.texts $arg1:string[$arg2] $arg3:s32 $arg4:string[$arg5]",
                      "results=main.results%return $retval:s32", "--", path, f"{board_dir}/printed")
    assert hits_by_name(traced.stdout) == {
        "texts": ['arg1="rth/g" arg3=-4 arg4="Ely"', r'arg1="" arg3=0 arg4="a\x00b"'],
        "results": ["retval=(result's place unknown)" if board.arch == "x86_32" else "retval=-3"],
    }
