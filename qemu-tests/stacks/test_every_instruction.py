"""Stacks at every instruction, against the truth that single-stepping gives."""

from collections import Counter

import pytest

from boards.process import REPOSITORY

BUILDS = [(compiler, level) for compiler in ("gcc", "clang") for level in ("-O0", "-O2", "-Os")]


def true_stacks(text):
    callers = []
    for line in text.splitlines():
        pc, depth, innermost = (int(word, 16) for word in line.split())
        callers = [*callers[:depth - 1], innermost] if depth else []
        yield [pc, *reversed(callers)]


def shown_stacks(text):
    """Each one's addresses, its lines, and whether it is complete."""
    for block in text.strip("\n").split("\n\n"):
        lines = block.strip().splitlines()
        addresses = [int(line.split()[0], 16) for line in lines if "[cut: " not in line]
        yield addresses, lines, len(addresses) == len(lines)


def check_steps(board, board_dir, compile, xanalyze, compiler, level, steps):
    program = compile("stepped.c", compiler=compiler, flags=[level, "-Wl,-z,lazy"])
    path = board.push(program, f"{board_dir}/stepped")
    stepper = board.push(REPOSITORY / f"build/stepper-{board.arch}", f"{board_dir}/stepper")
    truth = board.run([stepper, f"{board_dir}/steps.xrec", str(steps), path], timeout=900).stdout
    (xanalyze.cwd / "profile.xrec").write_bytes(board.read(f"{board_dir}/steps.xrec"))
    script = xanalyze("script", "--no-inline", "-F", "ip,sym,symoff,dso", "--sysroot", board.sysroot,
                      "--debug-dir", program.debug_dir).stdout

    wrong, cut = Counter(), Counter()
    for true, (shown, lines, complete) in zip(true_stacks(truth), shown_stacks(script), strict=True):
        place = lines[0].split(maxsplit=1)[1]
        if shown != (true if complete else true[:len(shown)]):
            wrong[f"at {place}: shown {[*map(hex, shown)]}, true {[*map(hex, true)]}"] += 1
        if not complete:
            cut[f"{lines[-2].split(maxsplit=1)[1]} {lines[-1].split(maxsplit=1)[1]}"] += 1
    print(f"{board.name} {compiler} {level}: {steps} steps, {wrong.total()} wrong, {cut.total()} cut")
    assert truth.count("\n") == steps
    assert not wrong, "\n".join([f"{wrong.total()} wrong", *list(wrong)[:20]])
    assert cut.total() <= steps * 0.005, "\n".join(f"{count} {place}" for place, count in cut.most_common(30))
    for part in ("@plt", "(/lib/", "ld-linux"):
        assert part in script, f"no step was in {part}"
    return script


def test_start_up_and_lazy_binding(board, board_dir, compile, xanalyze):
    check_steps(board, board_dir, compile, xanalyze, "clang", "-O2", 3000)


@pytest.mark.slow
@pytest.mark.parametrize("compiler, level", BUILDS)
def test_every_instruction(board, board_dir, compile, xanalyze, compiler, level):
    script = check_steps(board, board_dir, compile, xanalyze, compiler, level, 20000)
    for function in ("compare", "getppid", "tail_caller", "aligned_frame"):
        assert f"{function}+" in script, f"no step was in {function}"
