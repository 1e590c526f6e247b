"""Every command in README.md and docs/ runs as written, or is listed in manual_not_run.txt.

A page's commands run in its order, in one folder. One that would go on for long gets Ctrl-C once it has a
result. Only statuses are judged, and no wording.
"""

import contextlib
import fnmatch
import json
import os
import re
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from boards.adb import adb_board, adb_server
from boards.compiler import PROGRAMS, Compiler
from boards.manual import PAGES, commands_in, spans_in
from boards.process import REPOSITORY, quote, run_tool, tied_to_us, wait_until
from boards.runner import PROGRAM, Xanalyze

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("manual")]

NOT_RUN = [line for line in Path(__file__).with_name("manual_not_run.txt").read_text().splitlines()
           if line and not line.startswith("#")]
PLACEHOLDERS = {"FUNC": "handle", "PLACE": "handle", "SPEC": "handle", "ELF": "build/app",
                "APP": "/usr/bin/app", "FORMAT": "folded", "FILE": "out", "COMMAND": "record",
                "NAME": "app", "BEFORE": "before.xrec", "AFTER": "after.xrec", "A": "a.xrec", "B": "b.xrec"}
# Where the examples expect a program. Each is manual_app.c.
STAND_INS = ("/usr/bin/app", "/root/app", "/opt/camd", "/usr/bin/service", "/usr/bin/hung", "/usr/bin/restic")
PERF_RECORD = r"perf record( --buildid-all| --call-graph dwarf)* \./app"
EXAMPLE_PID = "412"
LONGEST_WAIT_SECONDS = 4
ALTERNATE_SCREEN = b"\x1b[?1049h"


def is_listed(command):
    return any(fnmatch.fnmatchcase(command.text, pattern) for pattern in NOT_RUN)


def to_run(page):
    return [command for command in commands_in(page) if not is_listed(command)]


def name_of(page):
    return str(page.relative_to(REPOSITORY))


def goes_on(words):
    """Whether it runs until it is stopped, or for longer than is worth waiting."""
    if words[1] not in ("record", "trace", "top", "stat") or {"--", "--detach", "--help"} & set(words):
        return False
    if "--duration" not in words:
        return True
    seconds = re.fullmatch(r"(\d+)s", words[words.index("--duration") + 1])
    return not seconds or int(seconds[1]) > LONGEST_WAIT_SECONDS


@contextlib.contextmanager
def console(ssh):
    """A terminal device with a shell of the board behind it, as a serial port has."""
    master, device = os.openpty()
    with subprocess.Popen(tied_to_us([*shlex.split(ssh), "-tt", "-e", "none", "root@cam"]), stdin=master,
                          stdout=master, stderr=subprocess.DEVNULL, start_new_session=True) as login:
        try:
            yield os.ttyname(device)
        finally:
            login.kill()
            os.close(master)
            os.close(device)


class Workstation:
    """What the manual takes for granted: a board named `cam`, a build tree, and earlier recordings."""

    def __init__(self, top, board, adb_environment, adb_serial):
        self.board, self.adb_serial = board, adb_serial
        self.app = Compiler(board.arch, top / "programs")("manual_app.c", name="app")
        for path in STAND_INS:
            board.push(self.app, path)
        board.push(REPOSITORY / f"build/xagent-{board.arch}", "/usr/bin/xagent")
        board.push(REPOSITORY / f"build/libxheap-{board.arch}.so", "/usr/lib/libxheap.so")
        self.local_app = top / "app"
        run_tool("cc", "-O2", "-g", PROGRAMS / "manual_app.c", "-o", self.local_app)
        (top / "yocto/build").mkdir(parents=True)
        (top / "yocto/build/tmp").symlink_to(self.app.debug_dir)

        # The examples' host names lead to this board, and any other leads nowhere.
        config = top / "ssh_config"
        config.write_text(re.sub(r"^Host .*", "Host cam board", board.ssh_config.read_text(), count=1)
                          + "Host * !cam !board\n    ProxyCommand false\n")
        self.ssh = quote([shutil.which("ssh"), "-F", config])
        (top / "bin").mkdir()
        (top / "bin/xanalyze").symlink_to(PROGRAM)
        (top / "bin/ssh").write_text(f'#!/bin/sh\nexec {self.ssh} "$@"\n')
        (top / "bin/ssh").chmod(0o755)
        shared_ssh = board.shared_environment["XANALYZE_SSH"].replace(str(board.ssh_config), str(config))
        self.env = {**adb_environment, "HOME": str(top), "PATH": f"{top}/bin:{os.environ['PATH']}",
                    "XDG_CACHE_HOME": str(top / "cache"), "XANALYZE_BOARD": "root@cam",
                    "XANALYZE_SSH": shared_ssh, "TERM": "xterm"}
        with Xanalyze(top / "earlier") as xanalyze:
            xanalyze("record", "--off-cpu", "--debug-dir", self.app.debug_dir, "-x", "/usr/bin/app",
                     "--latency", "handle", "--", "/usr/bin/app", env=self.env)
            self.recording = xanalyze.cwd / "profile.xrec"


