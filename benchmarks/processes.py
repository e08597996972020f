"""What the machine's processes hold."""

import contextlib
import re
from pathlib import Path


def kilobytes(process: Path, file: str, key: str) -> int:
    """Zero for one that has ended."""
    with contextlib.suppress(OSError):
        if found := re.search(rf"^{key}:\s+(\d+)", (process / file).read_text(), re.MULTILINE):
            return int(found[1])
    return 0


def running(program: Path) -> list[Path]:
    """The folders under /proc of the processes that run it."""
    wanted = program.stat()
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            actual = (process / "exe").stat()
            if (actual.st_dev, actual.st_ino) == (wanted.st_dev, wanted.st_ino):
                found.append(process)
    return found


def with_descendants(processes: list[Path]) -> set[Path]:
    found = set(processes)
    for process in processes:
        with contextlib.suppress(OSError):
            children = (process / "task" / process.name / "children").read_text().split()
            found |= with_descendants([Path("/proc", child) for child in children])
    return found
