"""Conditions select the same hits in BPF, on the host, and by Python's own arithmetic."""

import operator
import random
import re
import struct

import pytest

from xrec.reader import read_samples

ROWS, PROBES = 40, 45
MODES = {"BROKEN": -2, "IDLE": 0, "BUSY": 1, "DONE": 70000}
NULL, UNMAPPED, VALID = range(3)
COMPARISONS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt,
               ">=": operator.ge}

# What programs/conditions.c reads, in order. A negative width is signed.
FIELDS = {"s8": -8, "u8": 8, "s16": -16, "u16": 16, "s32": -32, "u32": 32, "s64": -64, "u64": 64,
          "mode": list(MODES.values()), "r->next->len": -16, "r->len": -16, "r->size": 64, "r->delta": -5,
          "r->flags": 11, "r->bytes[2]": -8, "next": [NULL, UNMAPPED, VALID, VALID],
          "request": [NULL, UNMAPPED] + [VALID] * 4, "total": -64, "limit": 16, "pair": -64}


def wrapped(number, width):
    number %= 1 << abs(width)
    return number - (1 << -width) if width < 0 and number >> (-width - 1) else number


def edge(rng, width):
    """A number near a place where a sign or a width matters."""
    power = rng.choice([0, 0, 7, 8, 15, 31, 32, abs(width) - 1, abs(width) - 1])
    return wrapped(rng.choice([1, -1]) * (1 << power) + rng.randint(-1, 1), width)


def random_row(rng):
    return {name: rng.choice(kind) if isinstance(kind, list) else edge(rng, kind)
            for name, kind in FIELDS.items()}


def variables(row):
    """For each place, the values there. One that faults is None."""
    def some(*names):
        return {name: row[name] for name in names}

    members = some("r->len", "r->size", "r->delta", "r->flags", "r->bytes[2]", "r->next->len")
    members["r->mode"] = row["mode"]
    if row["next"] != VALID:
        members["r->next->len"] = None
    if row["request"] != VALID:
        members = dict.fromkeys(members)
    return {
        "scalars": some("s8", "u8", "s16", "u16", "s32", "u32", "s64", "u64", "mode"),
        "members": members | some("total", "limit"),
        "wide": {"pair": row["pair"], "small": row["s8"], "pair:u64": wrapped(row["pair"], 64)},
        "wide%return": {"$retval": ~row["pair"]},
        "narrow%return": {"$retval": wrapped(row["s32"], -16)},
    }


# Each of these gives a text, and a function from one hit's values to its result.

def random_constant(rng, seen):
    number = rng.choice([value for value in seen if value is not None])
    number = wrapped(number, rng.choice([64, -64])) if rng.random() < 0.2 else number
    return rng.choice([str, hex])(number), lambda values: number


def random_comparison(rng, hits):
    name = rng.choice(list(hits[0]))
    text, left = name, operator.itemgetter(name)
    if rng.random() < 0.25:
        mask = edge(rng, rng.choice([64, -64]))
        text, left = f"{name} & {mask:#x}", lambda values: values[name] and values[name] & mask
    if rng.random() < 0.15:
        return f"({text})", lambda values: bool(left(values))

    if name.endswith("mode"):
        other = rng.choice(list(MODES))
        right = lambda values: MODES[other]  # noqa: E731
    elif rng.random() < 0.4 and len(hits[0]) > 1:
        other = rng.choice([other for other in hits[0] if other != name])
        right = operator.itemgetter(other)
    else:
        other, right = random_constant(rng, map(left, hits))
    sign, compare = rng.choice(list(COMPARISONS.items()))
    return f"{text} {sign} {other}", lambda v: None not in (left(v), right(v)) and compare(left(v), right(v))


def random_condition(rng, hits, depth):
    if not depth:
        return random_comparison(rng, hits)
    text, left = random_condition(rng, hits, rng.randrange(depth))
    other, right = random_condition(rng, hits, rng.randrange(depth))
    return rng.choice([(f"({text} && {other})", lambda values: left(values) and right(values)),
                       (f"({text} || {other})", lambda values: left(values) or right(values)),
                       (f"!({text})", lambda values: not left(values))])


@pytest.fixture
def rows():
    rng = random.Random(1)
    return [random_row(rng) for _ in range(ROWS)]


@pytest.fixture
def trace(board, board_dir, compile, xanalyze, rows):
    """Runs the program under the probes {name: (place, condition)}. Gives each one's rows, and the result."""
    program = compile("conditions.c", flags=board.spec.probe_flags)
    remote = board.push(program, f"{board_dir}/conditions")
    numbers = [wrapped(number, 64) for row in rows for number in row.values()]
    board.write(f"{board_dir}/rows", struct.pack(f"<{len(numbers)}Q", *numbers))

    def run(probes, *options):
        specs = [f"{name}={place} row if {condition}" for name, (place, condition) in probes.items()]
        result = xanalyze("trace", "-x", remote, "--debug-dir", program.debug_dir, "-o", "hits.xrec",
                          *options, *specs, "--", remote, f"{board_dir}/rows")
        selected = {name: [] for name in probes}
        for name, row in re.findall(r"\b(c_\w+)\b.* row=(\d+)$", result.stdout, re.MULTILINE):
            selected[name].append(int(row))
        return selected, result

    return run