class Reader:
    """Follows one page."""

    def __init__(self, workstation, shell, cleanup):
        self.workstation, self.board = workstation, workstation.board
        self.shell, self.cwd, self.cleanup = shell, shell.cwd, cleanup
        self.pids = {}
        self.crashed_pid = None
        shell.env.update(workstation.env)
        for folder in "build", "output":
            (self.cwd / folder).mkdir()
        shutil.copy(workstation.app.unstripped, self.cwd / "build")
        for link, target in (("build/xanalyze", PROGRAM), ("app", workstation.local_app),
                             ("rootfs", self.board.sysroot), ("output/staging", self.board.sysroot)):
            (self.cwd / link).symlink_to(target)

    def running(self, name):
        if name not in self.pids:
            path = next(path for path in STAND_INS if path.endswith(f"/{name}"))
            self.pids[name] = self.board.spawn(["env", "LD_PRELOAD=/usr/lib/libxheap.so", path, "--serve"])
            self.board.wait_until(f"grep -q libc.so /proc/{self.pids[name]}/maps && pidof {name}")
        return self.pids[name]

    def filled_in(self, text):
        """Replaces placeholders, and leaves out what a synopsis has in brackets."""
        text = re.sub(r" \[[-A-Z][^]]*]", "", text)
        text = re.sub(r"(?<= )[A-Z]+(?= |$)", lambda word: PLACEHOLDERS.get(word[0], word[0]), text)
        text = re.sub(rf"\b{EXAMPLE_PID}\b", lambda _: str(self.crashed_pid or self.running("app")), text)
        text = re.sub(r"adb:\S+", f"adb:{self.workstation.adb_serial}", text)
        return re.sub(r"serial:[^, ]+",
                      lambda _: f"serial:{self.cleanup.enter_context(console(self.workstation.ssh))}", text)

    def supply_inputs(self, words):
        """Starts the process that it watches, and gives it the recordings that the page has not made."""
        for flag, word in zip(words, words[1:]):
            if flag == "-p" and not word.isdigit():
                self.running(word)
            if flag != "-o" and re.fullmatch(r"[\w*-]+\.xrec", word) and not list(self.cwd.glob(word)):
                for number in "123":
                    shutil.copy(self.workstation.recording, self.cwd / word.replace("*", number))
        if not (self.cwd / "profile.xrec").exists():
            shutil.copy(self.workstation.recording, self.cwd / "profile.xrec")
        if words == ["xanalyze", "pull"] and self.board.run("ls /tmp/.xanalyze-root/detached.xrec",
                                                            status=None).returncode:
            self.shell("-c", "xanalyze record --detach -p 1")
        if "perf.data" in words and not (self.cwd / "perf.data").exists():
            self.shell("-c", "perf record --call-graph dwarf ./app")

    def open_events(self):
        return int(self.board.run("ls -l /proc/[0-9]*/fd 2>&1 | grep -c perf_event", status=None).stdout)

    def has_samples(self, path):
        info = self.shell("-c", quote(["xanalyze", "info", "--json", path]), status=None)
        return info.returncode == 0 and json.loads(info.stdout)["samples"] > 0

    def run_until_it_has_a_result(self, text, words):
        events = self.open_events() if words[1] == "stat" else None
        output = words[words.index("-o") + 1] if "-o" in words else "profile.xrec"
        if words[1] == "record":
            (self.cwd / output).unlink(missing_ok=True)
        running = self.shell.start("-c", f"exec {text}")

        def has_result():
            if words[1] == "record":
                return self.has_samples(output)
            if words[1] == "stat" and "-I" not in words:
                return self.open_events() > events
            return running.output().stdout_bytes

        wait_until(lambda: running.process.poll() is not None or has_result(), f"a result of {text}")
        if running.process.poll() is None:
            running.interrupt()
        running.wait()

    def run_on_a_terminal(self, text, env):
        """Presses q once it has taken over the screen."""
        keys, screen = self.cwd / "keys", self.cwd / "screen"
        os.mkfifo(keys)
        screen.write_bytes(b"")
        with open(keys, "r+b", buffering=0) as keyboard:
            script = quote(["script", "-qefc", f"stty rows 50 cols 160; exec {text}", screen])
            running = self.shell.start("-c", f"exec {script} <{keys}", env={**env, "SHELL": "/bin/sh"})
            wait_until(lambda: running.process.poll() is not None
                       or ALTERNATE_SCREEN in screen.read_bytes(), f"a screen of {text}")
            keyboard.write(b"q")
            running.wait()
        keys.unlink()

    def run(self, command):
        text = self.filled_in(command.text)
        words = shlex.split(text)
        if words[0] == "export":
            self.shell.env.update(word.split("=", 1) for word in words[1:])
            return
        program = Path(words[0]).name
        is_local = "on this machine" in command.comment
        # Without a board, nothing but the example's own child may be watched.
        assert not is_local or words[2] == "--"
        env = {"XANALYZE_BOARD": ""} if is_local else {}
        self.supply_inputs(words)

        if program == "xagent":
            self.board.run(text)
        elif program != "xanalyze":
            # perf records its own child here, as it would on the board.
            assert program == "mkdir" or text == "perf archive" or re.fullmatch(PERF_RECORD, text), \
                f"teach this test to run it, or list it with a reason: {text}"
            self.shell("-o", "pipefail", "-c", text)
        elif words[1] == "top":
            self.run_on_a_terminal(text, env)
        elif goes_on(words):
            self.running("app")
            self.run_until_it_has_a_result(text, words)
        else:
            self.shell("-o", "pipefail", "-c", text, env=env)

        if "--catch" in words:
            self.crashed_pid = int(self.board.run("/usr/bin/app --crash & echo $!; ! wait $!").stdout)


