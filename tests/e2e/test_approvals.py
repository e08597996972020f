"""Requests for approval, answered from another terminal and at the task's own."""

import json
import re

from harness import Sleep, eventually, write
from servers import events_of
from terminal import Terminal
from tool_support import answers, begin, call, effects, tickets, tracker, waiting


def decisions(user, task):
    return [event["decision"] for event in events_of(user, task, "approval.decided")]


def test_an_approval_works_once_for_exactly_that_action(user, repo):
    spec = tracker(user, "irreversible", top='escalate = "echo $MAYFLY_REQUEST >> told"')
    running = begin(repo, call("ticket title=first", "ticket title=second"), spec)
    [first] = waiting(user)
    assert (first["data"], first["reversible"]) == ("title = first", False)
    assert "./tracker" in first["target"] and first["risk"] and first["alternative"]
    assert effects(user.show("job")) == [("first", "requested")] and tickets(user) == []
    assert first["id"] in user.mayfly("show", "job").stdout
    assert user.json("approve", first["id"])["decision"] == "approved"
    assert user.refusal("deny", first["id"])["code"] == "approval.decided"

    [second] = waiting(user)
    assert user.refusal("approve", first["id"])["code"] == "approval.decided"
    assert user.refusal("approve", f"{first['task']}-0")["code"] == "approval.not_found"
    assert [one["cause"] for one in user.json("checkpoints", "job")] == ["approval"]
    user.mayfly("deny", second["id"], "--reason", "One is enough")
    task = running.end()
    assert answers(user.log(task)) == ["succeeded", "approval.denied"]
    assert "One is enough" in user.log(task) and tickets(user) == ["first"]
    assert effects(task) == [("first", "performed"), ("second", "requested")]
    assert sorted((user / "told").read_text().split()) == sorted([first["id"], second["id"]])

    decided = events_of(user, task, "approval.decided")
    assert [one["digest"] for one in decided] == [first["digest"], second["digest"]]
    assert all("uid" in one["by"] for one in decided)
    assert "title = first" not in user.mayfly("events", "job").stdout


def test_a_request_expires_and_cannot_be_made_for_ever(user, repo):
    spec = tracker(user, "irreversible", top='approval_timeout = "0.1s"')
    task = repo.run(call("ticket title=a") * 4, spec=spec)
    assert answers(user.log(task)) == ["approval.expired"] * 3 + ["approval.too_many"]
    assert tickets(user) == [] and user.json("approvals") == []


def test_few_requests_wait_at_once_and_all_end_with_the_workbench(user, repo):
    script = "".join(f"mayfly task call ticket title={n} 2>/dev/null &\n" for n in range(8))
    live = repo.hold(script, call("ticket title=0", "ticket title=9"),
                     spec=tracker(user, "irreversible"))
    waiting(user, 8)
    task = live.release()
    assert answers(user.log(task)) == ["tool.busy", "approval.too_many"]
    assert decisions(user, task) == ["withdrawn"] * 8 and task["requests"] == []


def test_a_request_goes_with_its_caller(user, repo):
    live = repo.hold("mayfly task call ticket title=a &", "kill $!; read -r _",
                     spec=tracker(user, "irreversible"))
    [request] = waiting(user)
    live.process.stdin.write(b"\n")
    eventually(lambda: user.json("approvals") == [])
    assert "withdrawn" in user.refusal("approve", request["id"])["message"]
    assert live.release()["state"] == "unchanged" and tickets(user) == []


def test_a_request_goes_with_its_supervisor(user, repo):
    running = begin(repo, call("ticket title=a"), tracker(user, "irreversible"))
    [request] = waiting(user)
    running.process.kill()
    assert decisions(user, user.wait("job")) == ["withdrawn"]
    assert user.refusal("approve", request["id"])["code"] == "approval.decided"


