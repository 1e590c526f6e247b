"""What only arm32 has: two instruction sets, EXIDX, and programs that run on an arm64 kernel."""

import re
import struct

import pytest

from boards import image
from boards.catalog import BOARDS
from boards.process import run_tool
from boards.recording import folded
from boards.stacks import START, address_stacks, check_agreement, count
from boards.toolchain import toolchain

on_arm32 = pytest.mark.boards("arm32")

CHAIN = r"top(;mid(;leaf)?)?"
IN_CHAIN = r".*;(top|mid|leaf)"
TABLES = ["-funwind-tables"]
PT_ARM_EXIDX = 0x70000001


def assert_whole(stacks, *callers):
    """Every sample in the chain has one of these sets of callers, and each set is seen."""
    patterns = [rf"[^;]+;(?!\[cut){above};{CHAIN}" for above in callers]
    assert not [stack for stack in stacks if re.fullmatch(IN_CHAIN, stack)
                and not any(re.fullmatch(pattern, stack) for pattern in patterns)]
    assert all(count(stacks, pattern) for pattern in patterns), stacks


def sections(program):
    return run_tool("readelf", "--wide", "--section-headers", program.unstripped).decode()


def has_exidx_rule(program, function):
    text = run_tool(toolchain("arm32").tool("readelf"), "--unwind", program.unstripped).decode()
    return bool(re.search(rf"<{function}>: (0x8|@)", text))


@on_arm32
@pytest.mark.parametrize("flags, compiler, has_exidx, has_debug_frame", [
    pytest.param([], "gcc", False, True, id="cannot-unwind-beside-debug-frame"),
    pytest.param(["-g0", *TABLES], "gcc", True, False, id="exidx-only"),
    pytest.param(["-g0"], "gcc", False, False, id="no-tables"),
    pytest.param(["-O0", "-g0", "-fno-omit-frame-pointer"], "gcc", False, False, id="no-tables-O0",
                 marks=pytest.mark.slow),
    pytest.param(TABLES, "clang", True, True, id="clang", marks=pytest.mark.slow),
])
def test_arm_and_thumb_frames_alternate(board, board_dir, compile, xanalyze, flags, compiler, has_exidx,
                                        has_debug_frame):
    program = compile("two_sets.c", flags=flags, compiler=compiler)
    assert has_exidx_rule(program, "mid") == has_exidx
    assert (".debug_frame" in sections(program)) == has_debug_frame
    xanalyze("record", "--debug-dir", program.debug_dir, "--", board.push(program, f"{board_dir}/p"))
    assert_whole(folded(xanalyze), START)
    if has_exidx:  # At a call, this engine has nothing but EXIDX.
        stacks = folded(xanalyze, "--unwinder", "libunwind")
        assert count(stacks, rf".*;main;{CHAIN}") == count(stacks, IN_CHAIN) > 0


def without_exidx(elf):
    """The same build, with the program header that leads to its EXIDX made a null one."""
    copy = bytearray(elf)
    start, size, headers = struct.unpack_from("<I10xHH", copy, 28)
    offset, = (at for at in range(start, start + size * headers, size)
               if struct.unpack_from("<I", copy, at)[0] == PT_ARM_EXIDX)
    struct.pack_into("<I", copy, offset, 0)
    return copy


@on_arm32
@pytest.mark.parametrize("compiler, instruction_set", [
    ("gcc", "-mthumb"), pytest.param("clang", "-marm", marks=pytest.mark.slow)])
def test_the_simulation_agrees_with_libunwind(board, board_dir, compile, xanalyze, tmp_path, compiler,
                                              instruction_set):
    """Where there is EXIDX both engines run it through libunwind, so the default gets a copy with none."""
    program = compile("stepped.c", compiler=compiler, flags=["-g0", instruction_set, *TABLES])
    xanalyze("record", "-F", "999", "--", "timeout", "3", board.push(program, f"{board_dir}/p"), status=None)
    by_exidx = address_stacks(xanalyze, "--comm", "p", "--unwinder", "libunwind")

    (tmp_path / "bare").mkdir()
    (tmp_path / "bare/p").write_bytes(without_exidx(program.stripped.read_bytes()))
    xanalyze.env["XDG_CACHE_HOME"] = str(tmp_path / "other-cache")
    bare = ["--comm", "p", "--sysroot", board.sysroot, "--debug-dir", tmp_path / "bare"]
    compared = check_agreement(by_exidx, address_stacks(xanalyze, *bare))
    print(f"{compiler} {instruction_set}: {compared} of {len(by_exidx)} compared")
    left = sum(is_complete for _, is_complete in address_stacks(xanalyze, *bare, "--unwinder", "libunwind"))
    assert left < compared / 4, "the copy still has its tables"


@on_arm32
@pytest.mark.parametrize("libc", ["glibc", "musl"])
def test_signal_frames_and_thread_roots(board, board_dir, compile, xanalyze, libc):
    program = compile("two_sets.c", libc=libc)
    remote = board.push(program, f"{board_dir}/p")
    xanalyze("record", "--debug-dir", program.debug_dir, "--", remote, "everywhere")
    assert_whole(folded(xanalyze), r"_start(_c)?;.*main", r"[^;]+;[^;]+;([^;]+;)?worker",
                 r"_start(_c)?;.*main;interrupted;kill;(?![^;]*sigpage)[^;]+;handler",
                 r"_start(_c)?;.*main;interrupted;kill;[^;]*sigpage[^;]*;handler")


