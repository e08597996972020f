"""Git LFS and the user's other filters: a task sees content, and the branch has what git stores."""

import hashlib
import shutil

import pytest

from harness import Repo, snapshot, write

# In two parts, so that this file holds nothing that looks like a key.
MADE_UP_TOKEN = "ghp_" + "Zq7Lw2Xv9Rt4Ks8Nb3Hd6Fj1Mc5Pg0Ya2UeW"
KEEP = '[workspace]\ncommits = "keep"'


def lfs_object(repo, content):
    digest = hashlib.sha256(content.encode()).hexdigest()
    return repo / f".git/lfs/objects/{digest[:2]}/{digest[2:4]}/{digest}"


def pointer(repo, content):
    return repo.git("lfs", "clean", "--", "any", input=content) + "\n"


@pytest.fixture
def lfs(repo):
    repo.sh("git lfs install --skip-repo; git lfs track '*.bin'")
    repo.commit({"model.bin": "weights\n", "data/large.bin": "0123456789" * 200_000})
    return repo


@pytest.fixture
def locked(repo):
    """Files called *.secret are stored in ROT13, by a script in the checkout."""
    write(repo / "tools/crypt", "#!/bin/sh\ntest -e .git/key && exec tr a-z n-za-m\n", 0o755)
    repo.sh("""touch .git/key; git config filter.crypt.required true
               git config filter.crypt.clean tools/crypt
               git config filter.crypt.smudge tools/crypt""")
    repo.commit({".gitattributes": "*.secret filter=crypt\n", "one.secret": "plain\n"})
    return repo


@pytest.fixture
def crypt(user, locked):
    """The same, and tasks may read them."""
    write(user.config, 'workspace.filters = ["crypt"]')
    return locked


@pytest.mark.parametrize("spec", ["", 'workspace.history = "full"', 'workspace.hide = ["docs/"]'])
def test_lfs_files_have_their_content_and_git_agrees(lfs, spec):
    script = """touch model.bin; git status --porcelain; git fsck --no-dangling
                echo x > model.bin; git checkout -q model.bin
                cat model.bin; wc -c < data/large.bin"""
    assert lfs.inside(script, spec=spec) == "weights\n2000000\n"
    lfs.commit({"model.bin": "retrained\n"})
    assert lfs.inside(script, spec=spec) == "retrained\n2000000\n"
    assert lfs.run("touch model.bin", spec=spec)["state"] == "unchanged"


def test_an_edited_lfs_file_arrives_as_pointer_and_object_once_accepted(lfs):
    before = snapshot(lfs / ".git")
    script = "echo better > model.bin; mv data/large.bin moved.bin; : > empty.bin"
    held = lfs.run(script, "--check", "grep -q weights model.bin")
    assert held.verdict[0] == "rejected" and snapshot(lfs / ".git") == before

    task = lfs.deliver(script, "--check", "grep -q better model.bin")
    assert lfs_object(lfs, "better\n").read_text() == "better\n"
    assert lfs.read(task["branch"], "model.bin") == pointer(lfs, "better\n")
    assert lfs.tree(task["branch"])["moved.bin"] == lfs.tree("main")["data/large.bin"]
    lfs.mayfly("apply", task["id"])
    assert (lfs / "model.bin").read_text() == "better\n"
    assert lfs.sh(f"git add -A; git diff --cached {task['branch']}") == ""


def test_gates_read_the_content_of_lfs_files(lfs):
    assert lfs.run(f"echo {MADE_UP_TOKEN} > model.bin").flagged("secrets") == ["model.bin"]
    task = lfs.run("head -c 3000 data/large.bin > new.bin", spec='artifacts.max_size = "2KiB"')
    assert task.flagged("size") == ["new.bin"]
    script = f"printf '%s' '{pointer(lfs, 'unseen')}' > model.bin"
    assert lfs.run(script).flagged("scope") == ["model.bin"]


