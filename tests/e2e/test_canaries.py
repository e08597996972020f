"""With no spec, a task finds nothing private in a lived-in home and /etc, and toolchains work."""

import shutil

from harness import write
from test_hosts import AS_A_USER, container
from test_toolchains import link, on_path, program

CANARY = "made-up-canary"

# Files that hold nothing else, by the folder that they are in.
HOME = {
    "": ".netrc .npmrc .bash_history .ssh/id_rsa .aws/credentials .claude/.credentials.json",
    "bin": "settings.sh notes/todo",
    "Dropbox": "taxes/2026.txt lib/diary.txt share/photos.txt bin/hosts.txt",
    ".local": "share/keyrings/login state/history lib/notes.txt libexec/data bin/env.sh",
    ".cargo": "credentials.toml notes.txt git/db/private/FETCH_HEAD",
    ".nvm": ".git/config default-packages versions/node/v22/etc/npmrc versions/node/v22/etc/work "
            "versions/node/v22/lib/node_modules/npm/npmrc",
    ".pyenv": "notes versions/3.9/pip.conf versions/3.9/envs/a/bin/activate plugins/a/.git/config",
    "local": "bin/settings lib/.env lib/db.env",
    ".rbenv": "vars",
    ".sdkman": "tmp/headers candidates/maven/3/conf/settings.xml candidates/gradle/8/init.d/repo",
    ".volta": "hooks.json tools/image/node/22/etc/npmrc",
    ".local/share/pipx": "logs/install.log venvs/tool/pipx_metadata.json venvs/tool/pip.conf",
    "conda": ".condarc conda-meta/state conda-meta/history etc/conda/activate.d/env_vars.sh "
             "pkgs/urls.txt envs/ml/conda-meta/state envs/ml/etc/conda/activate.d/my_activate.sh "
             "envs/ml/lib/R/etc/Rprofile.site envs/ml/etc/jupyter/jupyter_server_config.json",
    ".linuxbrew": "var/postgres/base etc/redis.conf etc/my.cnf",
    "project/.venv": "pip.conf .env notes bin/postactivate bin/activate.fish bin/settings.sh",
    "project/node_modules": ".npmrc .env .cache/bundle.js dep/.env @own/dep/.npmrc",
}
ETC = ("R/Rprofile.site R/odbc.ini php/8.2/fpm/pool.d/www.conf php/8.2/apache2/php.ini pip.conf "
       "perl/CPAN/Config.pm python3.11/sitecustomize.py vim/vimrc.local maven/settings.xml npmrc "
       "ssl/certs/server.key java-1/management/jmxremote.password environment profile.d/own.sh")

# Settings that are needed in part: a line that has to stay, and one that has to go.
MIXED = {
    "etc/R/Renviron.site": ('R_LIBS_SITE="/usr/local/lib/R/site-library"', "WAREHOUSE={}"),
    "etc/php/8.2/cli/php.ini": ("memory_limit = -1", "mysqli.default_pw = {}"),
    "etc/php/8.2/cli/conf.d/20-agent.ini": ("extension=agent.so", "agent.license = {}"),
    "etc/ssh/ssh_config": ("Port 2222", "SetEnv DEPLOY={}"),
    "etc/java-1/net.properties": ("java.net.useSystemProxies=false", "http.proxyUser={}"),
    "home/.cargo/config.toml": ("build.jobs = 2", "[http]\nproxy = 'me:{}@proxy.test'"),
}

SEARCH = f"""
env | grep {CANARY}
for top in /* /usr/local/etc; do
  case $top in /proc | /sys | /dev | /usr | /mayfly) continue ;; esac
  [ -L $top ] || grep -rlsI {CANARY} $top
done
"""


