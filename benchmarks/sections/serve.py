"""listing 100 live tasks beside 10,000 past ones, and beside 100"""

import contextlib
import json
import sqlite3
import subprocess
import sys
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from benchmarks import processes
from benchmarks.measure import Amount, Comparison, Contender, take_turns
from benchmarks.scratch import Bench

LIVE = 100


def multiply_tasks(store: str, count: int) -> None:
    """Makes `count` of the one task in the store, each with its record, spec and journal."""
    with contextlib.closing(sqlite3.connect(f"{store}/mayfly.db")) as database, database:
        for number in range(2, count + 1):
            database.execute(
                "INSERT INTO tasks SELECT :n, :id, name, sibling, live, expires,"
                " replace(record, id, :id) FROM tasks WHERE number = 1",
                {"n": number, "id": f"{number:08}"})
        for table in ("events", "contracts", "layers", "seals"):
            others = [row[1] for row in database.execute(f"PRAGMA table_info({table})")][1:]
            columns = ", ".join(f"{table}.{name}" for name in others)
            database.execute(f"INSERT INTO {table} SELECT number, {columns} FROM {table}, tasks"
                             " WHERE task = 1 AND number > 1")


class ServerFixture:
    def __init__(self, bench: Bench, repository: Path, past: int) -> None:
        self.past = past
        self.bench = bench = Bench(bench.mayfly, bench.directory / str(past), bench.cleanup)
        bench.task(repository, "accepted", "sh", "-c", "echo more >> README")
        multiply_tasks(bench.environment["MAYFLY_HOME"], past)
        bench.start_idle_tasks(repository, LIVE)
        self.server = subprocess.Popen(
            [bench.mayfly, "serve", "--json", "--listen", "0", "--rate", "10000"], cwd=repository,
            env=bench.environment, stdout=subprocess.PIPE)
        bench.cleanup.enter_context(self.server)
        bench.cleanup.callback(self.server.terminate)
        assert self.server.stdout
        self.said = json.loads(self.server.stdout.readline())

    def ls(self) -> Contender:
        return Contender(f"ls, {self.past} past",
                         lambda: self.bench.run(self.bench.directory, self.bench.mayfly, "ls"))

    def get(self, path: str) -> Contender:
        def action() -> None:
            with urllib.request.urlopen(urllib.request.Request(
                    self.said["url"] + path,
                    headers={"Authorization": f"Bearer {self.said['token']}"})) as reply:
                if reply.read().count(b'"title"') < 50:
                    sys.exit(f"bench: {path} lists too few tasks")
        return Contender(f"GET {path}, {self.past} past", action)


def run(bench: Bench) -> Iterator[Amount | Comparison]:
    repository = bench.small_repository()
    stores = [ServerFixture(bench, repository, past) for past in (10_000, 100)]
    many, few = take_turns(100, *(store.ls() for store in stores))
    yield Comparison(many, few, at_most=2)
    for path in ("/v1/tasks", "/v1/overview", "/v1/tasks?state=accepted&limit=50"):
        many, few = take_turns(100, *(store.get(path) for store in stores))
        yield Comparison(many, few, at_most=2)
    peak = processes.kilobytes(Path(f"/proc/{stores[0].server.pid}"), "status", "VmHWM")
    yield Amount("the server's peak resident memory", peak * 1024 / 1e6, "MB", 100)
