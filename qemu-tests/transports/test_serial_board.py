"""A board that has only a serial console: busybox, a real UART's driver, and a kernel that logs to it."""

import json
import time

import pytest

from boards import image
from boards.catalog import BOARDS
from boards.recording import folded, info
from boards.serial import PASSWORD, WORKLOAD, boot_serial
from boards.wire import BYTES_AT_115200

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("serial")]

SPEC = BOARDS["arm64"]
NOISE = 20000
STATE = "stty -g; echo $$; ls -A / ; pidof xrelay xagent"


@pytest.fixture(scope="module")
def wire():
    with boot_serial(SPEC) as running:
        yield running


@pytest.fixture
def reach(wire):
    return ["--board", wire.dest, "--sysroot", image.userland(SPEC) / "root"]


def test_deployment_and_sqlite3_at_99_hz_on_a_slow_and_noisy_line(wire, reach, xanalyze):
    assert wire.run("rm -rf /tmp/.xanalyze-root; ls /sys/class/net").split()[-1:] == ["lo"]
    before = wire.run(STATE)
    sent, heard, start = len(wire.to_board.sent), len(wire.from_board.sent), time.monotonic()
    with wire.set_to(BYTES_AT_115200, NOISE):
        assert "is now installed" in xanalyze("deploy", *reach).stdout
        size = len(wire.to_board.sent) - sent
        print(f"deployed in {time.monotonic() - start:.1f} s, with {size} bytes")
        assert size < 18 * BYTES_AT_115200  # That leaves 2 s of the 20 for the board's own work.
        recorded = xanalyze("record", *reach, "-F", 99, "--duration", "10s", "--", "sqlite3", ":memory:",
                            f".read {WORKLOAD}")
    facts = info(xanalyze, *reach[2:])
    print(recorded.stderr, wire.to_board.damaged, "and", wire.from_board.damaged, "bytes damaged")
    assert "Installing" not in recorded.stderr
    assert facts["finished"] and facts["samples"] > 100 and not any(facts["losses"].values())
    assert any("sqlite3_step" in stack for stack in folded(xanalyze, *reach[2:]))
    assert wire.to_board.damaged and wire.from_board.damaged
    assert wire.from_board.sent.count(b"the fan is slow", heard) >= 10
    assert wire.run(STATE) == before


def test_the_other_commands(wire, reach, xanalyze):
    with wire.set_to(damage_one_in=NOISE):
        assert json.loads(xanalyze("doctor", "--json", *reach).stdout)["can_record"]
        path = next((image.userland(SPEC) / "root").rglob("libz.so.1"))
        traced = xanalyze("trace", "--board", wire.dest, "-x", f"/{path.relative_to(reach[3])}",
                          "compressBound", "--", "sqlite3", ":memory:",
                          "select 6 * 7, length(sqlar_compress(x'00'))").stdout
        assert "compressBound" in traced and "42|1" in traced.splitlines()
        library = path.read_bytes()
        assert library in [file.read_bytes() for file in xanalyze.cache.glob("xanalyze/binaries/*")]
        xanalyze("record", *reach, "--detach", "-p", 1)
        xanalyze("pull", *reach, "--stop")
    assert info(xanalyze, *reach[2:])["finished"]


def test_getty_and_login(wire, reach, xanalyze):
    wire.expect("login: ", "touch /run/getty; exit\r")
    login = ["deploy", *reach, "--login", "root"]
    assert "refused the login of root" in xanalyze(*login, env={"XANALYZE_PASSWORD": "no"}, status=1).stderr
    with wire.set_to(damage_one_in=NOISE):
        assert " installed as " in xanalyze(*login, env={"XANALYZE_PASSWORD": PASSWORD}).stdout
    wire.expect("Password: ", "root\r")
    wire.expect("# ", f"{PASSWORD}\r")
    wire.run("rm /run/getty")
