"""a task on a Kubernetes of two nodes, against a bare Job, and what it asks of the API server"""

import collections
import json
import os
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Amount, Comparison, Contender, take_turns
from benchmarks.scratch import PROJECT, Bench

SPEC = 'on = "kubernetes"\nkubernetes.seccomp_profile = "mayfly.json"\n'
ROUNDS = 10
TASKS_COUNTED = 10


def isolation(mayfly: Path) -> list[str | Path]:
    return [PROJECT / "scripts/cluster", "--mayfly", mayfly]


def bare_job(bench: Bench, image: str) -> None:
    name = f"bare-{uuid.uuid4().hex[:8]}"
    kubectl = "kubectl", "--kubeconfig", os.environ["KUBECONFIG"], "--namespace", "default"
    bench.run(bench.directory, *kubectl, "create", "job", name, "--image", image, "--", "true")
    bench.run(bench.directory, *kubectl, "wait", "--for=condition=Complete", f"job/{name}")


def requests_since(log: Path, offset: int) -> collections.Counter[str]:
    """Mayfly's own, and all that others made of the namespace's objects."""
    counts: collections.Counter[str] = collections.Counter()
    for line in log.read_bytes()[offset:].splitlines():
        event = json.loads(line)
        about = event.get("objectRef", {})
        if event["stage"] != "ResponseComplete":
            continue
        if event["user"]["username"] == "member":
            what = "/".join(filter(None, (about.get("resource"), about.get("subresource"))))
            counts[f"Mayfly's: {event['verb']} {what or event['requestURI']}"] += 1
        elif about.get("namespace") == "mayfly":
            reads = event["verb"] in ("get", "list", "watch")
            counts[f"the cluster's own {'reads' if reads else 'writes'}"] += 1
    return counts


def run(bench: Bench) -> Iterator[Amount | Comparison]:
    state = Path(os.environ["CLUSTER_STATE"])
    bench.environment.update(PATH=os.environ["PATH"], KUBECONFIG=str(state / "member.kubeconfig"))
    config = Path(bench.environment["HOME"], ".config/mayfly")
    config.mkdir(parents=True)
    (config / "config.toml").write_text(SPEC)
    repository = bench.small_repository()
    image = "localhost/mayfly:" + bench.run(repository, bench.mayfly, "--version").split()[1]

    def edit() -> None:
        bench.task(repository, "accepted", "sh", "-c", "echo more >> README")

    def settle() -> None:
        time.sleep(3)

    contenders = (Contender("a one-line edit, from start to branch", edit, settle),
                  Contender("a Job of true, from kubectl create until it is complete",
                            lambda: bare_job(bench, image), settle))
    take_turns(1, *contenders)
    task, job = take_turns(ROUNDS, *contenders)
    yield Comparison(task, job, at_most=1.5)

    log = state / "audit.log"
    offset = log.stat().st_size
    for _ in range(TASKS_COUNTED):
        edit()
    time.sleep(10)
    for what, count in sorted(requests_since(log, offset).items()):
        yield Amount(f"requests for each task, {what}", count / TASKS_COUNTED)
