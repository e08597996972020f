"""Repositories as people have them."""

import pytest

from harness import Repo, snapshot, write


def test_a_linked_worktree(user, repo):
    repo.git("worktree", "add", "-q", "-b", "side", user / "side")
    worktree = Repo(user, user / "side")
    base = worktree.commit({"only-here": ""})
    task = worktree.deliver("git log >&2; cp only-here copy")
    assert (task["base"], repo.branches()) == (base, [task["branch"]])


def test_a_detached_head(repo):
    repo.commit({"later": ""})
    repo.git("checkout", "-q", "HEAD~1")
    assert repo.deliver("touch new")["base"] == repo.git("rev-parse", "main~1")


def test_a_shallow_clone(repo):
    repo.commit({"later": ""})
    shallow = repo.clone("shallow", "--depth=1")
    shallow.deliver('[ "$(git rev-list --count HEAD)" = 1 ]; touch new')
    shallow.git("fsck")


def test_a_sparse_checkouts_absent_paths_are_not_deleted(repo):
    repo.git("sparse-checkout", "set", "src")
    write(repo / "src/app.sh", "edited\n")
    for flags in ([], ["--dirty"]):
        task = repo.deliver("touch src/new", *flags)
        assert set(repo.tree(task["branch"])) == {*repo.tree("main"), "src/new"}


def test_a_repository_with_sha256_names(user):
    user.git("init", "-q", "--object-format=sha256", "modern")
    repo = Repo(user, user / "modern")
    repo.commit({"file": "text\n"})
    task = repo.deliver("git mv file moved", "--check", "test -e moved")
    assert repo.read(task["branch"], "moved") == "text\n"


def test_git_variables_left_by_a_hook_do_not_leak_into_the_work(repo):
    before = (repo / ".git/index").read_bytes()
    hook_variables = {"GIT_DIR": str(repo / ".git"), "GIT_INDEX_FILE": str(repo / ".git/index")}
    assert repo.deliver("touch new", env=hook_variables).changes == {"new": "added"}
    assert (repo / ".git/index").read_bytes() == before


@pytest.fixture
def server(repo):
    repo.sh("git config uploadpack.allowFilter true; git config uploadpack.allowAnySHA1InWant true")
    for number in range(5):
        repo.commit({"src/lib/version": f"{number}\n"})
    return repo


@pytest.mark.parametrize("kind, fetches", [("blob:none", 1), ("tree:0", 2)])
@pytest.mark.parametrize("spec", ["", 'workspace.history = "full"'])
def test_a_partial_clone_fetches_the_visible_history_in_batches(server, kind, fetches, spec):
    clone = server.clone("partial", f"--filter={kind}", "--sparse")
    packs = len(list(clone.path.glob(".git/objects/pack/*.pack")))
    references = clone.git("for-each-ref")
    task = clone.deliver("git fsck; git show HEAD~4:src/lib/version > old", spec=spec)
    assert (clone.read(task["branch"], "old"), task["notes"]) == ("0\n", [])
    assert len(list(clone.path.glob(".git/objects/pack/*.pack"))) == packs + fetches
    clone.git("branch", "-D", task["branch"])
    assert clone.git("for-each-ref") == references
    clone.git("fsck")


@pytest.mark.parametrize("kind", ["blob:none", "tree:0"])
def test_a_partial_clone_that_cannot_fetch_shows_less_or_says_what_to_run(user, server, kind):
    clone = server.clone("partial", f"--filter={kind}")
    server.path.rename(user / "away")
    [note] = clone.deliver('[ "$(git rev-list --count HEAD)" = 1 ]; touch new')["notes"]
    task = clone.run("true", "--ref", "HEAD~1")
    assert task.verdict == ("error", "repository.partial")
    remedy = task["reason"]["hint"].split("run: ")[1]
    assert remedy in note

    (user / "away").rename(server.path)
    clone.git("config", "gc.autoDetach", "false")  # A refetch ends with a repack.
    clone.sh(remedy)
    server.path.rename(user / "away")
    assert clone.inside("git rev-list --count HEAD") == "6\n"
    assert clone.inside("cat src/lib/version", "--ref", "HEAD~1") == "3\n"


@pytest.mark.parametrize("operation", ["merge", "rebase", "cherry-pick"])
def test_an_operation_in_progress_is_named_and_left_alone(repo, operation):
    repo.sh(f"""git checkout -qb side; echo theirs > README.md; git commit -qam Theirs
                git checkout -q main; echo ours > README.md; git commit -qam Ours
                ! git {operation} side""")
    before = snapshot(repo.path)
    task = repo.deliver("cp README.md copy")
    assert repo.read(task["branch"], "copy") == repo.read("HEAD", "README.md")
    assert f"git {operation} --continue" in task["notes"][0]
    assert repo.run("true", "--dirty").verdict == ("error", "repository.unmerged")
    assert snapshot(repo.path).items() >= before.items()

    repo.sh("echo both > README.md; git add README.md")
    task = repo.run("grep -q both README.md", "--dirty")
    assert task.verdict == (("error", "repository.merging") if operation == "merge"
                            else ("unchanged", None))


def test_a_new_commit_with_hidden_paths_builds_on_the_cached_one(repo):
    spec = 'workspace.hide = ["util.sh"]'
    assert repo.inside("ls src", spec=spec) == "app.sh\n"
    repo.commit({"src/later": ""})
    assert repo.inside("git fsck; ls src", spec=spec) == "app.sh\nlater\n"


def test_signing_and_hooks_of_the_host_neither_run_nor_change(user, repo):
    marker = user / "marker"
    for hook in ("pre-commit", "post-checkout", "post-index-change", "reference-transaction"):
        write(user.home / "hooks" / hook, f"#!/bin/sh\ntouch {marker}; exit 1\n", 0o755)
    repo.sh("""git config commit.gpgSign true; git config --global commit.gpgSign true
               git config gpg.program false; git config --global core.hooksPath ~/hooks""")
    before = snapshot(user.home)

    repo.deliver("touch new; git add new; git commit -qm New; git config core.hooksPath other")

    assert not marker.exists()
    assert snapshot(user.home).items() >= before.items()
    repo.git("commit", "--allow-empty", "-m", "Control", status=1)
    assert marker.exists()


def test_the_user_edits_commits_and_prunes_during_the_task(repo):
    base = repo.git("rev-parse", "HEAD")
    live = repo.hold(after="git fsck; cat README.md > copy",
                     flags=("--check", "cmp README.md copy"))
    repo.commit({"README.md": "Rewritten.\n"})
    repo.sh("rm -r src; git gc -q --prune=now")

    task = live.release()

    assert (task["state"], task["base"], task.changes) == ("accepted", base, {"copy": "added"})
    assert repo.read(task["branch"], "copy") == "# Sample\n"
    repo.git("fsck", "--strict")


def test_held_work_outlives_a_rewrite_of_its_base(repo):
    repo.commit({"README.md": "Soon amended.\n"})
    task = repo.run("echo more >> README.md; false")
    repo.sh("""echo Other > README.md; git commit -qa --amend -m Amended
               git reflog expire --expire=now --all; git gc -q --prune=now""")
    assert "+more" in repo.mayfly("diff", task["id"]).stdout
    branch = repo.json("accept", task["id"], "--reason", "Wanted")["branch"]
    assert repo.read(branch, "README.md") == "Soon amended.\nmore\n"
    repo.git("fsck", "--strict")
