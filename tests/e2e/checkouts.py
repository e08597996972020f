"""For the tests of `apply`: the whole state of a checkout, and faults injected from outside."""

import collections
import os
import re
import shutil

from harness import snapshot, write

LINES = "".join(f"{number}\n" for number in range(1, 21))


def files_of(repo):
    """Every file and link outside .git, and every folder, so that no leftover goes unseen."""
    def is_ours(path):
        return ".git" not in path.split("/")

    folders = (str(path.relative_to(repo.path)) for path in repo.path.rglob("*")
               if path.is_dir() and not path.is_symlink())
    return {path: entry for path, entry in {**snapshot(repo.path),
                                            **dict.fromkeys(folders)}.items() if is_ours(path)}


def restore(repo, files):
    for path in repo.path.iterdir():
        if path.is_symlink() or path.is_file():
            path.unlink()
        elif path.name != ".git":
            shutil.rmtree(path)
    for name, entry in sorted(files.items()):
        if entry is None:
            (repo / name).mkdir()
        elif isinstance(entry[1], str):
            os.symlink(entry[1], repo / name)
        else:
            write(repo / name, entry[1], entry[0] & 0o777)


def apply_traced(repo, task, *injections):
    options = [word for injection in injections for word in ("-e", f"inject={injection}")]
    return repo.call("strace", "-qq", "-o", repo.user / "trace", *options, repo.user.executable,
                     "apply", task["id"], status=None)


def traced_calls(user):
    """Each call of the last trace: its name, its place among those of that name, and its line."""
    seen = collections.Counter()
    for call in re.finditer(r"^(\w+)\(.*", (user / "trace").read_text(), re.MULTILINE):
        seen[call[1]] += 1
        yield call[1], seen[call[1]], call[0]
