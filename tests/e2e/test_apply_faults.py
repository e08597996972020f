"""Random work on random dirty checkouts: `apply` agrees with git's own merge, and a kill or a
failed write at any point leaves the checkout as before or as after."""

import os
import random
import resource
import shlex
import shutil
import signal

import pytest

from checkouts import LINES, apply_traced, files_of, restore, traced_calls
from harness import Repo, snapshot, write

NAMES = ["a", "b c", "-d", "é\n", "one/e", "one/f", "one/two/g", "three/h", "four/i", "four/j"]
WRITES = {"write", "pwrite64", "fsync", "fdatasync", "mkdirat", "symlinkat", "renameat",
          "renameat2", "unlinkat"}
SEEDS = 10
FAULTS_PER_SEED = 20


def random_edits(chance, who, count, names):
    """A script, each line of which does nothing if an earlier one has taken its file away."""
    lines = []
    for number in range(count):
        name = chance.choice(names)
        file, folder = shlex.quote(f"./{name}"), os.path.dirname(name) or "."
        new, line = f"{who}{number}", chance.randrange(1, 21)
        edit = chance.choice([
            *[f"sed -i '{line}s/.*/{new}/' {file}"] * 4, f"sed -i '{line}a {new}' {file}",
            f"sed -i {line}d {file}", f"rm {file}", f"mv {file} {folder}/{new}", f"chmod +x {file}",
            f"echo {new} > {folder}/{new}", f"mkdir -p {new}/in; printf '{new}\\0' > {new}/in/bin",
            f"rm {file}; ln -s {new} {file}", f"rm {file}; mkdir {file}; echo {new} > {file}/in",
            f"rm -r {folder}; echo {new} > {folder}" if folder != "." else f"echo {new} >> {file}",
        ])
        lines.append(f"if [ -f {file} ] && [ ! -L {file} ]; then {edit}; fi")
    return "\n".join(lines)


def random_task(user, chance):
    files = {name: "".join(f"{place} {line}\n" for line in range(20))
             for place, name in enumerate(NAMES)}
    repo = user.new_repo({**files, ".gitignore": "*.log\n"})
    return repo, repo.deliver(random_edits(chance, "task", 7, NAMES) + "\ntouch done")


def make_dirty(repo, chance):
    """Edits that are committed, staged and neither, and files that git does not know."""
    repo.sh(f"""git reset -q --hard $(git rev-list --max-parents=0 HEAD); git clean -qfdx
                {random_edits(chance, 'committed', 1, NAMES)}
                git add -A; git commit -q --allow-empty -m Mine
                {random_edits(chance, 'staged', 1, NAMES)}
                git add -A
                {random_edits(chance, 'unstaged', 2, NAMES)}
                git ls-files -zo | xargs -0r git add -N --
                echo mine > untracked; echo mine > ignored.log""")


def merged_by_git(repo, task):
    """The files after `git merge` in a copy with everything committed, or None for a conflict."""
    copy = Repo(repo.user, repo.user / "copy")
    shutil.rmtree(copy.path, ignore_errors=True)
    shutil.copytree(repo.path, copy.path, symlinks=True)
    copy.commit({})
    merge = copy.call("git", "merge", "--no-edit", task["branch"], status=None)
    assert merge.returncode == 0 or "CONFLICT" in merge.stdout, merge
    return files_of(copy) if merge.returncode == 0 else None


def fault_points(user):
    """From the last trace, starting where the apply has its folder in the store."""
    calls = list(traced_calls(user))
    calls = calls[next(at for at, call in enumerate(calls) if '"applying"' in call[2]):]
    for name, place, line in calls:
        if name in WRITES or "O_CREAT" in line:
            # Far more calls tidy the store than change the checkout.
            weight = 12 if name == "renameat2" else 4 if ".mayfly-" in line else 1
            yield weight, f"{name}:signal=KILL:when={place}"
            yield weight, f"{name}:error=ENOSPC:when={place}"
            if name in WRITES:
                yield weight, f"{name}:error=EIO:when={place}+"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SEEDS))
def test_apply_agrees_with_git_and_is_whole_at_every_fault(user, seed):
    chance = random.Random(seed)
    repo, task = random_task(user, chance)
    clean_merges = 0
    while clean_merges < 2:
        make_dirty(repo, chance)
        # The journal is put back, so that each round is the task's first apply.
        shutil.copytree(user.store, user / "unused-store", symlinks=True,
                        ignore=shutil.ignore_patterns("bases", "tasks"), dirs_exist_ok=True)
        before, after = files_of(repo), merged_by_git(repo, task)
        repository = snapshot(repo / ".git")
        result = apply_traced(repo, task)
        assert (result.returncode, files_of(repo)) == ((0, after) if after else (1, before)), result
        shutil.copytree(user / "unused-store", user.store, dirs_exist_ok=True)
        clean_merges += after is not None

    ranked = sorted(fault_points(user), key=lambda point: chance.expovariate(point[0]))
    assert len(ranked) >= FAULTS_PER_SEED
    outcomes = set()
    for _, fault in ranked[:FAULTS_PER_SEED]:
        restore(repo, before)
        result = apply_traced(repo, task, fault)
        if "Nothing was changed" in result.stderr:
            assert files_of(repo) == before, fault
        user.mayfly("ls")
        now = files_of(repo)
        assert now == after or (now == before and result.returncode != 0), (fault, result)
        assert os.listdir(user.store / "applying") == []
        outcomes.add(result.returncode)
    assert snapshot(repo / ".git") == repository
    assert -signal.SIGKILL in outcomes and 125 in outcomes


