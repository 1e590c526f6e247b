"""Stacks, names and registers from real boards, and the commands that show them."""

import collections
import re
import shutil
from dataclasses import dataclass

import pytest

from boards.compiler import WORKLOADS
from boards.recording import FIXTURES, folded, info
from boards.runner import Xanalyze
from boards.stacks import START, check_engines_agree, count

ODD_NAME = r"[net 0]; <b>\x1b\xff"

Frame = collections.namedtuple("Frame", "address name file")


def user_stacks(xanalyze, *args):
    """Each sample's user frames, innermost first; a cut is the last."""
    stacks = []
    for block in xanalyze("script", "-F", "tid,ip,sym,dso", *args).stdout.split("\n\n")[:-1]:
        found = [re.fullmatch(r"\t *([0-9a-f]+) (.+) \((.+)\)", line) for line in block.split("\n")[1:]]
        frames = [Frame(int(match[1], 16), match[2], match[3]) for match in found]
        stacks.append([frame for frame in frames if re.match(r"/|\[vdso]|\[unknown]", frame.file)])
    return stacks


def has_true_callers(stack, chains, unseen):
    """A complete stack must have all of one chain, and then `unseen` more frames. A cut one, its start."""
    callers = tuple(frame.address for frame in stack[1:])
    if stack[-1].name.startswith("[cut: "):
        return any(callers[:-1] == chain[:len(callers) - 1] for chain in chains)
    return callers[:len(callers) - unseen] in chains


@pytest.mark.every_arch
@pytest.mark.parametrize("link, stack", [("pie", "pointers"),
                                         pytest.param("pie", "full", marks=pytest.mark.slow),
                                         pytest.param("static", "pointers", marks=pytest.mark.slow)])
def test_samples_have_the_chain_that_the_program_sees(board, board_dir, compile, xanalyze, link, stack):
    program = compile("chain.c", link=link, flags=["-funwind-tables"])
    remote = board.push(program, f"{board_dir}/chain")
    printed = xanalyze("record", "--stack", stack, "--debug-dir", program.debug_dir, "--", remote).stdout
    chains = {tuple(int(word, 16) for word in line.split()) for line in printed.splitlines()}
    assert len(chains) > 1
    # On arm32 the compiler's unwinder stops short of _start, which has no table.
    unseen = board.arch == "arm32"

    # From the innermost, a chain is in weigh, compare, libc, sort_values, descend, main and start-up code.
    true_callers = collections.defaultdict(set)
    for chain in chains:
        names = ["weigh", "compare", *[None] * (len(chain) + unseen - 32), "sort_values",
                 *["descend"] * 25, "main"]
        for index, name in enumerate(names):
            true_callers[name].add(chain[index + 1:])
    del true_callers[None]

    own = [stack for stack in user_stacks(xanalyze) if stack and stack[0].name in true_callers]
    cut = [stack for stack in own if stack[-1].name.startswith("[cut: ")]
    wrong = [stack for stack in own if not has_true_callers(stack, true_callers[stack[0].name], unseen)]
    print(f"Of {len(own)}, {len(wrong)} are wrong and {len(cut)} are cut")
    assert len(own) >= 200
    assert not wrong, f"{len(wrong)} are wrong, such as {wrong[0]}"
    assert len(cut) <= 0.01 * len(own), f"{len(cut)} are cut, such as {cut[0]}"

    named = rf"chain;{START};(descend;){{25}}sort_values;.*qsort_r;.+;compare;weigh(;.*)?"
    complete = [stack for stack in folded(xanalyze) if re.fullmatch(r"(?!.*\[cut: ).*;weigh(;.*)?", stack)]
    assert complete
    assert [stack for stack in complete if not re.fullmatch(named, stack)] == []


