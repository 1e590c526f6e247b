from collections.abc import Iterator

import pytest

from boards.board import Board
from boards.compiler import Compiler
from boards.crashing import core_pattern
from boards.runner import Xanalyze


@pytest.fixture
def symbols(board: Board, compile: Compiler) -> list[str]:
    """The flags that name the frames of both programs."""
    folders = [compile(source).debug_dir for source in ("crasher.c", "hung.c")]
    return [f"--sysroot={board.sysroot}", *(f"--debug-dir={folder}" for folder in folders)]


@pytest.fixture
def app(board: Board, board_dir: str, compile: Compiler) -> str:
    return board.push(compile("crasher.c"), f"{board_dir}/app")


@pytest.fixture
def catching(board: Board, board_dir: str, xanalyze: Xanalyze) -> Iterator[list[str]]:
    """The words that start the catcher. The board's settings are put back afterwards."""
    with core_pattern(board, f"{board_dir}/core.%p"):
        yield ["crashes", "--catch", "--dir", f"{board_dir}/caught"]
