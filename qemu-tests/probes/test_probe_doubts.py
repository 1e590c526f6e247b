"""Code that invites a wrong value or a wrong hit. Each gives the right one, a marker or a warning."""

import re

import pytest

from boards.compiler import Compiler, line_of
from boards.elf import offsets_in
from boards.toolchain import toolchain
from test_probe_places import libc_of
from test_probe_values import check, hits_by_name

# The quick tests take each compiler at one level.
BUILDS = [("gcc", "-O0"), ("clang", "-O2"), pytest.param("gcc", "-O2", marks=pytest.mark.slow),
          pytest.param("clang", "-O0", marks=pytest.mark.slow)]
MARKER = r"\([a-z' -]+\)"


def install(board, board_dir, compile, source, compiler, *flags, **options):
    if (board.arch, compiler) == ("riscv64", "clang"):
        options.setdefault("link", "no-pie")  # clang 14 loses the places of variables at each auipc.
    program = compile(source, compiler=compiler, flags=[*flags, *board.spec.probe_flags], **options)
    return program, board.push(program, f"{board_dir}/{program.name}")


@pytest.fixture
def build(tmp_path_factory):
    return Compiler("arm64", tmp_path_factory.getbasetemp() / "programs")


@pytest.mark.every_arch
@pytest.mark.parametrize("compiler, level", BUILDS)
def test_packs_views_and_unions(board, board_dir, compile, xanalyze, compiler, level):
    program, path = install(board, board_dir, compile, "values_library.cpp", compiler, level, "-std=c++17",
                            *["-fstandalone-debug"] * (compiler == "clang"))
    pack = "pack" if compiler == "gcc" else "terms"
    views = ['text="gate"', 'text=""', 'text="ab"...']
    expected = {
        "add_all $params": [f"first=1 {pack}_1=20 {pack}_2=300"],
        "Account::Account $params":
            [re.compile(rf"this=\w+ (\w*(vtt|chrg)\w*=[^=]+ )*first={first} \w+={first + 1}")
             for first in (1, 4)],
        "take_string text text._M_dataplus._M_p":
            ['text="north/gate/camera/left" _M_p="north/gate/camera/left"'],
        "take_string text:raw": ['text._M_dataplus._M_p="north/gate/camera/left" text._M_string_length=22 '
                                 "text._M_local_buf=(in a union) text._M_allocated_capacity=(in a union)"],
        "take_bytes bytes:raw": [re.compile(r"(bytes\.\S+=0x\w+ ?){3}")],
        "take_optional maybe:raw": [re.compile(r"(\S+=\(in a union\) )+\S+_M_engaged=false")],
        "take_slice slice->data file->name whole=slice->data:string":
            ['data="north" name="notes.txt" whole="north/gate/camera/left"'],
        "take_token token token.number":
            ["token.kind=1 token.number=(in a union) token.word=(in a union) number=77"],
        "take_both both.side": ["side=4"],
        "refer_to_view text=view._M_str": views,
        f"values_library.cpp:{line_of('values_library.cpp', 'in the lambda')} offset":
            ["offset=60" if level == "-O0" else re.compile(f"offset=(60|{MARKER})")],
        # DWARF may not say how a class is passed.
        "take_view text=view._M_str":
            [re.compile(f"{re.escape(view)}|text={MARKER}") for view in views],
    }
    check(xanalyze, program, path, expected, path)


def test_a_member_of_two_bases_is_refused(build, xanalyze):
    program = build("values_library.cpp", flags=["-O0", "-std=c++17"])
    error = xanalyze("probe", "-x", program.unstripped, "-D", "take_both both.id", status=1).stderr
    assert "several base classes each have their own id" in error


@pytest.mark.boards("x86_64", "arm32", "x86_32")
@pytest.mark.slow
@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_other_calling_conventions(board, board_dir, compile, xanalyze, compiler, level):
    program, path = install(board, board_dir, compile, "values_conventions.c", compiler, level)
    offsets = offsets_in(board.toolchain, program.unstripped, "six")
    specs = ["six $params", "after_float $params", "widen $params", "widen%return $retval",
             "variadic $params", "unheard%return $retval",
             *(f"early=six+{offset} $params" for offset in offsets[1:5])]
    traced = xanalyze("trace", "--debug-dir", program.debug_dir, "-x", path, *specs, "--", path)
    assert len(traced.stdout.splitlines()) == len(specs)
    right = {"a": "1", "b": "2", "c": "3", "d": "4", "e": "5", "f": "6", "g": "7", "h": "8", "x": "0.5",
             "r.low": "10", "r.high": "20", "retval.low": "9", "retval.high": "21", "retval": "9000"}
    numbers = re.findall(r" ([\w.]+)=([^( ]\S*)", traced.stdout)
    assert [(name, number) for name, number in numbers if number != right[name]] == []
    hits = hits_by_name(traced.stdout)
    assert hits["variadic"][0].endswith(" h=8")
    if board.arch == "x86_64":
        assert hits["six"] == ["a=1 b=2 c=3 d=4 e=5 f=6"] and hits["after_float"][0].endswith(" g=7")
        assert hits["widen__return"] == ["retval.low=9 retval.high=21"]


