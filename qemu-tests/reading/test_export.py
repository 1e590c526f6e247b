"""Every format of `export` holds what the folded one does. The slow tests ask the formats' own readers."""

import json
import os
import pty
import re
import select
import shutil
import subprocess
from collections import Counter

import pytest

from boards import exports
from boards.compiler import PROGRAMS
from boards.exports import Pprof, export, gecko_rows
from boards.process import DEADLINE, REPOSITORY, run_tool
from boards.recording import FIXTURES, info
from boards.runner import PROGRAM, Xanalyze
from boards.viewers import firefox_profiler, speedscope_schema

AT_49_HZ, AT_29_HZ = FIXTURES / "v1-arm64-default.xrec", FIXTURES / "v1-x86_32-system.xrec"
WITH_TRACEPOINT = FIXTURES / "v1-arm64-full-registers-tracepoint.xrec"
# The committed recordings lack their binaries, so their stacks are cut.
INPUTS = {"own": [], "no-inline": ["--no-inline"], "cut": [AT_29_HZ], "nothing": ["--pid", "1"],
          "merged": [AT_49_HZ, AT_49_HZ, AT_29_HZ],
          "tracepoint": [WITH_TRACEPOINT, "--event", "sched:sched_process_exec"]}
STACKS = {"pprof": Pprof.stacks, "firefox": exports.firefox_stacks, "speedscope": exports.speedscope_stacks,
          "chrome": exports.chrome_stacks}

ODD_FUNCTION, SHOWN_FUNCTION = b'a "b";<i>\x1b[2J\xff\n', r'a "b";<i>\x1b[2J\xff\x0a'
ODD_FOLDER, SHOWN_FOLDER = "odd; \x1b[2J place", r"odd; \x1b[2J place"
SHOWN_THREAD = r"[net 0]; <b>\x1b\xff"
OPERATOR = "geo::Box<unsigned long, 3>::operator<<"


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    """Has recorded named.cpp on this machine."""
    folder = tmp_path_factory.mktemp("export")
    program = folder / ODD_FOLDER / "named"
    program.parent.mkdir()
    run_tool("clang++", "-O2", "-gdwarf-4", "-pthread", f"-I{REPOSITORY}", PROGRAMS / "named.cpp",
             "-o", program)
    run_tool("objcopy", f"--redefine-sym=odd_name={os.fsdecode(ODD_FUNCTION)}", program)
    with Xanalyze(folder) as xanalyze:
        xanalyze("record", "--agent-dir", folder / "agent", "--", program)
        yield xanalyze


@pytest.fixture(scope="module")
def traced(board, compile, tmp_path_factory):
    """Has recorded 20 calls of nap; 3 of descend that a longjmp leaves, and 4 that return; and main."""
    program = compile("traced.c")
    remote = board.push(program, "/tmp/exported")
    with Xanalyze(tmp_path_factory.mktemp("traced"), board) as xanalyze:
        xanalyze("record", "--debug-dir", program.debug_dir, "-g", "-x", remote, "--latency", "nap",
                 "--latency", "descend", "--probe", "main argc", "--", remote, "nap")
        board.run(["rm", remote])
        yield lambda *args: xanalyze(*args, "--debug-dir", program.debug_dir)


def folded(xanalyze, *args):
    return exports.folded_stacks(xanalyze("export", "--format", "folded", *args).stdout)


def self_weights(stacks):
    weights = Counter()
    for stack, weight in stacks.items():
        weights[stack[-1]] += weight
    return weights


def chrome_names(trace, kind):
    return [event["args"]["name"] for event in trace["traceEvents"] if event["name"] == kind]


def firefox_marks(profile):
    """Each one's name, fields, duration in ms or None, and category."""
    return [(thread["stringTable"][row["name"]], row["data"]["fields"],
             row["endTime"] - row["startTime"] if row["phase"] == 1 else None,
             profile["meta"]["categories"][row["category"]]["name"].lower())
            for thread in profile["threads"] for row in gecko_rows(thread["markers"])]


