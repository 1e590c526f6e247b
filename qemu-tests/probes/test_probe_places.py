"""Where probes go, and where they may not. Only the counts of hits need a board."""

import re
import shutil
import subprocess
from collections import Counter

import pytest

from boards.compiler import PROGRAMS, Compiler, line_of
from boards.elf import debug_file, instructions
from boards.process import DEADLINE, REPOSITORY, run_tool
from boards.toolchain import toolchain

ARCHES = ("arm64", "x86_32")
COMPILERS = ("gcc", "clang")


@pytest.fixture(scope="module", params=ARCHES)
def tools(request):
    return toolchain(request.param)


@pytest.fixture(scope="module")
def build(tools, tmp_path_factory):
    return Compiler(tools.arch, tmp_path_factory.getbasetemp() / "programs")


def libc_of(tools):
    """Debian's libc, and the folder of its debug file."""
    return (next(tools.packages("libc6").rglob("libc.so.6")),
            tools.packages("libc6-dbg") / "usr/lib/debug/.build-id")


def offsets(text):
    return [int(offset, 16) for offset in re.findall(r"^[pr]:\S+ \S+:(0x[0-9a-f]+)", text, re.MULTILINE)]


def places(xanalyze, elf, spec, *options):
    return offsets(xanalyze("probe", "-x", elf, *options, "-D", spec).stdout)


def refusal(xanalyze, elf, spec, *options):
    result = xanalyze("probe", "-x", elf, *options, "-D", spec, status=1)
    assert not result.stdout
    return result.stderr


def functions(tools, elf, *options):
    """The address and size of each function symbol, by nm."""
    rows = [line.split() for line in run_tool(tools.tool("nm"), "-S", *options, elf).decode().splitlines()]
    return {row[3]: (int(row[0], 16), int(row[1], 16)) for row in rows if len(row) == 4 and row[2] in "TtWi"}


X86_REFUSED = re.compile(r"(lock|notrack|[cdes]s|int[13o]?|iret|hlt|cli|sti|(rep )?(in|out)(s[bwl]?)?)( |$)"
                         r"|pop +%[des]s$|mov .*,%ss$"
                         r"|(?!(rep\w* )?(movs|stos|scas|cmps|lods|xlat)).*%[cdes]s:"
                         r"|j\w+,p[nt]")


def test_accepted_offsets_are_the_instructions_of_i386_libc(tmp_path):
    tools = toolchain("x86_32")
    libc = libc_of(tools)[0]
    debug = debug_file(libc, tools.packages("libc6-dbg"))
    extents = set(functions(tools, debug).values())
    code = instructions(tools, libc)
    starts = {address for start, size in extents for address in range(start, start + size) if address in code}
    refused = {address for address in starts if X86_REFUSED.match(code[address])}

    listed = run_tool("env", f"XDG_CACHE_HOME={tmp_path}", REPOSITORY / "build/tools/probe_offsets", libc,
                      debug.parent,
                      stdin="".join(f"{start:x} {size:x}\n" for start, size in sorted(extents)).encode())
    accepted = {int(line, 16) for line in listed.split()}
    print(f"{len(extents)} functions, {len(starts)} instructions, {len(refused)} refused")
    assert len(starts) > 300_000 and len(refused) > 500
    assert {hex(address): code.get(address) for address in accepted ^ (starts - refused)} == {}


# Where perf probes more than we do: what objdump calls the extra place, and why it is left out.
PART = (r"split\.part\.0", "a call reaches the .part through an entry, so it would count twice")
STUB = (r"\w+@plt", "libc's own calls pass this stub on their way to the function, so they would count twice")
NO_STUB = (r"\S+@plt(-0x\w+)?|\.plt", "perf aims at the stub, as above; 6.1 lands in the header of .plt")
OLD_VERSION = (r"\w*fopen@GLIBC_2\.0",
               "a name without a version means the default one, as it does to the linker")
