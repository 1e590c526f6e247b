"""What makes a large program fast to read changes no answer. No board is needed."""

import re
import shutil

import pytest

from boards.compiler import Compiler
from boards.process import run_tool
from boards.runner import Xanalyze

HEADER = """
extern volatile int sink;
#define APART __attribute__((noinline))
#define INLINE __attribute__((always_inline)) inline
namespace shop {
struct Till { INLINE void open() { sink = 1; } INLINE ~Till() { sink = 2; } };
struct Door { INLINE void open() { sink = 3; } };
struct Base { INLINE Base(int n) { sink = n; } };
struct Heir : Base { using Base::Base; };
template <class T> INLINE void put(T n) { sink = n; }
static INLINE void sweep() { sink = 4; }
}
"""
UNITS = {
    "one": "volatile int sink; void two(), three(); int main() { shop::Till().open(); two(); three(); }",
    "two": "APART void two() { shop::Door().open(); shop::put(5); shop::sweep(); shop::Heir(6); }",
    "three": "APART void three() { shop::Till till; till.open(); shop::put('7'); shop::sweep(); }",
}
PLACES = {"shop::Till::open": 2, "Door::open": 1, "open": 3, "Till::~Till": 2, "shop::put": 2,
          "shop::sweep": 2, "Base::Base": 1, "three": 1}


def places(xanalyze, file, name):
    return re.findall(r":0x\w+", xanalyze("probe", "-x", file, "-D", name).stdout)


@pytest.mark.parametrize("compiler, flags, dwz", [
    ("gcc", [], False),
    ("gcc", ["-flto"], False),
    ("gcc", ["-gdwarf-4"], True),
    ("clang", [], False),
], ids=["gcc", "lto", "dwz", "clang"])
def test_a_name_has_the_places_that_reading_every_unit_gives(tmp_path, compiler, flags, dwz):
    for name, text in UNITS.items():
        (tmp_path / f"{name}.cpp").write_text(f'#include "shop.h"\n{text}\n')
    (tmp_path / "shop.h").write_text(HEADER)
    file = Compiler("x86_64", tmp_path)(*(tmp_path / f"{name}.cpp" for name in UNITS), compiler=compiler,
                                        flags=flags).unstripped
    if dwz:
        run_tool("dwz", file)
    with Xanalyze(tmp_path / "run") as xanalyze:
        for name, count in PLACES.items():
            found = places(xanalyze, file, name)
            # A glob reads every unit.
            assert found == places(xanalyze, file, f"{name[:-1]}[{name[-1]}]") and len(found) >= count, name


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    """Two programs with one build id and 17 MiB of compressed DWARF. Each inlines step in another unit."""
    folder = tmp_path_factory.mktemp("twins")
    head = "extern volatile int sink;\nstatic inline void step(void) { sink = 1; }\n"
    (folder / "main.c").write_text(f"{head}volatile int sink; int main(void) {{ step(); }}\n")
    (folder / "idle.c").write_text(f"{head}void idle(void) {{ sink = 2; }}\n")
    (folder / "large.c").write_text(f"struct {{ int {'x' * (17 << 20)}; }} large;\n")
    run_tool("gcc", "-g", "-fno-merge-debug-strings", "-c", folder / "large.c", "-o", folder / "large.o")
    for name, sources in ("first", ("main.c", "idle.c")), ("second", ("idle.c", "main.c")):
        run_tool("gcc", "-O2", "-g", "-gz", "-Wl,--build-id=0x1234567812345678", "-o", folder / name,
                 *(folder / source for source in sources), folder / "large.o")
    return folder / "first", folder / "second"


def derived_files(xanalyze):
    return [xanalyze.cache / "xanalyze" / kind / "1234567812345678" for kind in ("names", "unpacked")]


def test_derived_files_are_kept_until_they_are_damaged(tmp_path, twins):
    with Xanalyze(tmp_path) as xanalyze:
        started = [xanalyze.start("probe", "-x", twins[0], "-D", "step") for _ in range(3)]
        assert len({running.wait().stdout for running in started}) == 1
        expected = places(xanalyze, twins[0], "ste[p]")
        inodes = [path.stat().st_ino for path in derived_files(xanalyze)]
        assert places(xanalyze, twins[0], "step") == expected and len(expected) == 1
        assert inodes == [path.stat().st_ino for path in derived_files(xanalyze)]
        sound = {path: path.read_bytes() for path in derived_files(xanalyze)}
        title_size = 48
        for damage in (lambda data: data[:title_size], lambda data: data[:title_size].ljust(len(data), b"\0"),
                       lambda data: b""):
            for path, data in sound.items():
                path.write_bytes(damage(data))
            assert places(xanalyze, twins[0], "step") == expected
            assert all(path.read_bytes() == data for path, data in sound.items())
        assert not list(xanalyze.cache.rglob("*.partial-*"))


def test_derived_files_are_not_used_for_another_file_with_the_build_id(tmp_path, twins):
    with Xanalyze(tmp_path) as xanalyze:
        for twin in twins:
            shutil.copy2(twin, xanalyze.cwd / "program")
            assert len(places(xanalyze, "program", "step")) == 1
            assert all(path.exists() for path in derived_files(xanalyze))


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path, twins):
    with Xanalyze(tmp_path) as xanalyze:
        xanalyze.cache.touch()
        result = xanalyze("probe", "-x", twins[0], "-D", "step")
        assert result.stdout.count(":0x") == 1 and not result.stderr
