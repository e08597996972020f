"""Where a task starts from: ref, dirty, history, hide and commits."""

import pytest

from harness import Repo, snapshot, write

EVERY_OBJECT = "git cat-file --batch-all-objects --batch"


def test_the_repository_is_at_its_own_path(repo):
    assert repo.inside("pwd; git rev-parse --show-toplevel").split() == [str(repo.path)] * 2


def test_a_repository_outside_the_home_with_an_awkward_path(user):
    repo = user.new_repo({"file": "text\n"}, name="../a,b:c d\\é")
    assert repo.deliver("cat file > copy", "--check", "cmp file copy").changes == {"copy": "added"}


def test_the_command_starts_in_the_callers_directory_and_checks_at_the_root(user, repo):
    task = Repo(user, repo / "src/lib").deliver("touch new", "--check", "test -e src/lib/new")
    assert task.changes == {"src/lib/new": "added"}


def test_the_directory_flag(user, repo):
    assert user.json("run", "-C", repo.path, "--", "touch", "new")["branch"] in repo.branches()
    assert "missing" in user.refusal("run", "-C", "missing", "--", "true")["text"]


def test_a_folder_that_is_no_repository_is_refused(user):
    assert "git" in user.refusal("run", "--", "true")["text"]


def test_a_repository_with_no_commit_is_refused(user):
    user.git("init", "-q", "empty")
    assert "commit" in user.refusal("run", "-C", "empty", "--", "true")["text"]


def test_ref_chooses_the_base(repo):
    first = repo.git("rev-parse", "HEAD")
    repo.git("tag", "-a", "-m", "First", "v1")
    repo.commit({"later": ""})
    for ref in ("v1", "HEAD~1", first[:10]):
        assert repo.deliver("test ! -e later; touch new", "--ref", ref)["base"] == first
    assert repo.deliver("test ! -e later; touch new", spec='[workspace]\nref = "v1"')
    assert repo.succeeds_inside("test -e later")


@pytest.mark.parametrize("ref", ["nowhere", "--all", "HEAD:src"])
def test_a_ref_that_is_no_commit_is_refused(repo, ref):
    assert ref in repo.refusal("run", f"--ref={ref}", "--", "true")["text"]


def test_each_new_commit_is_what_the_next_task_sees(repo):
    for number in range(12):
        repo.sh("git rm -rq --ignore-unmatch 'only-*'")
        repo.commit({f"only-{number}/file": "", "counter": str(number)})
        assert repo.inside("git status -s; echo only-*; cat counter") == f"only-{number}\n{number}"
    assert repo.inside("echo only-*", "--ref", "HEAD~6") == "only-5\n"


def test_one_task_leaves_nothing_for_the_next(repo):
    repo.deliver("echo x > README.md; touch debug.log ~/note /tmp/note; git config my.key value")
    assert repo.inside("""cat README.md; git status -s --ignored; git config my.key || true
                          test ! -e ~/note -a ! -e /tmp/note""") == "# Sample\n"


@pytest.fixture
def dirty(repo):
    repo.sh("""echo staged > staged; git add staged; echo edited > README.md; rm docs/guide.md
               echo untracked > untracked; echo ignored > debug.log""")
    return repo


def test_uncommitted_changes_are_left_out_by_default(dirty):
    assert dirty.inside("cat README.md; ls").split() == "# Sample README.md docs src tests".split()


@pytest.mark.parametrize("flags, spec", [(["--dirty"], None), ([], "[workspace]\ndirty = true")])
def test_dirty_makes_them_a_commit_under_the_tasks(dirty, flags, spec):
    before = snapshot(dirty.path)
    task = dirty.deliver("test ! -e debug.log; cat README.md staged untracked > all", *flags,
                         spec=spec)

    assert task.changes == {"all": "added"}
    assert dirty.read(task["branch"], "all") == "edited\nstaged\nuntracked\n"
    assert dirty.git("rev-list", task["branch"]).split() == [
        task["commit"], task["base"], dirty.git("rev-parse", "HEAD")]
    assert dirty.git("diff", "--name-status", "--no-renames", "HEAD", task["base"]).split() == (
        "M README.md D docs/guide.md A staged A untracked".split())
    assert snapshot(dirty.path).items() >= before.items()


def test_a_rejected_dirty_task_writes_nothing_to_the_repository(dirty):
    before = snapshot(dirty.path)
    task = dirty.run("touch new", "--dirty", "--check", "false")
    assert snapshot(dirty.path) == before
    branch = dirty.json("accept", task["id"], "--reason", "Wanted")["branch"]
    assert dirty.read(branch, "untracked") == "untracked\n"


def test_dirty_on_a_clean_checkout_adds_no_commit(repo):
    assert repo.deliver("touch new", "--dirty")["base"] == repo.git("rev-parse", "HEAD")


@pytest.mark.parametrize("history, visible", [("1", 1), ("3", 3), ("100", 6), ('"full"', 6)])
def test_history_limits_the_commits_inside(repo, history, visible):
    for number in range(5):
        repo.commit({"file": f"version {number}\n"})
    spec = f"[workspace]\nhistory = {history}"
    assert repo.inside("git fsck >&2; git log --format=%H", spec=spec).split() == (
        repo.git("rev-list", f"-{visible}", "HEAD").split())
    assert ("version 0" in repo.inside(EVERY_OBJECT, spec=spec)) == (visible == 6)