@pytest.mark.every_arch
def test_sqlite_stacks_are_complete_and_small(board, board_dir, xanalyze):
    script = board.push(WORKLOADS / "sensors.sql", f"{board_dir}/sensors.sql")
    summary = xanalyze("record", "-F", 999, "--", "sqlite3", ":memory:", f".read {script}").stderr
    facts = info(xanalyze)
    print(summary)
    assert facts["samples"] >= 1000
    print(f"{board.name}: {facts['stacks']} of {facts['samples']}")
    # Debian's sqlite3 for arm32 has no table that libunwind can read. See test_arm32.py instead.
    if board.arch != "arm32":
        print(f"libunwind completes {check_engines_agree(xanalyze)}")
    least = {"arm32": 0.99, "arm64": 0.995, "riscv64": 0.995, "x86_32": 0.99, "x86_64": 0.995}[board.arch]
    assert facts["stacks"]["complete"] >= least * facts["samples"]
    assert facts["bytes"] == (xanalyze.cwd / "profile.xrec").stat().st_size
    assert facts["bytes"] <= 40 * facts["samples"]
    assert f"Recorded {facts['samples']} samples" in summary
    assert f"{facts['bytes'] / facts['samples']:.1f} bytes a sample" in summary
    in_engine = ".*;__libc_start_main;.*;sqlite3_step;sqlite3VdbeExec.*"
    assert count(folded(xanalyze), in_engine) > facts["samples"] / 2


def test_a_short_copy_cuts_the_stack_and_suggests_a_size(board, board_dir, compile, xanalyze):
    program = compile("chain.c")
    summary = xanalyze("record", "--stack-size", "16384", "--debug-dir", program.debug_dir,
                       "--", board.push(program, f"{board_dir}/chain")).stderr
    assert re.search(r"% of stacks stop early \(stack-size\)\. .*Try --stack-size 32768", summary)
    stacks = folded(xanalyze)
    assert count(stacks, r"chain;\[cut: stack-size\];descend;.*;weigh") == count(stacks, ".*;weigh") > 0
    ends = {stack[-1].name for stack in user_stacks(xanalyze) if stack and stack[0].name == "weigh"}
    # These include samples in the kernel, and one in the fault that grows the stack can copy nothing.
    assert ends - {"[cut: stack-unreadable]"} == {"[cut: stack-size]"}


def test_code_without_cfi_gets_no_invented_callers(board, board_dir, compile, xanalyze):
    flags = ["-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-fno-omit-frame-pointer"]
    program = compile("known_registers.c", flags=[*flags, *marked_register(board)[1]])
    remote = board.push(program, f"{board_dir}/bare")
    xanalyze("record", "--debug-dir", program.debug_dir, "--", remote)
    stacks = folded(xanalyze)
    assert count(stacks, f"bare;{START};spin") == count(stacks, ".*;spin") > 0
    summary = xanalyze("report", "--unwinder", "libunwind").stdout
    cut = rf"% of stacks stop (early, most often )?in {remote} \(no-cfi\)\. "
    assert re.search(cut, summary) and "'xanalyze info' says what to do" in summary
    assert re.search(f"{cut}.*-fasynchronous-unwind-tables", xanalyze("info", "--unwinder=libunwind").stdout)
    stacks = folded(xanalyze, "--unwinder", "libunwind")
    # At its last instruction, a function's caller is known without CFI.
    assert count(stacks, r"bare;\[cut: no-cfi\];(main;)?spin") == count(stacks, ".*;spin") > 0


def marked_register(board):
    name = {"arm32": "r8", "arm64": "x19", "riscv64": "s2", "x86_32": "si", "x86_64": "r12"}[board.arch]
    read_sp = {"riscv64": "mv %0, sp", "x86_32": "mov %%esp, %0",
               "x86_64": "mov %%rsp, %0"}.get(board.arch, "mov %0, sp")
    return name, [f'-DMARKED="{name}"', f'-DREAD_SP="{read_sp}"']


@pytest.mark.every_arch
def test_registers_have_their_true_values(board, board_dir, compile, xanalyze):
    marked, flags = marked_register(board)
    program = compile("known_registers.c", flags=flags)
    remote = board.push(program, f"{board_dir}/registers")
    printed = xanalyze("record", "--user-regs=pc,sp", f"--intr-regs=pc,{marked}",
                       "--debug-dir", program.debug_dir, "--", remote).stdout
    first, past, sp = (int(word, 16) for word in printed.split())
    spelling = {"arm64": (2, "pc", "sp", "x19"), "x86_32": (1, "IP", "SP", "SI"),
                "x86_64": (2, "IP", "SP", "R12"), "arm32": (1, "pc", "sp", "r8"),
                "riscv64": (2, "pc", "sp", "s2")}
    abi, ip_name, sp_name, marked_name = spelling[board.arch]

    def pc_is_first(other):
        return other == "R12" or board.arch == "riscv64"

    def in_spin(field, second_name):
        """The other register's value, for each sample taken while spin() itself ran."""
        values = []
        for block in xanalyze("script", "-F", f"ip,sym,{field}").stdout.split("\n\n"):
            if match := re.match(r"\n\t *(\w+) spin\n", block):
                line = re.search(rf"\nABI:{abi} (\w+):0x(\w+) (\w+):0x(\w+)$", block)
                assert line, block
                registers = {line[1]: int(line[2], 16), line[3]: int(line[4], 16)}
                # They come in the order of perf's indexes.
                assert list(registers) == [second_name, ip_name][::-1 if pc_is_first(second_name) else 1]
                assert first <= registers[ip_name] == int(match[1], 16) < past
                values.append(registers[second_name])
        assert len(values) >= 50
        return values

    # The function's first and last instructions run with the caller's values.
    for values, true in (in_spin("uregs", sp_name), sp), (in_spin("iregs", marked_name), 0x1badc0d):
        assert values.count(true) >= 0.95 * len(values)


