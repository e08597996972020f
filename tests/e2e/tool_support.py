"""A ticket tracker to declare as a tool, and tasks that wait for a person."""

import json

from harness import ended, eventually, write

# Notes each run in `tickets`, and then does what the title says.
TRACKER = """#!/bin/sh
echo "$@" >> tickets
case "$1" in
  *=bad) echo no such project >&2; exit 4;;
  *=busy) [ $(wc -l < tickets) -ge 3 ] || exit 75;;
  *=die) [ $(wc -l < tickets) -ge 2 ] || kill -9 $$;;
  *=sleep*) [ -e awake ] || { setsid ${1#*=} & ${1#*=}; };;
esac
echo "ticket $(wc -l < tickets)"
"""


def tracker(user, kind, extra="", top=""):
    """The text of a spec with the tool `ticket`."""
    write(user / "tracker", TRACKER, 0o755)
    return (f'{top}\n[[tool]]\nname = "ticket"\nclass = "{kind}"\n'
            'run = ["./tracker", "--title={title}"]\nparams = { title = ".{1,40}" }\n' + extra)


def tickets(user):
    lines = (user / "tickets").read_text().splitlines() if (user / "tickets").exists() else []
    return [line.removeprefix("--title=") for line in lines]


def call(*arguments):
    """A script's lines for these calls, each of which prints JSON and may fail."""
    return "".join(f"mayfly task call --json {one} || true\n" for one in arguments)


def answers(text):
    """What each call came to: its error's code, or else its status."""
    documents = [json.loads(line) for line in text.splitlines() if line.startswith("{")]
    return [one["error"]["code"] if "error" in one else one["status"] for one in documents]


def effects(task):
    return [(effect["what"].removeprefix("tool ticket title="), effect["status"])
            for effect in task["effects"]]


def waiting(user, count=1):
    """The requests, once there are that many."""
    return eventually(lambda: len(found := user.json("approvals")) == count and found)


class BackgroundRun:
    """A `mayfly run` or `mayfly resume` that goes on beside the test."""

    def __init__(self, repo, verb, *arguments):
        self.process = repo.start(repo.user.executable, verb, "--json", *arguments)

    def end(self):
        self.stdout = self.process.communicate(timeout=60)[0]
        self.returncode = self.process.returncode
        return ended(self)


def begin(repo, script, spec, *flags):
    return BackgroundRun(repo, "run", *repo.run_arguments(script, ("--name", "job", *flags), spec))
