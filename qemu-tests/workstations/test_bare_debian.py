"""A new user's first command, on a Debian that has only make and sudo."""

import shutil

import pytest

from boards.packaging import source_archive, unpacked
from boards.workstation import debian

BUILD_DEADLINE = 2 * 3600


@pytest.fixture
def trixie(tmp_path):
    workstation = debian(tmp_path / "root", "trixie", "make", "sudo")
    sources = unpacked(source_archive(), workstation.home).rename(workstation.home / "xanalyze")
    shutil.rmtree(sources / "toolchain/sources")  # As in a checkout, so that Debian 13's own are built.
    workstation.give_to_user()
    assert workstation.run("id -u; command -v gcc python3 || :").stdout == "1000\n"
    return workstation


def test_make_demo_and_then_the_package(trixie):
    shown = trixie.run("cd xanalyze && make demo", timeout=BUILD_DEADLINE)
    assert "window_median" in shown.stdout and "warning" not in shown.stderr
    assert "window_median" in (trixie.home / "xanalyze/build/demo.html").read_text()

    trixie.run("cd xanalyze && make deb && sudo apt-get install -y ./build/xanalyze_*.deb")
    assert "window_median" in trixie.run("/usr/bin/xanalyze report xanalyze/build/demo.xrec").stdout


def test_make_test_and_then_the_kinds_of_dwarf(trixie):
    """The second are slow tests. Here they meet the newer elfutils."""
    assert " passed" in trixie.run("cd xanalyze && make test", timeout=BUILD_DEADLINE).stdout
    assert " passed" in trixie.run("cd xanalyze && python3 -m pytest qemu-tests/names/test_file_cases.py "
                                   "--board-arch x86_32", timeout=BUILD_DEADLINE).stdout
