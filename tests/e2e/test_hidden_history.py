"""`hide` holds under a file's earlier names, in commit messages, and beside another spec."""

import pytest

from harness import Repo, write

HIDE = 'workspace.hide = ["infra/"]'
EVERYTHING = "git fsck >&2; git cat-file --batch-all-objects --batch; grep -ra made-up . || :"
SETTINGS = "".join(f"setting_{number} = made-up-{number}\n" for number in range(20))

# Each begins with the committed file prod.tfvars. `c` commits.
MOVES = {
    "rename": "git mv prod.tfvars infra/; c",
    "earlier versions": "echo made-up-next > prod.tfvars; c; git mv prod.tfvars infra/; c",
    "chain": """git mv prod.tfvars 'a b'; c; echo more >> 'a b'; git mv 'a b' é; c
                git mv é infra/x; c""",
    "directory": """mkdir ops; git mv prod.tfvars ops; echo made-up-b > ops/b; c
                    echo other > ops/b; rmdir infra; git mv ops infra; c""",
    "rewritten on the way": "git rm -q prod.tfvars; echo other > infra/x; c",
    "copied, then removed": "cp prod.tfvars infra/x; c; git rm -q prod.tfvars; c",
    "copied with edits, then scrubbed": """(cat prod.tfvars; echo more) > infra/x; c
        echo later >> prod.tfvars; c; echo scrubbed > prod.tfvars; c""",
    "moved, then deleted": "git mv prod.tfvars infra/; c; git rm -qr infra; c",
    "emptied first": ": > prod.tfvars; c; echo other > prod.tfvars; c; git mv prod.tfvars infra; c",
    "copied out for a while": """git mv prod.tfvars infra/; c; cp infra/prod.tfvars copy; c
                                 echo more >> copy; c; git rm -q copy; c""",
    "edited on a branch": """git checkout -qb side; echo made-up-side > prod.tfvars; c
        git checkout -q main; git mv prod.tfvars infra/; c; git merge -q -s ours side -m Merge""",
    "moved in a merge": """git checkout -qb side; touch side; c; git checkout -q main
        git merge -q --no-ff --no-commit side; git mv prod.tfvars infra/; c""",
}


def change(repo, script):
    repo.sh(f"c() {{ git add -A; git commit -qm Change; }}; mkdir -p infra; {script}")


@pytest.fixture
def exposed(repo):
    repo.commit({"prod.tfvars": SETTINGS, "notes": "first notes\n", "empty": ""})
    repo.commit({"notes": "second notes\n"})
    return repo


@pytest.mark.parametrize("move", MOVES)
def test_no_version_is_readable_under_an_earlier_name(exposed, move):
    # This also caches a snapshot that has the file.
    assert "made-up" in exposed.inside(EVERYTHING, spec=HIDE)
    change(exposed, MOVES[move])
    seen = exposed.inside(EVERYTHING, spec=HIDE)
    assert "made-up" not in seen and "first notes" in seen


def test_an_uncommitted_move_hides_the_committed_file(exposed):
    assert "made-up" in exposed.inside(EVERYTHING, spec=HIDE)
    change(exposed, "mv prod.tfvars infra/")
    assert "made-up" not in exposed.inside(EVERYTHING, "--dirty", spec=HIDE)
    assert exposed.inside("cat prod.tfvars", spec=HIDE) == SETTINGS


@pytest.mark.parametrize("start", ["HEAD~2", "side"])
def test_a_start_from_before_the_move(exposed, start):
    change(exposed, """git checkout -qb side; echo made-up-side >> prod.tfvars; c
        git checkout -q main; git rm -q notes; c; git mv prod.tfvars infra/; c""")
    assert "made-up" in exposed.inside(EVERYTHING, "--ref", start)
    assert "made-up" not in exposed.inside(EVERYTHING, "--ref", start, spec=HIDE)
    task = exposed.deliver("cp notes copy", "--ref", start, spec=HIDE)
    assert task.changes == {"copy": "added"} and "prod.tfvars" in exposed.tree(task["branch"])


def test_visible_files_stay_although_a_hidden_one_has_their_content(exposed):
    change(exposed, "cp README.md empty infra/; c; echo filled > empty; c")
    script = "git status --porcelain; cat README.md; git show HEAD~1:empty HEAD~3:notes"
    assert exposed.inside(script, spec=HIDE) == "# Sample\nfirst notes\n"


