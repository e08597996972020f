"""`mayfly task`, the warning at nine tenths of a budget, and `escalate`."""

import json

import pytest

from harness import eventually, write
from servers import events_of

ESCALATE = 'escalate = "{ echo $MAYFLY_EVENT; cat; } >> calls"\n'


def calls(user):
    lines = (user / "calls").read_text().splitlines() if (user / "calls").exists() else []
    return sorted(zip(lines[::2], (json.loads(task)["state"] for task in lines[1::2])))


def test_status_gives_the_objective_the_budget_and_the_notes(repo):
    output = repo.inside("mayfly task note --next 'Add tests' >&2; mayfly task status --json;"
                         "mayfly task status", "--budget", "time=1000s", "Mend it",
                         spec='prohibitions = "Keep the schema."')
    document, text = output.split("\n", 1)
    status = json.loads(document)
    assert (status["objective"], status["next"]) == ("Mend it", "Add tests")
    time = status["budget"]["time"]
    assert time["limit"] == 1000 == pytest.approx(time["used"] + time["remaining"])
    assert "tokens" not in status["budget"]
    for told in ("Mend it", "Keep the schema.", "Add tests", "- time: "):
        assert told in text


def test_notes_are_shown_as_claims_and_escaped(user, repo):
    task = repo.deliver(r"""mayfly task note --unfinished "$(printf 'the \033[2Jdocs')" Remember
                            touch new""")
    assert task["claims"]["remarks"] == ["Remember"]
    shown = user.mayfly("show", task["id"]).stdout
    assert "it says" in shown and "unfinished: the" in shown and "\033" not in shown


def test_blocked_ends_the_task_and_holds_its_work(user, repo):
    task = repo.run("touch new; mayfly task blocked 'Which database?'", spec=ESCALATE)
    assert task.verdict == ("blocked", "agent.blocked") and task.changes == {"new": "added"}
    assert "Which database?" in task["reason"]["message"]
    assert calls(user) == [("agent.blocked", "blocked")]


@pytest.mark.parametrize("arguments, code", [
    ("note", "usage"), ("note ' '", "usage"), ("note $(printf %3000s | tr ' ' x)", "usage"),
    ("note $(printf %70000s | tr ' ' x)", "too_large"), ("raise", "usage")])
def test_a_bad_request_is_refused(repo, arguments, code):
    output = repo.inside(f"mayfly task {arguments} --json || echo $?; mayfly task note fine")
    document, status, control = output.splitlines()
    assert (json.loads(document)["error"]["code"], status, control) == (code, "2", "Noted.")


def test_requests_are_limited_in_rate_and_garbage_costs_nothing(repo):
    output = repo.inside("""python3 - <<'END'
import socket, struct
def connect():
    line = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    line.connect("/run/mayfly.sock")
    return line
def call(packet):
    with connect() as line:
        line.send(packet)
        try:
            return line.recv(200000)
        except ConnectionResetError:
            return b""
silent = [connect() for _ in range(100)]
assert call(b"\\xff") == call(b"x" * 100000) == b""
version = struct.pack("I", 0x4d460002)
for packet in [b"\\xff" * 9, version, version + b"\\xff" * 9]:
    assert b"no such request" in call(packet)
answers = [call(version + b"\\0") for _ in range(2000)]
print(b"Budget" in answers[0], any(b"task.too_often" in answer for answer in answers))
END
        until mayfly task note again; do sleep 0.2; done
    """)
    assert output == "True True\nNoted.\n"


def test_only_the_command_has_a_desk(user, repo):
    assert user.refusal("task", "status")["code"] == "task.outside"
    task = repo.run("mayfly task status; touch new", "--check",
                    "python3 -c \"import socket as s; s.socket(s.AF_UNIX, s.SOCK_SEQPACKET)"
                    ".connect('/run/mayfly.sock')\"")
    assert task.verdict == ("rejected", "check") and "refused" in task["checks"][0]["output"]


def test_at_nine_tenths_it_checkpoints_warns_and_escalates_once(user, repo):
    spec = ESCALATE + 'budget.output = "10000"'
    repo.deliver("touch new; head -c 8000 /dev/zero; mayfly task status >/dev/null", spec=spec)
    assert calls(user) == []

    live = repo.hold(before="touch new; printf '%9100s\\n'", spec=spec,
                     after="mayfly task status --json > $MAYFLY_OUT/status; printf %2000s")
    eventually(lambda: calls(user))
    task = live.release()
    assert task.verdict == ("stopped", "budget.output")
    assert calls(user) == [("budget.output", "running"), ("budget.output", "stopped")]
    assert [one["cause"] for one in user.json("checkpoints", "live")] == ["budget", "stop"]
    user.mayfly("artifacts", "live", user / "out")
    [warning] = json.loads((user / "out/status").read_text())["warnings"]
    assert "nearly spent" in warning["message"] and task["warnings"] == [warning]


def test_time_warns_although_nothing_happens(user, repo):
    task = repo.run("sleep 300", "--budget", "time=3s")
    assert task.verdict == ("stopped", "budget.time")
    assert [warning["code"] for warning in task["warnings"]] == ["budget.time"]


def test_escalate_may_look_at_the_task_and_may_fail(user, repo):
    script = f"#!/bin/sh\n{user.executable} diff $MAYFLY_TASK > seen; exit 4\n"
    write(user / "tell", script, 0o755)
    task = repo.run("echo news > new; mayfly task blocked why", spec='escalate = ["./tell"]')
    assert task["state"] == "blocked" and "+news" in (user / "seen").read_text()
    assert "status 4" in events_of(user, task, "escalation.failed")[0]["why"]


def test_escalate_needs_a_program_and_trust(user, repo):
    error = repo.refusal("run", *user.spec('escalate = ["no-such-program"]'), "--", "true")
    assert "no-such-program" in error["message"]
    repo.commit({"mayfly.toml": 'escalate = ["true"]'})
    assert repo.refusal("run", "--", "true")["code"] == "spec.untrusted"
