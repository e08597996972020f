"""Times Mayfly against its peers. Exits 1 if a target is missed."""

import argparse
import importlib
import os
import pkgutil
import platform
import subprocess
import sys
from pathlib import Path

from benchmarks import sections
from benchmarks.scratch import PROJECT, scratch_bench


def parse_arguments(known: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", default=known,
                        help=f"any of: {', '.join(known)} (default: all)")
    parser.add_argument("--mayfly", type=Path, metavar="PATH",
                        help="the executable to time (default: build the release one)")
    arguments = parser.parse_args()
    for name in set(arguments.sections) - set(known):
        parser.error(f"there is no section '{name}'; choose from: {', '.join(known)}")
    return arguments


def main() -> int:
    arguments = parse_arguments([module.name for module in pkgutil.iter_modules(sections.__path__)])
    subprocess.run([PROJECT / "scripts/setup", "bench"], check=True)
    if not arguments.mayfly:
        subprocess.run([PROJECT / "scripts/build"], check=True, stdout=sys.stderr)
    mayfly = (arguments.mayfly or PROJECT / "build/release/mayfly").resolve()

    print(f"Linux {platform.release()}, {platform.machine()}, {len(os.sched_getaffinity(0))} cores,"
          f" uid {os.getuid()}, load {os.getloadavg()[0]:.1f}")
    all_met = True
    for name in arguments.sections:
        section = importlib.import_module(f"benchmarks.sections.{name}")
        print(f"\n{name}: {section.__doc__}", flush=True)
        with scratch_bench(mayfly) as bench:
            for comparison in section.run(bench):
                print(comparison.describe(), flush=True)
                all_met &= comparison.meets_target()
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
