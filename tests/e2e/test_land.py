"""`land` checks work on the tip of a branch, and only then moves the branch."""

import json
import random
import time

import pytest

from harness import eventually, write
from test_agents import toy
from test_follow_up import commit_on, follow_up

__all__ = ["toy"]

LINES = "".join(f"{number}\n" for number in range(20))
NOT_BOTH = ("--check", "test ! -e left || test ! -e right")


def head(repo):
    return repo.git("rev-parse", "HEAD")


def not_landed(repo, task):
    before = head(repo), repo.git("status", "-s")
    error = repo.refusal("land", task["id"], status=1)
    assert (head(repo), repo.git("status", "-s")) == before
    assert repo.user.show(task["id"])["landed"] is None
    return error


def test_work_that_needs_no_merge_keeps_its_commits(user, repo):
    task = repo.deliver("touch one", *NOT_BOTH)
    mine = commit_on(repo, task["branch"], {"mine": ""})
    landed = repo.json("land", task["id"])["landed"]
    assert (landed["onto"], landed["commit"]) == (repo.git("branch", "--show-current"), mine)
    assert head(repo) == mine and not repo.git("status", "-s")
    assert repo.branches() == [task["branch"]]
    assert user.show(landed["task"]).check_statuses == ["passed"]
    assert all(user.json("audit", one)["intact"] for one in (task["id"], landed["task"]))


def test_it_goes_on_the_present_tip_once_and_keeps_uncommitted_edits(user, repo):
    repo.commit({"list": LINES, ".gitignore": "*.gen\n", "old": ""})
    task = repo.deliver("sed -i 's/^1$/one/' list; rm old; touch a.gen; git add -f a.gen",
                        "Spell it")
    tip = repo.commit({"other": ""})
    write(repo / "list", LINES.replace("18", "mine"))
    repo.sh("touch staged; git add staged")
    for _ in range(2):
        assert repo.json("land", task["id"])["landed"]["commit"] == head(repo)
        assert repo.git("log", "-1", "--format=%P %s") == f"{tip} Spell it"
    assert repo.git("diff", "--name-status", "--no-renames", tip, "HEAD") == (
        "A\ta.gen\nM\tlist\nD\told")
    assert repo.git("status", "-s") == " M list\nA  staged"
    assert (repo / "list").read_text() == LINES.replace("18", "mine").replace("\n1\n", "\none\n")
    assert " landed " in user.mayfly("ls").stdout


@pytest.mark.parametrize("edit, code", [("echo mine > one", "apply.conflict"),
                                        ("echo mine >> list; git add list", "land.unfit")])
def test_nothing_moves_if_the_checkout_cannot_take_it(repo, edit, code):
    tip = repo.commit({"list": LINES})
    task = repo.deliver("echo theirs > one; sed -i 1d list")
    repo.sh(edit)
    status = repo.git("status", "-s")
    assert repo.refusal("land", task["id"], status=None)["code"] == code
    assert (head(repo), repo.git("status", "-s")) == (tip, status)
    repo.sh("git reset -q; rm -f one")
    assert repo.json("land", task["id"])["landed"]["commit"] == head(repo) != tip


def test_a_queue_passes_over_a_conflict_and_a_newly_failing_check(repo):
    scripts = ["touch left; echo 1 > log", "touch right", "echo 2 > log", "touch fine"]
    tasks = [repo.deliver(script, *NOT_BOTH) for script in scripts]
    results = repo.json("land", *(task["id"] for task in tasks), status=1)
    assert [one.get("error", {}).get("code") for one in results] == [
        None, "land.check", "land.conflict", None]
    assert {"left", "fine"} <= set(repo.tree("HEAD")) and "right" not in repo.tree("HEAD")
    assert "log" in not_landed(repo, tasks[2])["message"]
    assert set(repo.branches()) == {task["branch"] for task in tasks}


def test_the_agent_resolves_a_conflict_in_its_own_conversation(user, repo, toy):
    repo.commit({"log": "start\n"})
    task = toy.run("echo theirs >> log", "cp log $MAYFLY_OUT/seen; sed -i '/^[<|=>]/d' log")
    repo.commit({"log": "start\nmine\n"})
    landing = user.show(repo.json("land", task["id"])["landed"]["task"])
    assert repo.read("HEAD", "log") == (repo / "log").read_text() == "start\nmine\ntheirs\n"
    kept = toy.kept(landing)
    assert kept["arguments2"] == "--resume=talk-1\n" and "conflict markers" in kept["prompt2"]
    assert "<<<<<<<" in kept["seen"]


@pytest.mark.parametrize("answer", ["true", "git checkout HEAD^ -- log"])
def test_a_conflict_that_is_left_or_dropped_does_not_land(repo, toy, answer):
    repo.commit({"log": "start\n"})
    task = toy.run("echo theirs >> log", answer)
    repo.commit({"log": "start\nmine\n"})
    assert not_landed(repo, task)["code"] == "land.conflict"
    assert repo.branches() == [task["branch"]]


def test_the_agent_mends_a_newly_failing_check(repo, toy):
    task = toy.run("touch right", "mv right middle", flags=NOT_BOTH)
    repo.commit({"left": ""})
    repo.mayfly("land", task["id"])
    assert {"left", "middle"} <= set(repo.tree("HEAD")) and "right" not in repo.tree("HEAD")