@pytest.mark.boards("arm64")
@pytest.mark.parametrize("compiler", ["clang", pytest.param("gcc", marks=pytest.mark.slow)])
def test_an_argument_is_not_read_before_it_is_stored(board, board_dir, compile, xanalyze, compiler):
    program, path = install(board, board_dir, compile, "values_conventions.c", compiler)
    specs = [f"late=stored_late+{offset} r"
             for offset in offsets_in(board.toolchain, program.unstripped, "stored_late")]
    traced = xanalyze("trace", "--debug-dir", program.debug_dir, "-x", path, *specs, "--", path)
    numbers = set(re.findall(r" r\.(\w+=-?\d+)", traced.stdout))
    assert numbers == {"low=30", "high=40"}


@pytest.mark.parametrize("arch, spec, fetches", [
    ("x86_64", "six a b e", "a=%cx:s32 b=%dx:s32 e=+40(%sp):s32"),
    ("arm32", "variadic h", "h=%r2:s32"),
])
def test_arguments_are_fetched_by_the_function_s_convention(build, xanalyze, arch, spec, fetches):
    program = build("values_conventions.c", arch=arch, flags=["-O0", *["-marm"] * (arch == "arm32")])
    assert xanalyze("probe", "-x", program.unstripped, "-D", spec).stdout.endswith(f" {fetches}\n")


def test_a_result_that_clang_may_have_dropped_is_a_marker(build, xanalyze):
    program = build("values_conventions.c", compiler="clang")
    listing = xanalyze("probe", "-x", program.unstripped, "-V", "unheard%return").stdout
    assert "$retval (result's place unknown)" in listing


def test_a_condition_that_cannot_read_its_variable_says_so(build, xanalyze):
    program = build("values_conventions.c")
    unreadable, readable = (xanalyze("probe", "-x", program.unstripped, "-D", f"after_float if {name} > 0")
                            for name in ("x:u64", "g"))
    assert "cannot read x (floating-point register)" in unreadable.stderr and not readable.stderr


def test_a_definition_names_the_values_that_it_leaves_out(build, xanalyze):
    program = build("values_conventions.c")
    partly, wholly = (xanalyze("probe", "-x", program.unstripped, "-D", f"after_float {names}")
                      for names in ("x g", "g"))
    assert partly.stdout == wholly.stdout and not wholly.stderr
    assert "the line of after_float leaves out x (floating-point register)" in partly.stderr


NAMESAKES = {
    "user.cpp": """
        int count;
        namespace disk { short count, limit; char own; struct Cache; }
        namespace net {
        struct State;
        long count, limit;
        struct Link { static char count; static const int fixed = 7; int send(); };
        char Link::count;
        int Link::send() { return count + fixed; }
        int poll(State *state, disk::Cache *cache) { return count + !state + !cache; }
        }
        struct twin;
        struct same;
        int outside(twin *t, same *s) { return count + !t + !s; }""",
    "other.cpp": """
        namespace disk { struct State { int pad, id; } state; struct Cache { int pad, id; } cache; }
        struct Cache { int id, pad; } cache;""",
    "one.cpp": "struct twin { int id, pad; } twin_1; struct same { int pad, id; } same_1;",
    "two.cpp": "struct twin { int pad, id; } twin_2; struct same { int pad, id; } same_2;",
}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_namesakes_are_told_apart(build, tmp_path, xanalyze, compiler):
    for name, text in NAMESAKES.items():
        (tmp_path / name).write_text(text)
    program = build(*(tmp_path / name for name in NAMESAKES), compiler=compiler, link="no-pie",
                    flags=["-O0", "-nostdlib", "-Wl,--entry=0"])
    # Each variable has a width of its own.
    for spec, wanted in {
        "net::poll count": r" count=\S+:s64$",
        "net::poll limit": r" limit=\S+:s64$",
        "net::poll n=::count": r" n=\S+:s32$",
        "net::Link::send count": r" count=\S+:u8$",
        "outside count": r" count=\S+:s32$",
        "outside own": r" own=\S+:u8$",
        "outside limit": "each have their own limit",
        "net::Link::send fixed": r"leaves out fixed \(constant\)",
        "net::poll cache->id": r" id=\+4\(%x1\):s32",
        "net::poll state->id": "does not define this structure",
        "outside s->id": r" id=\+4\(%x1\):s32",
        "outside t->id": "or defines several",
    }.items():
        result = xanalyze("probe", "-x", program.unstripped, "-D", spec, status=None)
        assert re.search(wanted, result.stderr + result.stdout), spec


