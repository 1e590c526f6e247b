"""`make portable`: one file, which needs only ssh beside it."""

import os
import re
import shutil

import pytest

from boards.catalog import BOARDS
from boards.file_server import serving
from boards.process import REPOSITORY, quote, run_tool, wait_until
from boards.recording import FIXTURES
from boards.runner import Xanalyze
from boards.workstation import HOME, busybox, debian

PORTABLE = REPOSITORY / "build/portable"
WHOLE_STACK = r"(?m)^demo;_start;.*;main;.*window_median"


@pytest.fixture(scope="module", params=["bullseye", "trixie", "busybox"])
def installed(request, tmp_path_factory):
    root = tmp_path_factory.mktemp("workstation") / request.param
    if request.param == "busybox":
        package = BOARDS["x86_64"].toolchain.packages("busybox-static")
        workstation = busybox(root, next(package.rglob("bin/busybox")))
    else:
        workstation = debian(root, request.param, "openssh-client", "debuginfod")
    shutil.copy(PORTABLE / "xanalyze-x86_64", root / "usr/bin/xanalyze")
    return workstation


@pytest.fixture
def workstation(installed, board):
    """Its user has an empty cache, and `ssh NAME` reaches the board."""
    shutil.rmtree(installed.home)
    (installed.home / ".ssh").mkdir(parents=True)
    for name in "client", "known_hosts":
        shutil.copy(board.directory / name, installed.home / ".ssh")
    (installed.home / ".ssh/config").write_text(
        board.ssh_config.read_text().replace(str(board.directory), f"{HOME}/.ssh"))
    installed.give_to_user()
    return installed


@pytest.fixture
def demo(compile):
    return compile("demo.c")


def test_it_profiles_a_board(workstation, board, board_dir, demo):
    shutil.copy(demo.unstripped, workstation.home / "demo")
    recorded = workstation.run(["xanalyze", "record", "--board", board.dest, "--debug-dir", ".", "--",
                                board.push(demo, f"{board_dir}/demo")])
    assert "warning" not in recorded.stderr
    assert re.search(WHOLE_STACK, workstation.run("xanalyze export --format folded").stdout)
    workstation.run("xanalyze flame")
    assert "window_median" in (workstation.home / "flame.html").read_text()


@pytest.mark.boards("arm64")
def test_top_draws_and_ends(workstation, board, board_dir, compile, tmp_path):
    program = compile("churn.c")
    shutil.copy(program.unstripped, workstation.home / "churn")
    board.spawn([board.push(program, f"{board_dir}/churn")])
    top = workstation.command(f"xanalyze top --board {board.dest} --debug-dir . -p churn; "
                              "echo ended with $?; read line", {"TERM": "tmux-256color"})
    tmux = ["tmux", "-f", "/dev/null", "-S", tmp_path / "socket"]

    def shows(pattern):
        return re.search(pattern, run_tool(*tmux, "capture-pane", "-p").decode())

    run_tool(*tmux, "new-session", "-d", "-x", "120", quote(top))
    try:
        wait_until(lambda: shows(r"scramble|ended"), "top's table")
        assert shows(r"\d%.* scramble")
        run_tool(*tmux, "send-keys", "q")
        wait_until(lambda: shows("ended with"), "top's end")
        assert shows("ended with 0")
    finally:
        run_tool(*tmux, "kill-server")


@pytest.mark.boards("arm64")
def test_debuginfod_is_asked_wherever_there_is_a_client(workstation, board, board_dir, demo):
    remote = board.push(demo, f"{board_dir}/demo")
    workstation.run(["xanalyze", "record", "--board", board.dest, "--", remote])
    build_id = re.search(r"Build ID: (\w+)", run_tool("readelf", "-n", demo.unstripped).decode())[1]
    files = {f"/buildid/{build_id}/debuginfo": demo.unstripped.read_bytes()}
    with serving(lambda path: files.get(path, b"")) as url:
        read = workstation.run("xanalyze export --format folded", {"DEBUGINFOD_URLS": url})
    if workstation.root.name == "busybox":
        assert read.stderr.count("debuginfod-find, which is not installed") == 1
        assert "window_median" not in read.stdout
    else:
        assert read.stderr == "" and re.search(WHOLE_STACK, read.stdout)


@pytest.mark.parametrize("kind", ["x86_64", "arm64"])
def test_it_is_static_and_has_every_agent(kind):
    program = PORTABLE / f"xanalyze-{kind}"
    assert b"There is no dynamic section" in run_tool("env", "LC_ALL=C", "readelf", "--dynamic", program)
    for arch in {spec.arch for spec in BOARDS.values()}:
        assert (REPOSITORY / f"build/xagent-{arch}").read_bytes() in program.read_bytes()


VIEWS = [["report"], ["report", "--json"], ["script"], ["info", "--json"],
         *(["export", "--format", name, "-o", "out"] for name in ("folded", "speedscope", "firefox")),
         ["flame", "-o", "out"]]


def everything_shown(folder, program, recording):
    """Each program has the same folder in its turn, since some views name the cache."""
    shown = []
    with Xanalyze(folder, program=program) as xanalyze:
        for view in VIEWS:
            result = xanalyze(*view, recording)
            output = (xanalyze.cwd / "out").read_bytes() if "out" in view else result.stdout_bytes
            assert output
            shown.append((output, result.stderr))
    shutil.rmtree(folder)
    return shown


@pytest.mark.parametrize("recording", sorted(FIXTURES.glob("*.x*")), ids=lambda path: path.name)
def test_every_build_shows_the_same_of_a_fixture(recording, tmp_path):
    emulated = tmp_path / "emulated"
    emulated.write_text(f'#!/bin/sh\nexec qemu-aarch64 {quote([PORTABLE / "xanalyze-arm64"])} "$@"\n')
    os.chmod(emulated, 0o755)
    expected = everything_shown(tmp_path / "run", REPOSITORY / "build/xanalyze", recording)
    for program in PORTABLE / "xanalyze-x86_64", emulated:
        assert everything_shown(tmp_path / "run", program, recording) == expected, program
