"""Short commands for old servers, and the causes of an agent that does not run."""

import contextlib
import os
import shlex
import shutil

import pytest

from boards.process import run_tool, write_script
from boards.recording import info
from boards.runner import PROGRAM
from boards.wire import local_console

EM_VAX = 75


def test_no_command_is_longer_than_old_dropbear_takes(xanalyze, tmp_path):
    log = tmp_path / "commands"
    server = shlex.join(["sh", "-c", f'printf "%s\\0" "$1" >>{shlex.quote(str(log))}; eval "$1"'])
    xanalyze("record", "--board", "old", "--ssh", server, "--agent-dir", tmp_path / ("d" * 200),
             "--sysroot", "/", "--", "true", "x" * 5000)
    commands = log.read_bytes().split(b"\0")[:-1]
    assert len(commands) == 3 and max(map(len, commands)) <= 1024
    assert info(xanalyze)["finished"]


def dying_of(number):
    source = f"#include <signal.h>\nint main(void) {{ return raise({number}); }}"
    return lambda path: run_tool("cc", "-xc", "-", "-o", path, stdin=source.encode())


def for_another_cpu(path):
    agent = (PROGRAM.parent / "xagent-arm64").read_bytes()
    path.write_bytes(agent[:18] + bytes([EM_VAX, 0]) + agent[20:])


def script(text):
    return lambda path: write_script(path, text)


@pytest.mark.parametrize("transport", ["local", "ssh", "serial"])
@pytest.mark.parametrize("make, message", [
    (dying_of("SIGILL"), "it died of an illegal instruction"),
    (dying_of("SIGSYS"), "it was killed for a system call"),
    (for_another_cpu, "exec format error"),
    (script("echo 'kernel too old' >&2; exit 3"), "(status 3): kernel too old"),
], ids=["instruction", "seccomp", "format", "other"])
def test_an_agent_that_does_not_run_is_reported_as_that(xanalyze, tmp_path, transport, make, message):
    """Ours runs here, so this board's cat stores another program in its place."""
    tools = tmp_path / "bin"
    tools.mkdir()
    for tool in "sh", "chmod", "mv", "rm", "mkdir", "uname", "setpriv", "env":
        (tools / tool).symlink_to(shutil.which(tool))
    make(tmp_path / "other")
    cat, wc = shutil.which("cat"), shutil.which("wc")
    write_script(tools / "cat", f'[ -f /dev/stdout ] || exec {cat}\n'
                                f'[ "$({wc} -c)" = 0 ] || {cat} {tmp_path}/other')
    with contextlib.ExitStack() as cleanup:
        reach = ["--board", "cam", "--ssh", "sh -c 'eval \"$1\"'"] if transport == "ssh" else []
        if transport == "serial":
            wire = cleanup.enter_context(local_console(["sh", "-i"], tmp_path / "home", {"PATH": str(tools)}))
            reach = ["--board", wire.dest]
        said = xanalyze("deploy", *reach, "--agent-dir", tmp_path / "agent",
                        env={"PATH": str(tools)}, status=1)
    assert " agent does not run on " in said.stderr and message in said.stderr
    assert not os.listdir(tmp_path / "agent")


@pytest.mark.parametrize("start, message", [("kill -ILL $$", "it died of an illegal instruction"),
                                            ("/", "may be mounted noexec")])
def test_an_agent_that_is_in_place_and_does_not_start(xanalyze, tmp_path, start, message):
    server = shlex.join(["sh", "-c", f'case $1 in *serve) {start};; *) eval "$1";; esac'])
    said = xanalyze("doctor", "--board", "cam", "--ssh", server, "--agent-dir", tmp_path / "agent", status=1)
    assert " agent does not run on cam" in said.stderr and message in said.stderr