def test_kept_commits_bring_their_lfs_objects(lfs):
    task = lfs.deliver("for n in 1 2; do echo $n > model.bin; git commit -qam $n; done", spec=KEEP)
    assert [lfs_object(lfs, text).exists() for text in ("1\n", "2\n")] == [True, True]
    assert lfs.read(task["branch"] + "~1", "model.bin") == pointer(lfs, "1\n")
    assert lfs.git("rev-parse", task["branch"] + "~2") == lfs.git("rev-parse", "main")


def test_a_task_may_move_files_into_and_out_of_lfs(lfs):
    task = lfs.deliver("printf '%s filter=lfs\n' README.md 'data/*' > .gitattributes")
    assert lfs.read(task["branch"], "model.bin") == "weights\n"
    assert lfs_object(lfs, "# Sample\n").exists()
    assert set(task.changes) == {".gitattributes", "README.md", "model.bin"}


def test_a_missing_lfs_object_is_named_until_it_is_there(user, lfs):
    shutil.move(lfs_object(lfs, "weights\n"), user / "aside")
    [note] = lfs.deliver("grep -q sha256 model.bin; mv model.bin moved.bin")["notes"]
    assert "model.bin" in note and "git lfs fetch" in note
    shutil.move(user / "aside", lfs_object(lfs, "weights\n"))
    assert lfs.deliver("grep -q weights model.bin; touch new")["notes"] == []


def test_uncommitted_lfs_files_and_those_of_a_submodule_have_content(user, lfs):
    write(lfs / "model.bin", "uncommitted\n")
    assert lfs.inside("cat model.bin", "--dirty") == "uncommitted\n"
    outer = user.new_repo({}, name="outer")
    outer.git("submodule", "add", "-q", f"file://{lfs.path}", "models")
    outer.commit({})
    task = outer.deliver('[ -z "$(git status --porcelain)" ]; cp models/model.bin copy')
    assert (task.changes, outer.read(task["branch"], "copy")) == ({"copy": "added"}, "weights\n")


def test_a_killed_tasks_lfs_object_arrives_when_a_person_accepts_it(lfs):
    lfs.hold("echo late > model.bin").signal(9)
    lfs.mayfly("diff", "live")
    assert not lfs_object(lfs, "late\n").exists()
    branch = lfs.json("accept", "live", "--reason", "Wanted")["branch"]
    assert lfs_object(lfs, "late\n").exists()
    assert lfs.read(branch, "model.bin") == pointer(lfs, "late\n")


def test_a_filter_smudges_the_base_and_cleans_the_result(crypt):
    task = crypt.deliver("cp one.secret two.secret; echo more >> one.secret",
                         "--check", "grep -q plain two.secret")
    assert crypt.read(task["branch"], "one.secret") == "cynva\nzber\n"
    assert crypt.read(task["branch"], "two.secret") == "cynva\n"


@pytest.mark.parametrize("kind, path", [("lfs", "model.bin"), ("crypt", "one.secret")])
def test_a_file_put_back_as_the_base_stores_it_is_no_change(request, kind, path):
    repo = request.getfixturevalue(kind)
    task = repo.deliver(f"git checkout -q {repo.git('rev-parse', 'main')} -- {path}; touch new")
    assert task.changes == {"new": "added"}


@pytest.mark.parametrize("name", ["-oWRITTEN.l", "a -oWRITTEN.l", "$(touch WRITTEN).l"])
def test_a_task_cannot_name_a_file_to_steer_a_filter(repo, name):
    repo.commit({".gitattributes": "*.l filter=named\n", "old name.l": "old\n"})
    repo.git("config", "filter.named.clean", 'sh -c "echo %f; cat"')
    task = repo.run(f"echo text > './{name}'")
    assert task.verdict == ("error", "filter.failed") and name in task["reason"]["message"]
    assert repo.git("status", "--porcelain", "--", "*WRITTEN*") == ""

    task = repo.deliver("echo text | tee né-1.l 'old name.l'")
    assert repo.read(task["branch"], "né-1.l") == "né-1.l\ntext\n"
    assert repo.read(task["branch"], "old name.l") == "old name.l\ntext\n"