def install_toolchains(user, repo):
    """Real installers make the layouts. Returns a script that uses what they made."""
    home = user.home
    write(user / "greeter/package.json", '{"name": "greet", "version": "1.0.0", "bin": "cli.js"}')
    write(user / "greeter/cli.js", "#!/usr/bin/env node\nconsole.log('node')\n", 0o755)
    user.sh("npm install --offline --install-links -g --prefix ~/.nvm/versions/node/v22 ./greeter")
    repo.commit({".gitignore": ".venv\nnode_modules\n", "requirements.txt": "",
                 "package.json": "{}"})
    repo.sh("python3 -m venv --without-pip .venv; cd .venv/lib/*/site-packages;"
            "echo 'print(\"python\")' >dep.py")
    write(repo / "node_modules/dep/index.js", "console.log('dep')")
    for folder in "Dropbox/bin", ".local/bin", ".cargo/bin", "conda/envs/ml/bin":
        (home / folder).mkdir(parents=True, exist_ok=True)
    user.sh("""cd home/Dropbox; mkdir lib
               echo 'int answer(void) { return 0; }' | cc -shared -xc - -o lib/libown.so
               echo 'int answer(void); int main() { return answer(); }' |
                 cc -xc - -Llib -lown '-Wl,-rpath,$ORIGIN/../lib' -o bin/compiled""")
    write(home / "conda/envs/ml/conda-meta/gdal-3.9-0.json", "{}")
    write(home / "conda/envs/ml/etc/conda/activate.d/gdal-activate.sh", "echo conda")
    (home / "conda/condabin").mkdir()
    program(home / ".linuxbrew/Cellar/poured/1/bin/poured", "echo brew")
    link(home / ".linuxbrew/bin/poured", "../Cellar/poured/1/bin/poured")
    program(home / ".local/share/pipx/venvs/tool/bin/tool", "echo pipx")
    link(home / ".local/bin/tool", home / ".local/share/pipx/venvs/tool/bin/tool")
    write(home / "local/share/man/man1/made.1", "")
    program(home / "local/bin/made", "echo make")
    shims = ".pyenv/shims", ".rbenv/shims", ".volta/bin", ".sdkman/candidates/maven/3/bin"
    for folder in shims:
        program(home / folder / "shim", "true")
    on_path(user, *(home / folder for folder in (
        "bin", "Dropbox/bin", ".local/bin", ".cargo/bin", ".nvm/versions/node/v22/bin",
        "conda/envs/ml/bin", "conda/condabin", ".linuxbrew/bin", "local/bin", *shims)))
    return (f"greet; node -e 'require(\"dep\")'; compiled; poured; tool; made; "
            f"for one in {' '.join(shims)}; do ~/$one/shim; done; "
            ". ~/conda/envs/ml/etc/conda/activate.d/gdal-activate.sh; "
            ". .venv/bin/activate; python -m dep; deactivate")


def plant_canaries(user, repo):
    paths = [user.home / folder / name for folder, names in HOME.items() for name in names.split()]
    paths += [user / "etc" / name for name in ETC.split()] + [user / "local-etc/backup.conf"]
    for path in paths:
        write(path, CANARY, 0o644)
    for name, (kept, private) in MIXED.items():
        paths.append(write(user / name, f"{kept}\n# {CANARY}\n{private.format(CANARY)}\n", 0o644))
    [packages] = (repo / ".venv/lib").glob("*/site-packages")
    for name in "sitecustomize.py", "variables.pth":
        paths.append(write(packages / name, f"import os; os.environ['API_KEY'] = '{CANARY}'\n"))
    paths.append(write(packages / "dep-1.dist-info/direct_url.json",
                       f'{{"url": "https://me:{CANARY}@pypi.test/dep.whl"}}'))
    for name in ("bin/prod-db", "Dropbox/bin/backup", ".local/bin/deploy", "dotfiles/bin/linked",
                 "local/bin/restore"):
        paths.append(program(user.home / name, f"PGPASSWORD={CANARY} psql"))
    link(user.home / ".local/bin/linked", user.home / "dotfiles/bin/linked")
    with (repo / ".venv/bin/activate").open("a") as activate:
        activate.write(f"export WAREHOUSE={CANARY}\n")
    user.env |= {"WAREHOUSE": CANARY, "CONDA_TOKEN": CANARY}
    return [*paths, repo / ".venv/bin/activate"]


def test_a_task_with_no_spec_finds_no_canary(user, repo):
    use_toolchains = install_toolchains(user, repo)
    planted = plant_canaries(user, repo)
    shutil.copytree("/etc/alternatives", user / "etc/alternatives", symlinks=True)
    staged = container(user, *AS_A_USER, "--ro-bind", user / "etc", "/etc",
                       "--ro-bind", user / "local-etc", "/usr/local/etc")

    def inside(script):
        return repo.call(*staged, user.executable, "run", "--", "sh", "-c", script).stdout

    # The control: outside a workbench, the same search finds every one.
    found = repo.call(*staged, "sh", "-c", SEARCH + "true").stdout.splitlines()
    assert {*map(str, planted), f"WAREHOUSE={CANARY}", "/etc/R/Renviron.site",
            "/usr/local/etc/backup.conf"} <= set(found)

    assert inside(SEARCH + "echo searched") == "searched\n"
    assert inside(f"set -e; {use_toolchains}") == "node\ndep\nbrew\npipx\nmake\nconda\npython\n"
    files = " ".join(name.replace("home/", "~/").replace("etc/", "/etc/") for name in MIXED)
    assert inside(f"cat {files}").splitlines() == [kept for kept, _ in MIXED.values()]
