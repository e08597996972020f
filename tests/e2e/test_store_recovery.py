"""A database that is lost, or replaced by an older one, costs no task and forges no verdict."""

import hashlib
import shutil
import signal

import pytest

from harness import ended, write
from test_journal import sql
from tool_support import answers, call, tickets, tracker

# It fails its check until it has been resumed.
COUNTING = "echo run >> runs"
TWICE = ("--check", "test $(wc -l < runs) -ge 2")


def back_up(user):
    (user / "backup").mkdir()
    for path in user.store.glob("mayfly.db*"):
        shutil.copy(path, user / "backup")


def lose_database(user):
    for path in user.store.glob("mayfly.db*"):
        path.unlink()


def restore(user):
    lose_database(user)
    shutil.copytree(user / "backup", user.store, dirs_exist_ok=True)


def drop_replicas(user):
    """Leaves the store as a release without them wrote it."""
    for pattern in ("tasks/*/record", "tasks/*/journal", "last-write"):
        for path in user.store.glob(pattern):
            path.unlink()


def empty_database(user):
    lose_database(user)
    write(user.store / "mayfly.db", "")


def lose_log(user):
    (user.store / "mayfly.db-wal").unlink()


@pytest.mark.parametrize("loss", [restore, lose_database, empty_database, lose_log])
def test_tasks_come_back_whole(user, repo, loss):
    repo.run("exit 1", "--name", "fix")
    back_up(user)
    delivered = repo.deliver("touch new")
    held = repo.run(COUNTING, "--name", "fix", *TWICE)
    listed = user.json("ls")
    loss(user)

    assert user.json("ls") == listed
    user.mayfly("gc", "--cache")
    assert all(user.json("audit", task["id"])["intact"] for task in listed)
    assert "+run" in repo.mayfly("diff", "fix").stdout
    user.mayfly("attest", delivered["id"])
    assert ended(user.mayfly("resume", "--json", held["id"]))["state"] == "accepted"


@pytest.mark.parametrize("has_replica", [True, False])
def test_an_older_record_costs_no_newer_work(user, repo, has_replica):
    task = repo.run(COUNTING + "; mayfly task checkpoint", "--check", "false")
    back_up(user)
    newer = ended(user.mayfly("resume", "--json", task["id"], status=1))
    checkpoints = set((user.store / "tasks" / task["id"] / "checkpoints").iterdir())
    restore(user)
    if not has_replica:
        drop_replicas(user)

    assert user.show(task["id"]).verdict == (
        newer.verdict if has_replica else ("stopped", "recovered"))
    assert user.mayfly("diff", task["id"]).stdout.count("+run") == 2
    user.mayfly("resume", task["id"], status=1)
    assert user.mayfly("diff", task["id"]).stdout.count("+run") == 3
    assert all(path.exists() for path in checkpoints)
    assert user.json("audit", task["id"])["intact"]


def test_the_retention_of_an_older_record_does_not_count(user, repo):
    task = repo.run(COUNTING, "--check", "false")
    sql(user, "UPDATE tasks SET expires = 1, record = json_set(record, '$.ended', "
              "'2001-01-01T00:00:00.000Z')")
    back_up(user)
    user.mayfly("resume", task["id"], status=1)
    restore(user)
    assert user.json("gc")["expired"] == []
    assert user.mayfly("diff", task["id"]).stdout.count("+run") == 2


def test_a_task_that_runs_through_the_loss_is_found_and_can_be_halted(user, repo):
    live = repo.hold(before="touch new")
    lose_database(user)
    assert len(user.json("halt")["stopped"]) == 1
    live.process.wait()
    assert user.show("live").verdict == ("stopped", "operator")
    assert user.show("live").changes == {"new": "added"}


def test_a_call_that_was_made_is_not_made_again(user, repo):
    task = repo.run(call("ticket title=a") + "exit 1", spec=tracker(user, "reversible"))
    lose_database(user)
    user.mayfly("resume", task["id"], status=1)
    assert answers(user.log(task)) == ["succeeded"] * 2 and tickets(user) == ["a"]