def recorded(xanalyze):
    return sum(1 for _ in read_samples(xanalyze.cwd / "hits.xrec"))


@pytest.mark.every_arch
@pytest.mark.parametrize("seed", [1] + [pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 6)])
def test_random_conditions_select_the_same_hits_everywhere(trace, xanalyze, rows, seed):
    rng = random.Random(seed)
    probes, expected = {}, {}
    places = ["scalars", "members"] * 3 + ["wide", "wide%return", "narrow%return"]
    for index in range(PROBES):
        name, place = f"c_{index}", places[index % len(places)]
        hits = [variables(row)[place] for row in rows]
        # One that takes every hit, or none, would show little.
        while len(expected.get(name, [])) in (0, ROWS):
            text, holds = random_condition(rng, hits, rng.randrange(4))
            probes[name] = place, text
            expected[name] = [row for row, values in enumerate(hits) if holds(values)]

    kept = sum(map(len, expected.values()))
    for options, samples in ([], kept), (["--no-bpf"], PROBES * ROWS):
        selected, _ = trace(probes, *options)
        for name, probe in probes.items():
            assert selected[name] == expected[name], (probe, options)
        assert recorded(xanalyze) == samples


@pytest.mark.every_arch
@pytest.mark.parametrize("options", [[], ["--no-bpf"]], ids=["bpf", "host"])
def test_pointers_and_faults(trace, rows, options):
    cases = {
        "r": lambda row: row["request"] != NULL,
        "r == NULL": lambda row: row["request"] == NULL,
        "r->len == r->len": lambda row: row["request"] == VALID,
        "r->name[0] == '\\0'": lambda row: row["request"] == VALID,
        "r->name[0] != 0": lambda row: False,
        "!(r->name[0] == 0)": lambda row: row["request"] != VALID,
        "r->next != NULL": lambda row: row["request"] == VALID and row["next"] != NULL,
        "r->label == NULL": lambda row: row["request"] == VALID and row["next"] == NULL,
        "r->label[1] == 'e'": lambda row: row["request"] == VALID and row["next"] != NULL,
        "r->next->size == 0": lambda row: row["request"] == row["next"] == VALID,
        "BROKEN == r->mode": lambda row: row["request"] == VALID and row["mode"] == MODES["BROKEN"],
    }
    assert {row["request"] for row in rows} == {NULL, UNMAPPED, VALID}
    assert {row["next"] for row in rows if row["request"] == VALID} == {NULL, UNMAPPED, VALID}
    selected, _ = trace({f"c_{index}": ("members", text) for index, text in enumerate(cases)}, *options)
    assert dict(zip(cases, selected.values())) == {
        text: [index for index, row in enumerate(rows) if holds(row)] for text, holds in cases.items()}


def test_a_global_on_a_return_is_tested_in_the_kernel(trace, xanalyze, rows):
    selected, result = trace({"c_total": ("wide%return", "total < 0")})
    assert selected["c_total"] == [index for index, row in enumerate(rows) if row["total"] < 0]
    assert "the host applies" not in result.stderr
    assert recorded(xanalyze) == len(selected["c_total"]) < ROWS


@pytest.mark.boards("arm64", "x86_32", "arm64-16k")
@pytest.mark.parametrize("options", [[], ["--no-bpf"]], ids=["bpf", "host"])
def test_a_page_that_was_never_touched_is_read(trace, options):
    selected, _ = trace({"c_fresh": ("untouched", "fresh[0] == 0")}, *options)
    assert selected["c_fresh"] == list(range(ROWS))


@pytest.mark.parametrize("condition, words", [
    ("r->name == 0", "is a string"),
    ("r->label:string == 0", "is a string"),
    ("r->bytes > 1", "is an array"),
    ("r->ratio > 1", "floating-point"),
    ("r->next[0] > 1", "not one value"),
    ("r->mode == BUSSY", "BUSSY"),
    ("r->len == BUSY", "BUSY"),
    ("r->len >", "expected a variable"),
])
def test_what_cannot_be_compared_is_refused(compile, xanalyze, condition, words):
    program = compile("conditions.c")
    result = xanalyze("probe", "-x", program.unstripped, "-D", f"members if {condition}", status=None)
    assert result.returncode in (1, 2) and not result.stdout
    assert words in result.stderr.splitlines()[0]
