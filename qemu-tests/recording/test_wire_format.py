"""What leaves the board, seen through the second reader."""

import re
import subprocess
from collections import namedtuple
from pathlib import Path

import pytest

from boards.process import REPOSITORY
from boards.recording import FIXTURES, info
from boards.runner import Xanalyze
from xrec.reader import HIDDEN_KINDS, read_event_kinds, read_samples

UNKNOWN_CPU = 2**32 - 1
MARKER = b"hunter2-card-4111"
Line = namedtuple("Line", "start end mode offset path")


def parse_maps(text):
    lines = re.findall(r"^([0-9a-f]+)-([0-9a-f]+) (....) (\w+) \S+ \d+ *(.*)$", text, re.M)
    return [Line(int(start, 16), int(end, 16), mode, int(offset, 16), path)
            for start, end, mode, offset, path in lines]


def ever_executable(maps):
    """Where an executable mapping can start. A loader first maps the whole of a file as its first segment is
    to be, and the last part that it replaces is the bss, which starts where the file's own lines end."""
    for line in maps:
        if "x" in line.mode:
            ends = [other.end for other in maps
                    if other.path == line.path and 0 <= other.end - line.end < 1 << 22]
            yield range(line.start, max(ends) + 1 if line.offset == 0 else line.end)


@pytest.fixture(scope="module")
def recorded(board, compile, tmp_path_factory):
    """Makes pointers.xrec and full.xrec, and gives the mappings that the first run itself printed."""
    program = compile("secretive.c", flags=["-pthread"])
    remote = board.push(program, "/tmp/secretive")
    with Xanalyze(tmp_path_factory.mktemp("wire") / "xanalyze", board) as xanalyze:
        maps = xanalyze("record", "-o", "pointers.xrec", "--debug-dir", program.debug_dir,
                        "--", remote).stdout
        xanalyze("record", "--stack", "full", "-F", "199", "-o", "full.xrec", "--", remote)
        assert maps.count("stage") == 2
        yield xanalyze, parse_maps(maps)
    board.run(["rm", remote])


def stack_bytes(sample):
    return b"".join(value.to_bytes(sample.word_size, "little") for _, value in reversed(sample.words))


@pytest.mark.every_arch
def test_every_word_is_a_code_or_stack_address(recorded):
    xanalyze, maps = recorded
    placed = [each for each in read_samples(xanalyze.cwd / "pointers.xrec") if each.sample.word_size]
    loading = list(ever_executable(maps))
    pointed_into = set()
    for each in placed:
        sample = each.sample
        for value in [*(value for _, value in sample.words), *sample.registers.values()]:
            if sample.sp - 65536 <= value <= sample.sp + (1 << 20):
                continue
            mapping = next((m for m in each.mappings if m.start <= value < m.end), None)
            assert mapping, f"{value:#x} was sent from {sample}"
            pointed_into.add(Path(mapping.path).name)
            # A second thread starts only once these two are loaded.
            if sample.tid != sample.pid and mapping.path.endswith(("secretive", "libc.so.6")):
                assert any("x" in line.mode and line.start <= value < line.end and line.path == mapping.path
                           for line in maps), hex(value)
            assert any(mapping.start in span for span in loading), f"{mapping} was never executable"
    assert len({each.sample.tid for each in placed}) == 3
    assert pointed_into >= {"secretive", "libc.so.6", "libm.so.6"}
    assert sum(len(each.sample.words) for each in placed) > 10 * len(placed) > 1000


@pytest.mark.every_arch
def test_data_on_the_stack_leaves_the_board_only_when_asked_for(recorded):
    xanalyze, _ = recorded
    full = [each.sample for each in read_samples(xanalyze.cwd / "full.xrec")]
    assert sum(MARKER in stack_bytes(sample) for sample in full) >= 20
    pieces = {MARKER[i:i + 4] for i in range(len(MARKER) - 3)}
    for each in read_samples(xanalyze.cwd / "pointers.xrec"):
        registers = b"".join(value.to_bytes(8, "little") for value in each.sample.registers.values())
        sent = stack_bytes(each.sample) + registers
        assert not any(piece in sent for piece in pieces)
    assert MARKER not in (xanalyze.cwd / "pointers.xrec").read_bytes()


@pytest.mark.every_arch
def test_both_encodings_of_the_same_samples_give_the_same_frames(recorded):
    xanalyze, _ = recorded
    full, reduced = xanalyze.cwd / "full.xrec", xanalyze.cwd / "reduced.xrec"
    subprocess.run([REPOSITORY / "build/tools/reencode", full, reduced], check=True, timeout=120)
    assert not any(MARKER in stack_bytes(each.sample) for each in read_samples(reduced))
    # The reason for a cut may differ: a word that is absent from one is nonsense in the other.
    frames = [re.sub(r"\[cut: (word-absent|bad-frame)\]", "[cut]", xanalyze("script", path).stdout)
              for path in (full, reduced)]
    assert frames[0].splitlines() == frames[1].splitlines()
    assert frames[0].count("run_thread") >= 20


# Thread dumps and allocations are not coded as samples are. Each has a test of its own.
@pytest.mark.parametrize(
    "fixture",
    [path for path in sorted(FIXTURES.glob("*.xrec")) if not re.search("crashes|stacks|heap", path.name)],
    ids=lambda path: path.name)
def test_second_reader_agrees_on_the_fixtures(fixture, xanalyze):
    kinds = read_event_kinds(fixture)
    samples = [each.sample for each in read_samples(fixture) if kinds[each.sample.event] not in HIDDEN_KINDS]
    assert info(xanalyze, fixture)["samples"] == len(samples) > 0
    lines = xanalyze("script", "-F", "pid,tid,cpu,time,period", fixture).stdout.splitlines()
    assert [tuple(map(int, re.findall(r"\d+", line))) for line in lines if line.strip()] == [
        (s.pid, s.tid, *[s.cpu] * (s.cpu != UNKNOWN_CPU), s.time // 10**9, s.time % 10**9 // 1000, s.period)
        for s in samples]
