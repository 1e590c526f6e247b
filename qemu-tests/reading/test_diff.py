"""diff, on recordings of a program that spends the CPU time that it is told to."""

import json
import math
import re
from fractions import Fraction
from xml.etree import ElementTree

import pytest

from boards.budget import ODD_FUNCTION, build, is_harmless, record
from boards.process import run_tool
from boards.recording import folded_paths
from boards.runner import Xanalyze

pytestmark = pytest.mark.xdist_group("diff")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """In `after`, another build under another name, parse takes three times as long."""
    with Xanalyze(tmp_path_factory.mktemp("diff")) as xanalyze:
        old, new = build(xanalyze.cwd / "old app"), build(xanalyze.cwd / "new app", "-fno-omit-frame-pointer")
        record(xanalyze, "before", "--", old, 250, 250, 0, 30)
        record(xanalyze, "after", "--", new, 750, 250, 0, 30)
        record(xanalyze, "sparse", "-F", 199, "--", old, 250, 250, 0, 30)
        record(xanalyze, "faults", "-e", "page-faults", "-c", 1, "--", old, 0, 0, 0, 0)
        yield xanalyze


def functions(run, *arguments, status=0):
    result = json.loads(run("diff", "--json", *arguments, status=status).stdout)
    return {row["sym"]: row for row in result["functions"]}


def test_only_what_got_slower_is_marked_although_every_share_moves(run):
    rows = functions(run, "before", "after")
    assert list(rows)[0] == "parse" and rows["parse"]["module"] == "new app"
    assert [rows[name]["verdict"] for name in ("parse", "main", "render")] == ["slower", "slower", "noise"]
    assert rows["render"]["self"]["after"]["percent"] < rows["render"]["self"]["before"]["percent"]
    assert functions(run, "after", "before")["parse"]["verdict"] == "faster"
    text = run("diff", "before", "after").stdout
    table = {line.split()[-1]: line for line in text.splitlines() if not line.startswith("#")}
    assert table["parse"].split()[0] == "slower" and "~" not in table["parse"]
    assert table["render"].split()[0] == "noise" and table["render"].count("~") == 2
    assert "shares move even where a function did not" in text


@pytest.mark.slow
def test_weights_are_those_of_the_folded_stacks(run):
    rows = functions(run, "before", "after")
    for side in ("before", "after"):
        stacks = folded_paths(run, side).items()
        assert rows["parse"]["self"][side]["samples"] == sum(n for path, n in stacks if path[-1] == "parse")
        assert rows["main"]["total"][side]["samples"] == sum(n for path, n in stacks if "main" in path)


@pytest.mark.parametrize("other", ["after", "sparse"])
@pytest.mark.slow
def test_p_values_are_the_exact_binomial_ones(run, other):
    rows = functions(run, "before", other)
    for name in ("parse", "render", "main"):
        change = rows[name]["total"]
        before, after = (Fraction(change[side]["weight"], change[side]["samples"])
                         for side in ("before", "after"))
        chance, hits = before / (before + after), change["after"]["samples"]
        trials = hits + change["before"]["samples"]
        terms = [math.exp(math.log(math.comb(trials, k)) + k * math.log(chance)
                          + (trials - k) * math.log(1 - chance)) for k in range(trials + 1)]
        expected = min(1, 2 * min(sum(terms[hits:]), sum(terms[:hits + 1])))
        assert change["p_value"] == pytest.approx(expected, rel=1e-4, abs=0)


def test_fail_above_needs_both_the_size_and_the_certainty(run):
    failed = run("diff", "--fail-above", "20", "before", "after", status=1)
    assert "  parse: self +" in failed.stderr and "render" not in failed.stderr and "render" in failed.stdout
    run("diff", "--fail-above", "0", "before", "sparse")


def test_the_gate_has_a_total_a_smallest_share_and_a_status(run):
    failed = run("diff", "--fail-total-above", 50, "--fail-status", 7, "--json", "before", "after", status=7)
    assert "the total grew by more than 50%" in failed.stderr and json.loads(failed.stdout)["whole_fails"]
    run("diff", "--fail-total-above", 150, "before", "after")
    run("diff", "--fail-total-above", 0, "after", "before")
    # parse has 73% of the time after, and main has it all.
    for share, fails in (60, True), (85, False):
        rows = functions(run, "--fail-above", 20, "--fail-min-share", share, "before", "after", status=1)
        assert rows["parse"]["fails"] == fails and rows["main"]["fails"]


@pytest.mark.slow
def test_several_runs_tell_a_change_from_their_own_spread(run):
    def runs(name, *budgets):
        for number, (parse, render) in enumerate(budgets):
            record(run, f"{name}{number}", "-F", 1999, "--", run.cwd / "old app", parse, render, 0, 150)
        return [f"{name}{number}" for number in range(len(budgets))]

    steady, slower = runs("steady", *[(150, 200)] * 3), runs("slower", *[(300, 200)] * 3)
    erratic = runs("erratic", (150, 200), (600, 200), (150, 200))
    gate = ["--fail-above", 10, "--before", *steady, "--after"]
    rows = functions(run, *gate, *slower, status=1)
    assert rows["parse"]["fails"] and rows["render"]["verdict"] == "noise"
    after = rows["parse"]["self"]["after"]
    assert after["amount"] == pytest.approx(after["weight"] / 3) == pytest.approx(300e6, rel=0.25)
    # The same mean, which sampling alone would not explain.
    assert functions(run, *gate, *erratic)["parse"]["verdict"] == "noise"
    assert functions(run, steady[0], erratic[1])["parse"]["verdict"] == "slower"
    assert "AFTER, run 3 of 3, is slower2" in run("diff", *gate, *slower, status=1).stdout


