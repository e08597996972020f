"""pause, stop, cut, revoke, freeze, thaw and halt: each holds by the time that it returns."""

import contextlib
import json
import os
import signal
import socket
import sqlite3
import time
from pathlib import Path

import pytest

from cgroups import Cgroups
from harness import TIMEOUT, Sleep, Task, ended, eventually, read_line
from servers import events_of
from tool_support import begin, call, effects, tickets, tracker, waiting

TOKEN = "made-up-token-51c9e0"
SECRET = '[[secret]]\nenv = "TOKEN"\nhosts = ["api.test"]\n'
TOOL = """
[[tool]]
name = "hello"
class = "local-read"
run = ["echo", "hello"]
"""
CURL = "curl -sS -o /dev/null -w '%{http_code}' -m 20"
GET = f"{CURL} http://api.test/"
POST = f"{CURL} -d x http://api.test/"
AS_ME = f'{CURL} -H "Authorization: Bearer $TOKEN" http://api.test/'


class Shell:
    """A live task that runs each line that it is sent."""

    def __init__(self, repo, *flags, spec=None, name="live"):
        loop = 'while read -r line; do echo "$( (eval "$line") 2>/dev/null || true)"; done'
        self.live = repo.hold(before='test -z "${MAYFLY_RESUMED-}" || exit 0; touch early',
                              after=loop, flags=flags, spec=spec, name=name)
        self.process = self.live.process
        self.process.stdin.write(b"\n")

    def __call__(self, line):
        self.process.stdin.write(line.encode() + b"\n")
        return read_line(self.process.stdout).decode().strip()


class Stream:
    """A route whose reply never ends, so that its server can see the connection do so."""

    def __init__(self):
        self.connections = []

    def __call__(self, web):
        web.start(Transfer_Encoding="chunked")
        self.connections.append(web.connection.dup())
        web.server.stack.callback(self.connections[-1].close)
        web.connection.recv(1)
        web.close_connection = True

    def is_open(self):
        try:
            return self.connections[0].recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT) != b""
        except OSError as error:
            return isinstance(error, BlockingIOError)


@pytest.fixture
def online(user, repo, outside):
    """A Shell with a secret, a tool, a server, and one open connection that carried the secret."""
    user.env["TOKEN"] = TOKEN
    stream = Stream()
    server = outside.serve(stream=stream)
    server.stack = user.cleanup
    shell = Shell(repo, spec=outside.rule(server, trusted=True) + SECRET + TOOL)
    shell(f"{AS_ME}stream >/dev/null </dev/null &")
    eventually(lambda: stream.connections)
    assert stream.is_open()
    shell.stream, shell.server = stream, server
    return shell


def operator_events(user, name="live"):
    lines = user.mayfly("events", "--json", name).stdout.splitlines()
    types = [json.loads(line)["type"] for line in lines]
    return [one.removeprefix("operator.") for one in types if one.startswith("operator.")]


@pytest.mark.parametrize("host", ["all", "unified", "none"])
def test_pause_holds_every_process_and_the_clock(user, repo, host):
    Cgroups(user, host)
    shell = Shell(repo)
    shell("(while :; do echo >> ticks; sleep 0.01; done) >/dev/null </dev/null &")
    ticks = user.store / f"tasks/{user.show('live')['id']}/upper/ticks"
    eventually(ticks.exists)

    assert user.json("pause", "live")["state"] == user.show("live")["state"] == "paused"
    assert "mayfly thaw" in user.refusal("resume", "live")["hint"]
    size, first = ticks.stat().st_size, user.json("checkpoint", "live")["usage"]
    time.sleep(0.3)
    assert user.json("checkpoint", "live")["usage"]["command_time"] < first["command_time"] + 0.2
    assert ticks.stat().st_size == size

    assert user.json("thaw", "live")["state"] == "running"
    eventually(lambda: ticks.stat().st_size > size)
    assert shell.live.release()["state"] == "accepted"
    assert operator_events(user) == ["pause", "thaw"]


