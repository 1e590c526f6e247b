"""Typing mistakes, and what people are used to from perf."""

import pytest

from boards.budget import build
from boards.runner import Xanalyze

pytestmark = pytest.mark.xdist_group("habits")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The command has no -- before it, and an argument that looks like an option."""
    with Xanalyze(tmp_path_factory.mktemp("habits")) as xanalyze:
        program = build(xanalyze.cwd / "a-long-name-for-a-thread")
        xanalyze("record", "--agent-dir", xanalyze.cwd / "agent", "-F", 999, program, 60, 0, 0, "-1")
        yield xanalyze


def test_perfs_flags_change_nothing(run):
    plain = run("report").stdout
    assert "parse" in plain and run("report", "--stdio", "--no-children").stdout == plain


@pytest.mark.parametrize("arguments, status, said", [
    (["reprot"], 2, "unknown command 'reprot'; did you mean report?"),
    (["tpo"], 2, "did you mean top?"),
    (["Flame"], 2, "did you mean flame?"),
    (["report", "--caller", "x"], 2, "did you mean --callers?"),
    (["report", "--comm", "a-long-name-for-a-thread"], 0, "did you mean a-long-name-for?"),
    (["report", "--comm", "a-lnog-name-for"], 0, "no thread is named 'a-lnog-name-for'; did you mean a-long"),
])
def test_the_nearest_name_is_offered(run, arguments, status, said):
    assert said in run(*arguments, status=status).stderr


@pytest.mark.parametrize("arguments", [["zzz"], ["report", "--zzz"], ["report", "--comm", "zzz"]])
def test_nothing_far_is_offered(run, arguments):
    said = run(*arguments, status=None).stderr
    assert said and "did you mean" not in said
