"""Boards that lie, files that lead astray, and other users of either machine."""

import contextlib
import os
import pty
import re
import shlex
import shutil
import stat
import subprocess
import tempfile
import zlib
from pathlib import Path

import pytest

from boards.compiler import PROGRAMS
from boards.crafted import (CODE, PID, blob, nums, pack, packed_frame, packed_sample, perf_event,
                            perf_mapping, perf_pipe, perf_sample, record, xrec)
from boards.mock import mock_board, says
from boards.process import DEADLINE, REPOSITORY, run_tool
from boards.recording import info
from boards.runner import PROGRAM

BUILD_ID = bytes(range(1, 21))
IDENTITY = nums(1) + blob(BUILD_ID)
ESCAPES = b"\x1b]0;title\x07\xc2\x9b2J"
SHOWN_ESCAPES = r"\x1b]0;title\x07\xc2\x9b2J"
BINARY, DEBUG = 0, 1


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """`right` has BUILD_ID and `wrong` another. `linked` has BUILD_ID too, and a link to `debug`, which has
    no identity; nor has `stranger`."""
    folder = tmp_path_factory.mktemp("files")
    for name, level, build_id in ("right", "-O1", BUILD_ID.hex()), ("wrong", "-O0", BUILD_ID[::-1].hex()):
        run_tool("cc", "-g", level, PROGRAMS / "hello.c", f"-Wl,--build-id=0x{build_id}", "-o", folder / name)
    for source, name in ("right", "debug"), ("wrong", "stranger"):
        run_tool("objcopy", "--only-keep-debug", "-R", ".note.gnu.build-id", folder / source, folder / name)
    run_tool("objcopy", "-S", f"--add-gnu-debuglink={folder}/debug", folder / "right", folder / "linked")
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def cached(xanalyze):
    return {str(path.relative_to(xanalyze.cache / "xanalyze")): path.read_bytes()
            for path in xanalyze.cache.rglob("*") if path.is_file() and path.suffix != ".origin"}


def packed_file(role, contents):
    """It comes with a checksum that matches it."""
    return record(104, nums(0, role), IDENTITY, nums(1, zlib.crc32(contents), 0, 0, 1), blob(contents))


def serving(path, contents):
    """What a board says that has mapped `path` as BUILD_ID, and is then asked for it."""
    mapped = record(7, path, b"\0", IDENTITY) + record(9, nums(PID, CODE, 4096, 0, 0))
    speech = says("RECORDING", xrec(mapped)) + says("FINISHED", nums(0))
    speech += says("FILE_OPENED", nums(len(contents)))
    size = 4096
    while contents:
        piece, contents, size = contents[:size], contents[size:], 2 * size
        speech += says("FILE_CHUNK", blob(piece))
    return speech


@pytest.mark.parametrize("name", ["right", "wrong", "stranger"])
def test_a_board_gets_a_file_cached_only_under_its_own_identity(xanalyze, tmp_path, files, name):
    board = mock_board(tmp_path, serving(b"/../../../../cwd/app", files[name]))
    said = xanalyze("record", *board, "-a").stderr
    assert cached(xanalyze) == ({f"binaries/{BUILD_ID.hex()}": files[name]} if name == "right" else {})
    assert ("cannot fetch" in said) == (name != "right")
    assert os.listdir(xanalyze.cwd) == ["profile.xrec"]


@pytest.mark.parametrize("parts, kept", [
    ([(BINARY, "right")], ["right"]),
    ([(BINARY, "wrong")], []),
    ([(BINARY, "stranger")], []),
    ([(DEBUG, "wrong")], []),
    ([(DEBUG, "stranger")], []),
    ([(BINARY, "linked"), (DEBUG, "stranger")], ["linked"]),
    ([(BINARY, "linked"), (DEBUG, "debug")], ["linked", "debug"]),
])
def test_a_pack_gets_a_file_cached_only_under_its_own_identity(xanalyze, files, parts, kept):
    data = pack(*(packed_file(role, files[name]) for role, name in parts), text=b"../../../cwd/app")
    said = xanalyze("report", "-", stdin=data).stderr
    assert cached(xanalyze) == {f"{shelf}/{BUILD_ID.hex()}": files[name]
                                for shelf, name in zip(["binaries", "debug"], kept)}
    assert said.count("is not kept") == len(parts) - len(kept)
    assert os.listdir(xanalyze.cwd) == []


def module_at(xanalyze, path, *options, build_id=b""):
    data = perf_pipe(perf_event(), perf_mapping(os.fsencode(path), build_id), perf_sample())
    (xanalyze.cwd / "profile.xrec").write_bytes(data)
    [module] = info(xanalyze, *options)["modules"]
    return module


