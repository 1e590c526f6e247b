"""The C++ libraries' types show as the program itself prints them, or as a marker."""

import re
from collections import defaultdict
from dataclasses import dataclass

import pytest

from boards.compiler import line_of
from test_probe_doubts import MARKER
from test_probe_values import hits_by_name

PARAMETERS = ("text_ref text_value view_value view_ref dangling ints_ref ints_value bytes_ref wide_ref "
              "reals_ref colors_ref bits_ref texts_ref points_ref array_ref array_value none_ref names_ref "
              "span_value fixed_value maybe_value maybe_text maybe_point route_ref route_value tree_ref")
SPECS = {
    **{name: f"{name} $params" for name in PARAMETERS.split()},
    **{name: f"{name} p->id p->town p->stops" for name in ("shared", "unique", "with_deleter")},
    **{name: f"{name}%return $retval" for name in ("make_text", "make_view", "make_maybe")},
    "parts": "parts size=r.town.size() count=points.size() points[1].y has=maybe.has_value() maybe->z",
}

# Each with a test of the line that the program printed.
CONDITIONS = [
    ("text_ref", 'v == "abcdefghijk"', lambda line: line == 'v="abcdefghijk"'),
    ("text_ref", r'v ~ "abcdefghijklmnop*" || v == "" || v == "a\0b\"\\\n"',
     lambda line: line.startswith(('v="abcdefghijklmnop', 'v=""', r'v="a\x00b'))),
    ("text_ref", 'v != "a" && v.size() < 11 && !(v ~ "a se*")',
     lambda line: line in ('v=""', 'v="abcdefghij"', r'v="a\x00b\"\\\x0a"', r'v="\x00\x00\x00"')),
    ("view_ref", 'v == "eeeeeeeeeeeee" || v ~ "rth/ga*" || v == "ab"', lambda line: line.count("e") == 13),
    ("ints_ref", "v[1] == -5 || v[3] != 0", lambda line: line.startswith(("v={4,", "v={-50,"))),
    ("bits_ref", "v.size() == 35 || v[69]", lambda line: line.count(",") in (34, 69)),
    ("texts_ref", 'v[0] == "Ely"', lambda line: "Ely" in line),
    ("maybe_text", 'v != "Bath"', lambda line: line == 'v="Ely"'),
    ("shared", 'p->town ~ "El*" && p != nullptr', lambda line: "Ely" in line),
    ("parts", "points.size() == 2 && maybe->z == 9", lambda line: "count=2" in line),
]
LIBCXX_VERSIONS = {"bookworm": 14, "trixie": 19}


@dataclass(frozen=True)
class Build:
    compiler: str
    level: str
    library: str = "libstdc++"
    flags: tuple = ()

    def __str__(self):
        return f"{self.compiler}{self.level}-{self.library}" + "".join(self.flags[:1])


def compile_containers(board, compile, build):
    flags = [build.level, "-std=c++20", "-fno-exceptions", "-fno-optimize-sibling-calls", *build.flags]
    if build.library == "libc++":
        version = LIBCXX_VERSIONS[board.toolchain.suite]
        root = board.toolchain.packages(f"libc++-{version}-dev", f"libc++abi-{version}-dev")
        llvm = root / f"usr/lib/llvm-{version}"
        flags += ["-nostdinc++", "-isystem", llvm / "include/c++/v1", llvm / "lib/libc++.a",
                  llvm / "lib/libc++abi.a"]
    return compile("containers.cpp", compiler=build.compiler, flags=[*flags, *board.spec.probe_flags])


def lines_by_name(text):
    lines = defaultdict(list)
    for line in text.strip().splitlines():
        name, values = line.split(" ", 1)
        lines[name].append(values)
    return lines


def is_shortened_from(shown, printed):
    pattern = re.escape(shown).replace(r'"\.\.\.', '.+"').replace(r"\.\.\.\}", r".+\}")
    return re.fullmatch(pattern, printed)