PERF_DIFFERENCES = {
    "arm64": {"split": PART, "split@copies.c": PART, "malloc": STUB, "calloc": STUB, "free": STUB},
    "x86_32": {"split": PART, "split@copies.c": PART, "calloc": NO_STUB, "fopen": OLD_VERSION},
}
# Where we may probe more: GCC 14 copies the start of an inlined call, and perf sees only the first. Each
# has the line that such a copy starts with. test_hits_equal_the_calls_in_the_source shows that they count.
SECOND_ENTRIES = {"split": "split:2", "split@copies.c": "split:2"}


def test_offsets_equal_perfs(tools, build, xanalyze, tmp_path):
    program = build("copies.c").unstripped
    libc = libc_of(tools)[0]
    main = functions(tools, program)["main"][0]
    specs = [(program, name + suffix)
             for name in ("main", "split", "unlikely", "step_one", "step_two", "complain")
             for suffix in ("", "%return", "@copies.c")]
    specs += [(program, spec) for spec in ("inlined", "cloned", "scalar", "recursive", "step_*")]
    specs += [(program, f"main+{address - main}") for address, code in instructions(tools, program).items()
              if 0 < address - main < 64 and not X86_REFUSED.match(code)]
    specs += [(program, f"copies.c:{line_of('copies.c', text)}")
              for text in ("LINE odd", "LINE looped", "COUNT(cloned)", "COUNT(unlikely)", "complain(value)",
                           "by_pointer(i)")]
    specs += [(program, spec)
              for spec in ("step_one:2", "step_one:5", "unlikely:3", "step_two:2", "unlikely:7")]
    specs += [(libc, name)
              for name in ("malloc", "free", "calloc", "getenv", "qsort", "puts", "strtol", "fopen",
                           "opendir", "snprintf", "bsearch", "atoi%return", "strdup%return")]
    equal, different = 0, set()
    for elf, spec in specs:
        perf = subprocess.run(["perf", "--buildid-dir", tmp_path, "probe", "-x", elf, "-D", spec], text=True,
                              capture_output=True, timeout=DEADLINE, env=xanalyze.env)
        ours, theirs = set(places(xanalyze, elf, spec)), set(offsets(perf.stdout))
        if spec in SECOND_ENTRIES:
            ours -= set(places(xanalyze, elf, SECOND_ENTRIES[spec])) - theirs
        equal += ours == theirs
        if perf.returncode == 0 and ours != theirs:
            different.add(spec)
            assert spec in PERF_DIFFERENCES[tools.arch] and ours < theirs, (spec, ours, theirs)
            label, _ = PERF_DIFFERENCES[tools.arch][spec]
            [extra] = theirs - ours
            text = run_tool(tools.tool("objdump"), "-d", f"--start-address={extra}",
                            f"--stop-address={extra + 16}", elf)
            assert re.search(f"{extra:x} <({label})[+>]", text.decode())
    print(f"of {len(specs)} specs, {equal} equal and {len(different)} different")
    assert different == set(PERF_DIFFERENCES[tools.arch])
    assert equal >= 50


def test_definitions(tools, build, xanalyze):
    program = build("copies.c").unstripped
    address = functions(tools, program)["step_one"][0]
    lines = xanalyze("probe", "-x", program, "-D", "step_one", "-D", "step_one%return", "-D",
                     f"step_one={address:#x}",
                     "-D", "n=step_one+0 value").stdout.splitlines()
    assert lines[:3] == [f"p:xanalyze/step_one {program}:{address:#x}",
                         f"r:xanalyze/step_one__return {program}:{address:#x}",
                         f"p:xanalyze/step_one_1 {program}:{address:#x}"]
    assert lines[3].startswith(f"p:xanalyze/n {program}:{address:#x} value=")


def test_entry_is_before_the_prologue(tools, build, xanalyze):
    program = build("copies.c", flags=["-O0"]).unstripped
    assert places(xanalyze, program, "cloned value") == [functions(tools, program)["cloned"][0]]


@pytest.mark.parametrize("flags", [[], ["-flto"], ["-gdwarf-4"],
                                   ["-ffunction-sections", "-Wl,--gc-sections"]], ids=str)
