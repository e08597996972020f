"""What a task prints cannot use the terminal's clipboard, by whichever command it is shown."""

import shlex

import pytest

from terminal import Terminal

CLIPBOARD, RED = "\033]52;c;?\007", "\033[31mred"
SAY = r"printf '\033]52;c;?\007\033[31mred\033[0m\n'"


@pytest.mark.parametrize("line", [
    "{mayfly} run -- sh -c {say}",
    "{mayfly} run -- sh -c {say}' >&2' >/dev/null",
    "{mayfly} run -- sh -c {say} | cat",
    "{mayfly} run --setup {say} -- true",
    "{mayfly} run --name t --json -- sh -c {say} >/dev/null; {mayfly} attach t",
    "{mayfly} run --name t --json -- sh -c {say} >/dev/null; {mayfly} logs t | cat",
    "{mayfly} create --name t && {mayfly} exec t -- sh -c {say}; {mayfly} finish t",
    "{mayfly} create --name t && {mayfly} exec t --max-output 1k -- sh -c {say}; {mayfly} finish t",
])
def test_colour_reaches_the_terminal_and_the_clipboard_sequence_does_not(repo, line):
    terminal = Terminal(repo)
    terminal.type(line.format(mayfly=repo.user.executable, say=shlex.quote(SAY)) + "\n")
    status, output = terminal.finish()
    assert status == 0
    assert RED in output
    assert "\033]52" not in output


def test_a_file_gets_every_byte(repo):
    terminal = Terminal(repo)
    terminal.type(f"{repo.user.executable} run -- sh -c {shlex.quote(SAY)} >../saved\n")
    assert terminal.finish()[0] == 0
    assert (repo.user.home / "saved").read_text().startswith(CLIPBOARD + RED)


def test_a_patch_with_the_sequence_goes_to_a_file_and_not_down_a_pipe(repo):
    repo.deliver(f"{SAY} > new", "--name", "bad")
    repo.deliver(r"printf '\033[31mred\n' > new", "--name", "good")
    diff = f"{repo.user.executable} diff"
    terminal = Terminal(repo)
    terminal.type(f"{diff} bad | head; {diff} good | head; {diff} bad >../saved\n")
    output = terminal.finish()[1]
    assert "\033]52" not in output and "not sent down a pipe" in output and "+" + RED in output
    assert CLIPBOARD in (repo.user.home / "saved").read_text()
