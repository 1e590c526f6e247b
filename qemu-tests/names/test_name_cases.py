"""Names that profilers are known to get wrong."""

import json
import os
import re
import shlex

import pytest

from boards.compiler import PROGRAMS, Compiler
from boards.process import run_tool
from boards.recording import folded, info
from boards.runner import Xanalyze
from boards.stacks import count
from boards.toolchain import toolchain
from test_source_lines import ARCHES, our_frames
from xrec.reader import records

# Whether lld links it, the program's kind, and the library's flags.
LINKS = {
    "ld-pie": (False, "pie", []),
    "ld-fixed-based": (False, "no-pie", ["-Wl,-Ttext-segment=0x200000"]),
    "lld-pie": (True, "pie", []),
    "lld-fixed-based": (True, "no-pie", ["-Wl,--image-base=0x200000"]),
}
ODD_FUNCTION = b"a b;<i>\x1b[2J\xff\n"
ODD_FOLDER = "odd; \x1b[2J \"place\""


def push_linked(board, compile, folder, name):
    lld, link, library_flags = LINKS[name]
    flags = ["-fno-toplevel-reorder", "-fasynchronous-unwind-tables"]
    library = compile("linked.c", link="shared", lld=lld, name=f"lib{name}.so",
                      flags=[*flags, "-DLIBRARY", *library_flags])
    program = compile("linked.c", link=link, lld=lld, name=name,
                      flags=[*flags, library.unstripped, "-Wl,-rpath,$ORIGIN"])
    board.push(library, f"{folder}/{library.name}")
    return board.push(program, f"{folder}/{name}"), [library.debug_dir, program.debug_dir]


@pytest.fixture(scope="module")
def recorded(board, compile, tmp_path_factory):
    """One recording of every program, which is read after they have left the board."""
    folder, scratch = f"/tmp/{ODD_FOLDER}", tmp_path_factory.mktemp("named")
    commands, debug_dirs = [], [scratch]
    for name in LINKS:
        remote, folders = push_linked(board, compile, "/tmp/linked", name)
        commands.append([remote])
        debug_dirs += folders
    named = compile("named.cpp", flags=["-fasynchronous-unwind-tables"])
    run_tool(board.toolchain.tool("objcopy"), f"--redefine-sym=odd_name={os.fsdecode(ODD_FUNCTION)}",
             named.unstripped, scratch / "named")
    commands.append([board.push(named, f"{folder}/named")])
    jit = compile("jit.c")
    commands += [[board.push(jit, "/tmp/linked/jit")], [board.push(jit, "/tmp/linked/jit-apart"), "apart"]]
    with Xanalyze(tmp_path_factory.mktemp("names"), board) as xanalyze:
        xanalyze("record", *(f"--debug-dir={folder}" for folder in debug_dirs),
                 "--", "sh", "-ec", "\n".join(map(shlex.join, commands)))
        board.run(["rm", "-r", folder, "/tmp/linked"])
        yield xanalyze


def hot_paths(xanalyze, comm, *args):
    """From main or a thread's function, the stacks of samples in the programs' own loops."""
    stacks = folded(xanalyze, "--comm", comm, *args)
    found = (re.fullmatch(r".*?;((main|in_thread)(;.*)?)", stack) for stack in stacks)
    return {match[1] for match in found if match}


@pytest.mark.every_arch
@pytest.mark.parametrize("link", LINKS)
def test_every_way_of_linking_gives_the_same_names(recorded, link):
    """Also: the public alias wins, a symbol with no size has its code, and markers are never shown."""
    paths = hot_paths(recorded, link)
    assert {path for path in paths if path.endswith(";burn")} == {
        "main;open_door;burn", "main;sizeless;burn", "main;both_ways;burn",
        "main;recurse;step;recurse;step;recurse;step;burn"}
    assert [path for path in paths if re.search(r"\$|_door_|;door", path)] == []


@pytest.mark.every_arch
def test_no_inline_leaves_physical_frames(recorded):
    paths = hot_paths(recorded, "ld-pie", "--no-inline")
    assert paths >= {"main", "main;open_door", "main;sizeless", "main;both_ways",
                     "main;recurse;recurse;recurse"}
    for command in "script", "report":
        assert "burn" in recorded(command).stdout
        assert not re.search(r"burn|\bstep\b|inlined", recorded(command, "--no-inline").stdout)
    assert info(recorded, "--no-inline") == info(recorded)


