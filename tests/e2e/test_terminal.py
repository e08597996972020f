"""A task at a real terminal."""

import os
import re
from pathlib import Path

import pytest

from harness import Sleep, eventually, write
from terminal import PROMPT, Terminal

CTRL_C, CTRL_D, CTRL_Z, CTRL_RIGHT_BRACKET = "\x03", "\x04", "\x1a", "\x1d"
COLOUR = re.compile("\033\\[[0-9;]*m")


@pytest.fixture
def terminal(repo):
    """Whatever the test does, the terminal's settings must be as they were at its end."""
    terminal = Terminal(repo)
    before = terminal.settings()
    yield terminal
    assert terminal.settings() == before


def start(terminal, script, *flags):
    terminal.mayfly("run", "--name", "live", *flags, "--", "sh", "-c", script)
    terminal.expect("ready")


def test_the_task_has_a_terminal_of_its_own(terminal):
    start(terminal, "test -t 0 -a -t 1 -a -t 2 && echo ready > /dev/tty; stat -Lc on=%d $(tty)")
    status, output = terminal.finish()
    assert status == 0
    assert int(re.search(r"on=(\d+)", output)[1]) != os.fstat(terminal.slave).st_dev


def test_without_a_terminal_the_task_has_none(repo):
    assert not repo.succeeds_inside("test -t 0 || test -t 2 || true < /dev/tty")


def test_a_redirected_task_cannot_open_the_users_terminal(user, terminal):
    terminal.type(f"{user.executable} run -- sh -c 'echo x > /dev/tty' | cat\n")
    terminal.expect(PROMPT)
    assert [task["state"] for task in user.json("ls")] == ["failed"]


def test_typed_lines_reach_the_task(repo, terminal):
    start(terminal, "echo ready; cat > typed")
    terminal.type(f"hello\n{CTRL_D}")
    assert terminal.finish()[0] == 0
    assert repo.read("mayfly/live", "typed") == "hello\n"


def test_a_resize_reaches_the_task(terminal):
    start(terminal, "trap 'stty size; exit' WINCH; echo ready; stty size;"
                    "while :; do sleep 0.02; done")
    terminal.expect("30 100")
    terminal.resize(50, 132)
    terminal.expect("50 132")
    terminal.finish()


def test_ctrl_c_reaches_the_task_which_may_handle_it(user, terminal):
    start(terminal, "trap 'touch handled; exit 0' INT; echo ready; while :; do sleep 0.02; done")
    terminal.type(CTRL_C)
    assert terminal.finish()[0] == 0
    assert user.show("live").changes == {"handled": "added"}


def test_ctrl_c_ends_a_task_that_does_not_handle_it_and_the_work_is_held(user, terminal):
    sleep = Sleep()
    start(terminal, f"touch work; echo ready; {sleep}")
    eventually(sleep.pids)
    terminal.type(CTRL_C)
    assert terminal.finish()[0] == 3
    task = user.show("live")
    assert task.verdict == ("stopped", "signal")
    assert (task["branch"], task.changes) == (None, {"work": "added"})


def test_ctrl_c_during_a_check_stops_the_task(user, terminal):
    sleep = Sleep()
    start(terminal, "touch work; echo ready", "--check", f"test ! -e work || {sleep}")
    eventually(sleep.pids)
    terminal.type(CTRL_C)
    assert terminal.finish()[0] == 3
    assert user.show("live").verdict == ("stopped", "signal")


def test_ctrl_z_suspends_and_fg_continues(repo, terminal):
    def state():
        return Path(f"/proc/{pid}/stat").read_text().split()[2]

    cooked, sleep = terminal.settings(), Sleep()
    start(terminal, f"{sleep} & echo ready; read -r line; echo $line $(stty size) > typed")
    [pid] = eventually(sleep.pids)

    terminal.type(CTRL_Z)
    terminal.expect(f"(?s)Stopped.*{PROMPT}")
    assert terminal.settings() == cooked
    eventually(lambda: state() == "T")

    terminal.resize(40, 90)
    terminal.type("fg\n")
    terminal.wait_until_raw()
    eventually(lambda: state() != "T")
    terminal.type("again\n")
    assert terminal.finish()[0] == 0
    assert repo.read("mayfly/live", "typed") == "again 40 90\n"


def test_a_shell_inside_has_job_control_of_its_own(terminal):
    sleep = Sleep()
    start(terminal, "PS1=ready exec dash -i")
    terminal.type(f"{sleep}\n")
    eventually(sleep.pids)
    terminal.type(CTRL_Z)
    assert PROMPT not in terminal.expect("(?s)Stopped.*ready")
    terminal.type("kill -9 %1; wait; exit 0\n")
    terminal.type("exit 0\n")
    terminal.expect("unchanged")
    terminal.expect(PROMPT)


def test_a_task_that_dies_in_raw_mode_leaves_the_terminal_as_it_was(terminal):
    start(terminal, "stty raw -echo; echo ready; kill -KILL $$")
    assert terminal.finish()[0] == 1


def test_closing_the_terminal_stops_the_task(user, repo):
    terminal, sleep = Terminal(repo), Sleep()
    start(terminal, f"touch work; echo ready; {sleep}")
    terminal.shell.kill()
    task = user.wait("live")
    assert (task.verdict, task.changes) == (("stopped", "signal"), {"work": "added"})


def test_attach_forwards_keys_and_can_detach(user, repo, terminal):
    terminal.mayfly("run", "--detach", "--name", "live", "--", "sh", "-c",
                    "echo ready; read -r line; echo $line > typed")
    assert terminal.finish()[0] == 0

    for keys, state in ((CTRL_RIGHT_BRACKET, "running"), ("hello\n", "accepted")):
        terminal.mayfly("attach", "live")
        terminal.expect("ready")
        terminal.wait_until_raw()
        terminal.type(keys)
        assert terminal.finish()[0] == 0
        assert user.show("live")["state"] == state
    assert repo.read("mayfly/live", "typed") == "hello\n"


@pytest.mark.parametrize("env, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_honours_no_color(repo, env, coloured):
    terminal = Terminal(repo, env)
    terminal.mayfly("run", "--", "touch", "new")
    assert bool(COLOUR.search(terminal.finish()[1])) == coloured


def test_no_colour_or_progress_goes_to_a_pipe(repo):
    summary = repo.mayfly("run", "--check", "sleep 0.5", "--", "touch", "new").stderr
    assert "accepted" in summary and "\033" not in summary and "\r" not in summary


def test_a_long_step_shows_progress(terminal):
    sleep = Sleep()
    terminal.mayfly("run", "--check", sleep.as_check("new"), "--", "touch", "new")
    terminal.expect("on the result")
    sleep.end()
    assert terminal.finish()[0] == 0


@pytest.mark.parametrize("answer, status", [("y", 0), ("n", 2), ("", 2)])
def test_run_shows_a_repositorys_grants_and_asks(user, repo, terminal, answer, status):
    write(repo / "mayfly.toml", '[environment]\npass_env = ["JAVA_HOME"]')
    terminal.mayfly("run", "--", "true")
    terminal.expect(r"(?s)JAVA_HOME.*\[y/N\]")
    terminal.type(f"{answer}\n")
    assert terminal.finish()[0] == status
    assert len(user.json("ls")) == (1 if status == 0 else 0)