def test_clones_count_and_fragments_do_not(tools, build, xanalyze, flags):
    program = build("copies.c", flags=["-freorder-blocks-and-partition", *flags]).unstripped
    symbols = {name: address for name, (address, _) in functions(tools, program).items()}
    clones = {name: address for name, address in symbols.items() if re.search(r"\.(constprop|isra)", name)}
    fragments = {name: address for name, address in symbols.items() if re.search(r"\.(part|cold)", name)}
    assert clones and fragments
    for name, address in clones.items():
        assert address in places(xanalyze, program, name.split(".")[0])
    for name, address in fragments.items():
        assert address not in places(xanalyze, program, name.split(".")[0]) + places(xanalyze, program, "*")
        assert places(xanalyze, program, name) == [address]
        if name.endswith(".cold"):
            assert "must be at a function's entry" in refusal(xanalyze, program, f"{name}%return", "--force")
    assert len(places(xanalyze, program, "inlined")) == 3
    assert "2 inlined copies" in xanalyze("probe", "-x", program, "-D", "inlined%return").stderr


@pytest.mark.parametrize("compiler", COMPILERS)
def test_discarded_code_has_no_places(build, xanalyze, compiler):
    """The linker leaves its DWARF at address 0, from where it reaches over the code that is kept."""
    flags = ["-ffunction-sections", "-Wl,--gc-sections"]
    program = build("awkward.c", compiler=compiler, flags=flags).unstripped
    assert "no function" in refusal(xanalyze, program, "unused")
    assert "no function" in refusal(xanalyze, program, "store")
    for text in ("LINE unused", "LINE store"):
        assert "has no code" in refusal(xanalyze, program, f"awkward.c:{line_of('awkward.c', text)}")
    assert len(places(xanalyze, program, "main:2")) == 1


def test_ifunc(tools, xanalyze):
    libc, debug_dir = libc_of(tools)
    assert "memcpy is an ifunc" in refusal(xanalyze, libc, "memcpy")
    implementation = re.search(r"such as (__memcpy_\w+)",
                               refusal(xanalyze, libc, "memcpy", "--debug-dir", debug_dir))[1]
    assert len(places(xanalyze, libc, implementation, "--debug-dir", debug_dir)) == 1


@pytest.mark.parametrize("with_debug_file", [False, True])
def test_default_version_is_probed(tools, xanalyze, with_debug_file):
    libc, debug_dir = libc_of(tools)
    options = ["--debug-dir", debug_dir] if with_debug_file else []
    name = {"arm64": "glob", "x86_32": "fopen"}[tools.arch]
    versions = {symbol: address for symbol, (address, _) in functions(tools, libc, "-D").items()
                if symbol.startswith(f"{name}@")}
    assert len(set(versions.values())) == 2
    for symbol, address in versions.items():
        assert places(xanalyze, libc, symbol, *options) == [address]
        assert (places(xanalyze, libc, name, *options) == [address]) == ("@@" in symbol)
    everything = places(xanalyze, libc, "*open*", *options)
    assert len(everything) == len(set(everything)) > 10


def test_debug_file_apart(tools, build, xanalyze, tmp_path):
    program = build("copies.c", link="no-pie")
    root, debug = tmp_path / "root", tmp_path / "debug"
    (root / "bin").mkdir(parents=True)
    debug.mkdir()
    shutil.copy(program.stripped, root / "bin/true")
    run_tool(tools.tool("objcopy"), "--only-keep-debug", program.unstripped, debug / "any.debug")
    assert "--debug-dir" in refusal(xanalyze, "/bin/true", "step_one", "--sysroot", root)
    assert "has no code" in refusal(xanalyze, debug / "any.debug", "step_one")

    listing = run_tool(tools.tool("objdump"), "-dF", program.unstripped).decode()
    address, offset = re.search(r"(\w+) <step_one> \(File Offset: (\w+)\):", listing).groups()
    assert int(address, 16) != int(offset, 16)
    assert places(xanalyze, program.stripped, f"0x{address}") == [int(offset, 16)]
    result = xanalyze("probe", "-x", "/bin/true", "--sysroot", root, "--debug-dir", debug, "-D", "step_one")
    assert result.stdout == f"p:xanalyze/step_one /bin/true:{offset}\n"