@pytest.mark.parametrize("host", ["all", "none"])
@pytest.mark.parametrize("orders", [["stop"], ["pause", "stop"]])
def test_stop_ends_even_what_ignores_it(user, repo, host, orders):
    cgroups = Cgroups(user, host)
    sleep = Sleep()
    shell = Shell(repo)
    shell(f"trap '' TERM; {sleep} >/dev/null </dev/null &")
    eventually(sleep.pids)
    for order in orders:
        task = Task(repo.json(order, "live"))
    assert not sleep.pids() and cgroups.made() == []
    assert task.verdict == ("stopped", "operator") and task.changes == {"early": "added"}
    assert shell.process.wait(TIMEOUT) == 3 and operator_events(user) == orders
    assert repo.json("stop", "live") == user.json("show", "live")
    assert user.refusal("pause", "live")["code"] == "task.ended"
    assert ended(user.mayfly("resume", "--json", "live"))["state"] == "accepted"


def test_cut_ends_connections_and_refuses_new_ones_until_thawed(user, online):
    assert online(GET) == "200"
    assert user.json("cut", "live")["cut"] and not online.stream.is_open()
    seen = online.server.seen()
    assert online(GET) != "200" and online.server.seen() == seen
    assert not user.json("thaw", "live")["cut"]
    assert online(AS_ME) == "200" and TOKEN in online.server.requests[-1].headers["Authorization"]
    assert online.live.release()["denied"] and operator_events(user) == ["cut", "thaw"]


def test_revoke_takes_secrets_and_tools_away_for_good(user, repo, online):
    assert online(AS_ME) == "200" and online("mayfly task call hello") == "hello"
    assert user.json("revoke", "live")["revoked"] and not online.stream.is_open()
    user.mayfly("thaw", "live")
    seen = online.server.seen()
    assert online(AS_ME) == "403" and online.server.seen() == seen
    assert "tool.revoked" in online("mayfly task call hello --json")
    assert online(GET) == "200"

    repo.mayfly("stop", "live")
    fork = user.json("fork", "live")
    assert fork["revoked"] and user.json("resume", fork["id"])["revoked"]
    assert not user.json("resume", "live", "--regrant")["revoked"]
    assert operator_events(user) == ["revoke", "stop", "regrant"]


def test_nothing_leaves_a_frozen_task(user, repo, online):
    assert online(POST) == "200"
    user.mayfly("freeze", "live")
    seen = online.server.seen()
    assert online(POST) == "403" and online.server.seen() == seen and online(GET) == "200"
    assert "task.frozen" in online("mayfly task call hello --json; touch $MAYFLY_OUT/report")
    assert online.live.release().verdict == ("stopped", "operator") and repo.branches() == []

    fork = user.json("fork", "live")["id"]
    for command in (("accept", "live", "--reason", "Wanted"), ("artifacts", "live", user / "out"),
                    ("accept", fork, "--reason", "Wanted")):
        assert user.refusal(*command)["code"] == "task.frozen"
    assert "early" in user.mayfly("diff", "live").stdout
    user.mayfly("thaw", "live")
    assert user.json("resume", "live")["branch"] == "mayfly/live"

    user.mayfly("freeze", "live")
    assert repo.refusal("apply", "live")["code"] == "task.frozen"
    user.mayfly("thaw", "live")
    repo.mayfly("apply", "live")


def test_halt_stops_a_class_or_all_and_lasts_until_lifted(user, repo, online):
    held = repo.run("touch new; exit 1", "--class", "risky")
    risky = Shell(repo, "--class", "risky", name="risky")
    assert user.json("halt", "--class", "risky") == {"class": "risky",
                                                     "stopped": [user.show("risky")["id"]]}
    assert user.show("risky").verdict == ("stopped", "operator") and risky.process.wait() == 3
    assert online(GET) == "200" and repo.run("true")["state"] == "unchanged"
    for command in (("run", "--class", "risky", "--", "true"), ("resume", "risky"),
                    ("fork", "risky"), ("thaw", "risky"), ("accept", held["id"], "--reason", "x")):
        assert "mayfly unhalt --class risky" in repo.refusal(*command)["hint"]

    assert len(user.json("halt")["stopped"]) == 1 and not online.stream.is_open()
    assert repo.refusal("run", "--", "true")["code"] == "halted"
    assert "halted" in user.mayfly("ls").stderr
    assert user.json("unhalt", "--class", "risky") == {"halted": [None]}
    assert user.json("unhalt") == {"halted": []}
    assert user.json("resume", "live")["state"] == "accepted"
    assert operator_events(user) == ["halt"]
    for bad in ("", "../x"):
        user.refusal("halt", "--class", bad)


