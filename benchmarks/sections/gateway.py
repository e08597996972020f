"""the network, against a direct connection and three proxies; Mayfly's times are whole tasks"""

import contextlib
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Amount, Comparison, Contender, take_turns
from benchmarks.network import ADDRESS, PROXY_PORTS, NetworkFixture, network_fixture
from benchmarks.scratch import Bench

INSTALL = [["setup", "proxies"]]

BULK_SIZE = 2 * 10**9
SLOW_SIZE = 5 * 10**9
PLAIN_REQUESTS = 20_000
DECRYPTED_REQUESTS = 2_000
CONNECTIONS = 16

OPEN = "--allow", f"{ADDRESS},opaque"
DECRYPTING = "--allow", f"{ADDRESS},read", "--secret", f"TOKEN@{ADDRESS}"
CURL = 'curl -sSf --http1.1 -H "Authorization: Bearer $TOKEN"'


class Clients:
    """Runs a script outside or inside a workbench. One that did less than asked is no timing."""

    def __init__(self, lab: NetworkFixture) -> None:
        self.lab = lab
        self.repository = lab.bench.small_repository()

    def task(self, flags: tuple[str, ...]) -> list[str]:
        return [str(self.lab.bench.mayfly), "run", *flags, "--"]

    def contender(self, name: str, script: str, expected: str,
                  flags: tuple[str, ...] = ()) -> Contender:
        def action() -> None:
            prefix = self.task(flags) if flags else []
            output = self.lab.run(*prefix, "sh", "-ec", script, cwd=self.repository)
            if not re.search(expected, output) or "Non-2xx" in output:
                sys.exit(f"bench: {name} gave:\n{output[-2000:]}")
        return Contender(name, action)


def bulk(clients: Clients, scheme: str) -> Comparison:
    path = clients.lab.add_file(BULK_SIZE)
    script = f"{CURL} -o /dev/null -w %{{size_download}} {scheme}://{ADDRESS}{path}"
    contenders = (
        clients.contender(f"2 GB by {scheme}, direct", script, str(BULK_SIZE)),
        clients.contender("passed through the gateway", script, str(BULK_SIZE), OPEN))
    take_turns(1, contenders[0])
    direct, gateway = take_turns(5, *contenders)
    return Comparison(direct, gateway, at_least=0.7)


def plain_requests(clients: Clients) -> Iterator[Comparison]:
    def load(name: str, options: str = "", flags: tuple[str, ...] = ()) -> Contender:
        script = f"ab -qk -c {CONNECTIONS} -n {PLAIN_REQUESTS} {options} http://{ADDRESS}/small"
        return clients.contender(f"{PLAIN_REQUESTS} requests, {name}", script,
                                 rf"HTML transferred: +{2 * PLAIN_REQUESTS} ", flags)

    gateway, direct, *proxies = take_turns(
        3, load("through the gateway", flags=OPEN), load("direct"),
        *(load(f"through {name}", f"-X 127.0.0.1:{PROXY_PORTS[name]}")
          for name in ("squid", "tinyproxy")))
    yield Comparison(direct, gateway)
    for proxy in proxies:
        yield Comparison(proxy, gateway, at_least=1)


def decrypted_requests(clients: Clients) -> Comparison:
    script = (f"{CURL} -Z --parallel-max {CONNECTIONS} {{}}"
              f" 'https://{ADDRESS}/small/[1-{DECRYPTED_REQUESTS}]'")
    proxy = (f"-x 127.0.0.1:{PROXY_PORTS['mitmproxy']}"
             f" --cacert {clients.lab.directory}/mitmproxy/mitmproxy-ca-cert.pem")
    # curl reads its authorities for each connection, so neither side gets the whole bundle.
    own = "--cacert $NODE_EXTRA_CA_CERTS"
    expected = f"^(ok){{{DECRYPTED_REQUESTS}}}$"
    mitmproxy, gateway = take_turns(
        3, clients.contender(f"{DECRYPTED_REQUESTS} requests, decrypted by mitmproxy",
                             script.format(proxy), expected),
        clients.contender("decrypted by the gateway, with a secret put in and scrubbed",
                          script.format(own), expected, DECRYPTING))
    return Comparison(mitmproxy, gateway, at_least=5)


def slow_reader(clients: Clients) -> Amount:
    script = (f"{CURL} --limit-rate 100M -o /dev/null -w %{{size_download}}"
              f" https://{ADDRESS}{clients.lab.add_file(SLOW_SIZE)}")
    task = clients.lab.start(*clients.task(DECRYPTING), "sh", "-ec", script, cwd=clients.repository)
    peak = 0
    while task.poll() is None:
        with contextlib.suppress(OSError):
            for child in Path(f"/proc/{task.pid}/task/{task.pid}/children").read_text().split():
                found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{child}/status").read_text())
                if found and b"__gateway" in Path(f"/proc/{child}/cmdline").read_bytes():
                    peak = max(peak, int(found[1]) * 1024)
        time.sleep(0.1)
    if not peak or not task.stdout or task.stdout.read() != b"%d" % SLOW_SIZE:
        sys.exit("bench: the slow download did not finish")
    return Amount("the gateway's peak, decrypting 5 GB for a reader held to 100 MiB/s",
                  peak / 1e6, "MB", 30)


def run(bench: Bench) -> Iterator[Comparison | Amount]:
    with network_fixture(bench) as lab:
        bench.environment.update(SSL_CERT_FILE=str(lab.certificate), TOKEN="made-up-0123456789",
                                 CURL_CA_BUNDLE=str(lab.certificate))
        clients = Clients(lab)
        yield bulk(clients, "https")
        yield bulk(clients, "http")
        yield from plain_requests(clients)
        yield decrypted_requests(clients)
        yield slow_reader(clients)
