"""The fixtures of the board tests, and the choice and order of boards."""
# Older pytest's hookimpl has no types.
# mypy: allow-untyped-decorators

import os
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from boards.board import Board, connect
from boards.catalog import BOARDS, MAIN_BOARDS, BoardSpec
from boards.compiler import Compiler
from boards.qemu import boot
from boards.runner import Xanalyze


def _started_by_hand() -> dict[str, Path]:
    """The folders of boards that start-board is running, by the board's name."""
    folders = [Path(folder) for folder in os.environ.get("XANALYZE_TEST_BOARD", "").split(":") if folder]
    return {(folder / "name").read_text(): folder for folder in folders}


def _asked_for(config: pytest.Config) -> list[str]:
    return list(config.getoption("board_arch") or _started_by_hand())


def _spec_of(item: pytest.Item) -> BoardSpec | None:
    spec: BoardSpec | None = item.callspec.params.get("board") if hasattr(item, "callspec") else None
    return spec


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--board-arch", action="append", choices=list(BOARDS),
                     help="run on this board only; repeatable")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "board" not in metafunc.fixturenames:
        return
    marker = metafunc.definition.get_closest_marker("boards")
    names = marker.args if marker else MAIN_BOARDS
    further = [name for name, spec in BOARDS.items() if not spec.is_variant and name not in names
               and metafunc.definition.get_closest_marker("every_arch")]
    further += [name for name in _asked_for(metafunc.config)
                if BOARDS[name].stands_in and name not in names and BOARDS[name].arch in (*names, *further)]
    further_marks = [pytest.mark.slow, pytest.mark.further_board]
    # When tests run in parallel, one worker has all of a board's.
    boards = [pytest.param(BOARDS[name], id=name,
                           marks=[pytest.mark.xdist_group(name), *further_marks * (name in further)])
              for name in (*names, *further)]
    metafunc.parametrize("board", boards, indirect=True, scope="session")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Groups the tests by board, so that each boots once, and within that by file."""
    chosen = _asked_for(config) or [name for name, spec in BOARDS.items() if not spec.runs_only_when_named]
    groups = [None, *(spec for name, spec in BOARDS.items() if name in chosen)]
    config.hook.pytest_deselected(items=[item for item in items if _spec_of(item) not in groups])
    items[:] = sorted((item for item in items if _spec_of(item) in groups),
                      key=lambda item: (groups.index(_spec_of(item)), item.path))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if report.failed:
        for value in getattr(item, "funcargs", {}).values():
            if isinstance(value, Board):
                report.sections.append((f"console of {value.name}", value.console()[-3000:]))
            elif isinstance(value, Xanalyze):
                report.sections.append((f"xanalyze in {value.cwd}", value.transcript()))


@pytest.fixture(scope="session")
def board(request: pytest.FixtureRequest) -> Iterator[Board]:
    spec: BoardSpec = request.param
    folder = _started_by_hand().get(spec.name)
    with connect(spec, folder) if folder else boot(spec) as running, running.ending_spawned():
        yield running


@pytest.fixture(autouse=True)
def _end_spawned_programs(request: pytest.FixtureRequest) -> Iterator[None]:
    if "board" in request.fixturenames:
        with request.getfixturevalue("board").ending_spawned():
            yield
    else:
        yield


@pytest.fixture
def board_dir(board: Board) -> Iterator[str]:
    """An empty folder on the board that every user may read, removed after the test."""
    folder = board.run("folder=$(mktemp -d) && chmod 755 $folder && echo $folder").stdout.strip()
    yield folder
    board.run(["rm", "-rf", folder])


@pytest.fixture(scope="session")
def compile(board: Board, tmp_path_factory: pytest.TempPathFactory) -> Compiler:
    return Compiler(board.toolchain.arch, tmp_path_factory.getbasetemp() / "programs")


@pytest.fixture
def xanalyze(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[Xanalyze]:
    """It is pointed at the board if the test uses one."""
    target = request.getfixturevalue("board") if "board" in request.fixturenames else None
    with Xanalyze(tmp_path / "xanalyze", target) as runner:
        if target and request.node.get_closest_marker("own_login"):
            runner.env.update(target.environment)
        yield runner
