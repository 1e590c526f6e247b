"""The boards and the harness are what the other tests take them for."""

import pytest

from boards.process import HarnessError, run_tool


def test_board_is_stock_with_two_cpus(board):
    assert board.run("nproc").stdout == "2\n"
    assert board.run("stat -f -c %T /tmp").stdout == "tmpfs\n"
    assert "overlay" in board.run("cat /proc/filesystems").stdout
    assert board.read("/usr/bin/sqlite3") == (board.sysroot / "usr/bin/sqlite3").read_bytes()
    assert board.run(["sqlite3", ":memory:", "select 6 * 7"]).stdout == "42\n"


@pytest.mark.boards("arm64")  # On x86, one miss hangs the board.
def test_the_emulator_seldom_misses_a_patch_to_the_kernel(board, board_dir, compile):
    missed = board.run([board.push(compile("patcher.c"), f"{board_dir}/patcher"), 500])
    assert int(missed.stdout) < 5


def test_guest_is_not_root(board):
    assert run_tool("ssh", "-F", board.ssh_config, board.guest_dest, "id -u") == b"1000\n"
    assert board.run("id -u", user="guest").stdout == "1000\n"


def test_failed_command_fails_the_test(board):
    with pytest.raises(HarnessError, match="status: 3"):
        board.run("exit 3")


def test_spawned_program_is_ended(board):
    with board.ending_spawned():
        pid = board.spawn(["sleep", 1000])
        assert board.read(f"/proc/{pid}/cmdline") == b"sleep\0001000\0"
    board.run(f"test -e /proc/{pid}", status=1)


@pytest.mark.parametrize("compiler, libc, link, lld", [
    ("gcc", "glibc", "pie", False),
    ("gcc", "glibc", "no-pie", True),
    ("gcc", "musl", "pie", False),
    ("gcc", "musl", "static", False),
    ("clang", "glibc", "static", False),
    ("clang", "musl", "pie", True),
])
def test_compiled_program_runs(board, board_dir, compile, compiler, libc, link, lld):
    program = compile("hello.c", compiler=compiler, libc=libc, link=link, lld=lld)
    assert board.run(board.push(program, f"{board_dir}/hello")).stdout == f"{compiler} {libc}\n"
    assert (b"Linker: LLD" in program.unstripped.read_bytes().replace(b"Debian LLD", b"LLD")) == lld
    assert b".symtab" in program.unstripped.read_bytes()
    assert b".symtab" not in program.stripped.read_bytes()


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_cpp_program_runs_with_a_library(board, board_dir, compile, tmp_path, compiler):
    (tmp_path / "throw.cpp").write_text("void fail() { throw 7; }")
    (tmp_path / "catch.cpp").write_text(
        "void fail(); int main() { try { fail(); } catch (int status) { return status; } }")
    library = compile(tmp_path / "throw.cpp", compiler=compiler, link="shared")
    program = compile(tmp_path / "catch.cpp", compiler=compiler,
                      flags=[library.unstripped, "-Wl,-rpath,$ORIGIN"])
    board.push(library, f"{board_dir}/libthrow.so")
    board.run(board.push(program, f"{board_dir}/catch"), status=7)


def test_tree_is_pushed(board, board_dir, tmp_path):
    (tmp_path / "a folder").mkdir()
    (tmp_path / "a folder/file").write_bytes(bytes(range(256)))
    (tmp_path / "link").symlink_to("a folder/file")
    board.push_tree(tmp_path, f"{board_dir}/it's here")
    assert board.read(f"{board_dir}/it's here/link") == bytes(range(256))
