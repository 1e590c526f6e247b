"""Works a flame graph page as a reader does. Its script is asked only for positions and exact sums."""

import json
import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from .browser import Browser
from .compiler import PROGRAMS
from .process import run_tool
from .runner import Xanalyze

ESCAPE, ENTER, BACKSPACE, TAB, RIGHT, DOWN = "\ue00c", "\ue007", "\ue003", "\ue004", "\ue014", "\ue015"
Names = tuple[str, ...]


def total(stacks: Counter[Names], keep: Callable[[Names], object] = lambda stack: True) -> int:
    return sum(count for stack, count in stacks.items() if keep(stack))


def page_data(html: str) -> Any:
    return json.loads(re.findall(r'(?s)<script id="data" type="application/json">(.*?)</script>', html)[0])


def samples_in(text: str) -> Any:
    """A count, or in a comparison a pair."""
    before, after = re.findall(r"(?:(\d+) → )?(\d+) samples?$", text.replace(",", ""))[0]
    return (int(before), int(after)) if before else int(after)


def record_switches(xanalyze: Xanalyze) -> None:
    """Writes binned.xrec, which has too many waits to keep singly, and lost.xrec, whose agent was held."""
    run_tool("cc", "-O1", "-g", PROGRAMS / "ping_pong.c", "-o", xanalyze.cwd / "ping_pong")
    held = "./ping_pong 200; kill -STOP $PPID; ./ping_pong 30000; kill -CONT $PPID; sleep 0.2; ./ping_pong 99"
    for output, script in ("binned.xrec", "./ping_pong 70000"), ("lost.xrec", held):
        xanalyze("record", "--agent-dir", xanalyze.cwd.parent / "agent", "--off-cpu", "--stack-size", 2048,
                 "-o", output, "--", "sh", "-c", script)


class Page:
    def __init__(self, browser: Browser) -> None:
        self.browser = browser
        self.find, self.texts, self.click = browser.find, browser.texts, browser.click

    def type(self, selector: str, text: str) -> None:
        self.find(selector).send_keys("\ue009a\ue000", BACKSPACE, text)
        self.browser.settle()

    def press(self, *keys: str) -> None:
        for key in keys:
            self.browser.driver.switch_to.active_element.send_keys(key)
        self.browser.settle()

    def value(self, selector: str) -> str:
        return str(self.find(selector).get_property("value"))

    def script(self, expression: str, *args: object) -> Any:
        return self.browser.driver.execute_script(f"return {expression}", *args)

    def samples(self, selector: str) -> Any:
        return samples_in(self.texts(selector)[0])

    def click_row(self, name: str) -> None:
        self.click(f"#rows tr:nth-child({self.texts('#rows .name').index(name) + 1})")

    def show_all_rows(self) -> None:
        while self.find("#more").is_displayed():
            self.click("#more")

    def frames(self) -> dict[Names, tuple[float, float]]:
        """By path, the left edge and width of each frame that is laid out."""
        boxes = self.script("""page.graph.rows.flat().filter(box => box.branch)
            .map(box => [box.branch.lineage.slice(1).map(nameOf), box.left, box.width])""")
        # Functions of one name in different modules, such as _start, are frames of their own.
        frames: dict[Names, tuple[float, float]] = {}
        for path, left, width in boxes:
            first, so_far = frames.get(tuple(path), (left, 0))
            frames[tuple(path)] = first, so_far + width
        return frames

    def point(self, path: Names, *actions: str) -> None:
        left, width = self.frames()[path]
        y = self.script("(arguments[0] + 0.5) * ROW_HEIGHT - page.graph.scroller.scrollTop", len(path))
        self.browser.mouse("#graph", *((action, left + width / 2, y) for action in actions))

    def zoom(self, path: Names) -> None:
        self.point(path, "Moved", "Pressed", "Released")

    def colour(self, path: Names, below_top: int = 2) -> list[int]:
        """Of a pixel in the frame's middle, above its text."""
        left, width = self.frames()[path]
        return list(self.browser.driver.execute_script("""const [x, depth, y] = arguments;
            const copy = new OffscreenCanvas(1, 1).getContext("2d");
            copy.drawImage(page.graph.canvas, -Math.round(x), -(depth * ROW_HEIGHT + y));
            return [...copy.getImageData(0, 0, 1, 1).data].slice(0, 3)
            """, left + width / 2, len(path), below_top))

    def point_at_time(self, lane: int, track: int, seconds: float, *actions: str) -> None:
        x, y = self.browser.driver.execute_script("""const {timeline} = page, [lane, track, time] = arguments;
            timeline.scroller.scrollTop = timeline.lanes[lane].top;
            return [NAME_WIDTH + (time - timeline.view.from) / timeline.nsPerPixel,
                    timeline.lanes[lane].tracks[track].top + 5 - timeline.scroller.scrollTop]""",
                                                  lane, track, seconds * 1e9)
        self.browser.mouse("#lanes", *((action, x, y) for action in ("Moved", *actions)))

    def waits(self) -> dict[str, float]:
        """The microseconds behind the table's rows of waits."""
        return dict(self.script("""page.functions.map(row => [page.profile.labels[row.label].name,
            row.self.weight / 1000]).filter(([name]) => name.startsWith("[wait: "))"""))

    def table(self) -> list[tuple[str, Any, Any]]:
        """Each row's name, and the samples behind its first two cells."""
        rows = self.script("""[...byId("rows").rows].map(row =>
            [row.querySelector(".name").textContent + (row.querySelector(".kernel") ? "_[k]" : ""),
             row.cells[0].title, row.cells[1].title])""")
        return [(name, samples_in(own), samples_in(whole)) for name, own, whole in rows]

    def check(self, stacks: Counter[Names]) -> None:
        """The total and the whole table are those of `stacks`."""
        assert self.samples("#zoomed") == total(stacks) > 0
        self.show_all_rows()
        rows = self.table()
        names = {name for stack in stacks for name in stack[1:] if not name.startswith("[cut: ")}
        assert {name for name, _, _ in rows} == names
        # A name that several modules have, such as a PLT entry's, has a row for each.
        for name in names:
            own, whole = zip(*(row[1:] for row in rows if row[0] == name))
            assert sum(own) == total(stacks, lambda stack: stack[-1] == name), name
            assert max(whole) <= total(stacks, lambda stack: name in stack[1:]) <= sum(whole), name