def test_only_dynamic_symbols(tools, build, xanalyze):
    library = build("copies.c", link="shared")
    assert places(xanalyze, library.stripped,
                  "unlikely") == [functions(tools, library.unstripped)["unlikely"][0]]
    assert "no DWARF" in refusal(xanalyze, library.stripped, "unlikely:2")
    assert "no DWARF" in refusal(xanalyze, library.stripped, "copies.c:20")


@pytest.mark.parametrize("link", ["pie", "static"])
def test_return_probes_and_exceptions(tools, build, xanalyze, link):
    program = build("shapes.cpp", link=link)
    address = functions(tools, program.unstripped)["_ZN3geo5scaleEi"][0]
    assert "C++ exceptions" in refusal(xanalyze, program.stripped, f"{address:#x}%return")
    assert "C++ exceptions" in refusal(xanalyze, program.unstripped, "geo::scale(int)%return")
    assert (places(xanalyze, program.unstripped, "geo::scale(int)%return", "--force")
            == places(xanalyze, program.unstripped, "geo::scale(int)"))


def test_return_probes_in_go(tools, xanalyze):
    program = tools.packages("shfmt") / "usr/bin/shfmt"
    assert "is Go code" in refusal(xanalyze, program, "main.main%return")
    assert "no function main.mian" in refusal(xanalyze, program, "main.mian%return", "--force")


def test_functions_that_do_not_return_as_others_do(tools, build, xanalyze):
    program = build("awkward.c", link="static").unstripped
    for name, reason in [("_setjmp", "returns twice"), ("vfork", "returns twice"),
                         ("dlsym", "uses its return address")]:
        assert reason in refusal(xanalyze, libc_of(tools)[0], f"{name}%return")
    assert "never called" in refusal(xanalyze, program, "_start%return", "--force")
    assert places(xanalyze, program, "_start") and places(xanalyze, program, "bump%return")


def test_harmful_offsets(tools, build, xanalyze):
    flags = ["-mno-outline-atomics"] if tools.arch == "arm64" else []
    program = build("awkward.c", flags=flags).unstripped
    start, size = functions(tools, program)["bump"]
    code = {address - start: text for address, text in instructions(tools, program).items()
            if 0 <= address - start < size}
    valid = list(code)
    atomic = [i for i, offset in enumerate(valid) if re.match(r"lock|lda?xr|stl?xr", code[offset])]
    nearest = f"places are bump+{valid[atomic[0] - 1]} and bump+{valid[atomic[-1] + 1]}\n"

    message = refusal(xanalyze, program, "bump+1", "--force")
    assert "inside an instruction" in message and f"places are bump+0 and bump+{valid[1]}\n" in message
    assert "inside an instruction" in refusal(xanalyze, program, f"{start + 1:#x}")
    message = refusal(xanalyze, program, f"bump+{size}")
    assert f"past the function's end. The nearest valid place is bump+{valid[-1]}\n" in message
    assert "past the function's end" in refusal(xanalyze, program, f"bump+{2**64 - 1}")
    assert "not in the code" in refusal(xanalyze, program, "0xfffffff0")
    assert f"the kernel cannot probe. The nearest valid {nearest}" in refusal(xanalyze, program,
                                                                              f"bump+{valid[atomic[0]]}")
    if tools.arch == "arm64":
        message = refusal(xanalyze, program, f"bump+{valid[atomic[0] + 1]}", "--force")
        assert "between an exclusive load and its store" in message and nearest in message


