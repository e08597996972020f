"""The set-up phase and its cache."""

import json
import os
import signal

import pytest

from harness import Sleep, ended, eventually, write
from servers import events_of

# Each run leaves a different mark, so two tasks that show the same one shared a result.
INSTALL = "mkdir -p build; od -An -N12 -tx1 /dev/urandom >build/mark; cat lock >build/from"


def section(run=INSTALL, **keys):
    return "[setup]\n" + "".join(
        f"{key} = {json.dumps(value)}\n" for key, value in {"run": run, **keys}.items())


@pytest.fixture
def locked(repo):
    repo.commit({"lock": "one\n"})
    return repo


def mark(repo, *flags, **keys):
    return repo.inside("cat build/mark", *flags, spec=section(**keys))


def test_the_command_and_the_checks_get_the_result_and_the_branch_does_not(user, repo):
    (user / "data").mkdir()
    places = f"deps ~/cache {user / 'data/index'}"
    intact = f"for file in {places}; do grep -q made $file; done"
    task = repo.deliver(f"{intact}; echo spoiled | tee ~/cache {user / 'data/index'}; touch new",
                        "--setup", f"echo made | tee {places}", "--mount", user / "data",
                        "--check", f"set -e; {intact}")
    assert task.changes == {"new": "added"} and not (user / "data/index").exists()


def runs(user, task):
    return [event["on"] for event in events_of(user, task, "setup.started")]


def test_a_result_is_reused_until_a_file_that_it_read_changes(user, locked):
    first = mark(locked)
    locked.commit({"README.md": "other\n", "docs/new.md": ""})
    assert mark(locked) == first
    assert mark(locked, "--env", "A=b") != first
    assert mark(locked, run=INSTALL + ";") != first
    locked.commit({"lock": "two\n"})
    second = mark(locked)
    assert second != first and mark(locked) == second
    locked.commit({"lock": "one\n"})
    assert mark(locked) == first
    user.mayfly("gc", "--cache")
    assert mark(locked) != first


def test_a_key_adds_files_that_it_did_not_read(user, locked):
    first = mark(locked, key=["README.md"])
    locked.commit({"docs/guide.md": "other\n"})
    assert mark(locked, key=["README.md"]) == first
    locked.commit({"README.md": "other\n"})
    assert mark(locked, key=["README.md"]) != first
    task = locked.deliver("echo >>README.md", "--check", "true", spec=section(key=["README.md"]))
    assert runs(user, task) == ["result"]


@pytest.mark.parametrize("read, change", [
    ("cat $(cat in/list)", "echo two >in/a"),
    ("cat in/*", "echo two >in/b"),
    ("sh in/probe.sh", "touch optional/x"),
    ("cat $(echo optional)/link", "ln -sf ../in/list optional/link"),
    ("ln in/a build/a; cat build/a", "echo two >in/a"),
    ("mv in moved; cat moved/a", "echo two >in/a"),
    ("git show HEAD:in/a", "echo two >in/a")])
def test_what_it_reads_in_any_way_is_an_input(repo, read, change):
    repo.sh("mkdir optional; ln -s ../in/a optional/link")
    repo.commit({"in/a": "one\n", "in/list": "in/a\n",
                 "in/probe.sh": "if [ -f optional/x ]; then echo found; fi\n"})
    spec = section(f"mkdir build; ({read}) >build/seen")
    before = repo.inside("cat build/seen", spec=spec)
    task = repo.deliver(change, "--check", f'test "$(cat build/seen)" != "{before.strip()}"',
                        spec=spec)
    repo.git("merge", "-q", task["branch"])
    assert repo.inside("cat build/seen", spec=spec) != before


