"""The comparison page says what the table of `diff` says."""

import json

import pytest

from boards.budget import ODD_FUNCTION, build, record
from boards.flame_page import record_switches
from boards.recording import FIXTURES
from boards.runner import Xanalyze

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]
HEAP = FIXTURES / "v1-heap.xpack"
SIGNS = {"slower": 1, "more": 1, "noise": 0, "faster": -1, "less": -1}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """In `after`, parse has moved under descend. It takes three times as long, but its share falls."""
    with Xanalyze(tmp_path_factory.mktemp("compared")) as xanalyze:
        program = build(xanalyze.cwd / "app")
        record(xanalyze, "before", "--", program, 200, 100, 0, 200)
        record(xanalyze, "after", "--", program, 0, 1700, 600, 200)
        record_switches(xanalyze)
        yield xanalyze


def table_of(run, *args):
    return json.loads(run("diff", "--json", *args).stdout)


def sign_of(colour):
    red, _, blue = colour
    return (red > blue + 30) - (blue > red + 30)


def change_text(change):
    before, after = (change[side]["amount"] for side in ("before", "after"))
    mark, percent = "~" * (change["verdict"] == "noise"), change["change_percent"]
    if not before or not after:
        return (mark + ("new" if after else "gone")) * bool(before or after)
    return mark, pytest.approx(percent, abs=0.051 if percent < 1000 else 0.51)


def read_change(text):
    return ("~" * text.startswith("~"), float(text.strip("~%").replace("−", "-"))) if "%" in text else text


@pytest.mark.parametrize("args", [
    ["before", "after"], ["after", "before"], ["before", "after", "--per", "second"],
    ["before", "after", "--per", "share"], ["binned.xrec", "lost.xrec", "--weight", "wall"],
    ["lost.xrec", "binned.xrec", "--per", "second"], [HEAP, FIXTURES / "v1-arm64-heap.xrec"],
    [FIXTURES / "v1-x86_32-system.xrec", FIXTURES / "v1-arm64-default.xrec"],
], ids=["run", "reversed", "second", "share", "binned", "lost", "heap", "nameless"])
def test_every_function_has_the_direction_of_the_table(show, run, args):
    page, table = show("diff", *args), table_of(run, *args)
    page.show_all_rows()
    rows = page.script("""[...byId("rows").rows].map(row =>
        [row.querySelector(".name").textContent,
         ...[...row.cells].slice(0, 3).map(cell => cell.textContent)])""")
    shown = [(name, read_change(own), read_change(whole), verdict) for name, own, whole, verdict in rows]
    assert rows
    assert shown == [(row["sym"], change_text(row["self"]), change_text(row["total"]), row["verdict"])
                     for row in table["functions"]]

    # Every frame, however narrow or deep.
    fills = page.browser.driver.execute_script("""const found = [page.zoom], palette = new Palette();
        for (const branch of found) found.push(...branch.children);
        return found.slice(1).map(branch => [page.profile.labels[branch.label], page.lookOf(branch, palette)])
            .filter(([label]) => label.kind !== "cut")
            .map(([label, look]) => [label.name, label.kind === "kernel", look.fill, look.gone])""")
    assert {(name, kernel, sign_of(bytes.fromhex(fill[1:])), gone) for name, kernel, fill, gone in fills} == {
        (row["sym"], row["kernel"], SIGNS[row["verdict"]], not row["total"]["after"]["amount"])
        for row in table["functions"]}
    assert page.script("page.profile.comparison.amountsOf(page.zoom.total)") == pytest.approx(
        [table["whole"][side]["amount"] for side in ("before", "after")])


def test_what_got_slower_is_orange_although_it_moved_and_its_share_fell(show, run):
    page, table = show("diff", "before", "after"), table_of(run, "before", "after")
    parse = next(row for row in table["functions"] if row["sym"] == "parse")["total"]
    assert parse["verdict"] == "slower" and parse["after"]["percent"] < parse["before"]["percent"]
    paths = [path for path in page.frames() if path[-1:] == ("parse",)]
    assert {path[-2] for path in paths} == {"main", "descend"}
    assert [sign_of(page.colour(path)) for path in paths] == [1, 1]
    page.point(min(paths, key=len), "Moved")
    assert page.texts("#tooltip dd")[0] == "slower"
    unchanged = next(path for path in page.frames() if path[-1:] == (ODD_FUNCTION,))
    assert sign_of(page.colour(unchanged)) == 0


@pytest.mark.parametrize("per, words",
                         [("run", ", slower."), ("second", " per second, "), ("share", "Shares are")])
def test_the_total_and_the_widths_follow_per(show, run, per, words):
    args = "before", "after", "--per", per
    page, table = show("diff", *args), table_of(run, *args)
    overall = page.find("#overall").text
    assert words in overall
    if per != "share":
        _, percent = read_change(overall.split(", ")[1])
        assert percent == pytest.approx(table["whole"]["change_percent"], abs=0.051)
    render = next(row for row in table["functions"] if row["sym"] == "render")["total"]
    share = sum(render[side]["amount"] for side in ("before", "after")) / sum(
        table["whole"][side]["amount"] for side in ("before", "after"))
    widths = {path[-1:]: width for path, (_, width) in page.frames().items()}
    assert widths["render", ] == pytest.approx(share * widths[()])


def test_equal_runs_are_grey_and_the_view_has_an_address(show):
    page = show("diff", "after", "after")
    assert page.find("#overall").text.endswith("+0.0%, which is within noise.")
    assert set(page.texts("#rows .verdict")) == {"noise"}
    page.click("#widths [value=before]")
    page.click_row("parse")
    page.click("#show-callers")
    page.browser.driver.refresh()
    assert page.texts("#widths [aria-pressed=true]") == ["Before"] and ("descend",) in page.frames()