def test_without_stacks_a_sample_is_one_line(board, board_dir, compile, xanalyze):
    program = compile("known_registers.c", flags=marked_register(board)[1])
    remote = board.push(program, f"{board_dir}/flat")
    assert "Stacks: not recorded" in xanalyze("record", "--stack", "none", "--", remote).stderr
    facts = info(xanalyze)
    assert facts["stacks"] == {"complete": 0, "cut": {}}
    lines = xanalyze("script", "--debug-dir", program.debug_dir).stdout.splitlines()
    assert len(lines) == facts["samples"]
    layout = rf" {{12}}flat +\d+ \[00\d\] +\d+\.\d{{6}}: +\d+ cpu-clock: +[0-9a-f]+ spin\+0x\w+ \({remote}\)"
    assert sum(bool(re.fullmatch(layout, line)) for line in lines) > len(lines) / 2


@dataclass
class Recorded:
    xanalyze: Xanalyze
    program: object
    remote: str
    pid: int
    child: int

    @property
    def path(self):
        return self.xanalyze.cwd / "profile.xrec"


@pytest.fixture(scope="module")
def places(board, compile, tmp_path_factory):
    program = compile("places.c")
    remote = board.push(program, "/tmp/odd places/places")
    with Xanalyze(tmp_path_factory.mktemp("places"), board) as xanalyze:
        printed = xanalyze("record", "--debug-dir", program.debug_dir, "--", remote).stdout
        board.run(["rm", "-r", "/tmp/odd places"])
        yield Recorded(xanalyze, program, remote, *map(int, printed.split()))


@pytest.mark.parametrize("some, whole", [
    (r"places;.*main;repeat;leaf", rf"places;{START};repeat;leaf"),
    (r".*;handler;repeat;leaf", rf"places;{START};signal_self;(raise|gsignal);.*;handler;repeat;leaf"),
    (r".*;in_thread;repeat;leaf",
     r"\[net 0\]\\x3b <b>\\x1b\\xff;(\[libc.so.6\+0x\w+\];){2}in_thread;repeat;leaf"),
    (r"child;.*;leaf", rf"child;{START};in_child;repeat;leaf"),
    (r".*mincore_\[k\].*", rf"places;{START};repeat;call_kernel;mincore(;__kernel_vsyscall)?(;[^;]+_\[k\])+"),
], ids=["plain", "signal", "thread", "fork", "kernel"])
def test_hard_places_have_whole_stacks(places, some, whole):
    stacks = [stack for stack in folded(places.xanalyze) if re.fullmatch(some, stack)]
    assert stacks
    assert [stack for stack in stacks if not re.fullmatch(whole, stack)] == []


def test_the_vdso_is_named_and_its_callers_are_found(places):
    stacks = folded(places.xanalyze)
    in_vdso = ";__(vdso|kernel)_clock_gettime.*"
    # These kernels build the vDSO's clock functions without CFI.
    # A 32-bit glibc goes through its function for 64-bit times.
    callers = f"{START};repeat;read_clock;[^;]+(;__clock_gettime64)?"
    assert count(stacks, f"places;{callers}{in_vdso}") == count(stacks, f".*{in_vdso}") > 0