def test_a_folder_without_a_replica_gives_its_work_and_no_verdict(user, repo):
    task = repo.run("echo precious > new; echo said; mayfly task checkpoint", "--check", "false")
    fork = user.json("fork", task["id"])["id"]
    delivered = repo.deliver("echo spoke; touch other")
    drop_replicas(user)
    lose_database(user)
    user.mayfly("gc", "--cache")

    assert len(user.json("ls")) == 3 and "spoke" in user.log(delivered)
    assert user.show(delivered["id"]).verdict == ("stopped", "recovered.no_spec")
    for task_id in (task["id"], fork):
        assert user.show(task_id).verdict == ("stopped", "recovered.no_spec")
        assert "+precious" in user.mayfly("diff", task_id).stdout
        for verb in ("resume", "fork"):
            assert user.refusal(verb, task_id)["code"] == "task.spec_lost"
        branch = user.json("accept", task_id, "--reason", "Wanted")["branch"]
        assert repo.read(branch, "new") == "precious\n"
        assert user.json("audit", task_id, status=1)["fault"]["code"] == "seal.missing"
    user.mayfly("doctor")


def forge_verdict(user, task):
    path = user.store / "tasks" / task["id"] / "record"
    header, _, rows = path.read_bytes().partition(b"\n")
    forged = rows.replace(b'"state":"rejected"', b'"state":"accepted"')
    assert forged != rows
    path.write_bytes(header[:-64] + hashlib.sha256(forged).hexdigest().encode() + b"\n" + forged)


@pytest.mark.parametrize("spoil", [
    forge_verdict, lambda user, _: (user.store / "key.pem").unlink(),
    lambda user, task: write(user.store / "tasks" / task["id"] / "journal", "")])
def test_a_replica_that_fails_its_audit_gives_no_verdict_and_no_seal(user, repo, spoil):
    task = repo.run(COUNTING, "--check", "false")
    spoil(user, task)
    lose_database(user)
    assert user.show(task["id"]).verdict == ("stopped", "recovered")
    assert repo.refusal("apply", task["id"])["code"] == "task.held"
    assert ended(user.mayfly("resume", "--json", task["id"], status=1))["state"] == "rejected"
    assert not user.json("audit", task["id"], status=1)["intact"]


def test_a_replica_torn_by_a_power_cut_costs_no_verdict(user, repo):
    task = repo.deliver("touch new")
    back_up(user)
    repo.mayfly("apply", task["id"])
    restore(user)
    journal = user.store / "tasks" / task["id"] / "journal"
    journal.write_bytes(journal.read_bytes()[:-20])
    assert user.show(task["id"])["state"] == "accepted"
    assert user.json("audit", task["id"])["intact"]
    lose_database(user)
    assert user.json("audit", task["id"])["intact"]


def test_a_replica_that_is_cut_short_costs_no_work(user, repo):
    task = repo.run(COUNTING, "--check", "false")
    path = user.store / "tasks" / task["id"] / "record"
    path.write_bytes(path.read_bytes()[:600])
    lose_database(user)
    assert "+run" in user.mayfly("diff", task["id"]).stdout


@pytest.mark.parametrize("loses_database", [False, True])
def test_an_rm_that_is_killed_brings_nothing_back(user, repo, loses_database):
    kept = repo.run("touch new; exit 1")
    for place in (1, 4, 12):
        task = repo.run("touch a b c d e f g h; exit 1")
        repo.call("strace", "-qq", "-o", "/dev/null", "-e",
                  f"inject=unlinkat:signal=KILL:when={place}", user.executable, "rm", task["id"],
                  status=-signal.SIGKILL)
        if loses_database:
            lose_database(user)
        assert [one["id"] for one in user.json("ls")] == [kept["id"]]
        assert not list(user.store.rglob(f"*{task['id']}*"))


def test_gc_removes_only_an_unknown_folder_that_is_empty(user, repo):
    repo.run("true")
    (user.store / "tasks/aaaaaaaa/upper").mkdir(parents=True)
    files = [write(user.store / "tasks" / name, "mine") for name in ("bbbbbbbb/upper/a", "Notes")]
    report = user.json("gc")
    assert (report["leftovers"], report["recovered"]) == (1, ["bbbbbbbb"])
    assert all(path.exists() for path in files) and not (user.store / "tasks/aaaaaaaa").exists()