@pytest.mark.slow
def test_fail_above_is_exact(run):
    rows = functions(run, "--fail-above", "20%", "before", "after", status=1)
    assert rows["parse"]["fails"] and not rows["render"]["fails"]
    growth = max(rows["parse"][kind]["change_percent"] for kind in ("self", "total"))
    for limit, fails in (growth - 0.01, True), (growth + 0.01, False):
        result = run("diff", "--json", "--fail-above", f"{limit:.3f}", "before", "after", status=None)
        failing = {row["sym"]: row for row in json.loads(result.stdout)["functions"] if row["fails"]}
        assert ("parse" in failing) == fails and result.returncode == bool(failing)
        # What parse calls in the kernel may have grown more than it has.
        for row in failing.values():
            changes = [row[kind]["change_percent"] for kind in ("self", "total")]
            assert None in changes or max(changes) > limit
    for pair in (("after", "before"), ("before", "before"), ("sparse", "before")):
        run("diff", "--fail-above", "0", *pair)


@pytest.mark.slow
def test_per_divides_by_the_duration_or_the_whole(run):
    for per in ("second", "share"):
        result = json.loads(run("diff", "--json", "--per", per, "before", "after").stdout)
        divisor = result["after"]["duration"] if per == "second" else result["whole"]["after"]["weight"]
        after = result["functions"][0]["total"]["after"]
        assert after["amount"] == pytest.approx(after["weight"] / divisor, rel=1e-4)


@pytest.mark.slow
def test_nameless_code_of_different_builds_is_matched_by_file(run):
    for name, flags in (("one", ["-falign-functions=64"]), ("two", ["-falign-functions=256"])):
        run_tool("strip", build(run.cwd / "bare", *flags))
        record(run, name, "--", run.cwd / "bare", 60, 0, 0, 0)
    assert [name for name in functions(run, "one", "two") if name.startswith("[bare")] == ["[bare]"]
    assert any(name.startswith("[bare+0x") for name in functions(run, "one", "one"))


def svg_frames(path):
    """Each frame's name, share, verdict, left edge, width and row."""
    frames = []
    for title, box, *_ in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}g"):
        name, share, verdict = re.fullmatch(r"(.*) \(([\d.]+)%(?:, (\w+))?\)", title.text).groups()
        frames.append((name, float(share), verdict, *(float(box.get(key)) for key in ("x", "width", "y"))))
    return frames


def test_an_svg_has_the_reports_shares(run):
    run("flame", "-o", "graph.SVG", "after")
    frames = svg_frames(run.cwd / "graph.SVG")
    for row in json.loads(run("report", "--json", "--sort", "sym", "after").stdout)["rows"]:
        if row["sym"] in ("parse", "render", "main", ODD_FUNCTION):
            own = [frame for frame in frames if frame[0] == row["sym"]]
            assert sum(frame[1] for frame in own) == pytest.approx(row["total_percent"], abs=0.02)
            assert sum(frame[4] for frame in own) == pytest.approx(11.8 * row["total_percent"], abs=0.1)
    assert ODD_FUNCTION in [frame[0] for frame in frames]
    bottom = max(frame[5] for frame in frames)
    for *_, x, width, y in frames:
        assert y == bottom or any(below[5] == y + 18 and below[3] <= x + 0.02
                                  and x + width <= below[3] + below[4] + 0.02 for below in frames)
    run("flame", "-o", "none.svg", "--comm", "nobody", "after")
    assert not svg_frames(run.cwd / "none.svg") and "--comm nobody" in (run.cwd / "none.svg").read_text()


def test_an_svg_of_a_change_has_the_tables_verdicts(run):
    rows = functions(run, "-o", "change.svg", "before", "after")
    verdicts = {name: verdict for name, _, verdict, *_ in svg_frames(run.cwd / "change.svg") if name in rows}
    assert verdicts["parse"] == "slower" and verdicts == {name: rows[name]["verdict"] for name in verdicts}


def test_odd_names_are_whole_and_harmless(run):
    assert ODD_FUNCTION in functions(run, "before", "after")
    result = run("diff", "--min-percent", 0, "before", "after")
    assert ODD_FUNCTION in result.stdout and is_harmless(result.stdout_bytes)


@pytest.mark.parametrize("arguments, status, message", [
    (["before"], 2, "give two recordings"),
    (["-", "-"], 2, "only one"),
    (["before", "after", "--fail-above", "nan"], 2, "--fail-above takes a percentage"),
    (["--before", "before", "sparse"], 2, "--before FILE... and --after FILE..."),
    (["before", "--before", "sparse", "--after", "after"], 2, "give two recordings"),
    (["--before", "before", "./before", "--after", "after"], 2, "./before is given twice"),
    (["--before", *map(str, range(21)), "--after", "after"], 2, "at most 20 runs"),
    (["--before", "before", "faults", "--after", "after"], 1, "but faults shows page-faults"),
    (["before", "after", "--fail-status", "3"], 2, "--fail-status needs"),
    (["before", "after", "--fail-min-share", "3"], 2, "--fail-min-share needs"),
    (["before", "after", "--fail-total-above", "3", "--per", "share"], 2, "always 100%"),
    (["before", "absent", "--fail-above", "3", "--fail-status", "3"], 1, "absent"),
    (["before", "faults"], 1, "before shows cpu-clock but faults shows page-faults"),
    (["before", "sparse", "--weight", "samples"], 1, "different rates"),
    (["before", "after", "--comm", "nobody"], 1, "before has no samples"),
])
@pytest.mark.slow
def test_what_does_not_compare_is_refused(run, arguments, status, message):
    result = run("diff", *arguments, status=status)
    assert message in result.stderr and not result.stdout