@pytest.fixture(scope="module")
def workstation(tmp_path_factory):
    """Its board is its own, as the examples change the board's settings."""
    top = tmp_path_factory.mktemp("manual")
    with adb_server(top) as server, adb_board(server) as (board, serial):
        board.run("mkdir -p /data && echo 2 >/proc/sys/kernel/perf_event_paranoid")
        yield Workstation(top, board, server.environment, serial)


@pytest.mark.parametrize("page", [page for page in PAGES if to_run(page)], ids=name_of)
def test_a_pages_commands_run(workstation, page, tmp_path):
    board = workstation.board
    with (Xanalyze(tmp_path, program=Path("/bin/bash")) as shell, board.ending_spawned(),
          contextlib.ExitStack() as cleanup):
        cleanup.callback(board.wait_until, "! pids=$(pidof xagent) || { kill $pids; false; }")
        reader = Reader(workstation, shell, cleanup)
        for command in to_run(page):
            began = time.monotonic()
            reader.run(command)
            print(f"{time.monotonic() - began:5.1f} s  {command.text}")


def test_each_listed_command_is_in_the_manual():
    texts = [command.text for page in PAGES for command in commands_in(page)]
    assert [pattern for pattern in NOT_RUN if not fnmatch.filter(texts, pattern)] == []


def test_commands_that_are_not_run_name_real_targets_settings_and_files():
    makefiles = "\n".join(path.read_text() for path in (REPOSITORY / "Makefile",
                                                        *REPOSITORY.glob("toolchain/*.mk")))
    targets = " ".join(re.findall(r"^\.PHONY:(.*)", makefiles, re.MULTILINE)).split()
    assert "install" in targets
    for text in {command.text for page in PAGES for command in commands_in(page) if is_listed(command)}:
        for path in re.findall(r"qemu-tests\S*", text):
            assert (REPOSITORY / path).exists(), text
        for word in " ".join(re.findall(r"\bmake ([^&]*)", text)).split():
            name, is_setting, _ = word.strip("[]").partition("=")
            if is_setting:
                assert re.search(rf"\b{name}\b", makefiles) or name.endswith("_SOURCE"), text
            elif name.startswith("build/"):
                assert re.split("[A-Z]", name)[0] in makefiles, text
            else:
                assert name in targets, text


def test_flags_in_sentences_belong_to_their_commands(xanalyze):
    """A sentence may give part of a command, such as `report --waits`."""
    names = re.findall(r"^  ([a-z]+)  ", xanalyze("--help").stdout, re.MULTILINE)
    helps = {name: xanalyze(name, "--help").stdout for name in names}
    parts = [(page, span) for page in PAGES for span in spans_in(page) if span.split()[0] in helps]
    assert len(parts) > 50
    assert [(name_of(page), span) for page, span in parts
            for flag in re.findall(r" (--?[A-Za-z][\w-]*)", span.partition(" -- ")[0])
            if not re.search(rf"(?<![\w-]){flag}(?![\w-])", helps[span.split()[0]])] == []