@pytest.mark.parametrize("workspace", ["", "copy"])
def test_what_it_builds_is_built_again_only_from_changed_sources(user, repo, workspace):
    repo.commit({".gitignore": "dist\n", "tool/main.sh": "echo good\n", "tests/old": "",
                 "Makefile": "dist/main.sh: tool/main.sh\n\tmkdir -p dist; cp $< $@\n"})
    flags = "--setup", "make", "--check", "make -q && sh dist/main.sh | grep good"
    options = {"env": {"MAYFLY_WORKSPACE": workspace}}
    assert runs(user, repo.deliver("echo >>README.md; touch docs/new", *flags, **options)) == [
        "base"]
    # The edited test has the check run twice, on two trees that share one set-up.
    task = repo.deliver("echo '# fine' | tee -a tool/main.sh tests/old", *flags, **options)
    assert runs(user, task) == ["result"]
    assert repo.run("echo 'echo bad' >tool/main.sh", *flags, **options)["state"] == "rejected"


def test_what_it_prints_of_held_out_files_is_not_logged(user, repo):
    repo.commit({"exam/answer": "made-up-answer\n", "exam/question": "made-up-question\n"})
    task = repo.deliver("! grep -r made-up-answer . && touch docs/new",
                        "--setup", "cat exam/* | tee seen",
                        "--check", "grep -q answer seen", "--holdout", "exam/answer")
    assert "made-up-question" in user.log(task) and "made-up-answer" not in user.log(task)


def test_a_change_deep_in_a_mount_runs_it_again(user, locked):
    deep = write(user / "data/a/b/c", "one")
    first = mark(locked, "--mount", user / "data")
    assert mark(locked, "--mount", user / "data") == first
    deep.write_text("two")
    assert mark(locked, "--mount", user / "data") != first


@pytest.mark.parametrize("workspace", ["", "copy"])
def test_modes_and_times_do_not_depend_on_who_built_the_caches_or_when(repo, workspace):
    look = "echo $(umask; stat -c %a . ~ docs docs/guide.md made new/file new)"
    expected = "0022 755 755 755 644 644 644 755"
    callers = os.umask(0o077)
    try:
        repo.deliver(f'mkdir new; touch new/file; test "$({look})" = "{expected}"', "--setup",
                     "touch made", "--check", f'test "$({look})" = "{expected}"',
                     env={"MAYFLY_WORKSPACE": workspace})
    finally:
        os.umask(callers)
    repo.commit({"docs/guide.md": "later\n"})
    assert repo.inside("git diff-files --exit-code; stat -c %Y README.md docs docs/guide.md",
                       env={"MAYFLY_WORKSPACE": workspace}).split() == ["946684800"] * 3


@pytest.mark.parametrize("files", [
    ["tests/test_a.py"], ["tests/__init__.py", "tests/test_a.py"], ["test/unit/a_test.py"]])
def test_the_unittest_command_of_init_finds_the_tests(user, files):
    case = ("import unittest, calc\nclass T(unittest.TestCase):\n"
            "    def test(self): assert calc.x == 1\n")
    repo = user.new_repo({"pyproject.toml": "", "src/calc.py": "x = 1\n",
                          **dict.fromkeys(files[:-1], ""), files[-1]: case})
    repo.mayfly("init")
    repo.deliver("echo '# fine' >>src/calc.py")
    assert repo.run("echo 'x = 2' >src/calc.py")["state"] == "rejected"


def test_a_key_that_matches_nothing_is_an_error(locked):
    assert locked.run("true", spec=section(key=["lcok"])).verdict == ("error", "setup.key")


def test_a_result_never_covers_a_tracked_file(locked):
    run = f"{INSTALL}; echo setup | tee README.md later; rm -r docs; mkdir docs; git commit -qam x"
    spec = section(run)
    task = locked.run("grep Sample README.md; test -f docs/guide.md; grep setup later; "
                      "git diff --exit-code HEAD", spec=spec)
    assert task["state"] == "unchanged" and "README.md" in task["notes"][0]
    locked.commit({"later": "tracked\n"})
    assert locked.inside("cat later", spec=spec) == "tracked\n"


