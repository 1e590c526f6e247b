"""Reading perf.data: public files, and what perf records of our own program, here and on boards."""

import contextlib
import json
import os
import re
import shutil
import struct
import subprocess
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest

from boards.compiler import PROGRAMS
from boards.process import DEADLINE, REPOSITORY, run_tool
from boards.recording import info, samples_by
from boards.runner import PROGRAM

PUBLIC_FILES = Path(os.environ.get("XANALYZE_PERF_DATA") or REPOSITORY.parent / "shared/perf-data")
SAMPLING = ["-e", "cpu-clock", "-F", "999"]
DWARF = ["--call-graph", "dwarf"]
KERNEL = "[kernel.kallsyms]"
FRAME_FIELDS = ["--no-inline", "-F", "tid,time,ip,sym,symoff,dso"]
MMAP, LOST, THROTTLE, UNTHROTTLE, FORK, SAMPLE, LOST_SAMPLES = 1, 2, 5, 6, 7, 9, 13
EVENT, TRACING_DATA, ROUND_END, FEATURE, COMPRESSED = 64, 66, 68, 80, 81


class Frame(NamedTuple):
    address: int
    name: str
    offset: int
    file: str


class Stack(NamedTuple):
    sample: list[str]  # Its thread and time.
    frames: list[Frame]
    is_cut: bool


def stacks(script):
    frame = re.compile(r"^\t *(\w+) (.+?)(?:\+0x(\w+))? \((.*)\)$", re.M)
    return [Stack(block.split()[:2],
                  [Frame(int(address, 16), name, int(offset or "0", 16), file)
                   for address, name, offset, file in frame.findall(block) if not name.startswith("[cut: ")],
                  "[cut: " in block)
            for block in script.split("\n\n") if block.strip()]


# All the ways in which a stack of ours may differ from perf's. Any other difference is a wrong stack.
EXCEPTIONS = {
    "label": "perf names a return address in the kernel after a label that follows the call, such as "
             "x86_32's handle_exception_return. We name the function that made the call.",
    "plt": "perf leaves some PLT entries without their names.",
    "twice": "On arm64, perf shows a tracepoint's innermost frame twice, as the kernel gave it.",
    "link": "With frame pointers on arm64, perf may add the link register as a caller although the function "
            "has saved it. That repeats the next frame, or points into the function itself.",
}


def judge_frame(ours, perfs, program):
    """Gives "equal", "wrong" or an exception. perf gives a user address within its file, and a DWARF caller's
    less one. Libraries and the kernel have several names for a function, so there the places are compared."""
    if ours.file != perfs.file:
        return "wrong"
    if perfs.file == KERNEL:
        if ours.address != perfs.address:
            return "wrong"
        if ours.offset == perfs.offset:
            return "equal"
        return "label" if perfs.offset == 0 and ours.name != "[kernel]" else "wrong"
    if (ours.address - perfs.address) % 4096 not in (0, 1):
        return "wrong"
    if ours.file != program or ours.name == perfs.name:
        return "equal"
    return "plt" if ours.name.endswith("@plt") else "wrong"


def judge_stack(ours, wanted, program, root):
    """Gives "equal", "cut" or "wrong", and the exceptions that it took. A cut stack says that it is one, and
    every frame that it has is right."""
    found = ours.frames if root == "_start" else ours.frames[:len(wanted)]
    verdicts = {judge_frame(*pair, program) for pair in zip(found, wanted)} - {"equal"}
    if "wrong" in verdicts or len(found) > len(wanted):
        return "wrong", set()
    if len(found) == len(wanted):
        return "equal", verdicts
    return "cut" if ours.is_cut else "wrong", verdicts


def without_needless_link(frames):
    """The frame that perf takes from the link register is one byte short of an instruction."""
    leaf = next(index for index, frame in enumerate(frames) if frame.file != KERNEL)
    if len(frames) < leaf + 3 or frames[leaf + 1].address % 4 != 3:
        return None
    own, link, caller = frames[leaf:leaf + 3]
    is_repeated = (link.file, link.address + 1) == (caller.file, caller.address)
    is_stale = (link.file, link.name) == (own.file, own.name)
    return frames[:leaf + 1] + frames[leaf + 2:] if is_repeated or is_stale else None


