"""The other sandboxes that Mayfly is timed against."""

import json
import shutil
from pathlib import Path

from benchmarks.measure import Contender
from benchmarks.scratch import PROJECT, Bench

INSTALL = [["setup", "peers"], ["install-srt"]]

BUBBLEWRAP = ("bwrap --unshare-all --unshare-user --die-with-parent --ro-bind /usr /usr"
              " --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64"
              " --proc /proc --dev /dev --tmpfs /tmp true").split()


def bubblewrap(bench: Bench) -> Contender:
    return Contender("bubblewrap starting true with all namespaces",
                     lambda: bench.run(bench.directory, *BUBBLEWRAP))


def srt(bench: Bench) -> list[str | Path]:
    """What goes before a command that may write in the current folder, and has no network."""
    settings = bench.directory / "srt.json"
    settings.write_text(json.dumps({
        "network": {"allowedDomains": [], "deniedDomains": []},
        "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []}}))
    return [PROJECT / "build/srt/node_modules/.bin/srt", "--settings", settings]


def podman(bench: Bench) -> Contender:
    """At its quickest: with no image to mount and no network. Its cgroup lies beneath ours."""
    own = bench.directory / "podman"
    command: list[str | Path] = [
        "podman", "--root", own / "root", "--runroot", "/run/podman", "--tmpdir", own / "tmp",
        "--storage-driver", "vfs", "--network-config-dir", own / "networks", "--events-backend",
        "none", "--cgroup-manager", "cgroupfs", "--runtime", "/usr/sbin/runc", "run", "--rm",
        "--network", "none", "--cgroups", "no-conmon", "--cgroup-parent", ".",
        "--ulimit", "nofile=1024:1024", "--ulimit", "nproc=1024:1024",
        "--rootfs", small_root(bench), "/bin/true"]
    return Contender("podman run of true", lambda: bench.run(bench.directory, *command))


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