def test_every_command_counts_the_same_samples(places):
    xanalyze = places.xanalyze
    facts, stacks = info(xanalyze), folded(xanalyze)
    assert facts["finished"] and facts["format_version"] == 1 and facts["duration"] > 0
    assert facts["stacks"]["complete"] + sum(facts["stacks"]["cut"].values()) == facts["samples"]
    assert {event["name"]: event["samples"] for event in facts["events"]} == {"cpu-clock": facts["samples"]}
    assert sum(stacks.values()) == len(user_stacks(xanalyze)) == facts["samples"]
    periods = [int(line) for line in xanalyze("script", "-F", "period").stdout.splitlines()]
    assert sum(folded(xanalyze, "--weight", "period").values()) == sum(periods)
    assert f"Samples:  {facts['samples']}, " in xanalyze("info").stdout

    report = xanalyze("report", "--weight", "samples").stdout
    assert report.startswith(f"# {facts['samples']} samples of cpu-clock at 499 Hz")
    rows = [line.split(None, 4) for line in report.splitlines() if line[0] != "#"]
    assert sum(int(row[2]) for row in rows) == facts["samples"]
    shares = [f"{100 * count(stacks, pattern) / facts['samples']:.2f}%"
              for pattern in (".*;leaf", ".*;leaf(;.*)?")]
    assert [*shares, str(count(stacks, ".*;leaf")), "places", "leaf"] in rows
    assert rows == sorted(rows, key=lambda row: -int(row[2]))


def test_filters_keep_exactly_their_samples(places):
    def samples(*args):
        lines = places.xanalyze("script", "-F", "comm,pid,tid,time", *args).stdout.splitlines()
        return [re.fullmatch(r" *(.+?) +(\d+)/(\d+) +([\d.]+): ", line).groups() for line in lines]

    everything = samples()
    thread = next(tid for comm, _, tid, _ in everything if comm == ODD_NAME)
    early, late = everything[20][3], everything[-20][3]
    for args, keeps in [
        (["--pid", places.child], lambda comm, pid, tid, time: int(pid) == places.child),
        (["--tid", f"{thread},{places.child}"],
         lambda comm, pid, tid, time: tid in (thread, str(places.child))),
        (["--comm", "child"], lambda comm, pid, tid, time: comm == "child"),
        (["--time", f"{early},{late}"],
         lambda comm, pid, tid, time: float(early) <= float(time) <= float(late)),
        (["--time", f",{late}", "--pid", places.pid, "--event", "cpu-clock"],
         lambda comm, pid, tid, time: float(time) <= float(late) and int(pid) == places.pid),
    ]:
        args = [str(arg) for arg in args]
        kept = [sample for sample in everything if keeps(*sample)]
        assert 0 < len(kept) < len(everything)
        assert samples(*args) == kept
        assert sum(folded(places.xanalyze, *args).values()) == len(kept)
    middle = f"+{info(places.xanalyze)['duration'] / 2:.3f}s"
    before, after = samples("--time", f",{middle}"), samples("--time", f"{middle},")
    assert before and after and {*before, *after} == {*everything}
    assert "passes the filters" in places.xanalyze("report", "--comm", "nobody").stderr


def test_script_has_perfs_layout(places):
    text = places.xanalyze("script", "--comm", "child").stdout
    assert re.search(rf"^child +{places.child} \[00\d\] +\d+\.\d{{6}}: +\d+ cpu-clock: \n"
                     rf"\t[ 0-9a-f]{{16}} leaf\+0x\w+ \({places.remote}\)\n", text, re.MULTILINE)
    edited = places.xanalyze("script", "--comm", "child", "-F", "+pid,-cpu,-period,-dso,-symoff").stdout
    assert re.search(rf"^child +{places.child}/{places.child} +[\d.]+: cpu-clock: \n\t +\w+ leaf\n",
                     edited, re.MULTILINE)
    tasks = places.xanalyze("script", "--show-task-events").stdout
    for event in (f"COMM exec: places:{places.pid}/{places.pid}",
                  f"COMM: child:{places.child}/{places.child}",
                  f"FORK({places.child}:{places.child}):({places.pid}:{places.pid})",
                  f"EXIT({places.child}:{places.child})"):
        assert f"PERF_RECORD_{event}" in tasks
    assert ODD_NAME in tasks and "\x1b" not in tasks


def test_input_and_output_can_be_named(places, xanalyze):
    expected = folded(places.xanalyze)
    xanalyze.env["XDG_CACHE_HOME"] = str(places.xanalyze.cache)
    assert folded(xanalyze, places.path) == folded(xanalyze, "-i", places.path) == expected
    xanalyze("export", "--format", "folded", "-o", "out", "-", stdin=places.path.read_bytes())
    assert (xanalyze.cwd / "out").read_text() == places.xanalyze("export", "--format", "folded").stdout
    assert "no profile.xrec" in xanalyze("export", "--format", "folded", "-o", "out", status=1).stderr
    assert (xanalyze.cwd / "out").stat().st_size > 0