def compare_with_perf(ours, perfs, program, what, root="_start", has_tracepoints=False, has_link=False):
    """Returns our stacks that perf has too, up to the root. None may be wrong, and 1% may be cut."""
    by_verdict, exceptions = {"equal": [], "cut": [], "wrong": []}, Counter()
    for stack, (sample, wanted, _) in zip(stacks(ours), stacks(perfs), strict=True):
        assert stack.sample == sample
        if has_tracepoints and len(wanted) > 1 and wanted[0].file == KERNEL and wanted[0] == wanted[1]:
            wanted = wanted[1:]
            exceptions["twice"] += 1
        ends = [i + 1 for i, frame in enumerate(wanted) if (frame.name, frame.file) == (root, program)]
        # Frame pointers can reach the root by way of an address that is in no file.
        if not ends or any(frame.file == "[unknown]" for frame in wanted[:ends[0]]):
            continue
        verdict, taken = judge_stack(stack, wanted[:ends[0]], program, root)
        if verdict == "wrong" and has_link and (mended := without_needless_link(wanted[:ends[0]])):
            verdict, taken = judge_stack(stack, mended, program, root)
            taken.add("link")
        by_verdict[verdict].append((stack.frames, wanted))
        exceptions.update(taken)
    equal, cut, wrong = by_verdict.values()
    print(f"{what}: of the stacks that perf completes, {len(equal)} are equal, {len(cut)} cut and "
          f"{len(wrong)} wrong")
    for name, count in exceptions.items():
        print(f"  in {count}: {EXCEPTIONS[name]}")
    assert not wrong, wrong[:3]
    assert equal and len(cut) <= len(equal) / 99, cut[:3]
    return [frames for frames, _ in equal]


def script_text(*stacks_of_names):
    """As `script` prints them. A function's address follows from its name."""
    lines = []
    for time, names in enumerate(stacks_of_names):
        lines += [f"7 {time}.0:", *(f"\t{16 * sum(name.encode()):x} {name} (/app)" for name in names), ""]
    return "\n".join(lines)


@pytest.mark.parametrize("odd_one, is_allowed", [
    (["leaf", "[cut: no-cfi]"], True),
    (["leaf", "middle"], False),
    (["leaf", "other", "_start"], False),
    (["leaf", "other", "[cut: no-cfi]"], False),
    (["leaf", "_start"], False),
    (["leaf", "middle", "_start", "other"], False),
], ids=["cut", "short", "wrong", "wrong and cut", "skipping", "too long"])
def test_one_stack_in_a_thousand_may_be_cut_but_not_wrong(odd_one, is_allowed):
    right = [["leaf", "middle", "_start"]] * 1000
    with contextlib.nullcontext() if is_allowed else pytest.raises(AssertionError):
        compare_with_perf(script_text(odd_one, *right[1:]), script_text(*right), "/app", "made up")


def folded_text(xanalyze, *args):
    return xanalyze("export", "--format", "folded", *args).stdout


def through_pipe(xanalyze, data, *args):
    return subprocess.run([PROGRAM, *args, "-"], input=data, capture_output=True, env=xanalyze.env,
                          timeout=DEADLINE, check=True).stdout.decode()


@pytest.fixture(autouse=True)
def _empty_home(xanalyze):
    xanalyze.env["HOME"] = str(xanalyze.cwd)


def test_public_files_have_their_counts(xanalyze):
    if not PUBLIC_FILES.exists():
        pytest.skip("the public perf.data files are absent; XANALYZE_PERF_DATA names their folder")
    rows = [line.split("\t") for line in (PUBLIC_FILES / "samples.tsv").read_text().splitlines()]
    assert rows
    for name, count, _ in rows:
        facts = info(xanalyze, PUBLIC_FILES / name)
        assert (facts["format"], facts["samples"], facts["finished"]) == ("perf.data", int(count), True), name
        script = xanalyze("script", PUBLIC_FILES / name).stdout
        assert through_pipe(xanalyze, (PUBLIC_FILES / name).read_bytes(), "script") == script, name


