"""Values from programs that others wrote, against what those programs print."""

import re

import pytest

from boards.cache import CACHE
from boards.go import GO_ARCHES
from boards.process import run_tool


def hits_of(traced, name):
    return re.findall(rf"\d\.\d+:? +{name}: (.*)$", traced.stdout, re.M)


def test_stripped_sqlite_and_libc(board, board_dir, xanalyze):
    libraries = f"/usr/lib/{board.toolchain.multiarch}"
    libc = board.run("ls /lib/*/libc.so.6 /usr/lib/*/libc.so.6", status=None).stdout.split()[0]
    script = "create table t(a); insert into t values('Ely'); select a, 6 * 7 from t;"
    traced = xanalyze("trace", "-x", f"{libraries}/libsqlite3.so.0",
                      'sql=sqlite3_prepare_v2 $arg2:string if $arg2 ~ "select*"',
                      "-x", libc, "out=write text=$arg2:string[$arg3] if $arg1:s32 == 1",
                      "--", "sqlite3", ":memory:", script)
    assert hits_of(traced, "sql") == ['arg2="select a, 6 * 7 from t;"']
    assert hits_of(traced, "out") == [r'text="Ely|42\x0a"']


@pytest.mark.parametrize("compiler, level", [("gcc", "-O2"), ("clang", "-O1")])
def test_googletest(board, board_dir, compile, xanalyze, compiler, level):
    root = board.toolchain.packages("googletest") / "usr/src/googletest/googletest"
    unit = xanalyze.cwd / "samples.cpp"
    unit.write_text("".join(f'#include "{name}.cc"\n' for name in
                            ("src/gtest-all", "src/gtest_main", "samples/sample1",
                             "samples/sample1_unittest")))
    program = compile(unit, compiler=compiler, flags=[level, "-I", root, "-I", root / "include"])
    path = board.push(program, f"{board_dir}/samples")
    traced = xanalyze("trace", "--debug-dir", program.debug_dir, "-x", path,
                      "run=testing::TestInfo::Run test_suite_name_ name_",
                      'some=testing::TestInfo::Run name_ '
                      'if test_suite_name_ ~ "IsPrime*" && name_ != "Trivial"',
                      "suite=testing::TestSuite::Run name_ test_indices_ count=test_info_list_.size()",
                      "all=testing::TestSuite::Run *this",
                      "--", "sh", "-c", f"{path} > {board_dir}/printed")
    printed = re.findall(r"\[ RUN +\] (\w+)\.(\w+)", board.run(["cat", f"{board_dir}/printed"]).stdout)
    assert hits_of(traced, "run") == [f'test_suite_name_="{suite}" name_="{name}"' for suite, name in printed]
    assert hits_of(traced, "some") == ['name_="Negative"', 'name_="Positive"']
    assert hits_of(traced, "suite") == [f'name_="{suite}" test_indices_={{0,1,2}} count=3'
                                        for suite in dict(printed)]
    assert 'this.name_="FactorialTest" this.type_param_=0x0 ' in hits_of(traced, "all")[0]


def test_gofmt(board, board_dir, xanalyze):
    program = xanalyze.cwd / "gofmt"
    run_tool("env", f"GOARCH={GO_ARCHES[board.arch]}", "CGO_ENABLED=0", f"GOCACHE={CACHE}/go", "go", "build",
             "-o", program, "cmd/gofmt", timeout=900)
    path, source = board.push(program, f"{board_dir}/gofmt"), f"{board_dir}/a.go"
    board.write(source, b"package a\nvar  town=12\n")
    traced = xanalyze("trace", "-x", path, 'parse="go/parser.ParseFile" filename mode',
                      'scan="go/scanner.(*Scanner).Scan"%return tok lit if lit != ""',
                      'write="os.(*File).Write" f->file->name b:string', "--", path, source)
    parses_comments, skips_resolution = 4, 64
    assert hits_of(traced, "parse") == [f'filename="{source}" mode={parses_comments | skips_resolution}']
    assert re.findall('lit="(.*)"', traced.stdout) == ["package", "a", r"\x0a", "var", "town", "12", r"\x0a"]
    assert hits_of(traced, "write") == [r'name="/dev/stdout" b="package a\x0a\x0avar town = 12\x0a"']
