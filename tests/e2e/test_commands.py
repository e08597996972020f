"""The commands that look at, take and tidy tasks, and what all commands share."""

import re
import time

import pytest

from harness import Repo, Task, snapshot, write

ON_A_TASK = ["show", "logs", "events", "wait", "attach", "diff", "apply", "accept", "artifacts",
             "rm"]
COMMANDS = ["run", "plan", "init", "trust", "doctor", "ls", "gc", *ON_A_TASK]
OTHER_ARGUMENTS = {"accept": ["--reason", "Wanted"], "artifacts": ["saved"]}


def test_help_lists_every_command_and_each_has_its_own(user):
    overview = user.mayfly("--help").stdout
    for command in COMMANDS:
        assert re.search(rf"^ +{command} +\S", overview, re.MULTILINE), command
        assert "--json" in user.mayfly(command, "--help").stdout, command


def test_version(user):
    assert re.search(r"\d+\.\d+\.\d+", user.mayfly("--version").stdout)


@pytest.mark.parametrize("arguments", [["frobnicate"], ["show"], ["run"], ["ls", "--bad"]])
def test_bad_usage_exits_2_in_both_forms(repo, arguments):
    repo.refusal(*arguments)
    result = repo.mayfly(*arguments, status=2)
    assert result.stderr and not result.stdout


@pytest.mark.parametrize("command", ON_A_TASK)
def test_an_unknown_task_is_named(repo, command):
    arguments = (command, "nosuchtask", *OTHER_ARGUMENTS.get(command, []))
    assert "nosuchtask" in repo.refusal(*arguments)["text"]
    assert "nosuchtask" in repo.mayfly(*arguments, status=2).stderr


def test_a_store_that_cannot_be_made_is_the_hosts_failure(user, repo):
    write(user.store, "a file in the way")
    assert str(user.store) in repo.refusal("run", "--", "true", status=125)["text"]


def test_doctor_starts_a_workbench_and_hides_a_planted_secret(user):
    report = user.json("doctor")
    assert report["ok"] and all(check["status"] != "failed" for check in report["checks"])
    assert any("secret" in f"{check['name']} {check['detail']}" and check["status"] == "passed"
               for check in report["checks"])
    assert "secret" in user.mayfly("doctor").stdout
    assert user.json("ls") == []


def test_ls_and_show(user, repo):
    assert user.json("ls") == []
    tasks = [repo.run("touch new", "--name", "good"), repo.run("false")]

    assert {task["id"]: task["state"] for task in user.json("ls")} == {
        tasks[0]["id"]: "accepted", tasks[1]["id"]: "failed"}
    listing = user.mayfly("ls").stdout
    assert re.search("good.*accepted|accepted.*good", listing)
    assert re.search(f"{tasks[1]['id']}.*failed", listing)
    for task in tasks:
        assert user.show(task["id"]) == user.wait(task["id"]) == task
    assert "mayfly/good" in user.mayfly("show", "good").stdout


def test_logs_and_attach_of_an_ended_task(user, repo):
    task = repo.run(r"printf 'text \377\n'")
    assert user.mayfly("logs", task["id"]).stdout == "text \udcff\n"
    assert user.mayfly("attach", task["id"]).stdout == "text \udcff\n"
    assert user.json("logs", task["id"])["id"] == task["id"]
    assert user.log(task).startswith("text ")
    assert user.json("attach", task["id"])["id"] == task["id"]


EDITS = r"echo more >> README.md; rm docs/guide.md; chmod +x src/app.sh; printf '\0\1' > data"


@pytest.mark.parametrize("ending", ["true", "false"])
def test_diff_is_a_patch_of_delivered_or_held_work(user, repo, ending):
    task = repo.run(f"{EDITS}; {ending}")
    patch = user.mayfly("diff", task["id"]).stdout
    document = user.json("diff", task["id"])
    assert "\n+more\n" in document.pop("patch") and not document.pop("truncated")
    assert document == {key: task[key] for key in ("id", "base", "commit", "changes")}

    expected = repo.clone("expected")
    expected.sh(f"{EDITS}; git add -A")
    repo.git("apply", "--index", input=patch)
    assert repo.git("write-tree") == expected.git("write-tree")


