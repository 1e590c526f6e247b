"""heap.c on the board."""

from collections.abc import Iterator

import pytest

from boards.board import Board
from boards.compiler import Compiler


@pytest.fixture(scope="module")
def heap(board: Board, compile: Compiler) -> Iterator[str]:
    yield board.push(compile("heap.c", flags=board.spec.probe_flags).unstripped, "/tmp/heap")
    board.run("rm /tmp/heap")
