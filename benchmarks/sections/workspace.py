"""a one-line edit, from start to branch, on the Linux kernel's tree"""

import os
import uuid
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Comparison, Contender, take_turns
from benchmarks.scratch import Bench

EDIT = "echo 'One more line.' >> README"


def add_worktree(bench: Bench, repository: Path) -> Path:
    worktree = bench.directory / uuid.uuid4().hex
    bench.run(repository, "git", "worktree", "add", "-q", "-b", worktree.name, worktree)
    return worktree


def edit_and_commit(bench: Bench, checkout: Path) -> None:
    bench.run(checkout, "sh", "-ec", f"{EDIT}; git commit -qm Edit README")


def edit_in_worktree(bench: Bench, repository: Path) -> None:
    worktree = add_worktree(bench, repository)
    edit_and_commit(bench, worktree)
    bench.run(repository, "git", "worktree", "remove", worktree)


def edit_in_workbench(bench: Bench, repository: Path) -> None:
    bench.task(repository, "accepted", "sh", "-c", EDIT)


def compare_cold(bench: Bench, kernel: Path) -> Iterator[Comparison]:
    def forget_everything() -> None:
        bench.use_new_store()
        os.sync()

    first_task, worktree = take_turns(
        3,
        Contender("mayfly, the first task ever", lambda: edit_in_workbench(bench, kernel),
                  prepare=forget_everything),
        Contender("git worktree add", lambda: add_worktree(bench, kernel), prepare=os.sync))
    yield Comparison(first_task, worktree)


def compare_warm(bench: Bench, kernel: Path, small: Path) -> Iterator[Comparison]:
    def commit_one_file() -> None:
        edit_and_commit(bench, kernel)
        os.sync()

    edit_in_workbench(bench, small)
    # Each starts from a synced disk, so that none pays for what another wrote.
    worktree, warm, warm_small, after_commit = take_turns(
        5,
        Contender("git worktree add, commit and remove", lambda: edit_in_worktree(bench, kernel),
                  prepare=os.sync),
        Contender("mayfly, warm", lambda: edit_in_workbench(bench, kernel),
                  prepare=os.sync, repeats=5),
        Contender("mayfly, warm, on four files", lambda: edit_in_workbench(bench, small),
                  prepare=os.sync, repeats=5),
        Contender("mayfly, the first task after a one-file commit",
                  lambda: edit_in_workbench(bench, kernel), prepare=commit_one_file))
    yield Comparison(worktree, warm, at_least=30)
    yield Comparison(worktree, after_commit)
    yield Comparison(warm, warm_small)


def run(bench: Bench) -> Iterator[Comparison]:
    kernel = bench.kernel_repository()
    print(bench.run(kernel, "git", "ls-files").count("\n"), "files", flush=True)
    yield from compare_cold(bench, kernel)
    yield from compare_warm(bench, kernel, bench.small_repository())
