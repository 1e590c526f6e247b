"""Recordings of hangs and crashes keep opening, with no files at hand."""

import json

from boards.crashing import crashes
from boards.recording import FIXTURES, info


def test_crashes(xanalyze):
    told = crashes(xanalyze, FIXTURES / "v1-arm64-crashes.xrec")
    assert [(each["signal"], each["count"], each["comm"], each["fault_address"], len(each["threads"]))
            for each in told] == [("SIGSEGV", 2, "app", "0x28", 4), ("SIGABRT", 1, "app", None, 4),
                                  ("SIGABRT", 1, "app32", None, 4)]
    packed = crashes(xanalyze, FIXTURES / "v1-crashes.xpack")
    assert [each["function"] for each in packed] == ["parse_header", "give_up", "give_up"]
    assert [each["builds"] for each in packed] == [each["builds"] for each in told]


def test_a_hang(xanalyze):
    seen = json.loads(xanalyze("stacks", "--json", FIXTURES / "v1-arm64-stacks.xrec").stdout)
    tids = {thread["comm"]: thread["tid"] for thread in seen["threads"]}
    assert seen["deadlocks"] == [[tids["debit"], tids["credit"]]]
    assert info(xanalyze, FIXTURES / "v1-arm64-stacks.xrec")["samples"] == 7


def test_a_death(xanalyze):
    assert "app was killed by SIGSEGV, in " in xanalyze("report", FIXTURES / "v1-arm64-death.xrec").stdout