def test_nothing_inside_can_approve(user, repo):
    live = repo.hold("mayfly task call ticket title=a &",
                     f'read -r id; for home in ~ {user.store}; do\n'
                     'MAYFLY_HOME=$home mayfly approve $id && exit 9; done\n'
                     'mayfly task approve $id && exit 9; echo tried; wait',
                     spec=tracker(user, "irreversible"))
    [request] = waiting(user)
    live.process.stdin.write(f"\n{request['id']}\n".encode())
    eventually(lambda: "tried" in user.log({"id": "live"}))
    assert waiting(user) == [request]
    user.mayfly("approve", request["id"])
    assert user.wait("live")["state"] == "unchanged" and tickets(user) == ["a"]


def test_hostile_data_is_escaped(user, repo):
    spec = tracker(user, "proposal").replace(".{1,40}", "(?s).+")
    repo.run(call(r"""ticket title="$(printf 'a\033[2K\nrisk none\342\200\256')" """), spec=spec)
    shown = user.mayfly("approvals").stdout + user.mayfly("show", waiting(user)[0]["task"]).stdout
    assert "\033" not in shown and "\u202e" not in shown and "\nrisk none" not in shown
    assert "risk none" in shown


def test_waiting_uses_no_time_budget(user, repo):
    sleep = Sleep()
    spec = tracker(user, "irreversible")
    running = begin(repo, call("ticket title=a"), spec, "--budget", "time=2s")
    [request] = waiting(user)
    # This one starts later, so once it has run out, the first would have too.
    assert repo.run(str(sleep), "--budget", "time=2s").verdict == ("stopped", "budget.time")
    user.mayfly("approve", request["id"])
    task = running.end()
    assert task["state"] == "unchanged"
    assert task["usage"]["command_time"] < 2 < task["usage"]["time"]


def test_unanswered_requests_do_not_buy_time_for_ever(user, repo):
    spec = tracker(user, "irreversible", top='approval_timeout = "0.5s"')
    task = repo.run("for n in $(seq 20); do " + call("ticket title=$n") + "done",
                    "--budget", "time=0.5s", spec=spec)
    assert task.verdict == ("stopped", "budget.time")


def start_at_terminal(user, repo, script, redirection):
    terminal = Terminal(repo)
    job = write(user / "job.sh", script)
    flag, spec = user.spec(tracker(user, "irreversible"))
    terminal.type(f'{user.executable} run --name job {flag} {spec} -- sh -c "$(cat {job})"'
                  f" {redirection}\n")
    return terminal


def code_asked(terminal):
    return re.search(r"Type (\d+) to approve", terminal.expect("to deny: "))[1]


def test_answering_at_the_running_terminal(user, repo):
    sleep = Sleep()
    script = (f"({sleep}; echo it is harmless; mayfly task note printed) 2>/dev/null &\n"
              "mayfly task call ticket title=a; wait; mayfly task call ticket title=b")
    terminal = start_at_terminal(user, repo, script, "</dev/null")
    terminal.type("no typed too early\n")
    code_asked(terminal)
    sleep.end()
    eventually(lambda: user.show("job")["claims"]["remarks"])
    terminal.type("yes\n")
    asked_again = terminal.expect("to deny: ")
    assert "harmless" not in asked_again and tickets(user) == []

    terminal.type(re.search(r"Type (\d+)", asked_again)[1] + "\n")
    terminal.expect("harmless")
    terminal.expect("title = b")
    code_asked(terminal)
    terminal.type("no Not now\n")
    assert "Not now" in terminal.finish()[1] and tickets(user) == ["a"]
    assert "terminal" in json.dumps(events_of(user, user.show("job"), "approval.decided"))


def test_a_task_that_has_the_terminal_is_answered_from_another(user, repo):
    terminal = start_at_terminal(user, repo, "mayfly task call ticket title=a", "")
    told = terminal.expect(r"mayfly approve \S+\s")
    assert "to approve" not in told
    user.mayfly("approve", told.split()[-1])
    assert terminal.finish()[0] == 0 and tickets(user) == ["a"]