# Files made here byte by byte: one cpu-clock event, whose samples have an ip, a thread and a time.

ATTRIBUTES = struct.pack("<IIQQQQQ", 1, 64, 0, 1000, 0b111, 0, 1 << 18).ljust(64, b"\0")


def record(kind, body=b"", misc=2):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def task_record(kind, body, time, misc=2):
    return record(kind, body + struct.pack("<IIQ", 0, 0, time), misc)


def sample(time, pid=7, ip=0x1000):
    return record(SAMPLE, struct.pack("<QIIQ", ip, pid, pid, time))


def mapping(pid, path, time=0):
    return task_record(MMAP, struct.pack("<IIQQQ16s", pid, pid, 0x1000, 0x1000, 0, path), time)


def pipe_form(*records):
    return b"PERFILE2" + struct.pack("<Q", 16) + record(EVENT, ATTRIBUTES) + b"".join(records)


def file_form(*records, features=0):
    body = b"".join(records)
    return (b"PERFILE2" + struct.pack("<12Q", 104, 80, 104, 80, 184, len(body), 0, 0, features, 0, 0, 0)
            + ATTRIBUTES + bytes(16) + body)


def words(xanalyze, fields, data):
    return xanalyze("script", "-F", fields, "-", stdin=data).stdout.split()


def test_a_round_may_hold_records_older_than_the_last_ones(xanalyze):
    end = record(ROUND_END)
    data = pipe_form(sample(5000), sample(1000), end, sample(3000), sample(8000), end, sample(6000), end)
    assert words(xanalyze, "time", data) == [f"0.00000{time}:" for time in (1, 3, 5, 6, 8)]


@pytest.mark.parametrize("time, misc, file", [(0, 2, "[unknown]"), (500, 2 | 1 << 13, "[unknown]"),
                                              (500, 2, "/parent")])
def test_only_a_real_fork_hands_down_mappings(xanalyze, time, misc, file):
    fork = task_record(FORK, struct.pack("<IIIIQ", 8, 7, 8, 7, time), time, misc)
    data = file_form(mapping(7, b"/parent"), fork, sample(1000, pid=8))
    assert words(xanalyze, "ip,dso", data) == ["1000", f"({file})"]


def test_perfs_closing_totals_do_not_count_a_loss_twice(xanalyze):
    data = file_form(sample(1000), task_record(LOST, struct.pack("<QQ", 1, 30), 2000),
                     task_record(THROTTLE, bytes(24), 2500), task_record(UNTHROTTLE, bytes(24), 2600),
                     task_record(LOST_SAMPLES, struct.pack("<Q", 4), 3000),
                     task_record(LOST_SAMPLES, struct.pack("<Q", 32), 0))
    facts = json.loads(xanalyze("info", "--json", "-", stdin=data).stdout)
    assert (facts["lost"], facts["throttled"]) == (36, 1)


@pytest.mark.parametrize("damage", [
    bytes(24), b"\xff" * 13, record(SAMPLE, bytes(8)), record(COMPRESSED, b"no zstd!"),
    record(TRACING_DATA, struct.pack("<II", 2**32 - 1, 0)),
    record(FEATURE, struct.pack("<QII", 12, 2**32 - 1, 2**32 - 1)),
], ids=range(6))
def test_the_records_after_damage_are_read(xanalyze, damage):
    data = pipe_form(sample(1000), damage, *[sample(2000)] * 5)
    result = xanalyze("script", "-F", "tid", "-", stdin=data)
    assert result.stdout.split() == ["7"] * 6 and "damaged in 1 place" in result.stderr
    assert through_pipe(xanalyze, data, "script", "-F", "tid") == result.stdout


