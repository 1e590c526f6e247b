"""report's views, checked against the folded stacks of the same recording."""

import json
import re
from collections import Counter

import pytest

from boards.budget import ODD_FUNCTION, ODD_THREAD, build, is_harmless, record
from boards.recording import folded_paths
from boards.runner import Xanalyze

pytestmark = pytest.mark.xdist_group("report")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with Xanalyze(tmp_path_factory.mktemp("report")) as xanalyze:
        program = build(xanalyze.cwd / "my app")
        record(xanalyze, "profile.xrec", "--", program, 60, 60, 60, 60)
        record(xanalyze, "cut", "--stack-size", 32, "--", program, 0, 0, 60, 0)
        yield xanalyze


def report(run, *arguments):
    return json.loads(run("report", "--json", "--weight", "samples", *arguments).stdout)


def unmarked_paths(run, *arguments):
    """As report names them, with no mark on a kernel function."""
    stacks = Counter()
    for path, count in folded_paths(run, *arguments).items():
        stacks[tuple(name.removesuffix("_[k]") for name in path)] += count
    return stacks


def by_path(rows, key):
    paths, sums = [], Counter()
    for row in rows:
        paths.append((() if row["parent"] is None else paths[row["parent"]]) + (row["name"],))
        assert len(paths[-1]) == row["depth"] + 1
        sums[paths[-1]] += row[key]
    return +sums


def prefixes(stacks):
    sums = Counter()
    for stack, count in stacks.items():
        sums.update({stack[:length + 1]: count for length in range(len(stack))})
    return sums


def test_sort_sums_self_and_counts_recursion_once(run):
    own, total = Counter(), Counter()
    for (thread, *frames), count in unmarked_paths(run).items():
        own[thread, frames[-1]] += count
        total.update({(thread, name): count for name in frames if not name.startswith("[cut")})
    result = report(run, "--sort", "comm,sym")
    assert {(row["comm"], row["sym"]): (row["self"], row["total"]) for row in result["rows"]} == {
        key: (own[key], total[key]) for key in total}
    assert own[ODD_THREAD, ODD_FUNCTION] and total["my app", "descend"]
    assert result["whole"] == result["recording"]["samples"] == own.total()
    assert [row["self"] for row in result["rows"]] == sorted((own[key] for key in total), reverse=True)


@pytest.mark.slow
def test_sort_by_task_and_module(run):
    result = report(run, "--sort", "pid,tid")
    [row] = result["rows"]
    assert row["pid"] == row["tid"] and row["self"] == row["total"] == result["whole"]
    assert report(run, "--sort", "dso")["rows"][0]["dso"] == str(run.cwd / "my app")
    twice = report(run, "--sort", "pid", "profile.xrec", "profile.xrec")
    assert twice["sort"] == ["board", "pid"] and [row["self"] for row in twice["rows"]] == [row["self"]] * 2


@pytest.mark.parametrize("file", ["profile.xrec", "cut"])
def test_the_tree_has_every_stack(run, file):
    rows, stacks = report(run, "--tree", "--sort", "comm", file)["rows"], unmarked_paths(run, file)
    assert by_path(rows, "self") == stacks and by_path(rows, "total") == prefixes(stacks)
    assert file != "cut" or ("my app", "[cut: stack-size]") in prefixes(stacks)


@pytest.mark.parametrize("file, function", [("profile.xrec", "parse"), ("profile.xrec", "descend"),
                                            ("cut", "parse")])
def test_callers_count_a_stack_once(run, file, function):
    paths = Counter()
    for (_, *frames), count in unmarked_paths(run, file).items():
        if function in frames:
            upward = frames[::-1][frames[::-1].index(function):]
            paths[tuple(name for i, name in enumerate(upward) if not i or name != upward[i - 1])] += count
    assert paths and by_path(report(run, "--callers", function, file)["rows"], "total") == prefixes(paths)


def test_min_percent_hides_and_says_so(run):
    everything, some = report(run, "--tree"), report(run, "--tree", "--min-percent", 60)
    assert [row["name"] for row in some["rows"]] == [
        row["name"] for row in everything["rows"] if row["total"] >= 0.6 * everything["whole"]]
    assert some["hidden"] == len(everything["rows"]) - len(some["rows"]) > 0
    text = run("report", "--tree", "--min-percent", 60).stdout
    assert f"# Not shown: {some['hidden']} rows under 60%" in text and re.search(r"my app +main\n", text)


@pytest.mark.parametrize("view", [["--sort", "comm,dso,sym"], ["--tree", "--sort", "comm"],
                                  ["--callers", ODD_FUNCTION, "--sort", "comm"]])
def test_odd_names_are_whole_and_harmless(run, view):
    result = run("report", *view)
    assert ODD_THREAD in result.stdout and ODD_FUNCTION in result.stdout and is_harmless(result.stdout_bytes)


@pytest.mark.parametrize("arguments, status, message", [
    (["--callers", "parze"], 1, "did you mean parse"),
    (["--sort", "sym,colour"], 2, "not 'colour'"),
    (["--tree", "--sort", "srcline"], 2, "a tree is of functions"),
    (["--tree", "--callers", "main"], 2, "Give one"),
    (["--min-percent", "-1"], 2, "takes a percentage"),
])
@pytest.mark.slow
def test_wrong_calls_are_explained(run, arguments, status, message):
    assert message in run("report", *arguments, status=status).stderr


@pytest.mark.slow
@pytest.mark.boards("arm64")
def test_json_has_the_latency_results(board, board_dir, compile, xanalyze):
    program = compile("budget.c", flags=["-O1"])
    remote = board.push(program, f"{board_dir}/budget")
    xanalyze("record", "--debug-dir", program.debug_dir, "-x", remote, "--latency", "parse", "--",
             remote, 20, 0, 5, 0)
    [timed] = json.loads(xanalyze("report", "--json").stdout)["latency"]
    assert (timed["name"], timed["count"], timed["unpaired_entries"]) == ("parse", 2, 0)
    assert timed["p50_ns"] + timed["max_ns"] == timed["total_ns"] and timed["p99_ns"] == timed["max_ns"]
    assert sum(bucket["count"] for bucket in timed["histogram"]) == 2
    assert timed["histogram"][-1]["from_ns"] <= timed["max_ns"] < timed["histogram"][-1]["to_ns"]
