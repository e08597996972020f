"""Mayfly delivers a checked change to its own source, and to the Linux kernel's."""

import os
import shutil

import pytest

from harness import PROJECT, Repo


def test_mayflys_own_source(user):
    shutil.copytree(PROJECT, user.home / "mayfly", ignore=shutil.ignore_patterns(".git", "build"))
    repo = user.new_repo({}, name="mayfly")
    check = ("--check", "scripts/check-layers")

    good = repo.deliver("""echo '#include "os/fd.h"' >> src/cli/main.cpp""", *check)
    bad = repo.run("""echo '#include "cli/main.h"' >> src/os/fd.cpp""", *check)

    assert good.changes == {"src/cli/main.cpp": "modified"}
    assert bad.verdict == ("rejected", "check")
    assert repo.branches() == [good["branch"]]


@pytest.mark.kernel
def test_the_linux_kernel(user):
    slow = {"timeout": 900}
    shutil.copytree(os.environ["E2E_KERNEL_GIT_DIR"], user.home / "linux/.git")
    repo = Repo(user, user.home / "linux")
    repo.git("reset", "-q", "--hard", **slow)
    check = ("--check", "make -s kernelversion | grep -e -mayfly")

    good = repo.deliver("""sed -i 's/^EXTRAVERSION =.*/EXTRAVERSION = -mayfly/' Makefile
                           git mv samples/kfifo samples/queue""",
                        spec=f'[[check]]\nrun = "{check[1]}"\ninputs = ["scripts/"]', **slow)
    bad = repo.run("echo 'No new version.' >> README", *check, **slow)

    moved = repo.git("ls-files", "samples/kfifo").split()
    assert good.changes == {"Makefile": "modified", **{path: "deleted" for path in moved},
                            **{path.replace("kfifo/", "queue/"): "added" for path in moved}}
    assert bad.verdict == ("rejected", "check")
    assert repo.branches() == [good["branch"]]
    assert repo.git("status", "--porcelain") == ""