def has_markers_for(shown, printed):
    pattern = ".+".join(map(re.escape, re.split(MARKER, shown)))
    # A whole structure has one marker.
    return re.fullmatch(pattern, printed) or re.fullmatch(rf"\w+={MARKER}", shown)


def check_containers(board, board_dir, compile, xanalyze, build, *options):
    program = compile_containers(board, compile, build)
    path = board.push(program, f"{board_dir}/containers")
    specs = [f"{name}={spec}" for name, spec in SPECS.items()]
    specs += [f"if{index}={SPECS[name]} if {text}" for index, (name, text, _) in enumerate(CONDITIONS)]
    specs += ["crowd=crowd_ref $params",
              f"inside=containers.cpp:{line_of('containers.cpp', 'in text_value')} v"]
    traced = xanalyze("trace", *options, "--debug-dir", program.debug_dir, "-x", path, *specs, "--",
                      path, f"{board_dir}/printed")
    assert "the host applies" not in traced.stderr
    hits = hits_by_name(traced.stdout)
    printed = lines_by_name(board.run(["cat", f"{board_dir}/printed"]).stdout)

    missing = set()
    for name in SPECS:
        assert len(hits[name]) == len(printed[name]) > 0, name
        for shown, wanted in zip(hits[name], printed[name]):
            # Only a long value is cut; or one whose last read runs into a fault, or finds a page of zeros.
            may_be_cut = len(wanted) > 256 or wanted.count(",") >= 8 or re.search(r'e{13}"|0}|x00"', wanted)
            if shown != wanted and not (may_be_cut and is_shortened_from(shown, wanted)):
                assert has_markers_for(shown, wanted), f"{name}: {shown}, not {wanted}"
                missing.add(name)
    # Only x86 gives back the address of a large result. Optimizing, clang loses some that it takes apart.
    excused = set() if board.arch.startswith("x86") else {"make_text"}
    if (build.compiler, build.level) == ("clang", "-O2"):
        excused |= {"view_value", "maybe_value"}
    # On the stack, it gives some no place until after the prologue, and an unused one none at all.
    if (build.compiler, build.level, board.arch) == ("clang", "-O2", "x86_32"):
        excused |= {"text_value", "none_ref"}
    # Clang 19 gives an unused one no place in a register either.
    if (build.compiler, build.level, board.toolchain.suite) == ("clang", "-O2", "trixie"):
        excused.add("none_ref")
    assert not missing - excused, {name: hits[name] for name in missing - excused}
    assert hits["text_ref"][10:12] == [printed["text_ref"][10], printed["text_ref"][10] + "..."]
    assert all(shown in ('v="Ely"', 'v="Saffron Walden and beyond"') or re.fullmatch(f"v={MARKER}", shown)
               for shown in hits["inside"]) and hits["inside"]
    assert re.fullmatch(r'c\.a0="first" c\.a1="" .* c\.d9=\(too many values\) c\.last=41', hits["crowd"][0])
    for index, (name, text, holds) in enumerate(CONDITIONS):
        wanted = [shown for shown, line in zip(hits[name], printed[name]) if holds(line)]
        assert wanted and hits[f"if{index}"] == wanted, text


QUICK = [Build("gcc", "-O0"), Build("clang", "-O2", "libc++")]
SLOW = [Build("gcc", "-O2"), Build("clang", "-O0"), Build("clang", "-O2"),
        Build("clang", "-O0", "libc++")]


@pytest.mark.parametrize("build", [*QUICK, *(pytest.param(build, marks=pytest.mark.slow) for build in SLOW)],
                         ids=str)
def test_containers(board, board_dir, compile, xanalyze, build):
    """Each library's conditions run as BPF in one build, and on the host in another."""
    on_host = (build.level == "-O0") == (board.arch == "arm64")
    check_containers(board, board_dir, compile, xanalyze, build, *["--no-bpf"] * on_host)
