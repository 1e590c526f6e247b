"""How a recording ends, and what it leaves behind."""

import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import pytest

from boards.process import DEADLINE, tied_to_us, wait_until
from boards.recording import info, start_recording
from boards.runner import PROGRAM

pytestmark = pytest.mark.own_login

SPIN = "while :; do :; done"


def command_lines(text):
    """Of this machine's processes, those that mention `text`."""
    lines = subprocess.run(["ps", "-ewwo", "args"], capture_output=True, text=True, check=True).stdout
    return [line for line in lines.splitlines() if text in line]


class Watch:
    """A recording, under way, of a program that was running before it."""

    def __init__(self, board, xanalyze):
        self.board = board
        self.pid = board.spawn(["sh", "-c", SPIN])
        self.running = start_recording(xanalyze, "-p", self.pid)
        ssh, = Path(f"/proc/{self.running.pid}/task/{self.running.pid}/children").read_text().split()
        self.ssh_folder = re.search(r"ControlPath=([^\0]+)/ssh", Path(f"/proc/{ssh}/cmdline").read_text())[1]

    def check_that_only_the_program_is_left(self):
        self.board.wait_until("! pidof xagent")
        assert "State:\tR" in self.board.read(f"/proc/{self.pid}/status").decode()
        wait_until(lambda: not command_lines(self.ssh_folder), "ssh to end")
        assert not os.path.exists(self.ssh_folder)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "timeout"])
@pytest.mark.boards("arm64")
def test_signal_to_the_process_group_gives_a_whole_file(board, xanalyze, number):
    watch = Watch(board, xanalyze)
    os.killpg(watch.running.pid, number)
    result = watch.running.wait()
    assert result.stderr.startswith("Recorded ") and "\r" not in result.stderr and "\033" not in result.stderr
    facts = info(xanalyze)
    assert facts["finished"] and facts["samples"] and all(module["found"] for module in facts["modules"])
    assert os.listdir(xanalyze.cwd) == ["profile.xrec"]
    watch.check_that_only_the_program_is_left()


@pytest.mark.boards("x86_32")
def test_command_gets_ctrl_c_and_the_end_of_the_duration(board, xanalyze):
    script = f"trap 'echo got INT; exit 3' INT; trap 'echo got TERM; exit 3' TERM; echo ready; {SPIN}"
    running = xanalyze.start("record", "--", "sh", "-c", script)
    running.wait_for("ready")
    running.interrupt()
    assert running.wait().stdout == "ready\ngot INT\n"
    assert xanalyze("record", "--duration", "2", "--", "sh", "-c", script).stdout == "ready\ngot TERM\n"


@pytest.mark.boards("x86_32")
def test_agent_stops_when_the_host_is_killed(board, xanalyze):
    watch = Watch(board, xanalyze)
    os.kill(watch.running.pid, signal.SIGKILL)
    watch.check_that_only_the_program_is_left()
    facts = info(xanalyze)
    assert facts["samples"] and not facts["finished"]


@pytest.mark.slow
@pytest.mark.boards("x86_32")
def test_agent_stops_when_the_host_falls_silent(board, xanalyze):
    watch = Watch(board, xanalyze)
    os.kill(watch.running.pid, signal.SIGSTOP)
    board.wait_until("usleep 500000; ! pidof xagent")
    os.kill(watch.running.pid, signal.SIGCONT)
    message = watch.running.wait(1).stderr
    assert "fell silent" in message and "profile.xrec holds what was recorded" in message
    assert info(xanalyze)["finished"]
    watch.check_that_only_the_program_is_left()


@pytest.mark.parametrize("name, cause", [("TERM", "stopped by a signal"), ("KILL", "its agent was killed")])
@pytest.mark.boards("x86_32")
def test_agent_that_is_ended_on_the_board(board, xanalyze, name, cause):
    watch = Watch(board, xanalyze)
    board.run(f"kill -{name} $(pidof xagent)")
    assert cause in watch.running.wait(1).stderr
    assert info(xanalyze)["finished"] == (name == "TERM")
    watch.check_that_only_the_program_is_left()


@pytest.mark.boards("x86_32")
def test_progress_is_shown_on_a_terminal(board, board_dir, xanalyze):
    gate = f"{board_dir}/gate"
    board.run(["mkfifo", gate])
    ours, theirs = pty.openpty()
    argv = tied_to_us(["timeout", int(DEADLINE), PROGRAM, "record", "--", "cat", gate])
    with subprocess.Popen(argv, cwd=xanalyze.cwd, env=xanalyze.env, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as terminal, pytest.raises(OSError):
            while b"Recording: " not in shown:
                shown += terminal.read(4096)
            board.run(f": >{gate}")
            while True:
                shown += terminal.read(4096)
    assert process.returncode == 0
    assert re.search(rb"Recording: \d+ s, \d+ samples, 0 lost.*\r\033\[KRecorded ", shown)