def chrome_marks(trace):
    return [(event["name"], event["args"].get("detail", ""),
             event["dur"] / 1000 if event["ph"] == "X" else None, event["cat"])
            for event in trace["traceEvents"] if event["ph"] in "Xi"]


MARKS = {"firefox": firefox_marks, "chrome": chrome_marks}


@pytest.mark.parametrize("source", INPUTS)
def test_every_format_has_the_folded_stacks(named, source):
    expected = folded(named, *INPUTS[source])
    assert bool(expected) == (source != "nothing")
    assert source != "cut" or any(stack[0].startswith("[cut: ") for stack in expected)
    for name, stacks_of in STACKS.items():
        assert stacks_of(export(named, name, *INPUTS[source])) == expected, name


def test_periods_are_exact_where_a_format_has_weights(named):
    args = ["--weight", "period", AT_49_HZ, AT_29_HZ]
    pprof, speedscope = export(named, "pprof", *args), export(named, "speedscope", *args)
    assert pprof.stacks() == exports.speedscope_stacks(speedscope) == folded(named, *args)
    assert pprof.types == [("samples", "count"), ("cpu-clock", "nanoseconds")]
    assert {profile["unit"] for profile in speedscope["profiles"]} == {"nanoseconds"}


@pytest.mark.parametrize("name", MARKS)
def test_periods_repeat_samples_where_a_format_has_no_weights(named, name):
    args = ["--weight", "period", AT_49_HZ, AT_29_HZ]
    file = export(named, name, *args)
    title = file["meta"]["product"] if name == "firefox" else file["otherData"]["title"]
    threads = len(file["threads"] if name == "firefox" else chrome_names(file, "thread_name"))
    tick, count = 10**9 // 49, STACKS[name](file).total()
    assert title.endswith(f"1 sample = {tick} ns")
    assert abs(count * tick - folded(named, *args).total()) <= threads * tick / 2
    assert count > folded(named, AT_49_HZ, AT_29_HZ).total() + threads / 2


def test_merged_recordings_keep_equal_ids_apart(named):
    once, twice = (export(named, "firefox", *[AT_49_HZ] * times)["threads"] for times in (1, 2))
    assert [(thread["pid"], thread["tid"], thread["name"], thread["samples"]) for thread in twice] == [
        (thread["pid"] + offset, thread["tid"] + offset, f"{board}:{thread['name']}", thread["samples"])
        for board, offset in (("board", 0), ("board#2", 10**7)) for thread in once]


@pytest.mark.parametrize("name", STACKS)
def test_odd_names_are_whole_and_harmless(named, name):
    file = export(named, name)
    assert {SHOWN_FUNCTION, OPERATOR} <= {frame for stack in STACKS[name](file) for frame in stack}
    text = json.dumps(file.strings if name == "pprof" else file, ensure_ascii=False)
    assert json.dumps(SHOWN_THREAD)[1:-1] in text
    # speedscope has source files in place of modules.
    assert name == "speedscope" or json.dumps(SHOWN_FOLDER)[1:-1] in text
    assert not re.search(r"(?<!\\)\\(u00[01]|[nrtbf])|[\x7f-\x9f]", text)


def test_pprof_has_build_ids_lines_inlines_and_threads(named):
    pprof = export(named, "pprof")
    program, build_id = next(iter(pprof.build_ids.items()))
    assert program.endswith("/named")
    notes = run_tool("readelf", "-n", named.cwd.parent / ODD_FOLDER / "named").decode()
    assert f"Build ID: {build_id}\n" in notes
    assert {"named", SHOWN_THREAD} <= pprof.threads
    source = PROGRAMS / "named.cpp"
    lines = [line.strip() for line in source.read_text().splitlines()]
    in_operator = [frames for frames in pprof.frames.values()
                   if [frame[0] for frame in frames] == ["burn", OPERATOR]]
    call = lines.index("APART void operator<<(T)") + 3
    assert {frames[1][1:] for frames in in_operator} == {(str(source), call)}
    assert any(lines[frames[0][2] - 1].startswith(("for (unsigned i", "sink = i")) for frames in in_operator)


