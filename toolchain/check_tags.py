"""Checks that no two types of the product share a struct, union or enum tag. Run from the root."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from check_includes import TOP_FOLDERS

DEFINITION = re.compile(r"^\s*(?:static |const |typedef )*(?:struct|union|enum) (\w+) \{", re.MULTILINE)


def problems(root: Path) -> Iterator[str]:
    places = defaultdict(list)
    for path in sorted(path for folder in TOP_FOLDERS for path in (root / folder).rglob("*.[ch]")):
        if "tests" not in path.relative_to(root).parts:
            for tag in DEFINITION.findall(path.read_text()):
                places[tag].append(path.relative_to(root).as_posix())
    for tag, paths in places.items():
        if len(paths) > 1:
            yield f"the tag {tag} is defined in {' and '.join(paths)}"


if __name__ == "__main__":
    sys.exit("\n".join(problems(Path())) or 0)