def test_a_changed_input_is_set_up_anew_for_that_task_alone(user, locked):
    spec = section()
    task = locked.deliver("echo two >lock", "--check", "grep two build/from", spec=spec)
    assert runs(user, task) == ["base", "result"]
    assert locked.inside("cat build/from", spec=spec) == "one\n"
    locked.git("merge", "-q", task["branch"])
    assert events_of(user, locked.run("true", spec=spec), "setup.reused") == []


def test_work_that_breaks_the_set_up_is_rejected(locked):
    task = locked.run("rm lock", "--check", "true", spec=section())
    assert task.verdict == ("rejected", "check") and "No such file" in task["checks"][0]["output"]


def test_a_failed_set_up_fails_the_task_and_is_not_kept(user, repo):
    for _ in range(2):
        task = repo.run("echo ran", "--setup", "echo trying; exit 7")
        assert task.verdict == ("failed", "setup") and task["exit_code"] == 7
        assert "trying" in user.log(task) and "ran" not in user.log(task)


def test_what_it_prints_stays_out_of_the_commands_output(repo):
    result = repo.mayfly("run", "--setup", "echo installing", "--", "echo", "working")
    assert result.stdout == "working\n" and "installing" in result.stderr


def test_tasks_that_start_together_share_one_run(user, locked):
    arguments = locked.run_arguments("cat build/mark", (), section(f"sleep 0.3; {INSTALL}"))
    tasks = [locked.start(user.executable, "run", *arguments) for _ in range(6)]
    user.mayfly("gc")
    [shared] = {task.communicate()[0] for task in tasks}
    assert len(shared) == 37


def test_a_signal_stops_a_set_up(user, repo):
    sleep = Sleep()
    process = repo.start(user.executable, "run", "--name=slow", f"--setup={sleep}", "--", "true")
    eventually(sleep.pids)
    process.send_signal(signal.SIGTERM)
    assert ended(user.mayfly("wait", "--json", "slow", status=3)).verdict == ("stopped", "signal")
    assert not sleep.pids()


def test_each_phase_has_its_own_network(repo, outside):
    rule = outside.rule(outside.serve(), table="setup.allow", access="read")
    fetch = "curl -fsS http://api.test/"
    task = repo.run(f"grep ok ~/got; ! {fetch}", spec=section(f"{fetch} >~/got") + rule)
    assert task["state"] == "unchanged"
    for_the_command = outside.rule(outside.serve())
    assert repo.run("true", spec=section(fetch) + for_the_command)["state"] == "failed"


def test_what_the_set_up_read_counts_against_the_command(user, repo):
    secret = "--secret", "TOKEN@api.test"
    rules = '[[network.allow]]\nhost = "api.test"\ntrusted = true\n'
    options = {"env": {"TOKEN": "made-up-value"}}
    repo.json("plan", *user.spec(section() + rules), *secret, **options)
    error = repo.refusal("plan", *user.spec(section(allow=["@npm"]) + rules), *secret, **options)
    assert "@npm" in error["text"]


def test_a_repository_needs_trust_for_rules_and_not_for_a_command(repo):
    repo.commit({"mayfly.toml": section("true")})
    assert repo.run("true")["state"] == "unchanged"
    repo.commit({"mayfly.toml": section("true", allow=["@npm"])})
    assert repo.refusal("run", "--", "true")["code"] == "spec.untrusted"


def test_it_installs_into_a_toolchain_and_sees_no_token_there(user, repo):
    cargo = user.home / ".cargo"
    write(cargo / "bin/cargo", "#!/bin/sh\n", 0o755)
    write(cargo / "credentials.toml", "token = 'made-up'")
    no_token = "test -x ~/.cargo/bin/cargo && test ! -e ~/.cargo/credentials.toml"
    repo.deliver(f"{no_token} && touch new", "--setup", f"{no_token} && touch ~/.cargo/fetched",
                 "--check", f"{no_token} && test -e ~/.cargo/fetched",
                 env={"PATH": f"{cargo}/bin:/usr/bin:/bin"})
    assert not (cargo / "fetched").exists()
