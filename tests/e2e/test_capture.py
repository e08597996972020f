"""What is captured is what a careful `git add -A` would take."""

import pytest

from harness import write


@pytest.mark.parametrize("script, changes", [
    ("echo x > new; echo x >> README.md; rm docs/guide.md",
     {"new": "added", "README.md": "modified", "docs/guide.md": "deleted"}),
    ("chmod +x src/app.sh", {"src/app.sh": "modified"}),
    ("rm -r src/lib; mkdir src/lib; touch src/lib/new",
     {"src/lib/util.sh": "deleted", "src/lib/new": "added"}),
    ("mv docs manual", {"docs/guide.md": "deleted", "manual/guide.md": "added"}),
    ("rm -r docs; echo x > docs", {"docs/guide.md": "deleted", "docs": "added"}),
    ("rm README.md; mkdir README.md; touch README.md/x",
     {"README.md": "deleted", "README.md/x": "added"}),
    ("touch new; ln new hard", {"new": "added", "hard": "added"}),
    ("touch new debug.log; mkdir build; touch build/out", {"new": "added"}),
    ("touch kept.log other.log; git add -f kept.log", {"kept.log": "added"}),
    ("echo '*.tmp' > src/.gitignore; touch src/a.tmp a.tmp",
     {"src/.gitignore": "added", "a.tmp": "added"}),
    ("echo '*.md' >> .gitignore; echo x >> README.md; touch new.md",
     {".gitignore": "modified", "README.md": "modified"}),
    ("touch new; mkfifo pipe; python3 -c 'import socket as s; s.socket(s.AF_UNIX).bind(\"sock\")'",
     {"new": "added"}),
    ("git init -q vendor; cd vendor; touch file; git add file; git commit -qm Nested",
     {"vendor/file": "added"}),
    ("mkdir shut; touch shut/file; chmod 0 shut/file shut", {"shut/file": "added"}),
    ("touch new; rm -rf .git", {"new": "added"}),
    ("touch new; echo junk > .git/index; echo junk > .git/HEAD", {"new": "added"}),
])
def test_changes(repo, script, changes):
    task = repo.deliver(script)
    assert task.changes == changes
    assert sorted(repo.git("diff", "--name-only", "--no-renames", "main", task["branch"]).split()) \
        == sorted(changes)


@pytest.mark.parametrize("script", [
    "touch README.md",
    "chmod g+w README.md",
    "cp README.md /tmp/saved; rm README.md; cp /tmp/saved README.md",
    "mv src elsewhere; mv elsewhere src",
    "mkdir -p empty/inside",
    "touch new; rm new",
    "git commit -q --allow-empty -m Nothing",
])
def test_what_is_no_change(repo, script):
    task = repo.run(script)
    assert (task["state"], task["changes"]) == ("unchanged", [])


def test_deleting_everything_is_a_change_like_any_other(repo):
    assert repo.tree(repo.deliver("git ls-files -z | xargs -0 rm")["branch"]) == {}


def test_an_edit_that_keeps_the_size_and_time_is_seen(repo):
    task = repo.deliver("touch -r README.md /tmp/time; echo '# Simple' > README.md;"
                        "touch -r /tmp/time README.md")
    assert repo.read(task["branch"], "README.md") == "# Simple\n"


def test_the_users_own_ignore_rules_apply(user, repo):
    write(user / "config/git/ignore", "*.swp\n")
    write(repo / ".git/info/exclude", "scratch\n")
    assert repo.deliver("touch new .README.md.swp scratch").changes == {"new": "added"}


def test_odd_names_arrive_byte_for_byte(repo):
    names = ["-rf", "--help", "a b", "new\nline", "tab\t", 'quo"te', "back\\slash", "é", "\udcff",
             ":(glob)*", "[x]", "x" * 255, ".wh.README.md"]
    task = repo.json("run", "--", "touch", "--", *names)
    assert set(repo.tree(task["branch"])) - set(repo.tree("main")) == set(names)


def test_binary_content_arrives_byte_for_byte(repo):
    task = repo.deliver(r"printf '\0\377\r\n\n' > data")
    assert repo.read(task["branch"], "data") == "\0\udcff\r\n\n"


def test_line_endings_follow_the_repositorys_attributes(repo):
    repo.commit({".gitattributes": "*.bat text eol=crlf\n", "old.bat": "old\r\n"})
    assert repo.inside("cat old.bat") == "old\r\n"
    task = repo.deliver(r"touch old.bat; printf 'new\r\n' | tee new.bat > new.txt")
    assert task.changes == {"new.bat": "added", "new.txt": "added"}
    assert repo.read(task["branch"], "new.bat") == "new\n"
    assert repo.read(task["branch"], "new.txt") == "new\r\n"


def test_thousands_of_files(repo):
    task = repo.deliver("mkdir many; cd many; seq 3000 | split -l1 -a4", "--check",
                        '[ "$(cat many/* | wc -l)" = 3000 ]')
    assert len(task["changes"]) == 3000
