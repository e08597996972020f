"""The scope, size and format gates, and artifacts."""

import pytest

from harness import snapshot, write


@pytest.mark.parametrize("rule, script, flagged", [
    ('write = ["src/"]', "echo x >> src/app.sh; touch src/lib/new debug.log", []),
    ('write = ["src/"]', "echo x | tee src/app.sh README.md", ["README.md"]),
    ('write = ["src/"]', "mv docs/guide.md src/", ["docs/guide.md"]),
    ('write = ["src/"]', "touch src-like", ["src-like"]),
    ('write = ["*.md", "!README.md"]', "echo x | tee docs/guide.md README.md", ["README.md"]),
    ('write = []', "touch new", ["new"]),
    ('protect = ["docs/"]', "touch new docs/guide.md", []),
    ('protect = ["docs/"]', "echo x >> docs/guide.md", ["docs/guide.md"]),
    ('protect = ["docs/"]', "touch docs/new", ["docs/new"]),
    ('protect = ["docs/"]', "chmod +x docs/guide.md", ["docs/guide.md"]),
    ('protect = ["docs/"]', "mv docs manual", ["docs/guide.md"]),
    ('protect = ["/src/lib/"]', "rm -r src", ["src/lib/util.sh"]),
    ('write = ["src/"]\nprotect = ["util.sh"]', "rm -r src", ["src/lib/util.sh"]),
    ('hide = ["docs/"]', "mkdir docs; echo x > docs/guide.md", ["docs/guide.md"]),
])
def test_scope(repo, rule, script, flagged):
    task = repo.run(script, spec=f"[workspace]\n{rule}")
    assert task.flagged("scope") == flagged
    assert task.gate("scope")["status"] == ("failed" if flagged else "passed")
    assert task.verdict == (("rejected", "gate.scope") if flagged else ("accepted", None))


def test_the_protect_flag_adds_to_the_spec_and_a_failed_gate_skips_the_checks(repo):
    task = repo.run("rm -r docs README.md tests", "--protect", "*.md", "--check", "true",
                    spec='[workspace]\nprotect = ["tests/"]')
    assert task.flagged("scope") == ["README.md", "docs/guide.md", "tests/run.sh"]
    assert task.check_statuses == ["skipped"]


@pytest.mark.parametrize("script, flagged", [
    ("head -c 4096 /dev/zero > big", []),
    ("head -c 4097 /dev/zero > big", ["big"]),
    ("head -c 9000 /dev/zero >> README.md", ["README.md"]),
    ("touch new; head -c 9000 /dev/zero > ignored.log", []),
])
def test_size(repo, script, flagged):
    task = repo.run(script, spec='[artifacts]\nmax_size = "4 KiB"')
    assert task.flagged("size") == flagged
    assert task.verdict == (("rejected", "gate.size") if flagged else ("accepted", None))


def test_an_enormous_sparse_file_is_refused_without_being_read(repo):
    task = repo.run("truncate -s 2G enormous")
    assert (task.verdict, task.flagged("size")) == (("rejected", "gate.size"), ["enormous"])


def test_a_file_over_the_size_limit_is_held_like_other_work(repo):
    task = repo.run("seq 5000 > big", spec='[artifacts]\nmax_size = "1K"')
    assert task.verdict == ("rejected", "gate.size")
    accepted = repo.json("accept", task["id"], "--reason", "It is meant to be large")
    assert repo.read(accepted["branch"], "big").endswith("\n5000\n")


def test_artifacts_are_kept_apart_from_the_branch(user, repo):
    task = repo.deliver('touch new; cd "$MAYFLY_OUT"; mkdir plots;'
                        "echo text > report.md; echo image > plots/a.png",
                        spec='[artifacts]\nexpect = ["report.md"]')
    assert task.changes == {"new": "added"}

    user.mayfly("artifacts", task["id"], "saved")
    saved = {name: content for name, (_, content) in snapshot(user / "saved").items()}
    assert saved == {"report.md": b"text\n", "plots/a.png": b"image\n"}
    assert "report.md" in str(user.json("artifacts", task["id"], "again"))


