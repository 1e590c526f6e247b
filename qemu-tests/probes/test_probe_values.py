"""The values that probes read, in the output of real compilers."""

import re
from collections import defaultdict
from dataclasses import dataclass

import pytest

from boards.compiler import Compiler, line_of
from boards.elf import offsets_in
from boards.process import run_tool

CALLS = 1000
NO_EH_FRAME = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
OPTIMIZED_OUT = "(optimized out)"
FLOAT_REGISTER = "(floating-point register)"
RESULT_REGISTERS = {"arm64": "x0", "riscv64": "a0", "x86_32": "ax"}


@dataclass(frozen=True)
class Build:
    compiler: str
    level: str
    link: str
    flags: tuple = ()

    def __str__(self):
        return f"{self.compiler}{self.level}-{self.link}{'-debug_frame' if self.flags else ''}"


# The older versions of DWARF have other forms for bit fields, lists and addresses.
BUILDS = [Build(compiler, level, link, flags)
          for compiler, version in (("gcc", "-gdwarf-3"), ("clang", "-gdwarf-4"))
          for level in ("-O0", "-O2")
          for link, flags in (("pie", ()), ("no-pie", ()), ("shared", ()), ("pie", (*NO_EH_FRAME, version)))]
# clang 14 loses the places of variables at each auipc, which this build has none of.
RISCV64_CLANG = Build("clang", "-O2", "no-pie")
RISCV64_BUILDS = [Build("gcc", "-O0", "pie"), Build("gcc", "-O2", "pie"), Build("gcc", "-O2", "shared"),
                  Build("clang", "-O0", "pie"), RISCV64_CLANG]


def place_of(comment):
    return "values.c:%d" % line_of("values.c", f"/* {comment} */")


def hits_by_name(text):
    hits = defaultdict(list)
    for line in text.splitlines():
        name, values = re.search(r"\d\.\d+:? +(\w+):(?: (.*))?$", line).groups()
        hits[name].append(values or "")
    return hits


def install(board, folder, compile, build):
    """Returns the file that has the functions, its path on the board, and the command that calls them."""
    options = {"compiler": build.compiler, "flags": [build.level, *build.flags]}
    if build.link != "shared":
        program = compile("values.c", "values_other.c", "values_main.c", link=build.link, **options)
        path = board.push(program, f"{folder}/values")
        return program, path, [path]
    library = compile("values.c", "values_other.c", link="shared", **options)
    # Without PIE, the program gets its own copy of the library's variable.
    caller = compile("values_main.c", link="no-pie", flags=[library.unstripped, "-Wl,-rpath,$ORIGIN"])
    return library, board.push(library, f"{folder}/{library.name}"), [board.push(caller, f"{folder}/caller")]


