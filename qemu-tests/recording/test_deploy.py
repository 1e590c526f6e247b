"""Reaching a board, installing the agent, and fetching binaries."""

import shlex

import pytest

from boards.process import write_script
from boards.recording import info
from boards.runner import PROGRAM

pytestmark = pytest.mark.own_login


def test_agent_is_copied_only_when_it_differs(board, board_dir, xanalyze):
    folder = f"{board_dir}/it's a $dir"
    agent, carried = f"{folder}/xagent", (PROGRAM.parent / f"xagent-{board.arch}").read_bytes()

    def deploy():
        return xanalyze("deploy", "--agent-dir", folder).stdout

    assert deploy() == f"The {board.arch} agent is now installed as {agent}\n"
    inode = board.run(["stat", "-c", "%i", agent]).stdout
    assert "was already installed" in deploy()
    assert board.run(["stat", "-c", "%i", agent]).stdout == inode
    for damaged in carried[:len(carried) // 2], carried[:-1] + b"\xff":
        board.write(agent, damaged, 0o700)
        assert "is now installed" in deploy()
        assert board.read(agent) == carried
    assert board.run(["ls", "-A", folder]).stdout == "libxheap.so\nxagent\nxassist\n"
    assert board.read(f"{folder}/xassist") == (PROGRAM.parent / f"xassist-{board.arch}").read_bytes()


@pytest.mark.boards("x86_32")
def test_one_login_installs_and_records(board, board_dir, xanalyze):
    log = xanalyze.cwd.parent / "ssh.log"
    result = xanalyze("record", "--ssh", f"{board.ssh} -oLogLevel=VERBOSE -E {shlex.quote(str(log))}",
                      "--agent-dir", board_dir, "--", "sh", "-c", "readlink /proc/$PPID/exe")
    assert result.stdout == f"{board_dir}/xagent\n"
    assert log.read_text().count("Authenticated to") == 1


@pytest.mark.boards("x86_32")
def test_another_program_gets_a_destination_and_a_command_and_may_print_banners(board, board_dir, xanalyze):
    log = xanalyze.cwd.parent / "calls"
    hop = write_script(log.with_name("hop"),
                       f'echo "$# $1 $2" >>{shlex.quote(str(log))}; shift\n'
                       "printf 'Welcome\\r\\n\\0\\377 no newline'; echo 'Be careful' >&2\n"
                       f'exec {board.ssh} "$@"')
    result = xanalyze("record", "--ssh", f"{shlex.quote(str(hop))} 'its option'", "--agent-dir", board_dir,
                      "--", "echo", "hello")
    assert result.stdout == "hello\n" and result.stderr.startswith("Recorded ")
    assert set(log.read_text().splitlines()) == {f"3 its option {board.dest}"}
    assert info(xanalyze)["finished"]


@pytest.mark.parametrize("options, reason", [("noexec", "noexec"), ("ro", "Read-only"),
                                             ("size=8k", "No space left")])
@pytest.mark.boards("x86_32")
def test_unfit_place_is_explained(board, board_dir, xanalyze, options, reason):
    board.run(f"mount -t tmpfs -o mode=700,{options} tmpfs {board_dir}")
    try:
        message = xanalyze("deploy", "--agent-dir", board_dir, status=1).stderr
        assert board.run(["ls", "-A", board_dir]).stdout == ""
    finally:
        board.run(["umount", board_dir])
    assert "has no place for the agent" in message and reason in message


@pytest.mark.boards("arm64")
def test_binaries_are_fetched_once_and_reading_needs_no_board(board, board_dir, compile, xanalyze):
    program = compile("places.c")
    remote = board.push(program.unstripped, f"{board_dir}/places")

    def cached():
        return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in xanalyze.cache.rglob("*")
                if path.is_file() and path.read_bytes() == program.unstripped.read_bytes()}

    xanalyze("record", "--", remote)
    first = cached()
    xanalyze("record", "--", remote)
    assert len(first) == 1 and cached() == first
    board.run(["rm", remote])
    assert " leaf" in xanalyze("report", env={"XANALYZE_BOARD": "", "XANALYZE_SSH": "false"}).stdout
