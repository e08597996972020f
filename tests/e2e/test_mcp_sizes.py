"""Messages at the size limit, on which a parser that is not linear would take many hours."""

from mcp_session import Session


def test_the_largest_arrays_and_objects_are_answered(repo):
    mcp = Session(repo)
    for filler in ([{}] * 2_000_000, {f"{key:x}": 0 for key in range(650_000)}):
        assert mcp.wait(mcp.send("ping", filler=filler))["result"] == {}