def test_it_checks_again_if_the_tip_moves_meanwhile(user, repo):
    task = repo.deliver("touch right", "--check",
                        "if test -e slow -a -e right -a ! -e left; then sleep 2; fi;"
                        + NOT_BOTH[1])
    repo.commit({"slow": ""})
    process = repo.start(user.executable, "land", "--json", task["id"])
    eventually(lambda: any(one["lands"] for one in user.json("ls")))
    tip = repo.commit({"left": ""})
    assert json.loads(process.communicate()[0])["error"]["code"] == "land.check"
    assert head(repo) == tip


def test_only_the_tasks_own_work_lands_on_another_branch(repo):
    repo.git("branch", "release")
    repo.commit({"unreleased": ""})
    write(repo / "uncommitted", "")
    task = repo.deliver("touch one", "--dirty")
    before = head(repo), repo.git("status", "-s"), set(repo.tree("release"))
    assert repo.refusal("land", task["id"], "--onto", "release^")["code"] == "repository.ref"
    repo.mayfly("land", task["id"], "--onto", "release")
    assert (head(repo), repo.git("status", "-s"), set(repo.tree("release")) - {"one"}) == before
    assert "one" in repo.tree("release")


def test_a_follow_up_lands_after_its_task(repo):
    task = repo.deliver("echo 1 > one")
    repo.commit({"other": ""})
    repo.mayfly("land", task["id"])
    follow_up(repo, task, "echo 2 > one")
    repo.mayfly("land", task["id"])
    assert repo.read("HEAD", "one") == "2\n" and not repo.git("status", "-s")


@pytest.mark.parametrize("arrival", ["land {id}; git commit -q --amend -m Reworded",
                                     "apply {id}; git add -A; git commit -qm Applied"])
def test_a_follow_up_that_undoes_a_change_lands_however_that_arrived(user, repo, arrival):
    task = repo.deliver("echo 1 > keep; echo 2 > debug")
    repo.commit({"other": ""})
    repo.sh(f"{user.executable} {arrival.format(id=task['id'])}")
    follow_up(repo, task, "rm debug", "Tidy up")
    assert repo.mayfly("land", task["id"]).stdout.startswith("landed")
    assert repo.git("log", "-1", "--format=%s", "--name-status").split() == [
        "Tidy", "up", "D", "debug"]
    assert repo.mayfly("land", task["id"]).stdout.startswith("nothing moved")


def test_the_hint_resolves_a_conflict_and_uncommitted_changes_still_stay_out(repo):
    repo.commit({"log": "start\n"})
    onto = repo.git("branch", "--show-current")
    write(repo / "private", "words\n")
    task = repo.deliver("echo theirs >> log", "--dirty")
    (repo / "private").unlink()
    repo.commit({"log": "start\nmine\n"})
    repo.sh(not_landed(repo, task)["hint"].split("`")[1], status=1)
    repo.sh(f"echo both > log; git add log; GIT_EDITOR=: git rebase --continue; git switch {onto}")
    repo.mayfly("land", task["id"])
    assert repo.read("HEAD", "log") == "both\n" and "private" not in repo.tree("HEAD")


def test_stacked_tasks_land_only_in_their_order(repo):
    first = repo.deliver("echo 1 > one")
    second = repo.deliver("rm one; echo 2 > two", "--ref", first["branch"])
    repo.commit({"other": ""})
    assert first["id"] in repo.refusal("land", second["id"])["message"]
    repo.mayfly("land", first["id"], second["id"])
    assert {"one", "two"} & set(repo.tree("HEAD")) == {"two"}


def test_hidden_files_stay_hidden_and_in_the_commit(repo):
    repo.commit({"private": "words\n"})
    task = repo.deliver("touch one", "--check", "test ! -e private",
                        spec='workspace.hide = ["private"]')
    repo.commit({"private": "newer\n"})
    repo.mayfly("land", task["id"])
    assert repo.read("HEAD", "private") == "newer\n" and "one" in repo.tree("HEAD")


def test_only_delivered_work_that_may_leave_lands(repo):
    assert repo.refusal("land", repo.run("touch one; false")["id"])["code"] == "task.held"
    assert repo.refusal("land", repo.run("true")["id"])["code"] == "land.unfit"
    task = repo.deliver("touch one")
    repo.mayfly("freeze", task["id"])
    assert repo.refusal("land", task["id"])["code"] == "task.frozen"
    repo.mayfly("thaw", task["id"])
    assert repo.json("land", task["id"])["landed"]


@pytest.mark.slow
def test_a_queue_that_is_killed_at_random_lands_each_task_once(user, repo):
    ids = [repo.deliver(f"echo {number} > file{number}", *NOT_BOTH)["id"] for number in range(6)]
    start = repo.commit({"other": ""})
    chance = random.Random(1)
    for _ in range(8):
        process = repo.start(user.executable, "land", *ids)
        time.sleep(chance.uniform(0, 0.5))
        process.kill()
        process.wait()
    repo.mayfly("land", *ids)
    assert repo.git("log", "--reverse", "--format=", "--name-only", f"{start}..").split() == [
        f"file{number}" for number in range(6)]
    assert repo.git("rev-list", "--count", f"{start}..") == "6" and not repo.git("status", "-s")
