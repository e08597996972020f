"""Checkpoints, and going on from them: resume, going back and fork."""

import signal

import pytest

from harness import Task, ended, eventually, write
from servers import events_of
from test_journal import sql
from test_metering import COST, PRICES, call, provider

# All that a checkpoint has to keep of a file, as a task can see it.
LISTING = ("find . ~ $MAYFLY_OUT -name .git -prune -o -type d -printf '%p %m\\n' "
           "-o -printf '%p %y %m %s %n %T@ %l\\n' -type f -readable -exec sha256sum {} + | sort")

ODD_WORK = r"""
    rm README.md; rm -r src/lib; mkdir src/lib; echo anew > src/lib/other; mv docs manual
    ln -s /etc/passwd link; mkfifo pipe; echo one > one; ln one two; mkdir -p empty/folder
    truncate -s 40M sparse.log; echo end >> sparse.log; touch -d 2001-01-01 old
    echo odd > "$(printf 'line\nfeed\377')"; echo private > locked; chmod 0 locked
    mkdir sealed; touch sealed/inner; chmod 500 sealed; echo talk > ~/.talk; echo a > $MAYFLY_OUT/a
"""


def resume(user, name, *flags, **options):
    return ended(user.mayfly("resume", "--json", name, *flags, status=None, **options))


def first_and_then(first, then):
    return f'if [ -z "${{MAYFLY_RESUMED-}}" ]; then {first}\nelse {then}\nfi'


def causes(user, task):
    return [checkpoint["cause"] for checkpoint in user.json("checkpoints", task)]


def stored_size(user, task, number):
    return (user.store / f"tasks/{task['id']}/checkpoints/{number}").stat().st_size


def test_a_checkpoint_holds_the_notes_constraints_checks_budget_and_versions(user, repo):
    task = repo.run("""
        mayfly task note --plan "Look, then mend" --done Looked --decision "Keep sh" --next Mend
        mayfly task checkpoint; touch new
    """, "--check", "echo not yet; false", "Mend the app", spec="""
        prohibitions = ["Leave the docs."]
        workspace.protect = ["docs/"]
        budget.time = "100s"
    """)
    asked, last = user.json("checkpoints", task["id"])
    assert (asked["number"], asked["cause"], asked["format"]) == (1, "agent", 1)
    assert asked["objective"] == "Mend the app" and asked["errors"] == []
    assert asked["constraints"] == {"prohibitions": ["Leave the docs."], "protect": ["docs/"],
                                    "checks": ["echo not yet; false"]}
    assert asked["claims"] == {"plan": "Look, then mend", "done": ["Looked"], "next": "Mend",
                               "decisions": ["Keep sh"], "unfinished": [], "remarks": []}
    assert asked["remaining"]["time"] == pytest.approx(100 - asked["usage"]["command_time"])
    assert asked["versions"]["mayfly"] in user.mayfly("--version").stdout
    assert "/usr/bin/git" in asked["versions"]["program git"]

    assert (last["number"], last["cause"], last["detail"]) == (2, "stop", "rejected")
    assert last["checks"][0]["output"] == "not yet\n" and "failed" in last["errors"][0]
    assert "next: Mend" in user.mayfly("checkpoints", task["id"]).stdout


@pytest.mark.parametrize("way", ["go back", "fork"])
def test_files_come_back_exactly(user, repo, way):
    task = repo.run(first_and_then(
        f"{ODD_WORK}\n{LISTING}; mayfly task checkpoint >/dev/null;"
        "chmod 700 sealed; rm -rf ./* ~/.talk $MAYFLY_OUT/*; touch later; exit 1",
        f"{LISTING}; exit 1"))
    before = user.log(task)
    assert "./two f 644 4 2 " in before and "./README.md" not in before
    assert stored_size(user, task, 1) < 200_000
    name = f"{task['id']}@1"
    again = resume(user, user.json("fork", name)["id"] if way == "fork" else name)
    assert user.log(again) == (before if way == "fork" else before * 2)