@pytest.mark.parametrize("data, message", [
    (b"2ELIFREP" + bytes(200), "big-endian"),
    (file_form(sample(1), features=1 << 24), "directory form"),
    (b"PERFILE2", "ends inside its header"),
    (file_form(sample(1))[:150], "nothing can be read"),
    (b"PERFILE2" + struct.pack("<12Q", 104, 80, 104, 2**63, 104, 8, 0, 0, 0, 0, 0, 0), "nothing can be read"),
    (pipe_form()[:16] + sample(1), "describes no event"),
], ids=range(6))
def test_what_cannot_be_read_is_refused_with_the_reason(xanalyze, data, message):
    assert message in xanalyze("report", "-", stdin=data, status=1).stderr


def test_a_kallsyms_of_another_boot_is_moved_to_fit(xanalyze):
    kernel = struct.pack("<iIQQQ24s", -1, 0, 0x5000, 0x1000, 0x5000, b"[kernel.kallsyms]_text")
    data = file_form(task_record(MMAP, kernel, 0, misc=1),
                     *[record(SAMPLE, struct.pack("<QIIQ", ip, 7, 7, 9), misc=1) for ip in (0x5110, 0xc010)])
    (xanalyze.cwd / "kallsyms").write_text("1000 T _text\n1100 T wanted\n1200 T _etext\n8000 t gone\t[net]\n")
    result = xanalyze("script", "-F", "sym", "--kallsyms", "kallsyms", "-", stdin=data)
    assert result.stdout.split() == ["wanted", "[kernel]"]
    result = xanalyze("script", "-F", "sym", "-", stdin=data)
    assert result.stdout.split() == ["[kernel]"] * 2 and "--kallsyms" in result.stderr