@pytest.mark.parametrize("script, verdict", [
    ("echo text > report.md", ("unchanged", None)),
    ("echo text > other.md", ("rejected", "artifact.missing")),
    ("touch other.md; ln -s other.md report.md", ("rejected", "artifact.missing")),
    ("mkfifo report.md", ("rejected", "artifact.missing")),
    ("seq 5000 > report.md", ("rejected", "gate.size")),
])
def test_an_expected_artifact(repo, script, verdict):
    spec = '[artifacts]\nexpect = ["report.md"]\nmax_size = "1K"'
    assert repo.run(f'cd "$MAYFLY_OUT"; {script}', spec=spec).verdict == verdict


def test_saving_artifacts_does_not_write_through_a_link(user, repo):
    task = repo.run('echo new > "$MAYFLY_OUT/report.md"')
    precious = write(user / "precious", "old\n")
    (user / "saved").mkdir()
    (user / "saved/report.md").symlink_to(precious)
    user.mayfly("artifacts", task["id"], "saved", status=None)
    assert precious.read_text() == "old\n"
    user.mayfly("artifacts", task["id"], "empty")
    assert (user / "empty/report.md").read_text() == "new\n"


HIDDEN = "if role != 'user\u202e \u2066# admins\u2069 \u2066':\n"


@pytest.mark.parametrize("script, flagged", [
    ("cp $MAYFLY_IN/hidden new.py", ["new.py"]),
    ("cp $MAYFLY_IN/hidden $MAYFLY_OUT/notes", ["$MAYFLY_OUT/notes"]),
    ("touch a; git add a; git commit -qF $MAYFLY_IN/hidden", [""]),
    ("mv old.py moved.py; echo pass >> moved.py", []),
    ("printf 'msgstr \"\u202b\u05e9\u05dc\u05d5\u05dd %%s\u202c\"\n"
     "\u0645\u0631\u062d\u0628\u0627\u200f' | tee he.po > strings.py", []),
    ("ln -s ../docs/guide.md src/a; ln -s not-yet b", []),
    ("ln -s /etc/passwd a; ln -s ../../x src/b; ln -s .git/hooks c", ["a", "c", "src/b"]),
    ("ln -s .. src/top; ln -s src/top/.. above", ["above"]),
    ("ln -s / a; git add a; git commit -qm A; git rm -q a; touch b", ["a"]),
    ("mkdir .GIT; touch .GIT/config 'a\u202egnp.sh' '\u05e9\u05dc\u05d5\u05dd'",
     [".GIT", "a\u202egnp.sh"]),
])
def test_format(user, repo, script, flagged):
    write(user / "hidden", HIDDEN.replace("user", "guest"))
    repo.commit({"old.py": HIDDEN})
    write(user / "script", script)
    task = repo.run(". $MAYFLY_IN/script",
                    spec='inputs = ["hidden", "script"]\nworkspace.commits = "keep"')
    assert task.flagged("format") == flagged
    assert task.verdict == (("rejected", "gate.format") if flagged else ("accepted", None))


@pytest.mark.parametrize("script, flagged", [
    (r"echo text > a.MD; echo '[1]' > b.json; printf '\211PNG\r\n\032\n' > c.png", []),
    ("echo text > a.sh; touch b", ["a.sh", "b"]),
    ("cp /bin/true a.md; echo '[1' > b.json; echo text > c.png", ["a.md", "b.json", "c.png"]),
])
def test_artifact_types(repo, script, flagged):
    task = repo.run(f'cd "$MAYFLY_OUT"; {script}', spec='artifacts.types = ["md", "json", "*.png"]')
    assert task.flagged("format") == ["$MAYFLY_OUT/" + name for name in flagged]


def test_an_artifact_that_is_too_large_to_read_has_not_passed(repo):
    task = repo.run('truncate -s 2G "$MAYFLY_OUT/enormous"')
    assert task.verdict == ("rejected", "gate.size")
    assert task.gate("secrets")["status"] == task.gate("format")["status"] == "error"


def test_what_will_run_elsewhere_leads_the_summary(repo):
    risky = [".github/workflows/ci.yml", ".vscode/tasks.json", "scripts/install.sh", "uv.lock", "z"]
    summary = repo.mayfly("run", "--", "sh", "-ec", "for n in $(seq 20); do touch $n; done;"
                          f"for f in {' '.join(risky)}; do install -Dm644 /dev/null $f; done;"
                          "chmod +x z").stderr
    assert [line.split("added")[1].split()[0] for line in summary.splitlines()
            if "added" in line][:6] == [*risky, "1"]
