"""Values that need no debug information, buffers with a length, and strings in conditions."""

import re

import pytest

from boards.compiler import Compiler
from test_probe_values import check, differences, hits_by_name

BYTES = ["{0x1,0x0,0x2,0xff}", "{}", "(fault)", "(bad length)",
         "{0x78,0x78,0x78,0x78,0x78,0x65,0x74,0x0,...}",
         "{" + "0x78," * 64 + "...}"]
TEXTS = [r'"\x01\x00\x02\xff"', '""', "(fault)", "(bad length)", r'"xxxxxet\x00"...', f'"{"x" * 256}"...']


@pytest.fixture
def buffers(board, board_dir, compile):
    program = compile("buffers.c", flags=["-rdynamic", *board.spec.probe_flags])
    return program, board.push(program, f"{board_dir}/buffers")


def ids(*numbers):
    return [f"id={number}" for number in numbers]


@pytest.mark.every_arch
@pytest.mark.parametrize("options", [[], ["--no-bpf"]], ids=["bpf", "host"])
def test_a_stripped_program(board, buffers, xanalyze, options):
    path, word = buffers[1], 4 if board.arch.endswith("32") else 8
    expected = {
        "ten $arg1:s32 $arg2 $arg3:string $arg7:u8 $arg9:s32 $arg10:s32":
            ['arg1=-1 arg2=0x2 arg3="three" arg7=7 arg9=9 arg10=-10'],
        f"follow +0($arg1):u32 level=+4(+8($arg1)):s32 tag=+{8 + word}($arg1):string[3] both=+0($arg1):x64":
            ['+0($arg1)=7 level=-2 tag="ful" both=0x100000007',
             '+0($arg1)=9 level=(fault) tag="end" both=0xfffffffe00000009'],
        f"follow text=+0(+0($arg2)):string[+{word}($arg2):s32] if +4(+8($arg1)):s32 < 0": ['text="north"'],
        "send_bytes $arg2:x8[$arg3:s32]": [f"arg2={text}" for text in BYTES],
        "send_bytes $arg2:string[$arg3:s32]": [f"arg2={text}" for text in TEXTS],
        r'send_bytes id=$arg1:s32 if $arg2:string[$arg3:s32] == "\1\0\2\xff" '
        '|| $arg2:string[$arg3:s32] ~ "xx*"': ids(0, 4, 5),
        'greet id=$arg1:s32 if $arg2 == "eth0" || $arg2 == "" || "et" == $arg2': ids(0, 3, 5),
        'greet id=$arg1:s32 if $arg2 ~ "eth*" || $arg2:string ~ "xxx*"': ids(0, 1, 2, 6),
        'greet id=$arg1:s32 if $arg2 != "eth0"': ids(1, 2, 3, 5, 6),
    }
    specs = [f"p{index}={spec}" for index, spec in enumerate(expected)]
    traced = xanalyze("trace", *options, "-x", path, *specs, "--", path)
    assert "the host applies" not in traced.stderr
    assert list(differences(expected, hits_by_name(traced.stdout))) == []


def test_with_debug_information(board, buffers, xanalyze):
    program, path = buffers
    check(xanalyze, program, path, {
        "send_bytes bytes:x8[size]": [f"bytes={text}" for text in BYTES],
        "follow node:s32[node->level]": ["node={7}", "node=(bad length)"],
        'follow node->id if node->tag == "full" && slice->data == "north"': ids(7),
        'follow node->id if node->tag ~ "fullx*" || slice->data == "nort"': ids(9),
        'greet id if name ~ "eth0*" && name != NULL': ids(0, 2),
        "hidden $arg2:s32": [f"arg2={'(convention unknown)' if board.arch == 'x86_32' else n}"
                             for n in (2, 4)],
    }, path)


@pytest.mark.parametrize("spec, status, message", [
    ("greet+4 $arg1", 1, "only at a function's first instruction"),
    ("greet%return $arg1", 1, "only at a function's first instruction"),
    ("greet $arg33", 2, "the last argument that can be read is $arg32"),
    ("greet $arg0", 1, "there is no $arg0"),
    ("greet +8(%x1", 2, "expected )"),
    ("greet +x(%x1)", 2, "expected an offset"),
    ("greet +8(%x1))", 2, "expected the end of the expression"),
    ("greet +8(id)", 1, "is not an address"),
    ("greet " + "+0(" * 15 + "%x1" + ")" * 15, 2, "at most 14 pointers"),
    ("greet name:x8[name]", 1, "a length must be a plain integer"),
    ("greet name:x8[id", 2, "a length and then ]"),
    ("greet name:string[257]", 2, "1 to 256"),
    ("greet id:x8[id]", 1, "needs a pointer or an array"),
    ("greet name.size()", 1, "not a string or a container"),
    ('greet if id == "a"', 1, "id is not a string"),
    ('greet if name:u8 == "a"', 2, "a number cannot be compared with a string"),
    ("follow if node->tag", 1, "compare it with one in double quotes"),
], ids=lambda value: re.sub(r"\W+", "_", str(value))[:20])
def test_a_bad_value_is_explained(tmp_path_factory, xanalyze, spec, status, message):
    program = Compiler("arm64", tmp_path_factory.getbasetemp() / "programs")("buffers.c")
    assert message in xanalyze("probe", "-x", program.unstripped, "-D", spec, status=status).stderr
