"""Uncommitted changes: the gates that they pass with --dirty, and what the user is told."""

import json

import pytest

from harness import read_line, snapshot, write

# In two parts, so that this file holds nothing that looks like a key.
TOKEN = "ghp_" + "Zq7Lw2Xv9Rt4Ks8Nb3Hd6Fj1Mc5Pg0Ya2UeW"


@pytest.mark.parametrize("verb, flags", [
    ("run", ["--", "true"]), ("run", ["--detach", "--", "true"]),
    ("run", ["--attempts", "2", "--", "true"]), ("create", []),
])
def test_a_secret_refuses_the_start_and_leaves_nothing(user, repo, verb, flags):
    write(repo / "creds.txt", f"TOKEN={TOKEN}\n")
    before = snapshot(repo.path)
    error = repo.refusal(verb, "--dirty", *flags)
    assert error["code"] == "dirty.gate" and "creds.txt:1" in error["message"]
    assert TOKEN not in error["text"]
    assert user.json("ls") == [] and snapshot(repo.path) == before
    assert [path.name for path in (user.store / "bases").iterdir()] == ["git-sha1"]


def test_each_remedy_works(repo):
    write(repo / "creds.txt", f"TOKEN={TOKEN}\n")
    hint = repo.refusal("run", "--dirty", "--", "true")["hint"]
    excuse = "[gates]\n" + hint[hint.index("excuse = "):]
    assert repo.deliver("touch new", "--dirty", spec=excuse)["uncommitted"] == ["creds.txt"]
    write(repo / ".git/info/exclude", "creds.txt\n")
    repo.deliver("test ! -e creds.txt; touch new", "--dirty")


@pytest.mark.parametrize("script, spec, named", [
    (f"echo {TOKEN} >> README.md", "", "README.md"),
    (f"echo {TOKEN} > docs/new", 'workspace.hide = ["docs/"]', "docs/new"),
    ("ln -s /etc/hostname link", "", "link"),
    ("head -c 3000 /dev/zero > large", 'artifacts.max_size = "2KiB"', "large"),
    (f"git lfs install --skip-repo; git lfs track '*.bin'; echo {TOKEN} > a.bin", "", "a.bin"),
])
def test_what_the_gates_find(user, repo, script, spec, named):
    repo.sh(script)
    assert named in repo.refusal("run", "--dirty", *user.spec(spec), "--", "true")["message"]


def test_what_is_no_finding(repo):
    repo.git("config", "filter.crypt.clean", "rev")
    repo.git("config", "filter.crypt.smudge", "rev")
    repo.commit({"old": f"{TOKEN}\n", ".gitattributes": "*.secret filter=crypt\n"})
    repo.sh(f"""echo more >> old; echo {TOKEN[:-1]}x > new.secret; echo x >> README.md
                rm docs/guide.md""")
    task = repo.deliver("grep -v ghp_ new.secret > new", "--dirty", "--protect", "README.md")
    assert task["uncommitted"] == ["README.md", "docs/guide.md", "new.secret", "old"]
    assert "ghp_" not in repo.read(task["branch"], "new.secret")


def test_a_task_that_got_no_base_inspects_them_when_resumed(repo):
    repo.sh("""git checkout -qb side; touch side; git add side; git commit -qm Side
               git checkout -q main; git merge -q --no-ff --no-commit side""")
    task = repo.run("cp creds.txt new", "--dirty")
    assert task.verdict == ("error", "repository.merging")
    repo.sh(f"git commit -qm Merge; echo {TOKEN} > creds.txt")
    assert repo.json("resume", task["id"], status=125)["reason"]["code"] == "dirty.gate"
    write(repo / "creds.txt", "harmless\n")
    resumed = repo.json("resume", task["id"])
    assert resumed["uncommitted"] == ["creds.txt"]
    assert repo.read(resumed["branch"], "new") == "harmless\n"


def test_they_are_listed_at_the_start_and_in_the_summary(repo):
    repo.commit({"fix\x1b.diff": ""})
    write(repo / "README.md", "edited\n")
    write(repo / "fix\x1b.diff", "edited\n")
    result = repo.mayfly("run", "--dirty", "--", "sh", "-c", "echo started >&2")
    start, summary = result.stderr.split("started")
    assert "README.md" in start and "README.md" in summary
    assert result.stdout == "" and "\x1b" not in result.stderr


def test_without_dirty_the_start_says_that_they_are_left_out(repo):
    command = "--", "sh", "-c", "echo started >&2"
    write(repo / "mayfly.toml", 'workspace.hide = ["*.env"]')
    repo.sh("touch ignored.log hidden.env README.md")
    assert "leaving out" not in repo.mayfly("run", *command).stderr

    repo.sh("echo x >> README.md; mkdir new; touch new/file")
    before = snapshot(repo.path)
    result = repo.mayfly("run", *command)
    start = result.stderr.split("started")[0]
    assert "README.md, new/;" in start and "--dirty" in start and result.stdout == ""
    assert snapshot(repo.path) == before
    for verb, *flags in [("run", "--detach", *command), ("run", "--attempts", "2", *command),
                         ("create",)]:
        result = repo.mayfly(verb, "--json", *flags)
        assert result.stderr.count("leaving out") == 1 and json.loads(result.stdout)["id"]


def test_asking_runs_nothing_of_the_repositorys(user, repo):
    marker = user / "marker"
    write(repo / "tools/spy", f"#!/bin/sh\ntouch {marker}; rev\n", 0o755)
    repo.sh("""git config filter.a=b.clean tools/spy; git config filter.a=b.smudge cat
               git config filter.a=b.required true""")
    repo.commit({".gitattributes": "*.nb filter=a=b\n", "same.nb": "ab\n", "edited.nb": "ab\n"})
    write(repo / "edited.nb", "cd\n")
    # An index that is older than its files makes git read each of them again.
    repo.sh("git config core.fsmonitor tools/spy; touch -d 2001-01-01 .git/index")
    marker.unlink()
    assert "changes to edited.nb;" in repo.mayfly("run", "--", "true").stderr
    assert not marker.exists()
    repo.git("-c", "core.fsmonitor=", "status")
    assert marker.exists()


def test_a_large_checkout_starts_before_git_has_answered(user, repo):
    """The index is padded, and git's answer waits for a pipe in place of an ignore file."""
    blob = repo.git("rev-parse", "HEAD:README.md")
    repo.git("update-index", "--index-info",
             input="".join(f"100644 {blob}\tlong/{'n' * 200}{number}\n" for number in range(3000)))
    repo.sh("mkdir new; touch new/file; mkfifo new/.gitignore")
    task = repo.hold()
    repo.sh("exec 3> new/.gitignore; rm new/.gitignore")
    assert b"leaving out" in read_line(task.process.stderr)
    assert task.release()["state"] == "unchanged"