def test_the_diff_of_no_change_is_empty(user, repo):
    assert user.mayfly("diff", repo.run("true")["id"]).stdout == ""


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_apply_changes_the_working_tree_only(repo, form):
    task = repo.deliver(EDITS)
    repo.commit({"later": ""})
    write(repo / "tests/run.sh", "An edit in progress.\n")
    before = repo.sh("git rev-parse HEAD; git ls-files --stage")

    repo.mayfly("apply", *form, task["id"])

    assert repo.git("status", "--porcelain").splitlines() == [
        " M README.md", " D docs/guide.md", " M src/app.sh", " M tests/run.sh", "?? data"]
    assert (repo / "data").read_bytes() == b"\0\1"
    assert repo.sh("git rev-parse HEAD; git ls-files --stage") == before


def test_apply_from_a_subdirectory_applies_everything(repo):
    task = repo.deliver("touch top src/below")
    Repo(repo.user, repo / "src").mayfly("apply", task["id"])
    assert (repo / "top").exists() and (repo / "src/below").exists()


@pytest.mark.parametrize("path", ["README.md", "data"])
def test_apply_with_a_conflict_changes_nothing(repo, path):
    task = repo.deliver(EDITS)
    write(repo / path, "Mine.\n")
    before = snapshot(repo.path)
    result = repo.mayfly("apply", task["id"], status=None)
    assert result.returncode in (1, 2) and path in result.stderr
    assert snapshot(repo.path) == before


def test_held_work_needs_accept_with_a_reason_before_apply(user, repo):
    held = repo.run("touch new", "--check", "false")
    assert "accept" in repo.refusal("apply", held["id"])["text"]
    assert "reason" in repo.refusal("accept", held["id"])["text"]
    assert repo.branches() == []

    task = Task(user.json("accept", held["id"], "--reason", "The check is wrong"))

    assert (task["state"], task.check_statuses) == ("overridden", ["failed"])
    assert repo.git("rev-parse", task["branch"]) == held["commit"]
    assert user.wait(task["id"]) == task
    journal = user.mayfly("events", task["id"]).stdout
    assert "rejected" in journal and "The check is wrong" in journal
    repo.mayfly("apply", task["id"])
    assert (repo / "new").exists()


@pytest.mark.parametrize("script", ["touch new", "true", "false"])
def test_accept_is_refused_when_no_work_is_held(repo, script):
    task = repo.run(script)
    repo.refusal("accept", task["id"], "--reason", "Wanted")
    assert repo.user.show(task["id"]) == task


def test_a_live_task_can_be_neither_removed_nor_accepted(user, repo):
    live = repo.hold(before="touch new")
    assert user.show("live")["state"] == "running"
    assert repo.refusal("rm", "live")["code"] == "task.live"
    user.refusal("accept", "live", "--reason", "Impatient")
    assert live.release()["state"] == "accepted"
    repo.mayfly("rm", "live")


def test_rm_forgets_a_task_and_leaves_its_branch(user, repo):
    delivered, held = repo.deliver("touch new"), repo.run("echo made-up | tee file; false")
    assert delivered["id"] in str(user.json("rm", delivered["id"]))
    user.mayfly("rm", held["id"])

    assert user.json("ls") == []
    user.refusal("show", held["id"])
    assert repo.branches() == [delivered["branch"]]
    assert not [path for path in snapshot(user.store) if held["id"] in path]


def test_gc_applies_a_stated_retention_and_no_other(user, repo):
    kept = repo.run("echo kept > file; false")
    expired = repo.run("echo expired > file; false", spec='retention = "1s"')
    time.sleep(1.1)

    assert isinstance(user.json("gc"), dict)

    assert "+kept" in user.mayfly("diff", kept["id"]).stdout
    assert "+expired" not in user.mayfly("diff", expired["id"], status=None).stdout
    repo.deliver("touch new")


def test_wait_takes_several_tasks_and_exits_as_the_worst(user, repo):
    good, bad = repo.deliver("touch new")["id"], repo.run("exit 1")["id"]
    assert [task["state"] for task in user.json("wait", bad, good, status=1)] == [
        "failed", "accepted"]
    assert len(user.json("wait", good, good)) == 2
    assert user.refusal("wait", good, "absent")["code"] == "task.not_found"
    assert user.refusal("wait")["code"] == "usage"