@pytest.fixture
def trace(board, board_dir, compile, xanalyze):
    program = compile("arm_values.c", flags=["-marm"], arch="arm32",
                      link="static" if board.arch == "arm64" else "pie")
    remote = board.push(program, f"{board_dir}/values")
    return lambda *args, **options: xanalyze("trace", "--debug-dir", program.debug_dir, "-x", remote, *args,
                                             "--", remote, **options)


@on_arm32
def test_arm_probes_have_every_hit_and_its_values(trace):
    out = trace("measure index wide reading->id reading->label last",
                "chosen=measure index if wide > 0x50000005c && last != -95",
                "result=measure%return $retval").stdout
    assert re.findall(r" measure: (.*)", out) == [
        f'index={i} wide={0x500000000 + i} id={7 * i} label="volts" last={-i}' for i in range(100)]
    assert re.findall(r" chosen: index=(\d+)", out) == ["93", "94", "96", "97", "98", "99"]
    assert re.findall(r" result: .*=(\d+)", out) == [str(2 * i) for i in range(100)]
    assert "15050\n" in out


def offset_after(program, function, mnemonic):
    objdump = toolchain("arm32").tool("objdump")
    text = run_tool(objdump, f"--disassemble={function}", program.unstripped).decode()
    rows = re.findall(r"^ *(\w+):\t\w+ *\t(\S+)", text, re.M)
    return next(int(address, 16) for address, name in rows if name == mnemonic) - int(rows[0][0], 16)


@on_arm32
@pytest.mark.parametrize("place, mnemonic, reason", [
    ("in_thumb", None, "is Thumb code"),
    ("untyped", None, "is Thumb code"),
    ("main%return", None, "crashes a caller in Thumb code"),
    ("measure+2", None, "is inside an instruction"),
    ("count", "ldrex", "is an exclusive load or store"),
    ("count", "strex", "is an exclusive load or store"),
    ("run", "bne", "is conditional"),
    ("count", ".word", "is data"),
    ("run", "vmov.f64", "is a floating-point or coprocessor instruction"),
])
def test_unsafe_places_are_refused(compile, xanalyze, place, mnemonic, reason):
    program = compile("arm_values.c", flags=["-marm"])
    spec = f"{place}+{offset_after(program, place, mnemonic)}" if mnemonic else place
    assert reason in xanalyze("probe", "-x", program.unstripped, "-D", spec, status=1).stderr


@on_arm32
def test_an_exclusive_sequence_is_refused(compile, xanalyze):
    program = compile("arm_values.c", flags=["-marm"])
    spec = f"count+{offset_after(program, 'count', 'ldrex') + 4}"
    assert "retry for ever" in xanalyze("probe", "-x", program.unstripped, "-D", spec, status=1).stderr


@on_arm32
def test_the_thumb_bit_of_an_exported_symbol_is_enough(compile, xanalyze):
    library = compile("arm_values.c", flags=["-marm"], link="shared").stripped
    assert "is Thumb code" in xanalyze("probe", "-x", library, "-D", "in_thumb", status=1).stderr
    xanalyze("probe", "-x", library, "-D", "run")


@pytest.mark.boards("arm64")
def test_arm64_kernel_takes_no_probe_in_a_32_bit_program(trace):
    assert "takes no probes in 32-bit programs" in trace("measure index", status=1).stderr


@pytest.mark.boards("arm64")
def test_32_bit_programs_are_unwound_beside_64_bit_ones(board, board_dir, compile, xanalyze):
    libraries = image.userland(BOARDS["arm32"]) / "root/lib/arm-linux-gnueabihf"
    for name in "ld-linux-armhf.so.3", "libc.so.6":
        board.push(libraries / name, f"{board_dir}/{name}")
    programs = [compile("two_sets.c", name="native"),
                compile("two_sets.c", name="static", arch="arm32", link="static"),
                compile("two_sets.c", name="dynamic", arch="arm32")]
    for program in programs:
        board.push(program, f"{board_dir}/{program.name}")
    script = (f"cd {board_dir}; chmod +x ld-*; ./native & ./static everywhere & "
              "./ld-linux-armhf.so.3 --library-path . ./dynamic; wait")
    debug_dirs = [f"--debug-dir={program.debug_dir}" for program in programs]
    xanalyze("record", *debug_dirs, "--", "sh", "-c", script)
    stacks = folded(xanalyze)
    handler = rf"{START};interrupted;[^;]*kill;[^;]+;handler"
    expected = {"native": [START], "ld-linux-armhf.": [START], "static": [START, handler, ".*;worker"]}
    for name, callers in expected.items():
        assert_whole({stack: n for stack, n in stacks.items() if stack.startswith(f"{name};")}, *callers)
    # Those programs are seldom in the kernel, but the loader mostly is.
    loading = "./ld-linux-armhf.so.3 --library-path . --list ./dynamic"
    xanalyze("record", "--", "sh", "-c", f"cd {board_dir}; for i in $(seq 30); do {loading}; done")
    script = xanalyze("script", "-F", "comm,ip").stdout
    assert re.search(r"^ *ld-linux-armhf\. *\n\t *(ffff\w{12})$", script, re.M)
