"""annotate, on a program whose source has since moved."""

import json
import os
import re

import pytest

from boards.budget import SOURCE, build, is_harmless, record
from boards.runner import Xanalyze

pytestmark = pytest.mark.xdist_group("annotate")

TEXT = SOURCE.read_bytes()
LINES = {match[1]: number for number, line in enumerate(TEXT.decode().splitlines(), 1)
         if (match := re.search(r"LINE (\w+)", line))}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with Xanalyze(tmp_path_factory.mktemp("annotate")) as xanalyze:
        (xanalyze.cwd / "built \x1b[2J").mkdir()
        source = xanalyze.cwd / "built \x1b[2J/budget.c"
        source.write_bytes(TEXT)
        program = build(xanalyze.cwd / "app", "-g", source=source)
        record(xanalyze, "profile.xrec", "--", program, 60, 60, 60, 0)
        source.unlink()
        yield xanalyze


def copy_in(folder, text=TEXT, modified=1000):
    (folder / "budget.c").write_bytes(text)
    os.utime(folder / "budget.c", (modified, modified))
    return folder


def shares(output):
    """Self, total and the text, by line."""
    rows = re.findall(r"^ *([\d.]+)% +([\d.]+)% +\d+ +(\d+) *(.*)$", output, re.MULTILINE)
    return {int(line): (float(own), float(total), text) for own, total, line, text in rows}


def test_inlined_code_is_its_own_and_its_call_has_the_total(run, tmp_path):
    rows = json.loads(run("report", "--json", "--sort", "sym,srcline").stdout)["rows"]
    for function, has_self in (("blend", True), ("render", False), ("descend", False)):
        result = run("annotate", function, "--source-dir", copy_in(tmp_path))
        own, total, text = shares(result.stdout)[LINES[function]]
        [row] = [row for row in rows
                 if row["sym"] == function and row["srcline"].endswith(f"/budget.c:{LINES[function]}")]
        assert (own, total) == pytest.approx((row["self_percent"], row["total_percent"]), abs=0.006)
        assert (own > total / 2) == has_self and 0 < total < 100 and f"LINE {function}" in text
        assert f"void {function}(" in result.stdout and not result.stderr
    flat = run("annotate", "render", "--no-inline").stdout
    assert shares(flat)[LINES["blend"]][0] > 0


@pytest.mark.slow
def test_source_map_replaces_whole_components(run, tmp_path):
    copy_in(tmp_path)
    old = run.cwd / "built \x1b[2J"
    found = run("annotate", "parse", "profile.xrec", "--source-map", "/nowhere=/x", "--source-map",
                f"{old}/={tmp_path}", "--context", 0).stdout
    assert "LINE parse" in found and "blend" not in found
    missed = run("annotate", "parse", "--source-map", f"{run.cwd}/built={tmp_path}")
    assert shares(missed.stdout)[LINES["parse"]][2] == f"budget.c:{LINES['parse']}"
    assert r"built \x1b[2J/budget.c: No such file" in missed.stdout and str(tmp_path) not in missed.stdout
    assert is_harmless(missed.stdout_bytes)


def test_only_regular_files_are_read(run, tmp_path):
    os.mkfifo(tmp_path / "budget.c")
    assert "budget.c: not a regular file" in run("annotate", "parse", "--source-dir", tmp_path).stdout


def test_source_text_is_harmless(run, tmp_path):
    copy_in(tmp_path, TEXT.replace(b"LINE parse", b"\x1b[2J\xff\0%s").replace(b"\n", b"\r\n"))
    result = run("annotate", "parse", "--source-dir", tmp_path)
    assert r"/* \x1b[2J\xff\x00%s */" + "\n" in result.stdout and is_harmless(result.stdout_bytes)


@pytest.mark.parametrize("text, modified, warning", [(TEXT, 2**32, "is newer than the build"),
                                                     (b"int x;\n", 1000, "not the source of this build")],
                         ids=["newer", "short"])
@pytest.mark.slow
def test_a_source_that_does_not_fit_gets_a_warning(run, tmp_path, text, modified, warning):
    result = run("annotate", "parse", "--source-dir", copy_in(tmp_path, text, modified))
    assert warning in result.stderr and LINES["parse"] in shares(result.stdout)


@pytest.mark.slow
def test_what_cannot_be_annotated_is_explained(run):
    record(run, "plain", "--", build(run.cwd / "plain app"), 40, 0, 0, 0)
    assert re.search("no line table.*-g.*--debug-dir", run("annotate", "parse", "plain", status=1).stderr)
    assert "did you mean render" in run("annotate", "rendr", status=1).stderr
    assert "OLD=NEW" in run("annotate", "parse", "--source-map", "x", status=2).stderr
    assert "which function" in run("annotate", status=2).stderr