@pytest.mark.every_arch
@pytest.mark.parametrize("compiler, level", BUILDS)
def test_a_coroutine_is_entered_once(board, board_dir, compile, xanalyze, compiler, level):
    program, path = install(board, board_dir, compile, "resumed.cpp", compiler, level, "-std=c++20")
    # Where the result's address may come before it, unoptimized code does not say where the argument is.
    may_be_missing = (compiler, level) == ("gcc", "-O0") and board.arch in ("x86_64", "arm32", "riscv64")
    check(xanalyze, program, path, {
        "count_down from": ["from=(in prologue)" if may_be_missing else "from=5"],
        "count_down:3": [""] * 5,
    }, path)


def test_an_inlined_resumption_is_no_entry(build, xanalyze):
    program = build("resumed.cpp", flags=["-std=c++20"])
    assert xanalyze("probe", "-x", program.unstripped, "-V", "count_inline").stdout.count(" at 0x") == 1
    # Of this call, clang leaves only the resuming.
    program = build("resumed.cpp", compiler="clang", flags=["-std=c++20"])
    error = xanalyze("probe", "-x", program.unstripped, "-D", "count_inline", status=1).stderr
    assert "the start of the coroutine count_inline was optimized away" in error


FOLDING = ["-ffunction-sections", "-Wl,--icf=all"]


@pytest.mark.every_arch
@pytest.mark.parametrize("compiler, flags, lld", [
    pytest.param("gcc", ["-DLINKAGE=static"], False, id="gcc"),
    pytest.param("clang", FOLDING, True, id="clang-lld"),
    pytest.param("gcc", [*FOLDING, "-fno-ipa-icf"], True, id="gcc-lld", marks=pytest.mark.slow),
    pytest.param("gcc", [*FOLDING, "-fno-ipa-icf", "-fuse-ld=gold"], False, id="gcc-gold",
                 marks=pytest.mark.slow),
])
def test_merged_functions_keep_their_parameters(board, board_dir, compile, xanalyze, compiler, flags, lld):
    if board.arch == "riscv64" and "-fuse-ld=gold" in flags:
        pytest.skip("gold cannot link for RISC-V")
    program, path = install(board, board_dir, compile, "merged.c", compiler, *flags, lld=lld)
    traced = xanalyze("trace", "--debug-dir", program.debug_dir, "-x", path, "add_apples $params",
                      "add_pears $params", "add_damsons $params", "add_pears%return $retval", "--", path)
    # There gcc passes a static function's arguments as it likes, and describes only the copy that it kept.
    pears = "(merged code)" if board.arch == "x86_32" and "-DLINKAGE=static" in flags else 3
    assert hits_by_name(traced.stdout) == {"add_apples": ["apples=3"], "add_pears": [f"pears={pears}"],
                                           "add_damsons": ["plums=1"], "add_pears__return": ["retval=6"]}
    assert re.findall(r"(\w+) shares its code with (\w+)", traced.stderr) == [
        ("add_apples", "add_pears"), ("add_pears", "add_apples"), ("add_pears", "add_apples")]


def test_merging_is_told_for_a_line_and_without_dwarf(build, xanalyze):
    program = build("merged.c", flags=[*FOLDING, "-fno-ipa-icf", "-fuse-ld=gold"])
    for place, own, other in (("add_apples:3", "apples", "pears"), ("add_pears:3", "pears", "apples")):
        listed = xanalyze("probe", "-x", program.unstripped, "-V", place)
        assert f"int {own}" in listed.stdout and other not in listed.stdout
        assert f"add_{own} shares its code with add_{other}" in listed.stderr
    bare = build("merged.c", flags=[*FOLDING, "-g0"], compiler="clang", lld=True)
    warning = xanalyze("probe", "-x", bare.unstripped, "-D", "add_apples").stderr
    assert "shares its code with add_pears" in warning


def test_libc_s_aliases_are_no_merging(xanalyze):
    libc, debug_dir = libc_of(toolchain("arm64"))
    for function in ("tolower", "malloc", "fopen", "chdir"):
        assert not xanalyze("probe", "-x", libc, "--debug-dir", debug_dir, "-D", function).stderr
