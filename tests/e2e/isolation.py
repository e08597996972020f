"""All that the tests know of how gVisor differs from native isolation.

With --isolation=gvisor, every test's user has gVisor as the default. Without it, the tests in
ON_BOTH run twice. Tests are named by patterns of their node ids, without the folder.
"""

import fnmatch

ENFORCEMENT = {"native": {}, "gvisor": {"processes": "polled"}}

ON_BOTH = [
    "test_gvisor.py::test_the_default_isolation_is_the_one_under_test",
]

# These still run on gVisor, and have to fail there. docs/gvisor.md tells users the same.
DIFFERENCES = {
}


def matches(node, pattern):
    return fnmatch.fnmatchcase(node.rpartition("e2e/")[2].replace("[", "(").replace("]", ")"),
                               pattern)


def difference_of(node):
    return next((why for why, patterns in DIFFERENCES.items()
                 if any(matches(node, pattern) for pattern in patterns)), None)


def stack_on_gvisor(process):
    """The top of a task's stack, where its arguments are, from the host process that runs it."""
    shared = [line.split()[0] for line in (process / "maps").read_text().splitlines()
              if "runsc-memory" in line]
    if not shared:
        return b""
    start, end = (int(address, 16) for address in shared[-1].split("-"))
    with open(process / "mem", "rb", buffering=0) as memory:
        memory.seek(max(start, end - 16384))
        return memory.read(min(end - start, 16384))
