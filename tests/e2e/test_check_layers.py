"""scripts/check-layers can fail."""

import pytest

from harness import PROJECT, write


@pytest.mark.parametrize("file, include, allowed", [
    ("task/supervisor/run.cpp", '"os/fd.h"', True),
    ("task/supervisor/run.cpp", '"task/supervisor/run.h"', True),
    ("os/fd.h", "<sys/stat.h>", True),
    ("os/fd.h", '"model/spec/spec.h"', False),
    ("os/fd.h", "<model/spec/spec.h>", False),
    ("store/tasks.cpp", '"sandbox/init.h"', False),
    ("os/fd.cpp", '"os/../cli/main.h"', False),
    ("os/fd.cpp", '"fd.h"', False),
    ("drill/fixture.cpp", '"task/admission/host.h"', True),
    ("task/commands/doctor.cpp", '"drill/drill.h"', False),
    ("unlisted/new.cpp", "<string>", False),
    ("task/phases/setup.cpp", '"task/state/task.h"', True),
    ("task/state/task.cpp", '"task/phases/setup.h"', False),
    ("task/state/task.cpp", "<task/phases/setup.h>", False),
    ("task/rpc/deep/client.cpp", '"task/admission/host.h"', True),
    ("task/admission/deep/host.cpp", '"task/rpc/client.h"', False),
    ("task/state/new.cpp", "<string>", True),
    ("task/unlisted/new.cpp", "<string>", False),
    ("task/new.cpp", "<string>", False),
    ("gateway/http/client.cpp", '"gateway/tls/stream.h"', True),
    ("gateway/tls/stream.cpp", '"gateway/http/client.h"', True),
    ("gateway/tls/stream.cpp", '"task/state/task.h"', False),
])
def test_includes(user, file, include, allowed):
    write(user / "src" / file, f"#include {include}\n")
    result = user.call(PROJECT / "scripts/check-layers", "src", status=0 if allowed else 1)
    assert (file in result.stderr) != allowed


def cycles(user, includes):
    """The cycles that are reported among files of src/os, given the headers that each includes."""
    for file, headers in includes.items():
        write(user / "src/os" / file, "".join(f'#include "os/{name}.h"\n' for name in headers))
    result = user.call(PROJECT / "scripts/check-layers", "src", status=None)
    found = [line.split(": ")[1].replace("os/", "")
             for line in result.stderr.splitlines() if line.startswith("include cycle")]
    assert result.returncode == (1 if found else 0), result.stderr
    return found


@pytest.mark.parametrize("includes, closing, cycle", [
    ({"a.h": ["b"], "b.h": []}, {"b.h": ["a"]}, "a -> b -> a"),
    ({"a.h": [], "b.h": [], "a.cpp": ["a", "b"]}, {"b.cpp": ["b", "a"]}, "a -> b -> a"),
    ({"a.h": ["b", "c"], "b.h": ["c"], "c.h": []}, {"c.cpp": ["a"]}, "a -> c -> a"),
    ({"x/a.h": ["y/a"], "y/a.h": []}, {"y/a.cpp": ["x/a"]}, "x/a -> y/a -> x/a"),
])
def test_a_cycle_between_units_is_refused(user, includes, closing, cycle):
    assert cycles(user, includes) == []
    assert cycles(user, closing) == [cycle]


def test_each_group_is_reported_once_by_its_shortest_cycle(user):
    includes = {"a.h": "b", "b.h": "c", "c.h": "abd", "d.h": "e", "e.h": "f", "f.h": "d"}
    assert cycles(user, includes) == ["b -> c -> b", "d -> e -> f -> d"]
