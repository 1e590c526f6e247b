"""Single-stepping a program, and checking its stack at each instruction."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from . import image
from .board import Board
from .catalog import BOARDS
from .process import REPOSITORY, Argument, run_tool
from .runner import Xanalyze


def _true_stacks(text: str) -> Iterator[list[int]]:
    callers: list[int] = []
    for line in text.splitlines():
        pc, depth, innermost = (int(word, 16) for word in line.split())
        callers = [*callers[:depth - 1], innermost] if depth else []
        yield [pc, *reversed(callers)]


def _shown_stacks(text: str) -> Iterator[tuple[list[int], list[str], bool]]:
    """Each one's addresses, its lines, and whether it is complete."""
    for block in text.strip("\n").split("\n\n"):
        lines = block.strip().splitlines()
        addresses = [int(line.split()[0], 16) for line in lines if "[cut: " not in line]
        yield addresses, lines, len(addresses) == len(lines)


def check_steps(board: Board, board_dir: str, xanalyze: Xanalyze, command: Sequence[str], steps: int,
                *read_args: Argument, arch: str = "", most_cut: float = 0.005) -> str:
    """No stack may be wrong, and only the share `most_cut` may be cut. Returns what `script` prints."""
    arch = arch or board.arch
    stepper = board.push(REPOSITORY / f"build/stepper-{arch}", f"{board_dir}/stepper")
    truth = board.run([stepper, f"{board_dir}/steps.xrec", str(steps), *command], timeout=1800).stdout
    (xanalyze.cwd / "profile.xrec").write_bytes(board.read(f"{board_dir}/steps.xrec"))
    (xanalyze.cwd / "truth").write_text(truth)
    sysroot = image.userland(BOARDS[arch]) / "root"
    script = xanalyze("script", "--no-inline", "-F", "ip,sym,symoff,dso", "--sysroot", sysroot,
                      *read_args).stdout

    wrong: Counter[str] = Counter()
    cut: Counter[str] = Counter()
    for true, (shown, lines, complete) in zip(_true_stacks(truth), _shown_stacks(script), strict=True):
        place = lines[0].split(maxsplit=1)[1]
        if shown != (true if complete else true[:len(shown)]):
            wrong[f"at {place}: shown {[*map(hex, shown)]}, true {[*map(hex, true)]}"] += 1
        if not complete:
            cut[f"{lines[-2].split(maxsplit=1)[1]} {lines[-1].split(maxsplit=1)[1]}"] += 1
    print(f"{arch}: {steps} steps, {wrong.total()} wrong, {cut.total()} cut")
    assert truth.count("\n") == steps
    assert not wrong, "\n".join([f"{wrong.total()} wrong", *list(wrong)[:20]])
    assert cut.total() <= steps * most_cut, "\n".join(f"{n} {place}" for place, n in cut.most_common(30))
    return script


@contextmanager
def arm32_libraries(board: Board) -> Iterator[Path]:
    """Only an arm64 kernel can single-step an arm32 program, so that board borrows arm32's libraries."""
    root = image.userland(BOARDS["arm32"]) / "root"
    paths = ["lib/ld-linux-armhf.so.3", "lib/arm-linux-gnueabihf"]
    if not (root / "lib").is_symlink():
        paths.append("usr/lib/arm-linux-gnueabihf")
    board.run("tar -x -C /", stdin=run_tool("tar", "-c", "-C", root, *paths))
    try:
        yield root
    finally:
        board.run(["rm", "-rf", *(f"/{path}" for path in paths)])
