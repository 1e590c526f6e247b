"""Reaching a board through a real adb and adbd."""

import json
import os
import shutil

import pytest

from boards.adb import adb_board, adb_server
from boards.recording import info

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("adb")]

# The real adb, made to act as it does with an adbd that lacks shell_v2. That gives each command a terminal in
# its default state, and takes commands of 1,024 bytes at most.
OLD_ADB = """#!/bin/sh
[ "$3" = features ] && exit
[ "$3 $#" = "shell 4" ] && [ ${{#4}} -lt 1000 ] || exit 9
exec {adb} "$1" "$2" shell -x "stty sane; $4"
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with adb_server(tmp_path_factory.mktemp("adb")) as running:
        yield running


@pytest.fixture(scope="module")
def device(server):
    with adb_board(server) as board_and_serial:
        yield board_and_serial


@pytest.fixture
def reach(server, device, xanalyze):
    board, serial = device
    board.run("rm -rf /tmp/.xanalyze-*")
    xanalyze.env.update(server.environment)
    return ["--board", f"adb:{serial}", "--sysroot", board.sysroot]


@pytest.mark.parametrize("carrier", ["adbd", "relay"], ids=["shell_v2", "only a terminal"])
def test_a_recording_and_its_commands_bytes_arrive(device, reach, xanalyze, tmp_path, carrier):
    board, _ = device
    if carrier == "relay":
        (tmp_path / "adb").write_text(OLD_ADB.format(adb=shutil.which("adb")))
        (tmp_path / "adb").chmod(0o755)
        xanalyze.env["PATH"] = f"{tmp_path}:{os.environ['PATH']}"
    every_byte = bytes(range(256)) * 100 + b"\n~.\n"
    board.write("/tmp/bytes", every_byte)
    script = "cat /tmp/bytes; echo odd >&2; i=0; while [ $((i += 1)) -lt 5000 ]; do :; done; exit 7"
    result = xanalyze("record", *reach, "--", "sh", "-c", script, status=7)
    assert result.stdout_bytes == every_byte
    assert "odd\n" in result.stderr and f"and its {carrier} " in result.stderr
    facts = info(xanalyze, *reach[2:])
    assert facts["finished"] and facts["samples"]
    board.wait_until("! pidof xagent xrelay")


def test_the_only_board_needs_no_serial_and_a_recording_outlives_adb(reach, xanalyze):
    assert json.loads(xanalyze("doctor", "--json", "--board", "adb:").stdout)["can_record"]
    xanalyze("record", *reach, "--detach", "-p", 1)
    assert "goes on recording" in xanalyze("pull", *reach).stderr
    xanalyze("pull", *reach, "--stop")
    assert info(xanalyze, *reach[2:])["finished"]


def test_ctrl_c_finishes_the_recording_and_a_kill_ends_the_agent(device, reach, xanalyze):
    for end, status in ("interrupt", 0), ("kill", None):
        running = xanalyze.start("record", *reach, "-o", end,
                                 "--", "sh", "-c", "echo started; exec sleep 600")
        running.wait_for("started")
        getattr(running, end)()
        running.wait(status)
        device[0].wait_until("! pidof xagent && ! ps | grep 'slee[p] 600'")
    assert info(xanalyze, "-i", "interrupt", *reach[2:])["finished"]


def test_androids_folder_is_used_only_on_android(device, reach, xanalyze):
    """Its owners and modes are those of Android's init.rc."""
    board, _ = device
    board.run("mkdir -p /data/local/tmp && chown 1000:1000 /data && chown 2000:2000 /data/local/tmp && "
              "chmod 771 /data /data/local/tmp && chmod 751 /data/local")
    there = ["deploy", *reach, "--agent-dir", "/data/local/tmp"]
    assert "another user owns /data" in xanalyze(*there, status=1).stderr
    board.run("mkdir -p /system/bin && ln -s /bin/sh /system/bin/sh && chmod 777 /tmp /var/tmp /dev/shm /run")
    try:
        assert "is now installed as /data/local/tmp/.xanalyze-" in xanalyze("deploy", *reach).stdout
        assert "was already installed as /data/local/tmp/.xanalyze-" in xanalyze(*there).stdout
    finally:
        board.run("rm -r /system /data && chmod 1777 /tmp /var/tmp /dev/shm && chmod 755 /run")


def test_no_board_and_no_adb_are_named(xanalyze, tmp_path):
    def said(dest, env):
        return xanalyze("deploy", "--board", dest, env=env, status=1).stderr

    with adb_server(tmp_path) as empty:
        assert "plug it in, or run 'adb connect HOST'" in said("adb:", empty.environment)
        assert "'-d; x' not found); 'adb devices' lists" in said("adb:-d; x", empty.environment)
    for tool in "setpriv", "env":
        (tmp_path / tool).symlink_to(shutil.which(tool))
    assert "cannot run adb: No such file" in said("adb:", {"PATH": str(tmp_path)})