def test_other_branches_stashes_and_remotes_stay_outside(repo):
    repo.sh("""git checkout -qb private; echo made-up-1 > plan; git add plan; git commit -qm Plan
               git checkout -q main; echo made-up-2 > README.md; git stash -q
               git remote add origin https://me:made-up-3@example.com/project.git
               git config http.extraHeader 'Authorization: made-up-4'; git gc -q""")
    seen = repo.inside(f"{EVERY_OBJECT}; git config -l; git for-each-ref; grep -ra made-up . || :")
    assert "# Sample" in seen
    assert "made-up" not in seen and "private" not in seen


@pytest.fixture
def with_infra(repo):
    repo.commit({"infra/keys": "made-up-old\n", "src/prod.env": "made-up-env\n"}, "Add infra")
    repo.commit({"infra/keys": "made-up-new\n", "README.md": "# Second\n"}, "Rotate")
    return repo


HIDE = '[workspace]\nhide = ["infra/", "*.env"]\n'


def test_hidden_paths_are_absent_history_included(with_infra):
    look = f"{EVERY_OBJECT}; git log -p; grep -r made-up . || true"
    assert "made-up-old" in with_infra.inside(look)
    seen = with_infra.inside(f"test ! -e infra -a ! -e src/prod.env; {look}", spec=HIDE)
    assert "made-up" not in seen and "# Second" in seen


def test_git_works_beside_hidden_paths(with_infra):
    assert with_infra.inside("git status -s; git fsck >&2; git log -p >&2", spec=HIDE) == ""


@pytest.mark.parametrize("commits", ["squash", "keep"])
def test_hidden_paths_are_kept_as_they_are_in_the_result(with_infra, commits):
    task = with_infra.deliver("rm -r src; git add -A; git commit -qm Remove",
                              "--check", "test ! -e infra", spec=f'{HIDE}commits = "{commits}"')
    assert task.changes == {"src/app.sh": "deleted", "src/lib/util.sh": "deleted"}
    assert with_infra.read(task["branch"], "infra/keys") == "made-up-new\n"
    assert with_infra.read(task["branch"], "src/prod.env") == "made-up-env\n"
    assert with_infra.git("rev-parse", task["branch"] + "^") == with_infra.git("rev-parse", "HEAD")


def test_a_file_in_place_of_a_directory_with_hidden_paths_is_rejected(with_infra):
    assert with_infra.run("rm -r src; touch src", spec=HIDE).verdict == ("rejected", "gate.scope")


def test_uncommitted_changes_to_hidden_paths_are_hidden_too(with_infra):
    write(with_infra / "new.env", "made-up-dirty\n")
    look = f"{EVERY_OBJECT}; cat new.env || true"
    assert "made-up-dirty" in with_infra.inside(look, "--dirty")
    assert "made-up" not in with_infra.inside(look, "--dirty", spec=HIDE)


TWO_COMMITS = 'for name in a b; do touch $name; git add $name; git commit -qm "Add $name"; done'
KEEP = '[workspace]\ncommits = "keep"\n'


def subjects(repo, task):
    return repo.git("log", "--reverse", "--format=%s", f"main..{task['branch']}").splitlines()


def test_commits_are_squashed_by_default(repo):
    task = repo.deliver(f"{TWO_COMMITS}; touch c")
    assert len(subjects(repo, task)) == 1
    assert set(task.changes) == {"a", "b", "c"}


def test_kept_commits_arrive_in_order(repo):
    assert subjects(repo, repo.deliver(TWO_COMMITS, spec=KEEP)) == ["Add a", "Add b"]
    repo.git("fsck", "--strict")


def test_uncommitted_work_follows_the_kept_commits(repo):
    task = repo.deliver(f"{TWO_COMMITS}; git gc -q; touch c", spec=KEEP)
    assert subjects(repo, task)[:-1] == ["Add a", "Add b"]
    assert repo.git("show", "--name-only", "--format=", task["branch"]) == "c"


@pytest.mark.parametrize("path, gate", [("docs/extra", "gate.scope"), ("extra", "gate.size")])
def test_each_kept_commit_is_inspected(repo, path, gate):
    content = "seq 5000" if gate == "gate.size" else "echo"
    script = f"""{content} > {path}; git add -A; git commit -qm Add
                 git rm -q {path}; touch new; git add -A; git commit -qm Undo"""
    limits = 'protect = ["docs/"]\n[artifacts]\nmax_size = "1K"'
    assert repo.run(script, spec=KEEP + limits).verdict == ("rejected", gate)
    repo.deliver(script, spec="[workspace]\n" + limits)


def test_rewritten_history_still_arrives_on_top_of_the_base(repo):
    task = repo.deliver("touch new; git add new; git commit -q --amend -m Rewritten", spec=KEEP)
    assert task.changes == {"new": "added"}
    repo.git("merge-base", "--is-ancestor", "main", task["branch"])