def test_firefox_tells_user_inlined_kernel_and_cut_frames_apart(named):
    kinds = {}
    for profile in export(named, "firefox"), export(named, "firefox", AT_29_HZ):
        for thread in profile["threads"]:
            for frame in gecko_rows(thread["frameTable"]):
                category = profile["meta"]["categories"][frame["category"]]
                kinds[thread["stringTable"][frame["location"]]] = (
                    category["name"], category["subcategories"][frame["subcategory"]])
    for pattern, kind in [(r"main \(in ", ("User", "Other")), (r"burn \(in ", ("User", "Inlined")),
                          (r".* \(in \[kernel", ("Kernel", "Other")), (r"\[cut: ", ("Cut", "Other"))]:
        assert {kinds[name] for name in kinds if re.match(pattern, name)} == {kind}


def test_firefox_can_split_a_path_with_parentheses_from_the_function(named, tmp_path):
    program = shutil.copy(named.cwd.parent / ODD_FOLDER / "named", tmp_path / "named (old)")
    with Xanalyze(tmp_path) as xanalyze:
        xanalyze("record", "--agent-dir", tmp_path / "agent", "--", program)
        strings = export(xanalyze, "firefox")["threads"][0]["stringTable"]
    assert rf"main (in {tmp_path}/named (old\x29)" in strings


def test_chrome_shows_a_sleeping_thread_as_idle(named):
    trace = export(named, "chrome", AT_49_HZ)
    samples = list(exports.chrome_samples(trace))
    lengths = [length for (_, stack), (length, _) in zip(samples, samples[1:]) if stack != ("(idle)",)]
    assert len(lengths) == info(named, AT_49_HZ)["samples"] and max(lengths) <= 2 * 10**6 / 49 + 1
    trace = export(named, "chrome")
    assert chrome_names(trace, "process_name") == ["named"]
    assert chrome_names(trace, "thread_name") == ["named", SHOWN_THREAD]


@pytest.mark.parametrize("name", MARKS)
def test_a_tracepoint_hit_has_its_fields(named, name):
    fields = named("script", "-F", "trace", *INPUTS["tracepoint"]).stdout.strip()
    assert "filename=" in fields
    assert MARKS[name](export(named, name, WITH_TRACEPOINT)) == [
        ("sched:sched_process_exec", fields, None, "tracepoint")]


def check_calls(marks):
    assert [(name, fields, duration is not None) for name, fields, duration in marks] == [
        ("main", "argc=2", False),
        *(("nap", f"id={i} ms={1500 if i == 7 else 20}", True) for i in range(20)),
        *(("descend", f"depth={depth} jumps=1", False) for depth in (2, 1, 0)),
        *(("descend", f"depth={depth} jumps=0", True) for depth in (3, 2, 1, 0))]
    assert marks[8][2] >= 1500
    assert marks[-4][2] > marks[-3][2] > marks[-2][2] > marks[-1][2] >= 10


@pytest.mark.boards("arm64")
def test_calls_are_slices_and_other_hits_instants(traced):
    for name, marks_of in MARKS.items():
        check_calls([mark[:3] for mark in marks_of(export(traced, name))])
    thread, = export(traced, "firefox")["threads"]
    cause = gecko_rows(gecko_rows(thread["markers"])[1]["data"]["stack"]["samples"])[0]
    assert exports.gecko_stacks(thread)[cause["stack"]][-3:] == ("main", "take_naps", "nap")


