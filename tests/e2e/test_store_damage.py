"""Damage to one task stays with that task, and `doctor` says what to do about it."""

import signal

import pytest

from harness import TIMEOUT, Sleep, eventually, write
from api_server import ApiServer
from test_journal import sql
from test_store_recovery import drop_replicas, lose_database

DAMAGES = ['{"requests":[{', "{}", '{"state":7}']


def damage(user, task_id, text=DAMAGES[0]):
    sql(user, "UPDATE tasks SET record = ?, expires = 1 WHERE id = ?", text, task_id)


def failed_checks(user, *flags):
    result = user.json("doctor", *flags, status=None)
    failed = {one["name"]: one for one in result["checks"] if one["status"] == "failed"}
    assert result["ok"] == (not failed)
    return failed


@pytest.mark.parametrize("text", DAMAGES)
def test_other_commands_work_beside_a_damaged_record(user, repo, text):
    live = repo.hold(before="touch new")
    damaged = user.show("live")["id"]
    live.signal(signal.SIGKILL)
    damage(user, damaged, text)

    sound = repo.deliver("touch new", spec='retention = "0.001s"')
    assert [(one["id"], one["state"]) for one in user.json("ls")] == [
        (sound["id"], "accepted"), (damaged, "error")]
    assert user.json("approvals") == []
    assert user.json("gc")["expired"] == [sound["id"]]
    assert (user.store / "tasks" / damaged / "upper/new").exists()
    user.mayfly("halt")
    user.mayfly("unhalt")
    server = ApiServer(repo)
    assert len(server.get("/v1/tasks")) == 2 and server.get("/v1/overview")["live"] == []
    assert f"mayfly rm {damaged}" in user.refusal("diff", damaged, status=125)["hint"]
    repo.mayfly("rm", "live")
    assert len(user.json("ls")) == 1


@pytest.mark.parametrize("has_replica", [True, False])
def test_doctor_finds_and_repairs_a_damaged_record(user, repo, has_replica):
    task = repo.run("echo precious > new", "--check", "false")
    damage(user, task["id"])
    if not has_replica:
        drop_replicas(user)
    found = failed_checks(user)["tasks"]
    assert task["id"] in found["detail"] and "mayfly doctor --repair" in found["hint"]
    assert failed_checks(user, "--repair") == {}
    assert user.show(task["id"]).verdict == (
        task.verdict if has_replica else ("stopped", "recovered.no_spec"))
    assert user.json("audit", task["id"], status=None)["intact"] == has_replica
    assert "+precious" in user.mayfly("diff", task["id"]).stdout


def test_doctor_finds_a_damaged_or_missing_key(user, repo):
    repo.run("true")
    key = user.store / "key.pem"
    sound = key.read_text()
    key.write_text("damaged")
    assert "Restore" in failed_checks(user)["key"]["hint"]
    key.unlink()
    assert "missing" in failed_checks(user)["key"]["detail"]
    key.write_text(sound)
    assert failed_checks(user) == {}


def damage_page(user, table):
    [(page,)] = sql(user, "SELECT rootpage FROM sqlite_schema WHERE name = ?", table)
    sql(user, "PRAGMA wal_checkpoint(TRUNCATE)")
    with open(user.store / "mayfly.db", "r+b") as database:
        database.seek((page - 1) * 4096)
        database.write(b"\xff" * 4096)


def test_doctor_finds_a_damaged_page_and_its_remedy_works(user, repo):
    task = repo.run("touch new; exit 1")
    damage_page(user, "layers")
    assert "Move mayfly.db" in failed_checks(user)["database"]["hint"]
    lose_database(user)
    assert failed_checks(user) == {} and user.show(task["id"]) == task


@pytest.mark.parametrize("task_class", ["risky", "other"])
def test_a_halt_of_a_class_stops_a_task_whose_record_is_damaged(user, repo, task_class):
    spared = repo.hold(name="spared", flags=("--class", "other"))
    live = repo.hold(flags=("--class", task_class))
    damaged = user.show("live")["id"]
    damage(user, damaged)
    assert user.json("halt", "--class", "risky")["stopped"] == [damaged]
    assert live.process.wait() == 3
    assert spared.release()["state"] == "unchanged"


def test_a_halt_stops_a_task_that_the_database_cannot_list(user, repo):
    sleep = Sleep()
    live = repo.hold(before=f"{sleep} >/dev/null 2>&1 </dev/null &")
    eventually(sleep.pids)
    damage_page(user, "tasks")
    error = user.refusal("halt", "--class", "risky", status=125)
    assert error["code"] == "store.damaged" and "this machine is halted" in error["message"]
    assert live.process.wait(TIMEOUT) != 0 and not sleep.pids()


@pytest.mark.parametrize("flags, hangs", [((), False), (("--class", "risky"), False), ((), True)])
def test_a_halt_holds_when_the_database_cannot_be_opened(user, repo, flags, hangs):
    sleep = Sleep()
    live = repo.hold(before=f"echo precious > new; {sleep} >/dev/null 2>&1 </dev/null &")
    eventually(sleep.pids)
    lose_database(user)
    write(user.store / "mayfly.db", "no database" * 100)
    if hangs:
        live.process.send_signal(signal.SIGSTOP)
    error = user.refusal("halt", *flags, status=125)
    assert not sleep.pids() and live.process.wait(TIMEOUT) != 0
    assert "this machine is halted" in error["message"] and "Move mayfly.db" in error["hint"]

    lose_database(user)
    assert "+precious" in repo.mayfly("diff", "live").stdout
    assert "halt" in repo.refusal("run", "--class", "risky", "--", "true")["code"]
    user.mayfly("unhalt")
    assert repo.run("true", "--class", "risky")["state"] == "unchanged"


def test_stop_ends_a_task_whose_record_is_damaged(user, repo):
    live = repo.hold()
    damage(user, user.show("live")["id"])
    assert repo.json("stop", "live")["state"] == "stopped"
    assert live.process.wait() == 3