def test_a_filter_in_the_users_own_attributes_runs(repo):
    repo.commit({".gitattributes": "* -filter\n"})
    repo.git("config", "filter.crypt.clean", "rev")
    write(repo / ".git/info/attributes", "*.secret filter=crypt\n")
    assert repo.read(repo.deliver("echo plain > key.secret")["branch"], "key.secret") == "nialp\n"


def test_a_change_that_the_filter_drops_is_no_change(repo):
    repo.git("config", "filter.strip.clean", "sed /^output/d")
    repo.commit({".gitattributes": "*.nb filter=strip\n", "a.nb": "code\n"})
    assert repo.run("echo output >> a.nb")["state"] == "unchanged"
    assert repo.deliver("echo input >> a.nb").changes == {"a.nb": "modified"}


def test_a_filters_program_is_never_the_tasks(user, crypt):
    marker = user / "marker"
    script = f"""printf '#!/bin/sh\ntouch {marker}; cat\n' > tools/crypt
                 cp tools/crypt tr; cp tr sh; echo more >> one.secret"""
    task = crypt.deliver(script, env={"PATH": ".:/usr/bin:/bin"})
    assert crypt.read(task["branch"], "one.secret") == "cynva\nzber\n"
    assert not marker.exists()


def test_a_tasks_attributes_neither_stop_a_filter_nor_start_one(crypt):
    task = crypt.run("""echo '*.md filter=crypt' > .gitattributes
                        echo more | tee -a one.secret README.md""")
    assert task.flagged("scope") == ["README.md", "docs/guide.md", "one.secret"]
    branch = crypt.json("accept", task["id"], "--reason", "Wanted")["branch"]
    assert crypt.read(branch, "one.secret") == "cynva\nzber\n"
    assert crypt.read(branch, "README.md") == "# Sample\nmore\n"
    crypt.deliver("echo '*.md text' >> .gitattributes")


def test_a_secret_that_a_filter_decrypted_is_not_taken_as_already_public(crypt):
    crypt.commit({"one.secret": f"{MADE_UP_TOKEN}\n"})
    assert crypt.run("cp one.secret notes").flagged("secrets") == ["notes"]


def test_a_required_filter_that_cannot_smudge_stops_the_task(crypt):
    (crypt / ".git/key").unlink()
    task = crypt.run("touch new")
    assert task.verdict == ("error", "filter.failed") and task["exit_code"] is None
    assert '"crypt"' in task["reason"]["message"] and "one.secret" in task["reason"]["message"]
    crypt.deliver("touch new", spec='workspace.hide = ["*.secret"]')


@pytest.mark.parametrize("damage, repair", [
    ("rm .git/key", "touch .git/key"),
    ("git config --rename-section filter.crypt a.b",
     "git config --rename-section a.b filter.crypt"),
])
def test_a_required_filter_that_cannot_clean_holds_the_work(crypt, damage, repair):
    crypt.hold('[ -z "$MAYFLY_RESUMED" ] || exit 0; echo more >> one.secret').signal(9)
    crypt.sh(damage)
    refusal = crypt.refusal("accept", "live", "--reason", "Wanted", status=125)
    assert refusal["code"] == "filter.failed"
    task = crypt.json("resume", "live", status=125)
    assert task["reason"]["code"] == "filter.failed" and "mayfly resume" in task["reason"]["hint"]
    assert crypt.branches() == []

    crypt.sh(repair)
    assert crypt.read(crypt.json("resume", "live")["branch"], "one.secret") == "cynva\nzber\n"


def test_a_filter_that_is_not_required_may_fail(repo):
    repo.commit({".gitattributes": "*.nb filter=strip\n"})
    repo.git("config", "filter.strip.clean", "false")
    task = repo.deliver("echo text > a.nb")
    assert repo.read(task["branch"], "a.nb") == "text\n" and '"strip"' in task["notes"][0]