@pytest.fixture
def repo(user):
    return user.new_repo({"a": LINES, "b": LINES, "gone": "gone\n", "sub/z": LINES})


@pytest.fixture
def task(repo):
    task = repo.deliver("sed -i 's/^5$/five/' a b sub/z; rm gone; echo new > new")
    repo.sh("sed -i 's/^9$/mine/' a b sub/z")
    return task


@pytest.fixture
def states(repo, task):
    before = files_of(repo)
    assert apply_traced(repo, task).returncode == 0
    after = files_of(repo)
    restore(repo, before)
    return before, after


def kill_at_swap(repo, task, place):
    result = apply_traced(repo, task, f"renameat2:signal=KILL:when={place}")
    assert result.returncode == -signal.SIGKILL


def with_line(files, *names):
    return {**files, **{name: (files[name][0], files[name][1] + b"later\n") for name in names}}


@pytest.mark.parametrize("edited, outcome", [
    (["a"], "finished"), (["sub/z"], "undone"), (["a", "sub/z"], "undone")])
def test_edits_made_after_a_kill_stay(user, repo, task, states, edited, outcome):
    kill_at_swap(repo, task, 3)
    assert "five" in (repo / "a").read_text() and "five" not in (repo / "sub/z").read_text()
    repo.sh(f"echo later | tee -a {' '.join(edited)}")
    assert outcome in user.mayfly("ls").stderr
    assert files_of(repo) == with_line(states[outcome == "finished"], *edited)


def test_an_edit_that_overlaps_the_work_keeps_both_versions(user, repo, task, states):
    kill_at_swap(repo, task, 3)
    repo.sh("echo rewritten > a; echo later >> sub/z")
    assert "a.before-apply" in user.mayfly("ls").stderr
    before = states[0]
    assert files_of(repo) == {**with_line(before, "sub/z"), "a.before-apply": before["a"],
                              "a": (before["a"][0], b"rewritten\n")}


def test_a_checkout_that_was_reset_after_a_kill_stays_so(user, repo, task):
    kill_at_swap(repo, task, 3)
    repo.sh("git reset -q --hard; git clean -qfd")
    user.mayfly("ls")
    assert repo.git("status", "--porcelain") == ""


def test_a_checkout_that_was_moved_after_a_kill_is_settled_from_inside(user, repo, task, states):
    kill_at_swap(repo, task, 3)
    moved = Repo(user, repo.path.rename(user / "moved"))
    user.new_repo({"a": "another\n"})
    assert "cannot be finished or undone yet" in user.mayfly("ls").stderr
    moved.mayfly("ls")
    assert files_of(moved) == states[0]


@pytest.mark.parametrize("place", [1, 2, 3])
def test_recovery_may_itself_be_killed(user, repo, task, states, place):
    kill_at_swap(repo, task, 5)
    user.call("strace", "-o", "/dev/null", "-e", f"inject=renameat2:signal=KILL:when={place}",
              user.executable, "ls", status=-signal.SIGKILL)
    user.mayfly("ls")
    assert files_of(repo) == states[0]


@pytest.mark.parametrize("place", [None, 3, 4, 5, 6])
def test_a_file_system_without_atomic_exchange(user, repo, task, states, place):
    """As NFS. The first two plain renames are of files in the store."""
    kill = [f"renameat:signal=KILL:when={place}"] if place else []
    result = apply_traced(repo, task, "renameat2:error=EINVAL", *kill)
    assert result.returncode == (-signal.SIGKILL if place else 0)
    user.mayfly("ls")
    assert files_of(repo) == states[place is None]


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP"])
def test_a_signal_lets_the_swaps_finish(repo, task, states, name):
    assert apply_traced(repo, task, f"renameat2:signal={name}:when=2").returncode == 0
    assert files_of(repo) == states[1]


def test_an_edit_made_during_the_merge_is_not_overwritten(repo, task, states):
    write(repo / ".git/info/attributes", "new filter=edit\n")
    repo.git("config", "filter.edit.smudge", "echo later >> a; cat")
    assert repo.refusal("apply", task["id"], status=1)["code"] == "apply.busy"
    assert files_of(repo) == with_line(states[0], "a")


def test_an_unwritable_folder_changes_nothing(repo, task, states):
    (repo / "sub").chmod(0o555)
    powerless = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    result = repo.call(*powerless, repo.user.executable, "apply", task["id"], status=125)
    assert "sub: Permission denied" in result.stderr and "Nothing was changed" in result.stderr
    assert files_of(repo) == states[0]


def test_a_full_disk_changes_nothing(user, repo):
    task = repo.deliver("echo more >> a; seq 100000 > large")
    own_mounts = ["unshare", "-m"] if os.geteuid() == 0 else ["unshare", "-Umc", "--keep-caps"]
    (user / "small").mkdir()
    output = user.call(*own_mounts, "sh", "-ec", f"""
        mount -t tmpfs -o size=1m none small; git clone -q {repo.path} small/clone; cd small/clone
        sed -i 's/^9$/mine/' a; cat /dev/zero > ../filler || truncate -s -64K ../filler
        "$0" apply {task['id']} 2>&1 || git status --porcelain; grep '[a-z]' a
        rm ../filler; "$0" apply {task['id']}""", user.executable).stdout
    assert "No space left" in output and "\n M a\nmine\nChanged 2 files" in output


def test_a_file_that_git_cannot_write_whole_changes_nothing(repo):
    task = repo.deliver("echo more >> a; seq 400000 > large")
    before = files_of(repo)
    repo.mayfly("apply", task["id"], status=125,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2 ** 21, 2 ** 21)))
    assert files_of(repo) == before
    repo.mayfly("apply", task["id"])
