"""The cache of bases keeps to its size by itself."""

import fcntl
import os

from harness import ended


def test_the_longest_unused_go_and_those_of_held_tasks_stay(user):
    spec = 'cache_size = "9M"'
    repos = [user.new_repo({"data": os.urandom(1_000_000)}, f"r{number}") for number in range(6)]

    def cached():
        data = {path.read_bytes() for path in user.store.glob("bases/*/snapshot-*/files/data")}
        return [number for number, repo in enumerate(repos) if (repo / "data").read_bytes() in data]

    held = repos[0].run('touch new; [ -n "$MAYFLY_RESUMED" ]', spec=spec)
    for number in (1, 2, 3, 1):
        repos[number].inside("true", spec=spec)
    assert cached() == [0, 1, 2, 3]
    repos[4].inside("true", spec=spec)
    assert cached() == [0, 1, 4]
    repos[5].inside("true", spec='cache_size = "1K"')
    assert cached() == [0, 5]
    assert ended(user.mayfly("resume", "--json", held["id"])).changes == {"new": "added"}
    assert repos[2].deliver("touch new").changes == {"new": "added"}


def test_a_task_does_not_wait_to_trim_while_another_builds_a_base(user, repo):
    user.new_repo({"data": "text"}, "other").inside("true")
    building = os.open(user.store / "bases", os.O_RDONLY)
    user.cleanup.callback(os.close, building)
    fcntl.flock(building, fcntl.LOCK_SH)
    repo.inside("true", spec='cache_size = "1K"')
    assert len(list(user.store.glob("bases/*/snapshot-*"))) == 2