def test_a_long_running_filter_process(user, repo):
    repo.sh("git config filter.big.process 'git-lfs filter-process'")
    repo.commit({".gitattributes": "*.dat filter=big\n", "a.dat": "first\n"})
    repo.git("worktree", "add", "-q", "--detach", user / "100% odd")
    task = Repo(user, user / "100% odd").deliver("grep -q first a.dat; echo second > a.dat",
                                                 spec='workspace.filters = ["big"]')
    assert repo.read(task["branch"], "a.dat") == pointer(repo, "second\n")


def test_a_filter_decodes_only_for_a_spec_that_names_it(user, locked):
    look = "cat one.secret; git status --porcelain; git cat-file --batch-all-objects --batch"
    assert locked.inside(look, spec='workspace.filters = ["crypt"]').startswith("plain\n")
    (locked / ".git/key").unlink()
    seen = locked.inside(look)
    assert seen.startswith("cynva\n") and "plain" not in seen
    task = locked.deliver("cp one.secret copy")
    assert locked.read(task["branch"], "copy") == "cynva\n"
    assert 'filters = ["crypt"]' in task["notes"][0]


def test_uncommitted_files_and_those_of_a_submodule_stay_encoded(user, locked):
    write(locked / "two.secret", "more\n")
    assert locked.inside("cat two.secret", "--dirty") == "zber\n"
    outer = user.new_repo({}, name="outer")
    outer.git("submodule", "add", "-q", f"file://{locked.path}", "inner")
    outer.commit({})
    outer.git("-C", "inner", "config", "filter.crypt.smudge", "tr a-z n-za-m")
    assert outer.inside("cat inner/one.secret") == "cynva\n"
    assert outer.inside("cat inner/one.secret", spec='workspace.filters = "crypt"') == "plain\n"


@pytest.mark.parametrize("spec", ["", KEEP])
def test_undecoded_files_may_be_added_copied_and_moved(locked, spec):
    task = locked.deliver("""cp one.secret copy.secret; mv one.secret docs/; git add -A
                             git commit -qm Move; echo more > new.secret""", spec=spec)
    stored = {path: locked.read(task["branch"], path)
              for path in locked.tree(task["branch"]) if path.endswith(".secret")}
    assert stored == {"copy.secret": "cynva\n", "docs/one.secret": "cynva\n",
                      "new.secret": "zber\n"}


@pytest.mark.parametrize("script, path, accepted", [
    ("echo more > one.secret", "one.secret", "zber\n"),
    ("echo more >> one.secret", "one.secret", "frpbaq\n"),
    ("git checkout -q HEAD~1 one.secret", "one.secret", "frpbaq\n"),
    ("(cat one.secret; echo more) > two.secret", "two.secret", None),
    ("mv one.secret one.txt", "one.txt", "frpbaq\n"),
])
def test_other_changes_to_them_are_held_and_never_plain_or_encoded_twice(
        locked, script, path, accepted):
    locked.commit({"one.secret": "second\n"})
    task = locked.run(f"{script}; touch new")
    [finding] = task.gate("scope")["findings"]
    assert task.verdict == ("rejected", "gate.scope")
    assert finding["path"] == path and "workspace.filters" in finding["message"]
    branch = locked.json("accept", task["id"], "--reason", "Wanted")["branch"]
    assert (locked.read(branch, path) if path in locked.tree(branch) else None) == accepted


def test_an_edit_that_the_commit_leaves_out_is_not_taken_for_no_change(locked):
    assert locked.run("echo more >> one.secret").verdict == ("rejected", "gate.scope")


@pytest.mark.parametrize("decoded", [True, False])
def test_a_resumed_task_keeps_to_what_its_base_shows(user, locked, decoded):
    """A base of the first release does not say which filters decoded for it, since all did."""
    script = '[ -z "$MAYFLY_RESUMED" ] || exit 0; cp one.secret two.secret'
    locked.hold(script, spec='workspace.filters = "crypt"' if decoded else None).signal(9)
    if decoded:
        locked.sh(f"sed -i '/^decoded /d' {user.store}/tasks/*/base/facts")
    assert locked.read(locked.json("resume", "live")["branch"], "two.secret") == "cynva\n"