def expectations(build, arch):
    """Each spec, and its hits. A hit is its text, or a pattern where the compiler has a choice."""
    in_registers, is_gcc, is_optimized = arch != "x86_32", build.compiler == "gcc", build.level == "-O2"
    # Optimizing, clang leaves some values out of its DWARF, or gives half of one.
    is_sparse = is_optimized and not is_gcc and not in_registers
    is_sparse_arm = is_optimized and not is_gcc and arch == "arm64"
    lacks_tenth = is_optimized and not is_gcc and in_registers
    describes_tls = arch == "x86_32" or (arch == "riscv64" and not is_gcc)
    drops_number = is_optimized and is_gcc and arch == "riscv64"
    lacks_ahead = is_sparse_arm and int(run_tool("clang", "-dumpversion").split(b".")[0]) >= 19
    calls = [(i - 500, 7 * i - 50, "odd" if i % 2 else "even", f"call {i}") for i in range(CALLS)]
    arguments = [f'number={number} id={id} name="{name}" label="{label}"'
                 for number, id, name, label in calls]
    in_body = [re.sub(r"^\S+", "number=(entry value)", text) if drops_number else text for text in arguments]
    early = "early=(entry value) first=5" if in_registers and is_optimized else "early=5 first=5"
    if arch == "riscv64" and is_optimized and not is_gcc:
        early = re.compile(r"early=\((entry value|optimized out)\) first=(5|\(optimized out\))")
    fine = 'id=7 r->next->id=9 name="first" text='
    bad = "id=(fault) r->next->id=(fault) name=(unreadable string) text=(unreadable string)"
    wide = 5 * 0x100000001
    return {
        "handle number r->id r->name label": arguments,
        f"{place_of('''handle's body''')} number r->id r->name label doubled":
            [f"{text} doubled={2 * call[0]}" for text, call in zip(in_body, calls)],
        "handle%return $retval": [f"retval={id - number}" for number, id, _, _ in calls],

        "inspect r->flag r->level r->delta r->wide_field:x64 r->state r->is_open r->ratio r->weight r->total":
            ["flag=1 level=21 delta=-33 wide_field=0xfedcba9876 state=BROKEN is_open=true ratio=0.1 "
             "weight=-2.5e+100 total=-5000000000"],
        "inspect r->tag r->unterminated r->grid[1] cell=r->grid[1][1] r->corners[1] r->word r->bytes "
        "r->next->name r->next->next first=*r->name":
            ['tag="tag" unterminated="full" grid={4,-5,6} cell=-5 corners.x=3 corners.y=-4 word=2151686160 '
             'bytes={16,32,64,128} name="last" next=0x0 first=102'],
        "inspect a=r->word:s32 b=r->word:u8 c=r->word:s64 d=r->state:s32 e=r->name:x8[3] f=r->name:string":
            ['a=-2143281136 b=16 c=2151686160 d=-2 e={0x66,0x69,0x72} f="first"'],
        "inspect exported_count private_table calls other_private other_origin per_thread":
            ["exported_count=77 private_table={-1,2,-3} calls=41 other_private=4000000000 other_origin.x=11 "
             "other_origin.y=-12 per_thread=" + ("(thread-local)" if describes_tls else OPTIMIZED_OUT)],
        "inspect%return $retval r calls": ["retval=(void) r=(gone at return) calls=123"],

        "maybe r->id r->next->id r->name text":
            [fine + '"fine"', bad, fine + r'"a \"b\"\\\x0a"', bad,
             'id=0 r->next->id=(fault) name=(unreadable string) text=""'],
        "maybe r->id if r->next->id == 9": ["id=7"] * 2,
        "texts first second r->next->id": [re.compile(r'first="short" second="x*"\.\.\. id=\(no room\)')],

        "mixed $params":
            [f"c=65 d={FLOAT_REGISTER if in_registers else 1.5} wide=-6000000000 p.x=3 p.y=-4 "
             + (f"f={FLOAT_REGISTER}" if in_registers else "f.a=0.5 f.b=2") + " b.words={1,2,3,4} s=-9"],
        "mixed%return $retval": ["retval=-5999999937"],
        "many $params":
            [f"a=1 b=2 c=3 d=4 e=5 f=6 g=7 h=8 ninth=9 tenth={OPTIMIZED_OUT if lacks_tenth else -10}"],
        f"many%return r=%{RESULT_REGISTERS[arch]}:s32": ["r=35"],
        "narrow $params": [f"on={OPTIMIZED_OUT if is_sparse else 'true'} wide={1 << 40}"],
        "make_big seed": ["seed=20"],
        "make_big%return $retval.words":
            ["words=(result's place unknown)" if in_registers else "words={20,21,22,23}"],
        "make_point x": ["x=6"],
        "make_point%return $retval": ["retval.x=6 retval.y=-6"],
        "state_name state": ["state=BUSY"],
        "state_name%return $retval": ['retval="busy"'],
        "halve%return $retval": [f"retval={FLOAT_REGISTER}"],
        "sum $vars": ["count=3 numbers=(not yet live) total=(not yet live)"],
        "bump n": ["n=1"],
        "with_regparm $params":
            ["a=30 b=4 c=34" if in_registers or is_optimized else "a=(in prologue) b=(in prologue) c=34"],
        f"{place_of('early is dead')} early first":
            [early],
        f"{place_of('among the locals')} constant before ahead wide later":
            [f"constant=-7 before=3 ahead={OPTIMIZED_OUT if lacks_ahead else 103} "
             f"wide={OPTIMIZED_OUT if is_sparse_arm else 3 * 0x100000001} "
             "later=" + (OPTIMIZED_OUT if is_optimized else "(not yet live)")],
        "cloned value factor wide":
            [re.compile(rf"value=({value}|\(optimized out\)) factor=12 wide=\(optimized out\)") if is_sparse
             else f"value={value} factor=12 wide={wide}" for value in (5, 6)],
        "private $params": [f"a={a} b=2 c=3 d=4" for a in (5, 6)],
    }