@pytest.mark.parametrize("history", ["100", '"full"'])
def test_a_commit_that_touches_only_hidden_files_loses_its_message(exposed, history):
    exposed.commit({"prod.tfvars": "rotated\n"}, "Under its earlier name: made-up")
    exposed.sh("""mkdir infra; git mv prod.tfvars infra/; git commit -qm 'Move made-up'
                  git checkout -qb side; touch infra/new; git add -A; git commit -qm 'Add made-up'
                  git checkout -q main; git commit -q --allow-empty -m Empty
                  git merge -q side -m 'Merge made-up'""")
    exposed.commit({"infra/new": "x", "notes": "third\n"}, "Both")
    assert exposed.inside("git log").count("made-up") == 4
    log = exposed.inside("git log", spec=f"{HIDE}\nworkspace.history = {history}")
    assert "made-up" not in log and "Both" in log and "Empty" in log and "Start" in log


def test_the_oldest_visible_commit_is_judged_too(repo):
    spec = f"{HIDE}\nworkspace.history = 1"
    repo.commit({"infra/key": "x"}, "Now made-up")
    assert "made-up" not in repo.inside("git log", spec=spec)
    assert "made-up" not in repo.clone("shallow", "--depth=1").inside("git log", spec=spec)
    repo.commit({"notes": "x"}, "Visible")
    assert "Visible" in repo.inside("git log", spec=spec)


def test_the_message_of_a_submodules_commit(user, repo):
    library = user.new_repo({"code": ""}, name="library")
    library.commit({"infra/key": "x"}, "Now made-up")
    repo.git("submodule", "add", "-q", f"file://{library.path}", "library")
    repo.commit({})
    assert "made-up" in repo.inside("git -C library log")
    assert "made-up" not in repo.inside("git -C library log", spec=HIDE)


@pytest.fixture
def restricted(repo):
    repo.commit({"infra/key": "made-up\n", "mayfly.toml": """
        objective = "Not inherited"
        [workspace]
        hide = ["infra/"]
        protect = ["util.sh", "!README.md"]
        write = ["src/", "*.md"]
        [environment]
        pass_env = ["NEEDS_TRUST"]"""})
    return repo


def test_another_spec_keeps_the_repositorys_restrictions(user, restricted):
    spec = '[workspace]\nhide = ["docs/"]\nprotect = ["/*.md"]'
    below = Repo(user, restricted / "src")
    task = below.run("""cd ..; test ! -e infra -a ! -e docs -a -z "$NEEDS_TRUST$MAYFLY_OBJECTIVE"
                        echo x | tee README.md src/lib/util.sh src/app.sh other""",
                     spec=spec, env={"NEEDS_TRUST": "given"})
    assert task.flagged("scope") == ["README.md", "other", "src/lib/util.sh"]
    assert str(restricted / "mayfly.toml") in below.json("plan", *user.spec(spec))["spec_files"]


def test_another_spec_may_lift_them_by_name(restricted):
    restricted.deliver("cp infra/key other; echo x > src/lib/util.sh",
                       spec='[workspace]\nhide = ["!infra/"]\nprotect = ["!util.sh"]\nwrite = "*"')


def test_they_hold_in_a_created_workbench_and_on_resume(user, restricted):
    created = restricted.json("create", *user.spec('objective = "x"'))["id"]
    restricted.mayfly("exec", created, "--", "sh", "-c", "test -e src -a ! -e infra")
    restricted.mayfly("stop", created)

    script = '[ -z "$MAYFLY_RESUMED" ] || { mkdir infra; touch infra/key; exit; }'
    restricted.hold(script, spec='objective = "x"').signal(9)
    (restricted / "mayfly.toml").unlink()
    [finding] = restricted.json("resume", "live", status=1)["gates"][0]["findings"]
    assert "workspace.hide" in finding["message"]


def test_restrictions_that_cannot_be_read_are_not_dropped(user, restricted):
    write(restricted / "mayfly.toml", 'workspace.hide = ["infra/"')
    assert "mayfly.toml" in restricted.refusal("run", *user.spec(""), "--", "true")["message"]