@pytest.mark.parametrize("function", ["both_ways", "burn", "step", "recurse"])
def test_copies_add_up_and_recursion_counts_once(recorded, function):
    stacks = folded(recorded, "--comm", "ld-pie")
    report = recorded("report", "--comm", "ld-pie", "--weight", "samples").stdout
    rows = [row for line in report.splitlines() if (row := line.split())[-2:] == ["ld-pie", function]]
    own = {stack: samples for stack, samples in stacks.items() if ";open_door" not in stack}
    total = count(own, f".*;{function}(;.*)?")
    assert total and [row[1:3] for row in rows] == [
        [f"{100 * total / sum(stacks.values()):.2f}%", str(count(own, f".*;{function}"))]]


@pytest.mark.every_arch
def test_script_marks_inlined_frames_and_gives_their_lines(recorded):
    source = (PROGRAMS / "linked.c").read_text().splitlines()
    hot, inner, outer = (next(number for number, line in enumerate(source, 1) if words in line)
                         for words in ("hot line", "inner call", "outer call"))
    place = r" \(/tmp/linked/ld-pie\)"
    assert re.search(rf"\n\t +(\w+) burn(\+0x\w+) \(inlined\)\n\t +\1 both_ways\2 \(inlined\)"
                     rf"\n\t +\1 main\2{place}\n", recorded("script", "--comm", "ld-pie").stdout)
    text = recorded("script", "--comm", "ld-pie", "-F", "sym,dso,srcline").stdout
    start = rf"\n\t burn\n  linked.c:({hot - 1}|{hot}) \(inlined\)\n\t both_ways"
    end = rf"\n\t main{place}\n  linked.c:"
    assert re.search(rf"{start}\n  linked.c:{inner} \(inlined\){end}{outer}\n", text)
    assert re.search(rf"{start}{place}\n  linked.c:{inner}{end}{outer + 1}\n", text)
    assert re.search(rf"\n\t _start{place}\n  \?\?:0\n", text)


@pytest.mark.every_arch
@pytest.mark.parametrize("name", [
    "geo::Box<unsigned long, 3>::operator<<",
    "geo::Box<unsigned long, 3>::operator()",
    "(anonymous namespace)::Hidden::work",
    "codec::Frame<T>::decode",
    "codec::frame::encode::<u8>",
    "_Znot_mangled",
], ids=["template", "inlined", "anonymous", "rust-legacy", "rust-v0", "not-mangled"])
def test_names_are_demangled(recorded, name):
    assert f"main;{name};burn" in hot_paths(recorded, "named")
    assert f"  {name}\n" in recorded("report", "--comm", "named").stdout
    assert re.search(rf" {re.escape(name)}(\.isra\.0)?\+0x", recorded("script", "--comm", "named").stdout)


THREAD, FUNCTION = r"[net 0]; <b>\x1b\xff", r"a b;<i>\x1b[2J\xff\x0a"
PATH = r'/tmp/odd; \x1b[2J "place"/named'


@pytest.mark.every_arch
@pytest.mark.parametrize("command, texts", [
    ("report", [FUNCTION]),
    ("script -F +srcline --show-task-events", [THREAD, FUNCTION, PATH]),
    ("export --format folded", [THREAD.replace(";", r"\x3b"), FUNCTION.replace(";", r"\x3b")]),
    ("info", [PATH]),
    ("info --json", [json.dumps(PATH)]),
], ids=["report", "script", "folded", "info", "json"])
def test_odd_names_are_whole_and_harmless(recorded, command, texts):
    output = recorded(*command.split()).stdout_bytes.decode()
    assert [text for text in texts if text not in output] == []
    assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", output)


@pytest.mark.every_arch
def test_odd_names_leave_totals_alone(recorded):
    rows = [line.split() for line in recorded("report").stdout.splitlines() if line[0] != "#"]
    assert (info(recorded)["samples"] == sum(folded(recorded).values()) == sum(int(row[2]) for row in rows)
            == recorded("script").stdout.count("\n\n"))


