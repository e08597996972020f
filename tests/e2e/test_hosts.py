"""Odd hosts and containers, each staged in namespaces of the test's own."""

import json
import os
import re
import shlex

import pytest

from harness import PROJECT, ended, write
from test_isolation import unprivileged

TASK = "--check", "test -e new", "--", "sh", "-ec"
AS_A_USER = "--uid", "1234", "--gid", "1234"
AS_ROOT = "--uid", "0", "--gid", "0"
IDENTITIES = pytest.mark.parametrize(
    "identity", [AS_A_USER, (*AS_ROOT, "--cap-add", "CAP_SETFCAP"), (*AS_ROOT, "--cap-add", "ALL")],
    ids=["user", "root", "privileged-root"])


def container(user, *options, system=("bin", "lib", "lib64")):
    """A command prefix for a container with its own root, processes and network."""
    links = [word for name in system for word in ("--symlink", f"usr/{name}", f"/{name}")]
    return [*unprivileged(user), "bwrap", "--unshare-all", "--die-with-parent",
            "--ro-bind", "/usr", "/usr", *links, "--dev", "/dev", "--tmpfs", "/tmp",
            "--proc", "/proc", "--dir", "/etc", "--bind", user.path, user.path,
            "--ro-bind", user.executable, user.executable, *options]


def run_in(repo, prefix, script="touch new", *flags):
    return repo.call(*prefix, repo.user.executable, "run", "--json", *flags, *TASK, script,
                     status=None)


def deliver_in(repo, prefix, script="touch new", *flags):
    task = ended(run_in(repo, prefix, script, *flags))
    assert task["state"] == "accepted", task["reason"]


@IDENTITIES
def test_a_task_runs_in_a_container(user, repo, identity):
    prefix = container(user, *identity)
    deliver_in(repo, prefix, '[ "$(id -u)" != 0 ]; pgrep bwrap || touch new')
    assert json.loads(repo.call(*prefix, user.executable, "doctor", "--json").stdout)["ok"]


def test_a_containers_root_is_told_which_capability_it_lacks(user, repo):
    task = ended(run_in(repo, container(user, *AS_ROOT)))
    assert task["state"] == "error" and "CAP_SETFCAP" in task["reason"]["hint"]


def test_the_hosts_root_is_known_under_any_number_of_names(user, repo):
    renamed = "unshare --map-user=7 --map-group=7 unshare --map-user=8 --map-group=8".split()
    assert ended(run_in(repo, renamed))["state"] == ("accepted" if os.getuid() else "error")


@IDENTITIES
def test_a_covered_proc_is_named_and_never_reused(user, repo, identity):
    prefix = container(user, *identity, "--tmpfs", "/proc/tty")
    task = ended(run_in(repo, prefix))
    assert task.verdict == ("error", "sandbox.proc") and task["exit_code"] is None
    assert "systempaths=unconfined" in task["reason"]["hint"]
    assert "systempaths=unconfined" in repo.call(*prefix, user.executable, "doctor",
                                                 status=1).stdout


@pytest.mark.parametrize("restricts", ["0", "1"])
def test_apparmor_is_named_only_where_it_restricts_user_namespaces(user, repo, restricts):
    settings = write(user / "kernel/apparmor_restrict_unprivileged_userns", restricts + "\n").parent
    # Whoever has no id in a namespace is refused a new one, with the error that AppArmor gives.
    prefix = container(user, *AS_A_USER, "--ro-bind", settings, "/proc/sys/kernel",
                       "unshare", "--user")
    task = ended(run_in(repo, prefix))
    assert task["state"] == "error" and task["exit_code"] is None
    assert ("AppArmor" in task["reason"]["hint"]) == (restricts == "1")
    assert ("profile that grants `userns`" in task["reason"]["hint"]) == (restricts == "1")


def test_the_apparmor_profile_is_for_this_program_alone_and_the_docs_lead_to_it():
    profile = (PROJECT / "packaging/apparmor/mayfly").read_text()
    assert re.findall(r"(?m)^profile \w+ (\S+)", profile) == ["/usr/{,local/}bin/mayfly"]
    assert "\n  userns,\n" in profile
    assert "packaging/apparmor/mayfly" in (PROJECT / "docs/how-to/troubleshooting.md").read_text()


@pytest.mark.parametrize("target", ["/run/resolve/stub", "/run/absent"])
def test_resolv_conf_is_a_chain_of_links(user, repo, target):
    prefix = container(user, *AS_A_USER,
                       "--ro-bind", write(user / "stub", "nameserver 127.0.0.53\n"),
                       "/run/resolve/stub", "--symlink", target, "/etc/static/resolv.conf",
                       "--symlink", "static/resolv.conf", "/etc/resolv.conf")
    deliver_in(repo, prefix)
    deliver_in(repo, prefix, "getent hosts api.test > new", "--allow", "api.test")


def test_tools_in_the_nix_store_and_no_lib(user, repo):
    write(user / "nix/store/abc-tool/bin/tool", "#!/bin/sh\necho 1.2.3\n", 0o755)
    (user / "nix/store/def-profile/bin").mkdir(parents=True)
    (user / "nix/store/def-profile/bin/tool").symlink_to("/nix/store/abc-tool/bin/tool")
    (user.home / ".nix-profile").symlink_to("/nix/store/def-profile")
    user.env["PATH"] += f":{user.home}/.nix-profile/bin"
    # Debian's programs name their loader by a path outside /usr, which has to stay.
    loader = re.search(r"(?m)^\s*(/\S*/ld-\S+)", repo.sh("ldd /bin/sh"))[1]
    prefix = container(user, *AS_A_USER, "--ro-bind", user / "nix", "/nix",
                       "--ro-bind", loader, loader, system=["bin"])
    deliver_in(repo, prefix, '[ "$(tool)" = 1.2.3 ]; test ! -e /lib/systemd; touch new')


def test_ssh_reads_its_config_although_roots_files_seem_to_be_nobodys(user, repo):
    config = write(user / "ssh_config", "Include /etc/ssh/ssh_config.d/*.conf\nPort 2222\n")
    prefix = container(user, *AS_A_USER, "--ro-bind", config, "/etc/ssh/ssh_config",
                       "--ro-bind", "/etc/ssh/ssh_config", "/etc/ssh/ssh_config.d/roots.conf")
    deliver_in(repo, prefix, "ssh -G api.test | grep -x 'port 2222' > new")


def test_start_up_never_looks_into_an_ignored_folder(user, repo):
    """So it takes as long with 300,000 files there as with none."""
    write(repo / "build/ignored-folder/file", "")
    spec = user.spec(f"workspace.hide = {[f'**/*.key{number}' for number in range(15)]}")

    def looks(*command):
        repo.call("strace", "-fy", "-o", user / "trace", "-e", "trace=%file,getdents64", *command)
        return [line for line in (user / "trace").read_text().splitlines()
                if f"{repo.path}/build" in line or "ignored-folder" in line]

    assert looks("sh", "-c", f"find {shlex.quote(str(repo.path))}")
    assert looks(user.executable, "run", *spec, "--", "true") == []