class LocalPerf:
    """perf on this machine, with a home of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.program = folder / "app"
        run_tool("cc", "-O2", "-g", "-fno-omit-frame-pointer", PROGRAMS / "for_perf.c", "-o", self.program)
        self.dwarf = self.record("dwarf.data", *SAMPLING, *DWARF, rounds=6)

    def __call__(self, *args):
        return run_tool("env", f"HOME={self.folder}", "DEBUGINFOD_URLS=", "perf", *args, cwd=self.folder)

    def record(self, name, *options, rounds=3, program=None):
        """A name that starts with "pipe" gets that form."""
        is_pipe = name.startswith("pipe")
        if os.geteuid():  # Newer kernels refuse it the kernel's part of a call chain, rather than omit that.
            options = ("--all-user", "--user-callchains", *options)
        output = self("record", "--no-bpf-event", "-o", "-" if is_pipe else name, *options, "--",
                      program or self.program, rounds)
        if is_pipe:
            (self.folder / name).write_bytes(output)
        return self.folder / name

    def script(self, path, *options):
        return self("script", "-i", path, *options).decode()


@pytest.fixture(scope="module")
def perf(tmp_path_factory):
    return LocalPerf(tmp_path_factory.mktemp("perf"))


def check_whole_stacks(text):
    assert re.search(r"^app;_start;.*;main;middle;leaf \d+$", text, re.M), text


def test_dwarf_stacks_equal_perfs(xanalyze, perf):
    compare_with_perf(xanalyze("script", *FRAME_FIELDS, perf.dwarf).stdout,
                      perf.script(perf.dwarf, *FRAME_FIELDS), str(perf.program), "this machine")
    vdso, = (module for module in info(xanalyze, perf.dwarf)["modules"] if module["path"] == "[vdso]")
    assert vdso["state"] != "missing"


def test_frame_pointer_stacks_equal_perfs_and_are_neither_complete_nor_cut(xanalyze, perf):
    path = perf.record("fp.data", *SAMPLING, "-g")
    compare_with_perf(xanalyze("script", *FRAME_FIELDS, path).stdout, perf.script(path, *FRAME_FIELDS),
                      str(perf.program), "frame pointers", root="main")
    assert info(xanalyze, path)["stacks"] == {"complete": 0, "cut": {}}
    assert "by frame pointers" in xanalyze("info", path).stdout


@pytest.mark.parametrize("name, options", [
    ("z.data", ["-z"]), ("pipe.data", []),
    pytest.param("pipe-z.data", ["-z"], marks=pytest.mark.slow),
    pytest.param("ids.data", ["--buildid-mmap"], marks=pytest.mark.slow),
])
def test_a_form_without_listed_build_ids_needs_no_flags(xanalyze, perf, name, options):
    path = perf.record(name, "-e", "cpu-clock:u", "-F", "999", *DWARF, *options)
    check_whole_stacks(folded_text(xanalyze, path))
    times = xanalyze("script", "-F", "time", path).stdout
    assert times.split() == perf.script(path, "--hide-call-graph", "-F", "time").split()
    assert through_pipe(xanalyze, path.read_bytes(), "script", "-F", "time") == times


def test_a_rebuilt_program_does_not_name_an_old_recording(xanalyze, perf, tmp_path):
    program = shutil.copy(perf.program, tmp_path)
    path = perf.record("pipe-old.data", "-e", "cpu-clock:u", *DWARF, program=program, rounds=1)
    assert ";leaf" in folded_text(xanalyze, path)
    shutil.copyfile(perf.program, program)
    os.utime(program, (path.stat().st_mtime + 1,) * 2)
    assert ";leaf" not in folded_text(xanalyze, path)


def test_events_of_different_layouts_and_their_registers(xanalyze, perf):
    path = perf.record("two.data", "-e", "cpu-clock/call-graph=dwarf/u", "-e", "page-faults:u",
                       "-e", "minor-faults/period=1/u", "-c", "1000000",
                       "--intr-regs", "--user-regs", "-d", "-W", "--sample-cpu")
    fields = "tid,cpu,time,period,event,uregs,iregs"
    assert xanalyze("script", "-F", fields, path).stdout.split() == perf.script(path, "-F", fields).split()
    counts = samples_by(xanalyze, "event", path)
    for name in ("minor-faults", "minor-faults/period=1/u"):
        assert info(xanalyze, "--event", name, path)["samples"] == counts["minor-faults/period=1/u:"] > 0
    xanalyze("info", "--event", "page-faults", path)
    assert "no event 'page'" in xanalyze("info", "--event", "page", path, status=1).stderr


@pytest.mark.slow
def test_an_archive_stands_in_for_the_program(xanalyze, perf, tmp_path):
    program = shutil.copy(perf.program, tmp_path)
    path = perf.record("archived.data", "-e", "cpu-clock:u", "-F", "999", *DWARF, program=program, rounds=1)
    perf("archive", path)
    os.unlink(program)
    assert ";leaf" not in folded_text(xanalyze, path)
    folder = tmp_path / ".debug"
    folder.mkdir()
    run_tool("tar", "-xf", f"{path}.tar.bz2", "-C", folder)
    for flags in (["--sysroot", folder], ["--debug-dir", folder], []):
        shutil.rmtree(xanalyze.cache)
        xanalyze.env["HOME"] = str(xanalyze.cwd if flags else tmp_path)
        check_whole_stacks(folded_text(xanalyze, path, *flags))


def test_an_unfinished_or_cut_file_gives_its_samples(xanalyze, perf):
    whole = perf.dwarf.read_bytes()
    start, size = struct.unpack_from("<QQ", whole, 40)
    times = words(xanalyze, "time", whole)
    killed = whole[:48] + bytes(8) + whole[56:start + size]
    for data, warning in ((killed, "perf did not finish"), (whole[:start + size + 20], "end of the file")):
        result = xanalyze("script", "-F", "time", "-", stdin=data)
        assert result.stdout.split() == times and warning in result.stderr
    result = xanalyze("script", "-F", "time", "-", stdin=whole[:start + size // 2])
    assert set() < set(result.stdout.split()) < set(times) and "cut short" in result.stderr


class BoardPerf:
    """perf on a board. Its recordings are read here, with its store of files as their archive."""

    def __init__(self, board, folder, program, xanalyze):
        self.board, self.folder, self.xanalyze = board, folder, xanalyze
        board.install_tool("linux-perf", "/usr/bin/perf")
        self.program = board.push(program.unstripped, f"{folder}/app")

    def __call__(self, command):
        return self.board.run(f"cd {self.folder} && HOME=$PWD perf {command}").stdout

    def record(self, options):
        self(f"record -o perf.data --no-bpf-event --buildid-all {options}")
        archive = self.board.run(f"tar -c -C {self.folder} perf.data .debug").stdout_bytes
        run_tool("tar", "-x", "-C", self.xanalyze.cwd, stdin=archive)

    def compare(self, what, **options):
        perfs = self(f"script -i perf.data {' '.join(FRAME_FIELDS)}")
        (self.xanalyze.cwd / "perf.txt").write_text(perfs)
        ours = self.xanalyze("script", *FRAME_FIELDS, "perf.data").stdout
        return compare_with_perf(ours, perfs, self.program, f"{self.board.name}, {what}", **options)


@pytest.fixture
def board_perf(board, board_dir, compile, xanalyze):
    return BoardPerf(board, board_dir, compile("for_perf.c"), xanalyze)


@pytest.mark.slow
def test_a_boards_dwarf_stacks_equal_its_perfs_also_for_a_running_program(board, board_perf, xanalyze):
    pid = board.spawn([board_perf.program, "1000000"])
    # It would slow perf down while that reads /proc and the files.
    board.wait_until(f"ls -l /proc/{pid}/fd | grep -q /dev/zero && kill -STOP {pid}")
    board_perf.record("-a -e cpu-clock -F 199 --call-graph dwarf,4096 "
                      f"sh -c 'kill -CONT {pid}; ./app 25; kill -KILL {pid}'")
    same = board_perf.compare("DWARF, system-wide")
    assert len(same) >= 100 and {"leaf", "vfs_read"} <= {frame.name for frames in same for frame in frames}
    check_whole_stacks(folded_text(xanalyze, "--pid", pid, "perf.data"))


@pytest.mark.slow
def test_tracepoints_and_perfs_probes_have_their_fields(board, board_perf, xanalyze):
    tracefs = "/sys/kernel/tracing"
    mounted = board.run(f"mount -t tracefs none {tracefs}", status=None).returncode == 0
    try:
        board_perf("probe -x ./app 'for_perf:round=begin_round round'")
        board_perf.record("-e for_perf:round -e sched:sched_process_exec -e sched:sched_process_exit "
                          "--call-graph dwarf,4096 ./app 3")
        wanted = board_perf("script -i perf.data -F tid,cpu,time,event,trace")
        board_perf.compare("probe", has_tracepoints=True)
    finally:
        board.run(f"echo -:for_perf/round >>{tracefs}/uprobe_events; {f'umount {tracefs}' * mounted}",
                  status=None)
    found = xanalyze("script", "-F", "tid,cpu,time,event,trace", "perf.data").stdout
    assert found.split() == wanted.split()
    assert re.findall(r"round=(\d+)", found) == ["0", "1", "2"] and "filename=./app" in found


@pytest.mark.slow
def test_a_boards_frame_pointer_stacks_equal_its_perfs(board, board_dir, compile, xanalyze):
    program = compile("for_perf.c", flags=["-fno-omit-frame-pointer"])
    board_perf = BoardPerf(board, board_dir, program, xanalyze)
    board_perf.record("-e cpu-clock -F 499 -g ./app 20")
    board_perf.compare("frame pointers", root="main", has_link=board.arch == "arm64")
    # A leaf that keeps no frame hides its caller, unless a link register has it.
    callers = ";main;middle" if board.arch == "arm64" else ";main(;middle)?"
    assert re.search(rf"{callers};leaf \d+$", folded_text(xanalyze, "perf.data"), re.M)
