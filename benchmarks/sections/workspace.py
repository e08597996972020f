"""a one-line edit, from start to branch, on the Linux kernel's tree"""

import os
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path

from benchmarks import peers
from benchmarks.measure import Comparison, Contender, Timing, take_turns
from benchmarks.scratch import Bench

INSTALL = [["kernel-repo"], *peers.INSTALL]

TIMED_STATUS = "start=$EPOCHREALTIME; git status --porcelain; echo $start $EPOCHREALTIME"
EDIT = "echo 'One more line.' >> README"


def add_worktree(bench: Bench, repository: Path) -> Path:
    worktree = bench.directory / uuid.uuid4().hex
    bench.run(repository, "git", "worktree", "add", "-q", "-b", worktree.name, worktree)
    return worktree


def edit_and_commit(bench: Bench, checkout: Path) -> None:
    bench.run(checkout, "sh", "-ec", f"{EDIT}; git commit -qm Edit README")


def edit_in_worktree(bench: Bench, repository: Path) -> None:
    worktree = add_worktree(bench, repository)
    bench.run(worktree, *peers.srt(bench), "-c", EDIT)
    bench.run(worktree, "git", "commit", "-qm", "Edit", "README")
    bench.run(repository, "git", "worktree", "remove", "--force", worktree)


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
    yield Comparison(first_task, worktree, at_most=2)


def compare_warm(bench: Bench, kernel: Path, small: Path) -> Iterator[Comparison]:
    def commit_one_file() -> None:
        edit_and_commit(bench, kernel)
        os.sync()

    edit_in_workbench(bench, small)
    # Each starts from a synced disk, so that none pays for what another wrote.
    worktree, warm, warm_small, after_commit = take_turns(
        5,
        Contender("git worktree add, srt, commit and remove",
                  lambda: edit_in_worktree(bench, kernel), prepare=os.sync),
        Contender("mayfly, warm", lambda: edit_in_workbench(bench, kernel),
                  prepare=os.sync, repeats=5),
        Contender("mayfly, warm, on four files", lambda: edit_in_workbench(bench, small),
                  prepare=os.sync, repeats=5),
        Contender("mayfly, the first task after a one-file commit",
                  lambda: edit_in_workbench(bench, kernel), prepare=commit_one_file))
    yield Comparison(worktree, warm, at_least=100)
    yield Comparison(after_commit, warm, at_most=5)
    yield Comparison(warm, warm_small, at_most=1.5)


def compare_status(bench: Bench, kernel: Path) -> Iterator[Comparison]:
    """Each is timed by its own shell, after the same edit."""
    script = f"{EDIT}; touch new; {TIMED_STATUS}; git checkout -q README; rm new"
    inside = Timing("the first git status in a workbench", [])
    outside = Timing("git status outside", [])
    bench.run(kernel, "git", "status")
    in_workbench = [str(bench.mayfly), "run", "--"]
    for _ in range(15):
        for timing, prefix in ((inside, in_workbench), (outside, ["env"])):
            *answer, times = bench.run(kernel, *prefix, "bash", "-ec", script).splitlines()
            if answer != [" M README", "?? new"]:
                sys.exit(f"bench: {timing.name} said {answer}")
            start, end = map(float, times.split())
            timing.seconds.append(end - start)
    yield Comparison(inside, outside, at_most=0.5)


def run(bench: Bench) -> Iterator[Comparison]:
    kernel = bench.kernel_repository()
    print(bench.run(kernel, "git", "ls-files").count("\n"), "files", flush=True)
    yield from compare_cold(bench, kernel)
    yield from compare_warm(bench, kernel, bench.small_repository())
    yield from compare_status(bench, kernel)