def test_halt_takes_hold_on_a_hundred_busy_tasks(user, repo):
    sleep = Sleep()
    script = f"trap '' TERM; touch early; {sleep} & while :; do sleep 1; done"
    for _ in range(4):
        repo.mayfly("run", "--detach", "--attempts", "25", "--", "sh", "-c", script)
    eventually(lambda: len(sleep.pids()) == 100)
    assert len(user.json("halt")["stopped"]) == 100
    assert not sleep.pids() and repo.branches() == []
    assert [Task(task).verdict for task in user.json("ls")] == 100 * [("stopped", "operator")]


def test_a_task_that_is_about_to_deliver_does_not(user, repo):
    sleep = Sleep()
    process = repo.start(user.executable, "run", "--name", "live", "--check",
                         sleep.as_check("new"), "--", "touch", "new")
    eventually(sleep.pids)
    user.mayfly("freeze", "live")
    sleep.end()
    assert process.wait(TIMEOUT) == 3 and repo.branches() == []
    assert user.show("live").check_statuses == ["passed"]


@pytest.mark.parametrize("order", [("halt",), ("stop", "live"), ("cut", "live"), ("pause", "live")])
def test_it_works_on_a_hung_supervisor(user, repo, online, order):
    sleep = Sleep()
    online(f"{sleep} >/dev/null </dev/null &")
    eventually(sleep.pids)
    online.process.send_signal(signal.SIGSTOP)
    repo.mayfly(*order)
    assert not sleep.pids() and not online.stream.is_open()
    task = user.show("live")
    assert task.verdict == ("stopped", "operator") and task.changes == {"early": "added"}
    assert events_of(user, task, "operator.stop")


def test_cut_works_on_a_hung_gateway(user, online):
    pid = online.process.pid
    [gateway] = [child for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
                 if b"__gateway" in Path(f"/proc/{child}/cmdline").read_bytes()]
    os.kill(int(gateway), signal.SIGSTOP)
    assert user.json("cut", "live")["state"] == "running" and not online.stream.is_open()
    assert online(GET) != "200"
    user.mayfly("thaw", "live")
    assert online(AS_ME) == "200"


def test_halt_does_not_wait_for_the_database_to_take_hold(user, repo):
    sleep = Sleep()
    Shell(repo)(f"{sleep} >/dev/null </dev/null &")
    eventually(sleep.pids)
    with contextlib.closing(sqlite3.connect(user.store / "mayfly.db")) as database:
        database.execute("BEGIN IMMEDIATE")
        halting = user.start(user.executable, "halt")
        eventually(lambda: not sleep.pids())
    assert halting.wait(TIMEOUT) == 0 and user.show("live").verdict == ("stopped", "operator")


@pytest.mark.parametrize("order", [("halt",), ("revoke", "job"), ("freeze", "job")])
def test_it_reaches_a_proposal_that_is_being_released(user, repo, order):
    sleep = Sleep()
    script = call(f"ticket 'title={sleep}'") + "exit 1"
    repo.run(script, "--name", "job", spec=tracker(user, "proposal"))
    approving = user.start(user.executable, "approve", waiting(user)[0]["id"])
    eventually(lambda: len(sleep.pids()) == 2)
    user.mayfly(*order)
    assert not sleep.pids() and approving.wait(TIMEOUT) == 3
    assert effects(user.show("job")) == [(f"'{sleep}'", "unknown")]

    user.mayfly("unhalt")
    user.mayfly("thaw", "job")
    user.mayfly("resume", "job", "--regrant", status=1)
    assert "twice" in waiting(user)[0]["risk"] and len(tickets(user)) == 1


def test_nothing_is_approved_for_a_paused_task_or_by_one_who_gave_up(user, repo):
    running = begin(repo, call("ticket title=a"), tracker(user, "irreversible"))
    request = waiting(user)[0]["id"]
    user.mayfly("pause", "job")
    assert user.refusal("approve", request)["code"] == "task.paused"
    user.mayfly("thaw", "job")

    running.process.send_signal(signal.SIGSTOP)
    user.call("timeout", "1", user.executable, "approve", request, status=124)
    running.process.send_signal(signal.SIGCONT)
    user.mayfly("checkpoint", "job")
    assert tickets(user) == []
    user.mayfly("approve", request)
    running.end()
    assert tickets(user) == ["a"]