def test_going_back_loses_nothing(user, repo):
    task = repo.run(first_and_then("echo 1 > n; mayfly task note --next two;"
                                   "mayfly task checkpoint; echo 2 > n;"
                                   "mayfly task note --next three; exit 1",
                                   "echo again >> n; exit 1"))
    back = resume(user, f"{task['id']}@1")
    assert "+1\n+again\n" in user.mayfly("diff", task["id"]).stdout
    assert back["claims"]["next"] == "two"
    assert causes(user, task["id"]) == ["agent", "stop", "restore", "stop"]
    resume(user, f"{task['id']}@2")
    assert "+2\n+again\n" in user.mayfly("diff", task["id"]).stdout


def test_a_checkpoint_stores_only_what_changed(user, repo):
    task = repo.run("""
        head -c 8M /dev/urandom > big.log; cp big.log other.log; mayfly task checkpoint
        echo more >> big.log; touch other.log; echo new > new; mayfly task checkpoint
        sha256sum *.log > sums; mayfly task checkpoint; rm *.log sums; exit 1
    """.join(["test -z \"${MAYFLY_RESUMED-}\" || exec sha256sum -c sums", ""]))
    assert stored_size(user, task, 1) > 16_000_000 > 4000 > stored_size(user, task, 2)
    assert resume(user, f"{task['id']}@3")["state"] == "accepted"


def test_resume_keeps_what_was_written_to_mounts_and_carried_folders(user, repo):
    write(repo / "build/old", "old\n")
    write(user / "data/old", "old\n")
    paths = f"build/new {user / 'data/new'}"
    task = repo.run(first_and_then(f"touch {paths}; rm build/old; exit 1",
                                   f"ls {paths}; test ! -e build/old; touch done"),
                    "--carry", "build", "--mount", user / "data")
    assert resume(user, user.json("fork", task["id"])["id"]).changes == {"done": "added"}
    assert resume(user, task["id"]).changes == {"done": "added"}
    assert (repo / "build/old").exists() and not (user / "data/new").exists()


def test_resume_keeps_the_spec_base_and_folder_that_the_task_began_with(user, repo):
    write(repo / "src/draft", "uncommitted\n")
    task = repo.run(first_and_then("exit 1", 'cat draft; test "$ODD" = "$(printf "\\377")"; '
                                   "rm ../docs/guide.md"),
                    "-C", "src", "--dirty", "--env", b"ODD=\xff",
                    spec='workspace.protect = ["docs/"]')
    user.spec("")
    repo.commit({"src/draft": "changed since\n"})
    fork = resume(user, user.json("fork", task["id"])["id"])
    again = resume(user, task["id"])
    assert fork.verdict == again.verdict == ("rejected", "gate.scope")
    assert again["base"] == fork["base"] == task["base"] and user.log(again) == "uncommitted\n"
    user.mayfly("rm", task["id"])
    user.mayfly("gc", "--cache")
    branch = user.json("accept", fork["id"], "--reason", "Wanted")["branch"]
    assert repo.read(branch, "src/draft") == "uncommitted\n"


def test_a_person_checkpoints_and_forks_a_live_task(user, repo):
    live = repo.hold(before='test -z "${MAYFLY_RESUMED-}" || exec touch forked; touch early',
                     after="touch late")
    assert user.mayfly("checkpoint", "live").stdout == "1\n"
    fork = Task(repo.json("fork", "live", "--name", "other"))
    assert fork.verdict == ("stopped", "fork") and fork["forked_from"].endswith("@2")
    assert user.show("other").changes == {"early": "added"}
    assert user.refusal("resume", "live")["code"] == "task.live"
    assert live.release().changes == {"early": "added", "late": "added"}
    assert resume(user, "other").changes == {"early": "added", "forked": "added"}
    assert repo.branches() == ["mayfly/live", "mayfly/other"]
    assert resume(user, user.json("fork", "live@1")["id"])["state"] == "accepted"


def test_periodic_checkpoints_follow_change_and_go_with_delivery(user, repo):
    live = repo.hold(before="touch new", spec='checkpoint_interval = "0.05s"')
    eventually(lambda: "periodic" in causes(user, "live"))
    number = user.json("checkpoint", "live")["number"]
    user.call("sleep", "0.3")
    assert user.show("live")["checkpoint"] == number
    live.release()

    task = repo.deliver("touch new; until mayfly task status --json | grep -q 'checkpoint\":[1-9]';"
                        "do sleep 0.1; done", spec='checkpoint_interval = "0.05s"')
    assert causes(user, task["id"]) == []
    assert not (user.store / f"tasks/{task['id']}/checkpoints").exists()


