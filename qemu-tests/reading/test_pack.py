"""Packs, and several inputs in one profile."""

import json
import shutil
from collections import Counter

import pytest

from boards.compiler import PROGRAMS
from boards.process import run_tool
from boards.recording import FIXTURES, folded, info, samples_by
from boards.runner import Xanalyze

VIEWS = [["report"], ["report", "--no-inline"], ["script", "-F", "+pid,+srcline", "--show-task-events"],
         ["script", "-F", "+srcline", "--no-inline"], ["export", "--format", "folded"],
         ["export", "--format", "folded", "--time", "+10ms,", "--weight", "period"]]


@pytest.fixture(scope="module")
def author(tmp_path_factory):
    """Has two builds of one program recorded, and only its cache still has them."""
    folder = tmp_path_factory.mktemp("pack")
    with Xanalyze(folder / "author") as xanalyze:
        for name, flag in ("first", "-O2"), ("second", "-O1"):
            run_tool("cc", flag, "-g", PROGRAMS / "layers.c", "-o", xanalyze.cwd / "app")
            xanalyze("record", "--agent-dir", folder / "agent", "--stack", "full", "--stack-size", "4096",
                     "-F", "1999", "-o", f"{name}.xrec",
                     "--", "sh", "-c", "./app hunter2-card-4111; ./app; ./app")
        (xanalyze.cwd / "app").unlink()
        yield xanalyze


def test_a_pack_reads_the_same_with_an_empty_cache(author, xanalyze):
    said = author("pack", "-o", xanalyze.cwd / "profile.xrec", "first.xrec").stdout
    assert f"{info(author, 'first.xrec')['samples']} samples" in said and "no binaries" in said
    assert "hidden;outer;inner" in author("export", "--format", "folded", "first.xrec").stdout
    assert "hidden" not in xanalyze("report", author.cwd / "first.xrec").stdout
    shutil.rmtree(xanalyze.cache, ignore_errors=True)
    for view in VIEWS:
        assert xanalyze(*view).stdout == author(*view, "first.xrec").stdout, view
    assert not xanalyze.cache.exists()
    app = next(module for module in info(xanalyze)["modules"] if module["path"].endswith("/app"))
    assert (app["found"], app["state"]) == (True, "packed")


def test_a_pack_passes_through_pipes_and_packs_again(author, xanalyze):
    first = author("pack", "-o", "-", "first.xrec")
    assert "Packed" in first.stderr
    second = xanalyze("pack", "-o", "-", "-", stdin=first.stdout_bytes).stdout_bytes
    assert xanalyze("report", "-", stdin=second).stdout == author("report", "first.xrec").stdout


def test_a_pack_holds_what_passes_the_filters(author, xanalyze):
    times = sorted(float(time.rstrip(":")) for time in samples_by(author, "time", "first.xrec"))
    second_half = ["--time", f"{times[len(times) // 2]:.6f},"]
    author("pack", "-o", xanalyze.cwd / "late", *second_half, "first.xrec")
    late = folded(author, *second_half, "first.xrec")
    assert folded(xanalyze, "late") == late and 0 < late.total() < folded(author, "first.xrec").total()


def test_binaries_in_a_pack_enter_the_cache(author, xanalyze):
    said = author("pack", "-o", xanalyze.cwd / "profile.xrec", "--with-binaries", "first.xrec").stdout
    assert f"{author.cwd}/app (" in said
    assert xanalyze("report").stderr == ""
    assert folded(xanalyze, author.cwd / "first.xrec") == folded(author, "first.xrec")


def test_a_damaged_pack_gives_no_wrong_sample(author, xanalyze):
    whole = author("pack", "-o", "-", "first.xrec").stdout_bytes
    expected = author("script", "first.xrec").stdout
    without_trailer = xanalyze("script", "-", stdin=whole[:-3])
    assert without_trailer.stdout == expected and "cut short or damaged" in without_trailer.stderr
    assert not json.loads(xanalyze("info", "--json", "-", stdin=whole[:-3]).stdout)["finished"]
    for at in range(12, len(whole) - 30, len(whole) // 20):
        damaged = whole[:at] + bytes([whole[at] ^ 0x10]) + whole[at + 1:]
        assert "nothing in it can be read" in xanalyze("script", "-", stdin=damaged, status=1).stderr
    assert "later xanalyze" in xanalyze("report", "-", stdin=whole[:8] + b"\2" + whole[9:], status=1).stderr


def test_a_failed_pack_leaves_the_output_alone(author, xanalyze):
    (xanalyze.cwd / "out").write_text("precious")
    xanalyze("pack", "-o", "out", author.cwd / "first.xrec", "absent.xrec", status=1)
    assert [(path.name, path.read_text()) for path in xanalyze.cwd.iterdir()] == [("out", "precious")]
    assert "would overwrite" in author("pack", "-o", "first.xrec", "first.xrec", status=2).stderr
    assert "No space" in author("pack", "-o", "/dev/full", "first.xrec", status=1).stderr


def test_the_first_version_of_a_pack_still_opens(xanalyze):
    assert folded(xanalyze, FIXTURES / "v1-two-boards.xpack") == Counter(
        {stack: int(count) for stack, count in
         (line.rsplit(" ", 1) for line in (FIXTURES / "v1-two-boards.folded").read_text().splitlines())})


def test_inputs_merge_under_their_boards_names(xanalyze):
    files = [FIXTURES / "v1-arm64-default.xrec", FIXTURES / "v1-x86_32-system.xrec"]
    expected = Counter({f"{board}:{stack}": count for board, file in zip(["board", "board#2"], files)
                        for stack, count in folded(xanalyze, file).items()})
    assert folded(xanalyze, *files) == expected == folded(xanalyze, "-i", files[0], "-i", files[1])
    merged = info(xanalyze, *files)
    assert [(each["board"], each["arch"], each["samples"]) for each in merged["inputs"]] == [
        ("board", "arm64", info(xanalyze, files[0])["samples"]),
        ("board#2", "x86_32", info(xanalyze, files[1])["samples"])]
    assert [(each["name"], each["samples"]) for each in merged["events"]] == [("cpu-clock", expected.total())]
    xanalyze("pack", "-o", "both", *files)
    assert xanalyze("report", "both").stdout == xanalyze("report", *files).stdout


def test_builds_of_one_program_add_up(author):
    author("pack", "-o", "second.xpack", "second.xrec")
    for second in "second.xrec", "second.xpack":
        rows = [line.split() for line in author("report", "first.xrec", second).stdout.splitlines()]
        assert [int(row[2]) for row in rows if row[-1] == "inner"] == [
            sum(count for name in ("first.xrec", "second.xrec")
                for stack, count in folded(author, name).items() if stack.endswith(";inner"))]


@pytest.mark.slow
def test_a_pack_keeps_probe_values_calls_and_registers(board, board_dir, compile, xanalyze, tmp_path):
    program = compile("traced.c")
    remote = board.push(program, f"{board_dir}/app")
    xanalyze("record", "--debug-dir", program.debug_dir, "-x", remote, "--probe", "dispatch $params",
             "--latency", "dispatch", "-F", "999", "--user-regs=sp", "--", remote, "call", "200")
    with Xanalyze(tmp_path / "colleague") as colleague:
        assert "values of probes" in xanalyze("pack", "-o", colleague.cwd / "profile.xrec").stdout
        for view in ["report"], ["script"], ["script", "--event", "cpu-clock", "-F", "ip,sym,uregs"]:
            assert colleague(*view).stdout == xanalyze(*view).stdout
        assert "p99" in colleague("report").stdout
