"""What a person types, or copies from a terminal, gives what the clean text gives."""

import re

import pytest

from boards import crafted
from boards.recording import FIXTURES, info

RECORDING = FIXTURES / "v1-arm64-default.xrec"
KALLSYMS = "c0a01000 T _stext\nc0a02000 T handle\nc0a04000 T _etext\nc0a03000 t last\n"


def read_with_kallsyms(xanalyze, text):
    (xanalyze.cwd / "kallsyms").write_bytes(text.encode())
    data = crafted.perf_pipe(crafted.perf_event(crafted.PERF_CALLCHAIN),
                             crafted.perf_kernel_mapping(0xc0a01000, 0xc0a04000),
                             crafted.perf_chain(0xc0a03010, 0xc0a02010, 0xc0a01010, in_kernel=True))
    return xanalyze("export", "--format", "folded", "--kallsyms", "kallsyms", "-", stdin=data)


def test_the_kallsyms_of_another_build_gets_a_warning(xanalyze):
    assert "kallsyms is unverified" in read_with_kallsyms(xanalyze, KALLSYMS.replace("4000", "4040")).stderr


@pytest.mark.parametrize("text", [
    KALLSYMS,
    KALLSYMS.replace("\n", "\r\n"),
    KALLSYMS.replace("\n", "  \n"),
    KALLSYMS.rstrip(),
    KALLSYMS.replace("c0a", "  C0A").replace(" T ", "  T\t"),
    "\ufeff" + KALLSYMS,
    "# cat /proc/kallsyms\r\n" + KALLSYMS + "# ",
], ids=["clean", "crlf", "blanks", "unended", "spaced", "bom", "prompt"])
def test_kallsyms(xanalyze, text):
    result = read_with_kallsyms(xanalyze, text)
    assert result.stdout.endswith(";_stext_[k];handle_[k];last_[k] 1\n") and not result.stderr


@pytest.mark.parametrize("clean, typed", [
    (["report", "--sort", "comm,sym"], ["report", "--sort", " Comm, SYM "]),
    (["report", "--min-percent", "5"], ["report", "--min-percent", "5 % "]),
    (["report", "--json"], ["report", "--json\r"]),
    (["report", "--event", "cpu-clock"], ["report", "--event", "CPU-clock\r"]),
    (["report", "--time", "+10ms,+2s"], ["report", "--time", "+10 MS, +2S "]),
    (["export", "--format", "folded"], ["export", "--format=Folded "]),
    (["script", "-F", "pid,time"], ["script", "-F", "PID, time"]),
], ids=lambda words: words[-1].strip())
def test_option_values(xanalyze, clean, typed):
    expected = xanalyze(*clean, RECORDING).stdout
    assert expected and xanalyze(*typed, f"{RECORDING}\r").stdout == expected


def test_thread_filters(xanalyze):
    comm, pid = re.match(r" *(\S+) +(\d+)", xanalyze("script", "-F", "comm,pid", RECORDING).stdout).groups()
    expected = info(xanalyze, "--comm", comm, "--pid", pid, RECORDING)["samples"]
    found = info(xanalyze, "--comm", f"none, {comm} ", "--pid", f"1, {pid} ", RECORDING)["samples"]
    assert found == expected > 0


def test_recording_options(board, xanalyze):
    for flags in ["--stack-size", "32K"], ["--stack-size", "32 kib\r"], ["--call-graph", "DWARF,32k"]:
        xanalyze("record", "--sysroot", board.sysroot, "-e", "CPU-Clock ", "-F", " 99", *flags, "--", "true")
        assert info(xanalyze)["events"][0]["stack_size"] == 32768