def test_a_failed_checkpoint_is_said_and_the_task_goes_on(user, repo):
    deep = "/".join(["d"] * 220)
    task = repo.deliver(f"mkdir -p build/{deep}; if mayfly task checkpoint; then exit 9; fi;"
                        "rm -r build; mayfly task checkpoint; touch new")
    assert " deep" in user.log(task) and causes(user, task["id"]) == ["agent"]


@pytest.mark.parametrize("change, named", [
    ("echo '# later' >> bin/make", "program make"), ("rm bin/make", "program make"),
    ("echo more >> notes", "notes"), ("echo new > setting", "$SETTING")])
def test_drift_stops_a_resume_unless_accepted(user, repo, change, named):
    write(user / "bin/make", "#!/bin/sh\n", 0o755)
    write(user / "notes", "Notes\n")
    write(user / "setting", "old\n")
    user.env |= {"PATH": f"{user / 'bin'}:{user.env['PATH']}", "SETTING": "old\n"}
    task = repo.run("exit 1", spec='inputs = "notes"\nenvironment.pass_env = "SETTING"')
    assert resume(user, task["id"])["state"] == "failed"

    user.sh(change)
    user.env["SETTING"] = (user / "setting").read_text()
    before = user.show(task["id"])
    error = user.refusal("resume", task["id"], status=3)
    assert error["code"] == "resume.drift" and named in error["message"]
    assert user.show(task["id"]) == before
    resume(user, task["id"], "--accept-drift")
    assert named in events_of(user, task, "task.resumed")[-1]["drift_accepted"][0]
    assert resume(user, task["id"])["state"] == "failed"


def test_a_spent_budget_has_to_be_raised_and_counts_on(user, repo):
    task = repo.run(first_and_then("touch early; head -c 3000 /dev/zero", "echo more"),
                    "--budget", "output=1K")
    assert task.verdict == ("stopped", "budget.output")
    assert f"mayfly resume {task['id']} --budget output=2K" in task["reason"]["hint"]
    assert user.refusal("resume", task["id"], status=3)["code"] == "budget.output"
    assert user.refusal("resume", task["id"], "--budget", "outptu=2K")["code"] == "spec.unknown_key"
    again = resume(user, task["id"], "--budget", "output=2K")
    assert again.changes == {"early": "added"} and again["usage"]["output"] == 1024 + 5
    assert events_of(user, task, "budget.changed") == [{"budget": "output", "total": "2K"}]


def test_a_command_that_had_finished_is_not_run_again(user, repo):
    process = repo.start(user.executable, "run", "--name", "live",
                         "--check", 'test -n "${MAYFLY_RESUMED-}" || sleep 300', "--",
                         "sh", "-c", "echo once >> count")
    eventually(lambda: "gate.ended" in user.mayfly("events", "live", status=None).stdout)
    process.terminate()
    assert user.wait("live").verdict == ("stopped", "signal")
    assert repo.read(resume(user, "live")["branch"], "count") == "once\n"


@pytest.mark.parametrize("rebooted, expected", [(False, "unsynced\n"), (True, "sound\n")])
def test_after_a_power_cut_resume_takes_the_last_checkpoint(user, repo, rebooted, expected):
    live = repo.hold(before='test -z "${MAYFLY_RESUMED-}" || exit 0; echo sound > file;'
                            "mayfly task checkpoint; echo unsynced > file")
    live.signal(signal.SIGKILL)
    user.wait("live")
    if rebooted:
        sql(user, "UPDATE tasks SET record = "
                  "json_set(record, '$.started', '2001-01-01T00:00:00.000Z')")
    task = resume(user, "live")
    assert repo.read(task["branch"], "file") == expected
    assert ("Checkpoint 2 has the files as they were found" in str(task["notes"])) == rebooted