@pytest.mark.parametrize("by_path", [False, True])
def test_gzip_is_kept_from_a_terminal(named, by_path):
    ours, theirs = pty.openpty()
    with open(ours, "rb"), open(theirs, "wb"):
        path = os.ttyname(theirs) if by_path else "-"
        done = subprocess.run([PROGRAM, "export", "--format", "pprof", "-o", path], cwd=named.cwd,
                              env=named.env, stdout=theirs, stderr=subprocess.PIPE, timeout=DEADLINE)
        assert done.returncode == 2 and b"Give -o FILE" in done.stderr
        assert select.select([ours], [], [], 0)[0] == []


@pytest.mark.parametrize("name", STACKS)
def test_a_full_disk_is_an_error(named, name):
    assert "cannot write /dev/full" in named("export", "--format", name, "-o", "/dev/full", status=1).stderr


@pytest.mark.slow
@pytest.mark.parametrize("weight, unit", [("samples", ""), ("period", "ns")])
@pytest.mark.parametrize("source", ["own", "merged"])
def test_go_tool_pprof_shows_our_weights(named, tmp_path, source, weight, unit):
    args = [*INPUTS[source], "--weight", weight]
    named("export", "--format", "pprof", "-o", tmp_path / "out.gz", *args)
    top = run_tool("go", "tool", "pprof", "-top", "-nodefraction=0", *[f"-unit={unit}"] * bool(unit),
                   tmp_path / "out.gz").decode()
    shown = Counter()
    row = rf"^ *(\d+)(?:{unit})?(?: +\S+){{4}}  (.*?)(?: \((?:partial-)?inline\))?$"
    for flat, name in re.findall(row, top, re.M):
        shown[name] += int(flat)
    expected = folded(named, *args)
    assert shown == self_weights(expected)
    assert set(shown) == {name for stack in expected for name in stack}
    assert f"of {expected.total()}{unit} total" in top


@pytest.mark.slow
@pytest.mark.parametrize("command", ["export --format firefox", "export --format chrome", "script"])
def test_the_firefox_profiler_shows_our_samples(named, tmp_path, command):
    output = named(*command.split()).stdout_bytes
    (tmp_path / "profile").write_bytes(output)
    shown = Counter()
    with firefox_profiler(tmp_path / "profile") as profiler:
        threads = profiler.threads()
        for thread in threads:
            for function in profiler.query("thread", "functions", "--thread", thread["threadHandle"],
                                           "--limit", "0")["functions"]:
                shown[function["name"]] += function["selfSamples"]
                assert function["name"] != "main" or thread["name"] == "named"
                assert function["name"] != "in_thread" or thread["name"] == SHOWN_THREAD
    assert sorted(thread["name"] for thread in threads) == [SHOWN_THREAD, "named"]
    assert {SHOWN_FUNCTION, OPERATOR} <= set(shown)
    # Of a Chrome trace it drops a sample that comes within 0.5 ms of another, as after a late timer.
    close = "chrome" in command and sum(gap <= 500 for gap, _ in exports.chrome_samples(json.loads(output)))
    expected = self_weights(folded(named))
    assert not shown - expected and (expected - shown).total() <= close
    assert shown.most_common(1)[0][0] == expected.most_common(1)[0][0]


@pytest.mark.slow
@pytest.mark.boards("arm64")
@pytest.mark.parametrize("name", MARKS)
def test_the_firefox_profiler_shows_our_calls_and_hits(traced, tmp_path, name):
    traced("export", "--format", name, "-o", tmp_path / "profile")
    with firefox_profiler(tmp_path / "profile") as profiler:
        markers = profiler.query("thread", "markers", "--thread", "t-0", "--list", "--limit", "0")
    check_calls([(marker["name"], marker["label"], marker.get("duration"))
                 for marker in markers["flatMarkers"]])


@pytest.mark.slow
def test_speedscopes_schema_accepts_our_files(named):
    import jsonschema  # Only the slow tests install it.
    for args in INPUTS.values():
        jsonschema.validate(export(named, "speedscope", "--weight", "period", *args), speedscope_schema())