@pytest.mark.every_arch
@pytest.mark.parametrize("comm", ["jit", "jit-apart"])
def test_generated_code_has_its_maps_names(recorded, comm):
    text = recorded("script", "--comm", comm, "-F", "pid,ip,sym,dso").stdout
    found = re.findall(r"^ *(\d+) \n\t +(\w+) (.*) \((/tmp/perf-\d+\.map|//anon)\)$", text, re.MULTILINE)
    assert {(int(address, 16) % 4096 // 256, name, file.replace(pid, "PID"))
            for pid, address, name, file in found} == {
        (0, "first", "/tmp/perf-PID.map"), (1, "LazyCompile:*tick; app.js:7", "/tmp/perf-PID.map"),
        (2, "jit::later", "/tmp/perf-PID.map"), (3, "[generated code]", "//anon")}
    announced = b"".join(fields.data for _, fields in records((recorded.cwd / "profile.xrec").read_bytes()))
    assert b"first\0" in announced and b"never_run" not in announced


@pytest.mark.every_arch
@pytest.mark.slow
def test_a_kernel_modules_frames_have_its_name(board, board_dir, xanalyze):
    board.run(f"cd {board_dir} && mkdir lower upper work merged && "
              "mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work overlay merged")
    try:
        xanalyze("record", "--", "dd", "if=/dev/zero", f"of={board_dir}/merged/file", "bs=16", "count=20000")
    finally:
        board.run(f"umount {board_dir}/merged")
    symbols = {name: int(address, 16) & ~1 for address, _, name, _ in
               map(str.split, board.run(r"grep '\[overlay]' /proc/kallsyms").stdout.splitlines())}
    frames = re.findall(r"(\w+) (\S+)\+0x(\w+) \(\[overlay]\)", xanalyze("script").stdout)
    assert "ovl_write_iter" in {name for _, name, _ in frames}
    assert [name for address, name, offset in frames
            if int(address, 16) - int(offset, 16) != symbols[name]] == []
    assert count(folded(xanalyze), r".*;vfs_write_\[k];(.*;)?ovl_write_iter_\[k].*")


X86 = ("x86_32", "x86_64")
LD, LLD, BOTH = [False], [True], [False, True]
# A name, the architectures, the linkers, the kind of file, and the flags.
PLT_CASES = [
    ("pie", ARCHES, BOTH, "pie", []),
    ("fixed", ARCHES, BOTH, "no-pie", []),
    ("library-now", ARCHES, BOTH, "shared", ["-Wl,-z,now"]),
    ("static", ARCHES, BOTH, "static", []),
    ("far", ["arm32"], LD, "pie", ["-Wl,--long-plt"]),
    ("far", ["arm32"], LLD, "pie", ["-Wl,--section-start=.got.plt=0x20000000"]),
    ("bti", ["arm64"], BOTH, "no-pie", ["-mbranch-protection=standard", "-Wl,-z,force-bti,-z,pac-plt"]),
    ("ibt", X86, LD, "pie", ["-fcf-protection", "-Wl,-z,ibtplt"]),
    ("ibt", X86, LLD, "pie", ["-fcf-protection", "-Wl,-z,force-ibt"]),
]


@pytest.mark.parametrize("arch, lld, link, flags", [
    pytest.param(arch, lld, link, flags, id=f"{arch}-{'lld' if lld else 'ld'}-{name}")
    for name, arches, linkers, link, flags in PLT_CASES for arch in arches for lld in linkers])
def test_a_plt_entry_is_named_after_its_function(tmp_path, arch, lld, link, flags):
    """The truth is where each caller's call goes."""
    file = Compiler(arch, tmp_path)("stubs.c", lld=lld, link=link, flags=flags).unstripped
    targets = {}
    for name in ["chosen_at_load", *["puts", "getuid", "getppid"] * (link != "static")]:
        code = run_tool(toolchain(arch).tool("objdump"), f"--disassemble=calls_{name}", file).decode()
        callees = re.findall(r"\t(?:call|blx?|jalr?)\s+(?:ra,|\S+ # )?(\w+) <", code)
        targets[f"{name}@plt"] = int(callees[-1], 16)
    for distance in 0, 5:
        found = our_frames([address + distance for address in targets.values()], file)
        assert [frames[0].name for frames in found] == list(targets)


def test_an_export_with_no_size_lends_no_name_in_a_stripped_file(tmp_path):
    """On arm32 there is no CFI to tell where _start ends and the static functions after it begin."""
    program = Compiler("arm32", tmp_path)("traced.c", flags=["-O0", "-rdynamic"])
    symbols = run_tool(toolchain("arm32").tool("nm"), program.unstripped).decode()
    start, hidden = (int(re.search(rf"^(\w+) . {name}$", symbols, re.M)[1], 16) & ~1
                     for name in ("_start", "call_weak_fn"))
    names = [frames[0].name for frames in our_frames([start, hidden], program.stripped)]
    assert names[0] == "_start" and names[1].startswith("[")