def test_marker_moves_with_its_base(tools, build, xanalyze, tmp_path):
    program = build("marked.c", flags=tools.sdt_flags()).stripped
    notes = run_tool(tools.tool("readelf"), "-n", program).decode()
    fields = re.search(r"Name: sale\s+Location: (\w+), Base: (\w+), Semaphore: (\w+)", notes).groups()
    section = re.search(r"\.probes +PROGBITS +(\w+) (\w+)",
                        run_tool(tools.tool("readelf"), "-SW", program).decode())
    semaphore = int(fields[2], 16) - int(section[1], 16) + int(section[2], 16)

    def packed(shift):
        return b"".join((int(field, 16) + shift).to_bytes(len(field) // 2 - 1, "little") for field in fields)

    moved = tmp_path / "moved"
    assert packed(0) in program.read_bytes()
    moved.write_bytes(program.read_bytes().replace(packed(0), packed(0x10000)))
    for elf in (program, moved):
        line = xanalyze("probe", "-x", elf, "-D", "sdt_shop:sale").stdout
        assert line.startswith(f"p:xanalyze/sale {elf}:{int(fields[0], 16):#x}({semaphore:#x}) ")
    assert "did you mean sdt_shop:sale" in refusal(xanalyze, program, "sdt_shop:sail")
    assert xanalyze("probe", "-x", program, "-F", "sdt_*").stdout == "sdt_shop:open\nsdt_shop:sale\n"


@pytest.mark.parametrize("compiler", COMPILERS)
def test_listings(build, xanalyze, compiler):
    program = build("copies.c", compiler=compiler).unstripped
    assert xanalyze("probe", "-x", program, "-F", "step_*").stdout == "step_one\nstep_two\n"
    names = xanalyze("probe", "-x", program, "-F").stdout.split()
    assert {"main", "inlined", "cloned"} <= set(names) and not [name for name in names if ".part" in name]
    shapes = build("shapes.cpp", compiler=compiler).unstripped
    assert xanalyze("probe", "-x", shapes, "-F",
                    "geo::twice").stdout == "geo::twice<char>(char)\ngeo::twice<int>(int)\n"

    title, *lines = xanalyze("probe", "-x", program, "-L", "step_one").stdout.splitlines()
    assert title == f"<step_one@{PROGRAMS}/copies.c:{line_of('copies.c', 'void step_one')}>"
    assert lines[4].split()[:2] == ["4", "COUNT(looped);"]
    for number, line in enumerate(lines):
        result = xanalyze("probe", "-x", program, "-D", f"step_one:{number}", status=None)
        assert (result.returncode == 0) == (line[:7].strip() == str(number))
    assert "int value" in xanalyze("probe", "-x", program, "-V", "step_one").stdout


def test_mistakes_are_explained(build, xanalyze):
    program = build("copies.c").unstripped
    blank = line_of("copies.c", "void step_two") - 1
    for spec, message in [("step_on", "did you mean step_one"), ("Recursiv", "did you mean recursive?"),
                          ("copis.c:20", "did you mean copies.c?"),
                          ("split@other.c", "copies.c, and has no file"),
                          (f"copies.c:{blank}", f"and copies.c:{blank + 2}\n"), ("step_*+4", "means 2"),
                          ("step_two:30", "The nearest that has is step_two:")]:
        assert message in refusal(xanalyze, program, spec)
    assert "geo::scale(int)" in refusal(xanalyze, build("shapes.cpp").unstripped, "geo::scale(long)")
    result = xanalyze("probe", "-x", program, "-D", "main", "-D", "split+x", status=2)
    assert "  split+x\n        ^ column 7\n" in result.stderr and not result.stdout
    assert "not an ELF file" in refusal(xanalyze, PROGRAMS / "copies.c", "main")
    assert "give one of" in xanalyze("probe", "-x", program, status=2).stderr


def count_hits(xanalyze, board, board_dir, program, specs):
    """The hits of each named spec, and what the program printed."""
    remote = board.push(program, f"{board_dir}/{program.name}")
    result = xanalyze("trace", "-x", remote, "--debug-dir", program.debug_dir,
                      *(f"hit_{name}={spec}" for name, spec in specs.items()), "--", remote)
    return Counter(re.findall(r"\bhit_([a-z_]+)\b", result.stdout)), result.stdout + result.stderr


@pytest.mark.parametrize("compiler, flags", [("gcc", ["-freorder-blocks-and-partition"]), ("gcc", ["-O0"]),
                                             ("clang", [])], ids=str)
def test_hits_equal_the_calls_in_the_source(board, board_dir, compile, xanalyze, compiler, flags):
    specs = {name: name for name in ("inlined", "cloned", "scalar", "split", "unlikely", "recursive")}
    specs |= {"odd": f"copies.c:{line_of('copies.c', 'LINE odd')}", "looped": "step_one:4", "steps": "step_*"}
    hits, output = count_hits(xanalyze, board, board_dir,
                              compile("copies.c", compiler=compiler, flags=flags), specs)
    calls = {name: int(count) for name, count in re.findall(r"count (\w+) (\d+)", output)}
    calls["steps"] = calls.pop("step_one") + calls.pop("step_two")
    assert hits == calls


@pytest.mark.parametrize("compiler", COMPILERS)
def test_cpp_names(board, board_dir, compile, xanalyze, compiler):
    rows = {"destructor": ("geo::Shape::~Shape", 1), "method": ("Shape::area() const", 2),
            "plus": ("geo::Shape::operator+", 3), "call": ("operator()(char const*)", 4),
            "less": ("Shape::operator<", 5), "mangled": ("_ZN3geo5scaleEi", 6),
            "overload": ("geo::scale(unsigned long, char const*)", 7), "overloads": ("geo::scale", 6 + 7),
            "instance": ("geo::twice<int>", 8), "template": ("twice", 8 + 9), "hidden": ("geo::hidden", 10),
            "global": ("scale", 11)}
    hits, _ = count_hits(xanalyze, board, board_dir, compile("shapes.cpp", compiler=compiler),
                         {name: spec for name, (spec, _) in rows.items()})
    assert hits == {name: count for name, (_, count) in rows.items()}


def test_marker_with_a_semaphore(board, board_dir, compile, xanalyze):
    program = compile("marked.c", flags=board.toolchain.sdt_flags())
    hits, output = count_hits(xanalyze, board, board_dir, program,
                              {"sale": "sdt_shop:sale", "open": "sdt_shop:open"})
    assert hits == {"sale": 20, "open": 2} and "reached 20" in output
    assert board.run([f"{board_dir}/marked"]).stdout == "reached 0\n"


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.slow
def test_reading_only_the_units_that_name_a_function_changes_nothing(tools, xanalyze, compiler):
    """A glob has all units read. Each has its own functions, and inlined copies of shared ones."""
    elf = xanalyze.cwd / "app"
    source = """template <class T> inline T twice(T x) { asm volatile("nop"); return x + x; }
        inline __attribute__((always_inline)) int up(int x) { asm volatile("nop"); return x + 1; }
        inline __attribute__((always_inline)) int set_up(int x) { asm volatile("nop; nop"); return x + 2; }
        namespace { struct Box { __attribute__((noinline)) int get(int x) { return x * NUMBER; } }; }
        int use_NUMBER(int x) { return BODY + Box().get(x); }"""
    bodies = ("twice(x) + set_up(x)", "up(x)", "twice(1.5 * x) + up(x)")
    for number, body in enumerate(bodies, 3):
        text = source.replace("NUMBER", str(number)).replace("BODY", body)
        (xanalyze.cwd / f"unit{number}.cpp").write_text(text)
    driver = [tools.tool("g++")] if compiler == "gcc" else ["clang++", f"--target={tools.triplet}"]
    run_tool(*driver, "-O2", "-g", "-shared", "-fPIC", "-nostdlib", *xanalyze.cwd.glob("*.cpp"), "-o", elf)
    for name, count in ("up", 2), ("set_up", 1), ("twice", 2), ("twice<int>", 1), ("Box::get", 3):
        alone = places(xanalyze, elf, name)
        after_glob = places(xanalyze, elf, name, "-D", "use_[3]")[1:]
        assert alone == after_glob and len(alone) == count, name
