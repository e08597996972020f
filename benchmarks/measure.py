"""Timing contenders in turn, and comparing their medians."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Contender:
    name: str
    action: Callable[[], object]
    prepare: Callable[[], object] = lambda: None  # Runs before each action, untimed.
    repeats: int = 1  # In each round; more for one that is far quicker than its peers.


@dataclass(frozen=True)
class Timing:
    name: str
    seconds: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    def describe(self) -> str:
        low, high = min(self.seconds) * 1000, max(self.seconds) * 1000
        return (f"{self.median * 1000:10.1f} ms  {self.name}"
                f" ({len(self.seconds)} runs, {low:.1f} to {high:.1f})")


def take_turns(rounds: int, *contenders: Contender) -> list[Timing]:
    timings = [Timing(contender.name, []) for contender in contenders]
    for _ in range(rounds):
        for contender, timing in zip(contenders, timings):
            for _ in range(contender.repeats):
                contender.prepare()
                started = time.perf_counter()
                contender.action()
                timing.seconds.append(time.perf_counter() - started)
    return timings


@dataclass(frozen=True)
class Comparison:
    """How many times as long `first` takes as `second`, with the bounds set for that, if any."""

    first: Timing
    second: Timing
    at_most: float | None = None
    at_least: float | None = None

    @property
    def ratio(self) -> float:
        return self.first.median / self.second.median

    def meets_target(self) -> bool:
        return (self.at_least or 0) <= self.ratio <= (self.at_most or float("inf"))

    def describe(self) -> str:
        verdict = "met" if self.meets_target() else "MISSED"
        bounds = {"at most": self.at_most, "at least": self.at_least}
        targets = [f"  target {kind} {bound:g}x: {verdict}" for kind, bound in bounds.items()
                   if bound]
        return (f"\n{self.first.describe()}\n{self.second.describe()}\n"
                f"{self.ratio:10.2f} x {''.join(targets)}".rstrip())


@dataclass(frozen=True)
class Amount:
    """A figure that is no time."""

    name: str
    value: float
    unit: str = ""
    at_most: float | None = None
    at_least: float | None = None

    def meets_target(self) -> bool:
        return ((self.at_most is None or self.value <= self.at_most)
                and (self.at_least is None or self.value >= self.at_least))

    def describe(self) -> str:
        verdict = "met" if self.meets_target() else "MISSED"
        bounds = {"at most": self.at_most, "at least": self.at_least}
        target = "".join(f"  target {kind} {bound:g}: {verdict}" for kind, bound in bounds.items()
                         if bound is not None)
        return f"\n{self.value:10.2f} {self.unit:<2}  {self.name}{target}"