def differences(expected, hits):
    for index, (spec, wanted) in enumerate(expected.items()):
        got = hits[f"p{index}"]
        if len(got) != len(wanted):
            yield f"{spec}: {len(got)} hits, not {len(wanted)}"
        wrong = [(text, want) for text, want in zip(got, wanted)
                 if not (text == want if isinstance(want, str) else want.fullmatch(text))]
        if wrong:
            yield f"{spec}:\n   got {wrong[0][0]}\n  want {wrong[0][1]}"


def check(xanalyze, program, path, expected, *command):
    specs = [f"p{index}={spec}" for index, spec in enumerate(expected)]
    traced = xanalyze("trace", "--debug-dir", program.debug_dir, "-x", path, *specs, "--", *command)
    problems = list(differences(expected, hits_by_name(traced.stdout)))
    if problems:
        pytest.fail("\n".join(problems), pytrace=False)


@pytest.mark.parametrize("build", [pytest.param(build, marks=[pytest.mark.slow] * (number % 4 > 0))
                                   for number, build in enumerate(BUILDS)], ids=str)
def test_values(board, board_dir, compile, xanalyze, build):
    program, path, command = install(board, board_dir, compile, build)
    if build.flags:
        frames = run_tool(board.toolchain.tool("readelf"), "--debug-dump=frames", program.unstripped).decode()
        symbols = run_tool(board.toolchain.tool("nm"), program.unstripped).decode()
        start = re.search(r"(\w+) T handle$", symbols, re.M)[1]
        eh_frame, debug_frame = frames.split("Contents of the .debug_frame section")
        assert "FDE" in eh_frame and f"pc={start}" not in eh_frame and f"pc={start}" in debug_frame
    expected = expectations(build, board.arch)
    if build.link != "pie" and (board.arch, build) != ("riscv64", RISCV64_CLANG):
        # Linking matters only to addresses, and the kernel is slow to remove each probe.
        expected = {spec: hits for spec, hits in expected.items() if len(hits) == CALLS or "calls" in spec}
    check(xanalyze, program, path, expected, *command, CALLS)


@pytest.mark.parametrize("build", [b for b in BUILDS if b.link == "pie" and not b.flags], ids=str)
def test_every_instruction_gives_the_value_or_a_marker(board, board_dir, compile, xanalyze, build):
    """Prologues, epilogues and pushed arguments all move the frame under a variable."""
    program, path, command = install(board, board_dir, compile, build)
    specs = [f"{function}+{offset} $params" for function in ("short_lived", "many")
             for offset in offsets_in(board.toolchain, program.unstripped, function)]
    traced = xanalyze("trace", "--debug-dir", program.debug_dir, "-x", path, *specs, "--", *command)
    right = dict(n=1234, depth=1234, a=1, b=2, c=3, d=4, e=5, f=6, g=7, h=8, ninth=9, tenth=-10)
    numbers = re.findall(r" (\w+)=(-?\d+)", traced.stdout)
    assert [(name, number) for name, number in numbers if int(number) != right[name]] == []
    assert len(traced.stdout.splitlines()) == len(specs) < len(numbers)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_classes(board, board_dir, compile, xanalyze, compiler, level):
    program = compile("values_classes.cpp", compiler=compiler, flags=[level, "-fno-exceptions"])
    path = board.push(program, f"{board_dir}/classes")
    check(xanalyze, program, path, {
        "Link::send this->id packets this->name size peer.name mode common net::open_count Link::instances":
            ['id=2 packets=99 name="eth0" size=64 peer.name="peer" mode=Fast common=(in a virtual base) '
             "net::open_count=12 Link::instances=5"],
        # A class with a destructor is passed by its address, and that must not be shown as its member.
        "Link::send owner.handle":
            ["handle=3" if compiler == "clang" else re.compile(r"handle=(3|\(in prologue\))")],
    }, path)


SDT_BUILDS = [("gcc", "-O0", "pie"), ("gcc", "-O2", "no-pie"), ("gcc", "-O2", "pie"), ("clang", "-O2", "pie")]


