"""usage: generate.py DIR XANALYZE [XAGENT]. Writes the man pages and the shells' completion into DIR."""

import sys
from pathlib import Path

import completion
from help_text import read_agent_usage, read_program
from man_pages import man_pages


def main() -> None:
    folder, program_path, *agent_paths = map(Path, sys.argv[1:])
    program = read_program(program_path)
    files = {**man_pages(program, read_agent_usage(agent_paths[0]) if agent_paths else ""),
             "completion.bash": completion.bash(program), "completion.zsh": completion.zsh(program)}
    for name, text in files.items():
        (folder / name).write_text(text)


if __name__ == "__main__":
    main()
