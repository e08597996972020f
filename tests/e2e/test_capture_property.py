"""Random file operations give the same tree in a workbench as in a plain clone."""

import random
import shlex

import pytest

from harness import PROJECT

OPERATIONS = PROJECT / "tests/e2e/random_operations.py"

# Prints the tree of the files as they lie, ignored or not, using nothing of the index.
TREE_ON_DISK = "export GIT_INDEX_FILE=$(mktemp -u); git add -Af; git write-tree"


def operate(seed, steps):
    return f"python3 -IS -c {shlex.quote(OPERATIONS.read_text())} {seed} {steps}"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(30))
def test_a_workbench_and_a_clone_end_with_equal_trees(user, seed):
    repo = user.new_repo({})
    # Several commits, each with a task, so that later bases are built on earlier ones.
    for generation in range(1 + seed % 3):
        repo.sh(f"{operate(f'{seed}-{generation}', 60)}; git add -Af; git commit -qm More")
        assert repo.inside(f"git status --porcelain; {TREE_ON_DISK}").strip() == (
            repo.git("rev-parse", "HEAD^{tree}"))
    steps = random.Random(seed).choice([5, 20, 80])
    script = f"{operate(seed, steps)}; touch always-a-change"
    clone = repo.clone("clone")
    clone.sh(f"{script}; git add -A")
    expected = clone.git("write-tree")

    task = repo.run(script, "--check", f'[ "$({TREE_ON_DISK})" = {expected} ]',
                    spec='gates.excuse = [{ rule = "link", path = "*" }]')

    assert task["commit"], user.log(task)
    if not task["branch"]:
        user.mayfly("accept", task["id"], "--reason", "to compare the trees")
    assert repo.tree(task["commit"]) == clone.tree(expected)
    assert repo.git("rev-parse", task["commit"] + "^{tree}") == expected
    assert task.verdict == ("accepted", None), "the check saw other files than were delivered"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_git_inside_sees_what_it_sees_in_a_clone(user, seed):
    repo = user.new_repo({})
    repo.sh(f"{operate(f'base-{seed}', 60)}; git add -Af; git commit -qm More")
    status = "git status --porcelain --untracked-files=all"
    script = f"""{status}; {operate(f'first-{seed}', 15)}; {status}; git add -A
                 {operate(f'second-{seed}', 15)}; {status}; git add -A; git write-tree"""
    assert repo.inside(script) == repo.clone("clone").sh(script)
