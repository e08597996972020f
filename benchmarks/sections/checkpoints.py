"""a checkpoint after a one-file edit, and a fork: the kernel's tree against four files"""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Comparison, Contender, take_turns
from benchmarks.scratch import Bench

INSTALL = [["kernel-repo"]]

CARRIED_FILES = 50_000
EDIT_AT_EACH_LINE = "while read -r line; do echo $line >> README; echo edited; done"


def add_carried_folder(repository: Path) -> None:
    (repository / ".git/info").mkdir(exist_ok=True)
    (repository / ".git/info/exclude").write_text("/carried/\n")
    for number in range(CARRIED_FILES):
        folder = repository / f"carried/{number // 100}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / str(number)).write_bytes(os.urandom(4096))


@contextlib.contextmanager
def live_task(bench: Bench, repository: Path, name: str, title: str,
              *flags: str) -> Iterator[tuple[Contender, Contender]]:
    command = [str(bench.mayfly), "run", "--name", name, *flags, "--",
               "sh", "-c", EDIT_AT_EACH_LINE]
    with subprocess.Popen(command, cwd=repository, env=bench.environment, text=True, bufsize=1,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as task:
        def edit() -> None:
            assert task.stdin and task.stdout
            task.stdin.write("more\n")
            if task.stdout.readline() != "edited\n":
                sys.exit(f"bench: the task on {title} has ended")

        edit()
        yield (Contender(f"checkpoint, {title}",
                         lambda: bench.run(repository, bench.mayfly, "checkpoint", name), edit),
               Contender(f"fork, {title}",
                         lambda: bench.run(repository, bench.mayfly, "fork", f"{name}@10")))


def run(bench: Bench) -> Iterator[Comparison]:
    kernel = bench.kernel_repository()
    add_carried_folder(kernel)
    with (live_task(bench, kernel, "large", f"the kernel and {CARRIED_FILES} carried files",
                    "--carry", "carried") as large,
          live_task(bench, bench.small_repository(), "small", "four files") as small):
        os.sync()
        for pair in zip(large, small):
            on_large, on_small = take_turns(50, *pair)
            yield Comparison(on_large, on_small, at_most=2)