@pytest.mark.parametrize("compiler, level, link", SDT_BUILDS)
def test_sdt_arguments(board, board_dir, compile, xanalyze, compiler, level, link):
    headers = next(board.toolchain.packages("systemtap-sdt-dev").rglob("sys/sdt.h")).parents[1]
    program = compile("values_markers.c", compiler=compiler, link=link, flags=[level, "-I", headers])
    path = board.push(program, f"{board_dir}/markers")
    is_split = board.arch == "x86_32" and level == "-O0"  # The note names one register of a pair.
    check(xanalyze, program, path, {
        "sdt_values:plain $arg1 arg2 text=$arg3:string $arg4": ['arg1=-1 arg2=200 text="marked" arg4=-5'],
        "sdt_values:stored":
            [f"arg1=-70000 arg2=-6 arg3={'(unsupported operand)' if is_split else -5000000000}"],
    }, path)


@pytest.mark.parametrize("argument, status, message, pointed_at", [
    ("numbr", 1, "did you mean number?", "numbr"),
    ("r->nmae->x", 1, "request has no member nmae", "nmae"),
    ("r.id", 1, "Use -> after a pointer", "id"),
    ("number->id", 1, "not a pointer or an array", "id"),
    ("r->grid[2]", 1, "the array has 2 elements", "[2]"),
    ("r->grid[x]", 2, "expected a constant index", "x]"),
    ("r->", 2, "expected a member's name", ""),
    ("number:u24", 2, "unknown type", "u24"),
    ("r->ratio:string", 1, "needs a pointer or an array", "string"),
    ("%r99", 1, "has no register %r99", "%r99"),
    ("$retval", 1, "needs a return probe", "$retval"),
    ("$params:u8", 2, "takes no name, member or type", "$params"),
    ("a=number a=label", 2, "already named a", "a=label"),
    ("r" + "->next" * 12 + "->id", 1, "follows too many pointers", None),
    (" ".join(f"r[{i}].id" for i in range(65)), 1, "too many values", None),
], ids=lambda value: str(value)[:20])
def test_a_bad_value_is_explained(tmp_path_factory, xanalyze, argument, status, message, pointed_at):
    compiler = Compiler("arm64", tmp_path_factory.getbasetemp() / "programs")
    program = compiler("values.c", "values_other.c", link="shared")
    error = xanalyze("probe", "-x", program.unstripped, "-D", f"handle {argument}", status=status).stderr
    assert message in error
    if pointed_at is not None:
        spec, caret = error.splitlines()[1:3]
        assert spec.ljust(len(caret))[caret.index("^"):].startswith(pointed_at or " ")


@pytest.mark.parametrize("version", [3, 4])
def test_a_library_finds_its_cpp_global_through_the_got(tmp_path, xanalyze, version):
    """The program may have its own copy. Before DWARF 4, another attribute holds the mangled name."""
    source = tmp_path / "counter.cpp"
    source.write_text('namespace net { int count = 1; }\nextern "C" int bump() { return ++net::count; }\n')
    library = Compiler("arm64", tmp_path / "programs")(source, link="shared", flags=[f"-gdwarf-{version}"])
    definition = xanalyze("probe", "-x", library.unstripped, "-D", "bump n=net::count").stdout
    assert re.search(r" n=\+0\(\+\d+\(%pc\)\):s32", definition), definition


@pytest.mark.slow
@pytest.mark.boards("riscv64")
class TestOnRiscv64:
    @pytest.mark.parametrize("build", RISCV64_BUILDS, ids=str)
    def test_values(self, board, board_dir, compile, xanalyze, build):
        test_values(board, board_dir, compile, xanalyze, build)

    @pytest.mark.parametrize("build", [b for b in BUILDS if b.link == "pie" and not b.flags], ids=str)
    def test_every_instruction(self, board, board_dir, compile, xanalyze, build):
        test_every_instruction_gives_the_value_or_a_marker(board, board_dir, compile, xanalyze, build)

    @pytest.mark.parametrize("compiler, level", [("gcc", "-O0"), ("clang", "-O2")])
    def test_classes(self, board, board_dir, compile, xanalyze, compiler, level):
        test_classes(board, board_dir, compile, xanalyze, compiler, level)

    @pytest.mark.parametrize("compiler, level, link", SDT_BUILDS)
    def test_sdt_arguments(self, board, board_dir, compile, xanalyze, compiler, level, link):
        test_sdt_arguments(board, board_dir, compile, xanalyze, compiler, level, link)
