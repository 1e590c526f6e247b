"""Each failure gives one message and the right status, and costs no earlier recording."""

import os
import resource
import shlex
import socket

import pytest

from boards.process import run_tool, wait_until, write_script
from boards.recording import info

pytestmark = pytest.mark.own_login

EARLIER = {"profile.xrec": b"the last recording", "profile.xrec.old": b"the one before"}


def files(xanalyze):
    return {path.name: path.read_bytes() for path in xanalyze.cwd.iterdir()}


@pytest.fixture(autouse=True)
def earlier_recordings(xanalyze):
    for name, content in EARLIER.items():
        (xanalyze.cwd / name).write_bytes(content)


def fails(xanalyze, args, text, status=1):
    result = xanalyze(*args, status=status)
    message, *rest = result.stderr.splitlines()
    assert message.startswith("xanalyze") and text in message
    assert result.stdout == "" and all(status == 2 and "--help" in line for line in rest)
    assert files(xanalyze) == EARLIER


@pytest.mark.parametrize("args, text", [
    ("", "nothing to watch"),
    ("-a -p 1", "does not go with"),
    ("-p 1,,2", "single commas"),
    ("-t main", "thread ids"),
    ("-a --duration soon", "a time such as"),
    ("-a --duration 0", "more than 0"),
    ("-a -F 0", "whole number"),
    ("-a -F 99 -c 5", "Give one"),
    ("-a -e bogus", "unknown event 'bogus'"),
    ("-a --stack some", "none, pointers or full"),
    ("-a --stack-size 65529", "65528"),
    ("-a --call-graph lbr", "dwarf, dwarf,N or fp"),
    ("-a --bogus", "unknown option --bogus"),
    ("-a -o", "needs a value"),
    ("ls -- true", "put -- before"),
    ("-a --duraton 1s", "unknown option --duraton; did you mean --duration?"),
    ("-a -e cylces", "unknown event 'cylces'; did you mean cycles?"),
    ("--", "no command follows"),
    ("-a --board=-oProxyCommand=false", "Options go in --ssh"),
    ("-a --ssh \"'open\"", "quotes closed"),
])
def test_wrong_call(xanalyze, args, text):
    fails(xanalyze, ["record", "--board", "unused", "--ssh", "false", *shlex.split(args)], text, status=2)


@pytest.mark.parametrize("args", [["record", "-a"], ["deploy"]])
def test_ssh_without_a_board(xanalyze, args):
    fails(xanalyze, [*args, "--ssh", "false"], "Give --board DEST", status=2)


def test_unreachable_board(xanalyze):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        ssh = f"ssh -F none -p {closed.getsockname()[1]}"
        fails(xanalyze, ["record", "--board", "127.0.0.1", "--ssh", ssh, "-a"], "cannot reach 127.0.0.1 (")


def test_missing_ssh(xanalyze):
    fails(xanalyze, ["record", "--board", "unused", "--ssh", "/no/ssh", "-a"], "cannot run /no/ssh")


def test_unknown_architecture(xanalyze, tmp_path):
    write_script(tmp_path / "uname", "echo vax")
    local_shell = shlex.join(["env", f"PATH={tmp_path}:{os.environ['PATH']}", "sh", "-c", 'eval "$1"'])
    fails(xanalyze, ["record", "--board", "old", "--ssh", local_shell, "-a", "--agent-dir", tmp_path],
          "the architecture of old is 'vax'")


@pytest.mark.parametrize("command", ["report", "script", "info"])
def test_file_that_is_not_a_recording(xanalyze, command):
    fails(xanalyze, [command], "not a recording")


@pytest.mark.parametrize("args, text", [
    ("-p 999999", "no process with pid 999999"),
    ("-p nothing", "no process named nothing"),
    ("-t 999999", "no thread with id 999999"),
    ("-- nothing", "no such command"),
    ("ssh-keygen --version", "the board has no such command, but this workstation does"),
    ("-a -e sched:sched_swich", "no tracepoint sched:sched_swich; did you mean sched:sched_switch?"),
    ("-- /etc/passwd", "Permission denied"),
    ("-a -e sched:nothing", "no tracepoint sched:nothing"),
    ("-a -e cycles", "try -e cpu-clock"),
    ("-a --sudo", "through sudo"),
    ("-a --board nobody@x86_32", "refused the login"),
    ("--board guest@x86_32 -- true", "perf_event_paranoid is 3"),
    ("-a -o /dev/full", "No space left on device. Free some space"),
    ("-a -o no/folder", "cannot create no/folder"),
])
@pytest.mark.boards("x86_32")
def test_failure_on_the_board(board, xanalyze, args, text):
    fails(xanalyze, ["record", *args.split()], text)


def limit_files(running, size):
    """Past `size`, its writes fail as they do on a full disk."""
    resource.prlimit(running.pid, resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.boards("x86_32")
def test_disk_full_at_the_start(board, xanalyze, tmp_path):
    gate = tmp_path / "gate"
    run_tool("mkfifo", gate)
    wait_at_gate = f'[ ! -e "$0" ] || {{ cat "$0"; rm "$0"; }}; exec {board.ssh} "$@"'
    running = xanalyze.start("record", "-a", "--ssh", shlex.join(["sh", "-c", wait_at_gate, str(gate)]))
    with open(gate, "w"):
        limit_files(running, 300)
    message, = running.wait(1).stderr.splitlines()
    assert "cannot write profile.xrec" in message and "Free some space" in message
    assert files(xanalyze) == EARLIER


@pytest.mark.boards("x86_32")
def test_disk_full_midway(board, xanalyze):
    running = xanalyze.start("record", "-a", "--sysroot", board.sysroot)
    wait_until(lambda: (xanalyze.cwd / "profile.xrec.old").read_bytes() == EARLIER["profile.xrec"], "samples")
    limit_files(running, 4096)
    message = running.wait(1).stderr.splitlines()[-1]
    assert "cannot write profile.xrec" in message and "holds what was recorded until then" in message
    assert files(xanalyze).keys() == EARLIER.keys() and info(xanalyze)["samples"]
    board.wait_until("! pidof xagent")


@pytest.mark.boards("x86_32")
def test_success_keeps_the_earlier_recording(board, xanalyze):
    xanalyze("record", "--", "true")
    after = files(xanalyze)
    assert after.keys() == EARLIER.keys() and after["profile.xrec.old"] == EARLIER["profile.xrec"]
    assert info(xanalyze)["finished"]
