"""probe.py behaves the same inside and outside, except as docs/reference/compatibility.md says."""

import json
import os
import re

import probe
from harness import PROJECT
from terminal import Terminal


def documented():
    """For each probe that differs, its results outside and inside. Outside, "" stands for any."""
    page = (PROJECT / "docs/reference/compatibility.md").read_text()
    rows = re.findall(r"(?m)^\| `(\w+)` \| (?:`(.*?)`|The host's choice) \| `(.*?)` \|", page)
    return {name: results for name, *results in rows}


def results(terminal):
    found = json.loads(terminal.expect(r"probed \{.*\}\r").rpartition("probed ")[2])
    assert terminal.finish()[0] == 0
    assert set(found) == set(probe.PROBES) and "crashed" not in str(found), found
    return found


def test_only_what_is_documented_differs(user):
    repo = user.new_repo({
        "probe.py": (PROJECT / "tests/e2e/probe.py").read_text(),
        **{f"{name}/{file}": "old" for name in probe.PROBES
           for file in ("file", "other", "folder/file")}})
    clone = repo.clone("clone")
    # A task is never root, so neither is what it is compared with.
    as_a_user = ""
    if os.getuid() == 0:
        clone.call("chown", "-R", "54321:54321", ".")
        for folder in user.path, *user.path.parents[:2]:
            folder.chmod(0o711)
        as_a_user = "setpriv --reuid=54321 --regid=54321 --clear-groups "

    here, there = Terminal(clone), Terminal(repo)
    # As a terminal emulator does.
    for terminal in here, there:
        terminal.type("stty iutf8\n")
        terminal.finish()
    here.type(as_a_user + "python3 probe.py\n")
    there.mayfly("run", "--", "sh", "-c", "python3 probe.py && git clean -fdq && git checkout -q .")
    outside, inside = results(here), results(there)

    expected = documented()
    found = {name: [outside[name], inside[name]] for name in outside
             if outside[name] != inside[name]}
    for name, (usual, _) in expected.items():
        if not usual:
            found[name] = ["", inside[name]]
    assert found == expected, json.dumps(found, indent=1)
