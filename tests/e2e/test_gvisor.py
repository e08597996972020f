"""Choosing gVisor, and what is its own. isolation.py has the other tests run on it."""

import pytest

from cgroups import Cgroups
from harness import Sleep, eventually, write

GVISOR = ("--isolation", "gvisor")

# gVisor always gives this as the time at which it was built.
IS_GVISOR = "grep -q 'Sun Jan 10 15:06:54 PST 2016' /proc/version"


def doctors_word(place):
    report = place.json("doctor")
    assert report["ok"]
    [found] = [check for check in report["checks"] if check["name"] == "gvisor"]
    return found


@pytest.fixture
def without_runsc(user):
    (user / "bin").mkdir()
    user.sh("cp -s /usr/bin/git /usr/bin/sh bin")
    user.env["PATH"] = str(user / "bin")


def test_the_default_isolation_is_the_one_under_test(repo, isolation):
    assert repo.succeeds_inside(IS_GVISOR) == (isolation == "gvisor")


@pytest.mark.parametrize("kind, test", [("gvisor", IS_GVISOR), ("native", f"! {IS_GVISOR}")],
                         ids=["gvisor", "native"])
def test_every_program_of_the_task_has_the_chosen_kernel(repo, kind, test):
    task = repo.deliver(f"{test} || exit 1; git mv src lib", "--isolation", kind,
                        "--setup", test, "--check", f"{test} && test -f lib/lib/util.sh")
    assert task["enforcement"]["isolation"] == kind and task.check_statuses == ["passed"]
    assert "lib/lib/util.sh" in repo.tree(task["branch"])


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -SEGV $$", 139)])
def test_streams_and_the_exit_status(repo, script, status):
    result = repo.mayfly("run", *GVISOR, "--name=it", "--", "sh", "-c",
                         f"cat > /dev/stdout; echo oops >&2; {script}", input="typed\n", status=1)
    assert result.stdout == "typed\n" and "oops\n" in result.stderr
    assert repo.user.show("it")["exit_code"] == status


def test_a_task_can_touch_neither_the_guest_nor_runscs_files(repo):
    assert repo.inside("""
        sleep 9 & kill $! && echo own
        if kill -STOP 1; then echo stopped; fi
        if touch /mayfly/gvisor/bundle/config.json; then echo wrote; fi
        ls /mayfly/gvisor/bundle""", *GVISOR) == "own\nempty\n"


@pytest.mark.parametrize("host", ["all", "none"])
def test_processes_are_counted_inside(user, repo, host):
    Cgroups(user, host)
    script = "touch work; for _ in $(seq {}); do sleep 20 & done"
    task = repo.deliver(script.format(6), *GVISOR, "--budget=processes=10")
    assert task["enforcement"]["processes"] == "polled" and 6 <= task["usage"]["processes"] <= 10
    task = repo.run(script.format(20) + "; wait", *GVISOR, "--budget=processes=10")
    assert task.verdict == ("stopped", "budget.processes")


def test_without_runsc_nothing_runs(user, repo, without_runsc):
    error = repo.refusal("run", *GVISOR, "--", "/bin/true")
    assert error["code"] == "sandbox.gvisor_missing" and "runsc" in error["hint"]
    assert user.json("ls") == []
    assert doctors_word(repo)["status"] == "skipped"
    repo.mayfly("run", "--isolation=native", "--", "/bin/true")

    (user / "bin/runsc").symlink_to("/usr/bin/runsc")
    repo.mayfly("run", *GVISOR, "--", "/bin/true")
    assert doctors_word(repo)["status"] == "passed"


def test_runsc_is_never_taken_from_the_repository(user, repo, without_runsc):
    write(repo / "bin/runsc", "#!/bin/sh\n", 0o755)
    (user / "bin/runsc").symlink_to(repo / "bin/runsc")
    user.env["PATH"] = f"{repo / 'bin'}:bin:{user / 'bin'}"
    assert repo.refusal("run", *GVISOR, "--", "/bin/true")["code"] == "sandbox.gvisor_missing"
    user.env["PATH"] += ":/usr/bin"
    assert repo.succeeds_inside(IS_GVISOR, *GVISOR)


def test_a_runsc_that_cannot_start_is_an_error_and_nothing_runs(user, repo):
    write(user / "bin/runsc", "#!/bin/sh\necho no such platform >&2; exit 128\n", 0o755)
    user.env["PATH"] = f"{user / 'bin'}:{user.env['PATH']}"
    task = repo.run("echo it ran; touch work", *GVISOR)
    assert task.verdict == ("error", "sandbox.gvisor") and task["changes"] == []
    assert "no such platform" in task["reason"]["message"] and "it ran" not in user.log(task)
    assert "no such platform" in doctors_word(repo)["detail"]


def test_a_repository_may_ask_for_gvisor_but_not_leave_it(user, repo):
    repo.commit({"mayfly.toml": 'environment.isolation = "gvisor"'})
    assert repo.succeeds_inside(IS_GVISOR)

    write(user.config, 'environment.isolation = "gvisor"')
    repo.commit({"mayfly.toml": 'environment.isolation = "native"'})
    error = repo.refusal("run", "--", "true")
    assert error["code"] == "spec.untrusted" and "isolation" in error["text"]
    repo.mayfly("trust")
    assert not repo.succeeds_inside(IS_GVISOR)


def test_the_tests_can_see_a_process_on_gvisor(repo):
    sleep = Sleep()
    live = repo.hold(before=f"{sleep} &", flags=GVISOR)
    assert len(eventually(sleep.pids)) == 1 and not Sleep().pids()
    live.release()
    assert not sleep.pids()
