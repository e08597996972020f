"""The other sandboxes that Mayfly is timed against."""

import json
import shutil
from pathlib import Path

from benchmarks.measure import Contender
from benchmarks.scratch import Bench

BUBBLEWRAP = ("bwrap --unshare-all --unshare-user --die-with-parent --ro-bind /usr /usr"
              " --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64"
              " --proc /proc --dev /dev --tmpfs /tmp true").split()


def bubblewrap(bench: Bench) -> Contender:
    return Contender("bubblewrap starting true with all namespaces",
                     lambda: bench.run(bench.directory, *BUBBLEWRAP))


def small_root(bench: Bench) -> Path:
    """A container's files: BusyBox, as `true` and `sleep`."""
    programs = bench.directory / "bundle/rootfs/bin"
    programs.mkdir(parents=True)
    shutil.copy("/bin/busybox", programs)
    for name in ("true", "sleep"):
        (programs / name).symlink_to("busybox")
    return programs.parent


def runc_exec(bench: Bench) -> Contender:
    bundle = small_root(bench).parent
    runc = ["/usr/sbin/runc", "--root", str(bench.directory / "runc")]
    name = bench.directory.name
    bench.run(bundle, *runc, "spec")
    config = json.loads((bundle / "config.json").read_text())
    config["process"].update(terminal=False, args=["sleep", "3600"], rlimits=[])
    config["linux"]["cgroupsPath"] = name  # A relative one lies beneath this process's own.
    (bundle / "config.json").write_text(json.dumps(config))
    bench.run(bundle, "sh", "-c", '"$@" >/dev/null 2>&1', "sh", *runc, "run", "--detach", name)
    bench.cleanup.callback(bench.run, bundle, *runc, "delete", "--force", name)
    return Contender("runc exec of true", lambda: bench.run(bundle, *runc, "exec", name, "true"))