def test_what_cannot_be_resumed_is_refused_with_the_way_out(user, repo):
    done = repo.deliver("touch new")
    assert f"resume {done['id']} -- COMMAND" in user.refusal("resume", done["id"])["hint"]
    held = repo.run("touch new; exit 1", spec='retention = "0.001s"')
    for verb in ("resume", "fork"):
        assert user.refusal(verb, f"{held['id']}@7")["code"] == "checkpoint.not_found"
        assert user.refusal(verb, f"{held['id']}@last")["code"] == "usage"
    assert user.refusal("fork", held["id"], "--name", "a b")["code"] == "spec.invalid"
    assert user.mayfly("resume", "--detach", held["id"]).stdout == held["id"] + "\n"
    assert user.wait(held["id"])["resumed"]
    user.mayfly("gc")
    assert user.refusal("resume", held["id"])["code"] == "task.discarded"
    assert user.json("checkpoints", held["id"]) == []


def test_a_damaged_checkpoint_is_refused_and_the_work_stays(user, repo):
    task = repo.run("echo 1 > n; mayfly task checkpoint; echo 2 > n; exit 1")
    path = user.store / f"tasks/{task['id']}/checkpoints/1"
    path.write_bytes(path.read_bytes()[:-3])
    assert user.refusal("resume", f"{task['id']}@1", status=125)["code"] == "store.damaged"
    assert "+2\n" in user.mayfly("diff", task["id"]).stdout
    assert resume(user, f"{task['id']}@2")["state"] == "failed"
    assert user.show(user.json("fork", f"{task['id']}@2")["id"]).changes == {"n": "added"}


def test_a_held_task_keeps_its_set_up_and_its_work_if_that_is_lost(user, repo):
    write(user / "input/works", "")
    task = repo.run("cat build/made >> seen; exit 1", "--mount", user / "input", "--setup",
                    f"mkdir build; date +%N > build/made; test -e {user / 'input/works'}")
    fork = user.json("fork", task["id"])["id"]
    user.mayfly("rm", task["id"])
    user.mayfly("gc", "--cache")
    resume(user, fork, env={"LANG": "C"})
    first, second = user.mayfly("diff", fork).stdout.splitlines()[-2:]
    assert first == second

    user.sh("rm input/works; rm -r store/setups")
    failed = resume(user, fork, "--accept-drift")
    assert failed.verdict == ("failed", "setup") and failed.changes == {"seen": "added"}


def test_a_task_cannot_fill_the_disk_with_checkpoints(user, repo):
    task = repo.deliver("for n in 1 2 3 4; do head -c 3M /dev/urandom > big.log;"
                        "mayfly task checkpoint || true; done; touch new", "--budget", "disk=5M")
    assert causes(user, task["id"]) == ["agent", "agent"] and "budget.disk" in user.log(task)


def test_a_resume_is_not_warned_of_an_earlier_peak(user, repo):
    task = repo.run(first_and_then("for n in $(seq 15); do sleep 300 & done; wait", "sleep 0.1"),
                    "--budget", "processes=10")
    assert task.verdict == ("stopped", "budget.processes")
    assert resume(user, task["id"])["warnings"] == []


def test_time_that_ran_out_stays_spent_in_a_fork(user, repo):
    task = repo.run("sleep 300", "--budget", "time=0.3s")
    for name in (task["id"], user.json("fork", task["id"])["id"]):
        assert user.refusal("resume", name, status=3)["code"] == "budget.time"


def test_a_price_can_be_added_for_a_resume(user, repo, outside):
    spec = '[prices.other]\ninput = 1\noutput = 1\n'
    spec += outside.rule(outside.serve(v1=provider), model="anthropic")
    task = repo.run(call(), "--budget", "cost=5", spec=spec)
    assert task.verdict == ("stopped", "budget.no_price")
    write(user.config, PRICES)
    assert resume(user, task["id"])["usage"]["cost"] == pytest.approx(COST)


def test_a_checkpoint_that_meets_the_programs_end_does_not_wait_for_it(repo):
    # The warning's checkpoint comes at nine tenths of the time, when the shell is dying or not.
    for milliseconds in range(10, 70, 2):
        task = repo.run("sleep 300 & wait", "--budget", f"time={milliseconds}ms", timeout=30)
        assert task.verdict == ("stopped", "budget.time")