def test_no_path_leads_out_of_a_sysroot(xanalyze, tmp_path, files):
    """With no identity to check, whatever file the path led to would be used."""
    root = tmp_path / "root"
    root.mkdir()
    for place in tmp_path / "outside", root / "inside":
        place.write_bytes(files["right"])
    for name, target in {"absolute": tmp_path / "outside", "relative": "../outside", "up": "..", "top": "/",
                         "loop": "loop"}.items():
        (root / name).symlink_to(target)
    for path in "/../outside", "/absolute", "/relative", "/up/outside", f"/top{tmp_path}/outside", "/loop":
        assert not module_at(xanalyze, path, "--sysroot", root)["found"], path
    assert not cached(xanalyze)
    assert module_at(xanalyze, "/top/up/../inside", "--sysroot", root)["found"]


def test_a_fifo_or_device_that_is_named_as_a_module_is_never_opened(xanalyze, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    for path in tmp_path / "fifo", "/dev/full", "/fifo":
        module_at(xanalyze, path, "--sysroot", tmp_path, build_id=BUILD_ID)
        trace = subprocess.run(["strace", "-e", "trace=%file", REPOSITORY / "build/xanalyze", "report",
                                "--sysroot", tmp_path, "--debug-dir", tmp_path], cwd=xanalyze.cwd,
                               env=xanalyze.env, capture_output=True, text=True, timeout=DEADLINE).stderr
        calls = re.findall(rf'^(\w+)\(.*/{Path(path).name}"', trace, re.MULTILINE)
        assert calls and not [call for call in calls if call.startswith("open")], path


def test_a_fifo_that_is_named_as_a_source_is_not_read(xanalyze):
    source = xanalyze.cwd / "hello.c"
    shutil.copy(PROGRAMS / "hello.c", source)
    run_tool("cc", "-g", source, "-o", xanalyze.cwd / "app")
    assert "return" in xanalyze("probe", "-x", "app", "-L", "main").stdout
    source.unlink()
    os.mkfifo(source)
    assert "return" not in xanalyze("probe", "-x", "app", "-L", "main", status=None).stdout


@pytest.mark.parametrize("value", ["-oProxyCommand=true", "-F/dev/null", "me@-oProxyCommand=true", "cam -v",
                                   "ssh://-v", "cam\n-v", "`true`", "$(true)", "cam;true"])
def test_a_board_value_cannot_become_an_option_or_a_command(xanalyze, value):
    said = xanalyze("deploy", f"--board={value}", "--ssh", "sh -c 'touch ran'", status=2).stderr
    assert "--board takes a destination" in said and not (xanalyze.cwd / "ran").exists()


@pytest.mark.parametrize("value", ["me@cam-2.lan", "ssh://me@cam:2222", "me@fe80::1%eth0", "hop,cam^22"])
def test_ssh_gets_no_option_about_host_keys(xanalyze, tmp_path, value):
    (tmp_path / "ssh").write_text('#!/bin/sh\nprintf "%s\\n" "$@" >words\n')
    (tmp_path / "ssh").chmod(0o755)
    xanalyze("deploy", "--board", value, "--ssh", tmp_path / "ssh", status=1)
    words = (xanalyze.cwd / "words").read_text().splitlines()
    assert words[-3:-1] == ["--", value]
    assert {word.partition("=")[0] for word in words[:-3]} == {
        "-T", "-oControlMaster", "-oControlPath", "-oControlPersist", "-oConnectTimeout",
        "-oClearAllForwardings", "-oRemoteCommand", "-oServerAliveInterval"}


def on_a_terminal(xanalyze, *args):
    """What it shows, less the code with which it clears its own progress line."""
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen([PROGRAM, *args], cwd=xanalyze.cwd, env=xanalyze.env, stdin=subprocess.DEVNULL,
                          stdout=theirs, stderr=theirs), open(ours, "rb", buffering=0) as terminal:
        os.close(theirs)
        with contextlib.suppress(OSError):
            while more := terminal.read(4096):
                shown += more
    return shown.replace(b"\r\x1b[K", b"").decode()


@pytest.mark.parametrize("kind", ["STDOUT", "STDERR", "NOTICE", "ERROR", "RECORDING"])
def test_a_board_cannot_put_escape_codes_on_the_terminal(xanalyze, tmp_path, kind):
    speech = serving(b"/" + ESCAPES, b"junk") if kind == "RECORDING" else says(kind, ESCAPES + b"\0")
    board = mock_board(tmp_path, speech + says("ERROR", b"\0") * (kind != "RECORDING"))
    shown = on_a_terminal(xanalyze, "record", *board, "--", "true")
    assert SHOWN_ESCAPES in shown and not re.search("[\x1b\x07\x9b]", shown)


def test_only_a_command_s_redirected_output_stays_exact(xanalyze, tmp_path):
    board = mock_board(tmp_path, says("STDOUT", ESCAPES + b"\0\t\n") + says("ERROR", b"\0"))
    assert xanalyze("record", *board, "--", "true", status=1).stdout_bytes == ESCAPES + b"\0\t\n"
    assert xanalyze("record", *board, "-a", status=1).stdout == SHOWN_ESCAPES + "\\x00\t\n"


def test_a_file_cannot_put_escape_codes_on_the_terminal(xanalyze):
    """Every string of this pack is the same text."""
    names = record(101, nums(0, 0), IDENTITY, nums(0, 0, 0)) + record(4, nums(0, PID, PID, 0, 0, 0))
    data = pack(names + packed_frame(module=1) + packed_sample(), text=ESCAPES)
    for view in (["report", "--sort", "comm,dso,sym,srcline"], ["report", "--tree"], ["info"],
                 ["report", "--processes"], ["script", "-F", "+srcline"], ["export", "--format", "folded"]):
        result = xanalyze(*view, "-", stdin=data)
        assert r"\x1b]0" in result.stdout and not re.search("[\x1b\x07\x9b]", result.stdout + result.stderr)


@pytest.fixture
def open_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def open_to_others(*folders):
    return [path for folder in folders for path in folder.rglob("*") if path.stat().st_mode & 0o077]


def test_recordings_packs_the_agent_and_the_cache_are_private(xanalyze, tmp_path, files, open_umask):
    xanalyze("record", *mock_board(tmp_path, serving(b"/app", files["right"])), "-a")
    xanalyze("pack", "-o", "shared.xpack")
    xanalyze("deploy", "--agent-dir", "agent/inner")
    assert cached(xanalyze) and len(list(xanalyze.cwd.rglob("*"))) == 7
    assert not open_to_others(xanalyze.cwd, xanalyze.cache)


def test_commands_share_the_cache_at_once(xanalyze, files):
    (xanalyze.cwd / "profile.xrec").write_bytes(pack(packed_file(BINARY, files["right"] + bytes(1 << 20))))
    for running in [xanalyze.start("report") for _ in range(8)]:
        assert "is not kept" not in running.wait().stderr
    assert cached(xanalyze) == {f"binaries/{BUILD_ID.hex()}": files["right"] + bytes(1 << 20)}


@pytest.fixture
def public_dir():
    """A folder that other users can reach, as they cannot reach tmp_path."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder).resolve()


@pytest.mark.parametrize("outer, inner, culprit", [(0o755, 0o757, "outer/inner"), (0o757, 0o700, "outer"),
                                                   (0o1777, 0o755, None), (0o700, 0o777, None)])
def test_the_agent_goes_only_where_no_other_user_can_replace_it(xanalyze, public_dir, outer, inner, culprit):
    folder = public_dir / "outer/inner"
    xanalyze("deploy", "--agent-dir", folder)
    folder.chmod(inner)
    folder.parent.chmod(outer)
    (xanalyze.cwd / "link").symlink_to(folder.parent)
    for way in folder, "link/inner":
        result = xanalyze("deploy", "--agent-dir", way, status=1 if culprit else 0)
        if culprit:
            assert result.stderr.endswith(f"other users can write to {public_dir / culprit}\n")
        else:
            assert result.stdout.endswith(f"was already installed as {folder}/xagent\n")


def test_an_agent_that_others_can_write_is_replaced(xanalyze, public_dir):
    xanalyze("deploy", "--agent-dir", public_dir)
    (public_dir / "xagent").chmod(0o757)
    assert "is now installed" in xanalyze("deploy", "--agent-dir", public_dir).stdout
    assert stat.S_IMODE((public_dir / "xagent").stat().st_mode) == 0o700


def impostor(checksum, mark):
    return f"#!/bin/sh\ntouch {shlex.quote(str(mark))}\necho {checksum}".encode()


def test_an_altered_agent_is_replaced_and_never_run(xanalyze, tmp_path):
    agent = tmp_path / "agent/xagent"
    xanalyze("deploy", "--agent-dir", agent.parent)
    whole, script = agent.read_bytes(), impostor(run_tool(agent, "checksum").decode(), tmp_path / "ran")
    for altered in script, b"", whole[:20], whole[:-1]:
        agent.write_bytes(altered)
        assert "is now installed" in xanalyze("deploy", "--agent-dir", agent.parent).stdout
        assert agent.read_bytes() == whole and not (tmp_path / "ran").exists()


def test_a_board_without_ls_and_md5sum_still_has_its_agent_checked(xanalyze, tmp_path):
    (tmp_path / "bin").mkdir()
    for tool in "sh", "cat", "chmod", "mv", "rm", "mkdir", "uname":
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    shell = shlex.join(["env", f"PATH={tmp_path}/bin", "sh", "-c", 'eval "$1"'])

    def deploy():
        return xanalyze("deploy", "--board", "bare", "--ssh", shell, "--agent-dir", tmp_path / "agent").stdout

    assert "is now installed" in deploy() and "was already installed" in deploy()
    os.truncate(tmp_path / "agent/xagent", 5000)
    assert "is now installed" in deploy()


@pytest.mark.slow
@pytest.mark.own_login
@pytest.mark.boards("x86_32")
def test_a_changed_or_unknown_host_key_is_refused(board, board_dir, xanalyze, tmp_path):
    known = tmp_path / "known_hosts"
    other_key = "board " + (board.directory / "client.pub").read_text()
    for keys, policy, reason in (other_key, "accept-new", "not the one"), ("", "ask", "not known"):
        known.write_text(keys)
        ssh = f"{board.ssh} -oUserKnownHostsFile={shlex.quote(str(known))} -oStrictHostKeyChecking={policy}"
        assert reason in xanalyze("deploy", "--ssh", ssh, "--agent-dir", board_dir, status=1).stderr
        assert known.read_text() == keys
    assert board.run(["ls", "-A", board_dir]).stdout == ""


@pytest.mark.slow
@pytest.mark.boards("x86_32")
def test_busybox_finds_a_folder_or_an_agent_that_cannot_be_trusted(board, board_dir, xanalyze):
    folder = f"{board_dir}/outer/inner"
    xanalyze("deploy", "--agent-dir", folder)
    agent = f"{folder}/xagent"
    board.write(agent, impostor(board.run([agent, "checksum"]).stdout, "/ran"), 0o700)
    assert "is now installed" in xanalyze("deploy", "--agent-dir", folder).stdout
    board.run("[ ! -e /ran ]")
    for change, reason in (("chown guest outer", "another user owns"),
                           ("chown 0:1000 outer; chmod 775 outer", "other users can write to")):
        board.run(f"cd {board_dir}; {change}")
        assert f"{reason} {board_dir}/outer\n" in xanalyze("deploy", "--agent-dir", folder, status=1).stderr


@pytest.mark.slow
@pytest.mark.boards("x86_32")
def test_a_detached_recording_is_private_on_both_machines(board, board_dir, xanalyze, open_umask):
    agent = board.push(REPOSITORY / f"build/xagent-{board.arch}", f"{board_dir}/xagent")
    spool = f"{board_dir}/kept/spool"
    board.run(f"mkdir {board_dir}/kept; umask 0; {agent} record -a --duration 1s -o {spool}")
    board.wait_until("! pidof xagent")
    modes = board.run(f"find {spool}* -exec stat -c %a {{}} +").stdout.split()
    assert modes and set(modes) <= {"600", "700"}
    # It cannot take its name, so its folder is left.
    (xanalyze.cwd / "profile.xrec").touch(0o600)
    (xanalyze.cwd / "profile.xrec.old").mkdir(0o700)
    xanalyze("pull", spool, status=1)
    assert os.listdir(xanalyze.cwd / "profile.xrec.pulling") and not open_to_others(xanalyze.cwd)
    (xanalyze.cwd / "profile.xrec.old").rmdir()
    xanalyze("pull", spool)
    assert not open_to_others(xanalyze.cwd, xanalyze.cache)


@pytest.mark.slow
@pytest.mark.boards("x86_32")
def test_a_whole_agent_that_can_no_longer_run_is_not_reused(board, board_dir, xanalyze):
    board.run(f"mount -t tmpfs -o mode=700 tmpfs {board_dir}")
    try:
        xanalyze("deploy", "--agent-dir", board_dir)
        assert "was already installed" in xanalyze("deploy", "--agent-dir", board_dir).stdout
        board.run(["mount", "-o", "remount,noexec", board_dir])
        assert "noexec" in xanalyze("deploy", "--agent-dir", board_dir, status=1).stderr
    finally:
        board.run(["umount", board_dir])