@pytest.mark.parametrize("args, status, message", [
    ("script -F ip,sym,uregs", 1, "record with --user-regs"),
    ("script -F +iregs", 1, "record with --intr-regs"),
    ("script -F colour", 2, "no field 'colour'"),
    ("script -F ip,+sym", 2, "not both"),
    ("report --event cycles", 1, "no event 'cycles'. It has cpu-clock"),
    ("report --pid camd", 2, "--comm takes names"),
    ("report --time 5", 2, "--time takes FROM,TO"),
    ("report --unwinder best", 2, "cached or libunwind"),
    ("report --weight mass", 2, "off-cpu, wall, live, peak, allocated or allocations"),
    ("report --sysroot nowhere", 1, "sysroot nowhere"),
    ("report --debug-dir nowhere", 1, "debug folder nowhere"),
    ("report -i - -", 2, "only one recording"),
    ("export", 2, "--format folded"),
    ("export --format gif", 2, "not 'gif'"),
    ("export --format folded -o profile.xrec", 2, "overwrite the recording"),
    ("export --format folded -o /dev/full", 1, "No space left"),
])
def test_a_wrong_request_gets_one_clear_message(places, args, status, message):
    result = places.xanalyze(*args.split(), status=status)
    assert message in result.stderr
    assert result.stderr.count("xanalyze: ") == 1
    assert result.stdout == ""


@pytest.mark.parametrize("name, event, start", [
    ("full-registers-tracepoint", "sched:sched_process_exec", "__traceiter_sched_process_exec bprm_execve"),
    ("off-cpu", "waits", "schedule do_notify_resume"),
    ("off-cpu", "sched:sched_waking", "try_to_wake_up default_wake_function"),
])
def test_the_frame_that_an_arm64_kernel_gives_twice_is_shown_once(xanalyze, name, event, start):
    path = FIXTURES / f"v1-arm64-{name}.xrec"
    assert xanalyze("script", "--event", event, "-F", "sym", path).stdout.split()[:2] == start.split()


def test_a_damaged_file_gives_a_warning_and_what_is_left(places, xanalyze):
    (xanalyze.cwd / "profile.xrec").write_bytes(places.path.read_bytes()[:-3])
    assert "warning: profile.xrec" in xanalyze("report").stderr
    facts = info(xanalyze)
    assert not facts["finished"]
    assert facts["samples"] <= info(places.xanalyze)["samples"]


def test_files_from_sysroot_and_debug_dir_are_remembered(board, places, compile, xanalyze, tmp_path):
    shutil.copy(places.path, xanalyze.cwd)

    def found(*args):
        return {module["path"] for module in info(xanalyze, *args)["modules"] if module["found"]}

    assert found() == {"[vdso]"}
    assert count(folded(xanalyze), r"places;\[cut: no-file\];\[places\+0x\w+\]") > 0

    sysroot, build = tmp_path / "sysroot", tmp_path / "build"
    installed = sysroot / places.remote.lstrip("/")
    installed.parent.mkdir(parents=True)
    shutil.copy(compile("chain.c").unstripped, installed)
    assert places.remote not in found("--sysroot", sysroot)
    report = xanalyze("report", "--symfs", sysroot, "--comm", "child").stdout
    assert re.search(r"Build \w{40} ran, but the sysroot has \w{40}", report)

    shutil.copy(places.program.stripped, installed)
    assert places.remote in found("--sysroot", sysroot)
    found("--sysroot", board.sysroot)
    shutil.rmtree(sysroot)
    unnamed = folded(xanalyze, "--comm", "child")

    shutil.copytree(places.program.debug_dir, build / "deep")
    expected = folded(places.xanalyze, "--comm", "child")
    assert folded(xanalyze, "--comm", "child", "--debug-dir", build) == expected != unnamed
    (build / "deep/places").write_bytes(b"rebuilt")
    assert folded(xanalyze, "--comm", "child") == expected

    # Without names, a function's samples still add up under its start.
    assert max(unnamed.values()) == max(expected.values())
    assert re.search(r";\[places\+0x\w+\]$", max(unnamed, key=unnamed.get))
    assert {path.stat().st_mode & 0o077 for path in (xanalyze.cache / "xanalyze").rglob("*")} == {0}
