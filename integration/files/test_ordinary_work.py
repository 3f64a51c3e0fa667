"""Real tools give the same results with and without execgate."""
import os
import shutil
import subprocess
import zipfile

import pytest

from containers import stock_container
from files.support import SECRET, both_ways, output, policy, policy_hiding
from harness import need, wait_for

GIT_DATES = {"GIT_AUTHOR_DATE": "2020-01-01T00:00:00Z", "GIT_COMMITTER_DATE": "2020-01-01T00:00:00Z"}


@pytest.fixture(autouse=True)
def git_identity(box):
    box.write(box.home / ".gitconfig",
              "[user]\nname = Test User\nemail = user@example.com\n[init]\ndefaultBranch = main\n")


def same_as_bare(box, script, rules=None, env=None):
    """Runs in the sandbox first, so that it finds no cache. Both runs start from the same workspace."""
    subprocess.run(["cp", "-a", box.ws, box.root / "fresh"], check=True)
    before = set(os.listdir(box.home))
    confined = box.run("set -e\n" + script, rules, env=env)
    assert set(os.listdir(box.home)) == before
    shutil.rmtree(box.ws)
    (box.root / "fresh").rename(box.ws)
    bare = box.bare("set -e\n" + script, env=env)
    assert (output(confined), confined.stderr) == (output(bare), bare.stderr)
    return confined.stdout


@both_ways
def test_git(box, hidden):
    log = same_as_bare(box, """
        for name in library app; do git init -q $name; (cd $name; echo 1 > a; git add .; git commit -qm first); done
        cd app; git checkout -qb topic; echo 2 > b; git add .; git commit -qm second
        git checkout -q main; git -c protocol.file.allow=always submodule -q add ../library; git commit -qm third
        git worktree add -q ../tree topic; cd ../tree; git rebase -q main; git gc -q; git status --short
        git log --format='%H %an %s'""", policy_hiding(box, hidden), GIT_DATES)
    assert log.count("Test User") == 3


def test_git_knows_the_user_but_no_login(box):
    box.write(box.home / ".gitconfig", f"""[include]\npath = ~/.git-identity\n[core]\nexcludesFile = ~/.ignored
        [github]\ntoken = {SECRET}\n[url "https://me:{SECRET}@example.com/"]\ninsteadOf = https://example.com/
        [includeIf "gitdir:{box.ws}/"]\npath = .git-work""")
    box.write(box.home / ".git-identity", f'[user]\nname = "Test User" # me\n[http]\nextraHeader = {SECRET}')
    box.write(box.home / ".git-work", "[user]\nemail = work@example.com")
    box.write(box.home / ".ignored", "*.log")
    result = box.run("git init -qb main; touch a.log; git status --short; git config user.name; git config user.email; "
                     "git config --list | grep canary; grep -rs canary ~/.git* $GIT_CONFIG_GLOBAL")
    assert (result.stdout, result.stderr) == ("Test User\nwork@example.com\n", "")


def test_a_linked_worktree_reaches_its_repository_and_a_forged_one_does_not(box):
    main = box.outside / "main"
    output(box.bare(f"git init -q {main}; cd {main}; git commit -qm first --allow-empty; git worktree add -q {box.ws}"))
    box.write(main / "private", SECRET)
    result = box.run(f"touch a; git add a; git commit -qm second; git log --format=%s; cat {main}/private")
    assert result.stdout == "second\nfirst\n"
    forged = box.write(box.outside / "forged/.git", (box.ws / ".git").read_text()).parent
    assert box.run(f"cat {main}/.git/HEAD", cwd=forged).stdout == ""


def test_the_workspace_gets_no_extra_file(box):
    output(box.bare("git init -q"))
    scratch = box.write(box.outside / "tmp/a").parent
    process = box.start("git status --porcelain; git add .; echo ready; exec cat", stdin=subprocess.PIPE,
                        env={"TMPDIR": str(scratch)})
    assert process.stdout.readline() == "ready\n" and os.listdir(box.ws) == [".git"]
    process.kill()
    wait_for(lambda: process.poll() is not None)
    assert os.listdir(box.ws) == [".git"] and output(box.bare("git status --porcelain")) == ""


def test_npm_install(box):
    need("npm")
    box.write("package/package.json", '{"name": "greet", "version": "1.0.0", "bin": "greet.js"}')
    box.write("package/greet.js", '#!/usr/bin/env node\nconsole.log("hello")')
    box.write("app/package.json", '{"name": "app"}')
    assert same_as_bare(box, """tar czf greet.tgz package; cd app
        npm install --offline --no-audit --no-fund --no-update-notifier --loglevel=warn ../greet.tgz > /dev/null
        node_modules/.bin/greet""") == "hello\n"


def test_pip_install(box):
    if box.bare(["python3", "-c", "import ensurepip"]).returncode != 0:
        pytest.skip("python3-venv is not installed")
    with zipfile.ZipFile(box.ws / "greet-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("greet.py", "print('hello')")
        wheel.writestr("greet-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n")
        wheel.writestr("greet-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("greet-1.0.dist-info/RECORD", "")
    assert same_as_bare(box, """python3 -m venv --without-pip env
        env/bin/python $(ls /usr/share/python-wheels/pip-*.whl)/pip install -q --no-index *.whl
        env/bin/python -m greet""") == "hello\n"


def test_go_build(box):
    need("go")
    box.write("go.mod", "module greet\n")
    box.write("main.go", 'package main\nfunc main() { println("hello") }\n')
    assert box.run("go build && ./greet", env={"GOCACHE": str(box.home / "cache")}).stderr == "hello\n"


@both_ways
def test_cmake_gdb_and_strace(box, hidden):
    need("cmake", "make", "cc", "gdb", "strace")
    box.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(small C)\nadd_executable(small small.c)")
    box.write("small.c", '#include <stdio.h>\nint value = 1;\nint main(void) { printf("value %d\\n", value); }')
    result = same_as_bare(box, """cmake -B build -DCMAKE_BUILD_TYPE=Debug > /dev/null; cmake --build build
        gdb -q -batch -ex 'break main' -ex run -ex 'set variable value = 7' -ex continue build/small | grep -v process
        strace -e trace=write build/small""", policy_hiding(box, hidden))
    assert "value 7" in result


def test_tools_in_the_home_folder_run_and_logins_beside_them_stay_closed(box):
    def tool(path, data):
        box.write(box.home / data, f"{os.path.basename(path)} ")
        return box.write(box.home / path, f"#!/bin/sh\ncat ~/{data}", 0o755)

    tool(".nvm/versions/node/v22/bin/node-tool", ".nvm/versions/node/v22/lib/node_modules/data")
    tool(".pyenv/shims/python-tool", ".pyenv/versions/3.12/data")
    tool(".cargo/bin/rust-tool", ".rustup/toolchains/stable/data")
    tool("envs/work/bin/venv-tool", "envs/work/lib/data")
    linked = tool(".local/share/pipx/venvs/a/bin/linked-tool", ".local/share/pipx/venvs/a/lib/data")
    box.write(box.home / ".local/bin/other")
    (box.home / ".local/bin/linked-tool").symlink_to(linked)
    root = tool("elsewhere/agent/bin/agent", "elsewhere/agent/share/data")
    logins = [box.write(box.home / name, SECRET) for name in (
        ".cargo/credentials.toml", ".npmrc", ".git-credentials", ".ssh/id_ed25519", ".local/share/keyrings/login",
        ".nvm/versions/node/v22/etc/npmrc", "envs/work/.env")]
    folders = [".nvm/versions/node/v22/bin", ".pyenv/shims", ".cargo/bin", "envs/work/bin", ".local/bin", ""]
    env = {"PATH": ":".join([*(f"{box.home}/{folder}" for folder in folders), box.env["PATH"]])}
    result = box.run(f"node-tool; python-tool; rust-tool; venv-tool; linked-tool; cat {' '.join(map(str, logins))}",
                     env=env)
    assert result.stdout == "node-tool python-tool rust-tool venv-tool linked-tool "
    assert output(box.run([root])) == "agent "


def test_packages_install_in_a_stock_container(box):
    need("dpkg-deb", "apt-get")
    for name in ("by-dpkg", "by-apt"):
        box.write(f"{name}/DEBIAN/control",
                  f"Package: {name}\nVersion: 1\nArchitecture: all\nMaintainer: nobody\nDescription: x\n")
        box.write(f"{name}/DEBIAN/postinst", f"#!/bin/sh\necho {name} > /etc/{name}; chown daemon /etc/{name}\n", 0o755)
        box.write(f"{name}/usr/bin/{name}", f"#!/bin/sh\nstat -c %U /etc/{name}\n", 0o755)
    box.write("install.sh", """set -e
        mkdir -p /var/cache/apt/archives/partial /var/log/apt /srv/packages
        dpkg-deb -b by-dpkg; dpkg-deb -b by-apt /srv/packages/by-apt.deb; cd /srv/packages
        { dpkg-deb -f by-apt.deb; echo Filename: by-apt.deb; echo Size: $(stat -c %s by-apt.deb)
          echo SHA256: $(sha256sum < by-apt.deb | cut -c -64); } > Packages
        python3 -m http.server -b 127.0.0.1 8080 2> /dev/null &
        until (: > /dev/tcp/127.0.0.1/8080) 2> /dev/null; do sleep 0.05; done
        rm -rf /etc/apt/sources.list.d/* /etc/apt/apt.conf.d/*
        echo 'deb [trusted=yes] http://127.0.0.1:8080 ./' > /etc/apt/sources.list
        dpkg -i $OLDPWD/by-dpkg.deb; apt-get update; apt-get install -y by-apt; by-dpkg; by-apt""")
    argv = box.run_argv(["bash", "install.sh"], policy(write=["/"]))
    result = box.finish(stock_container(box, argv, writable_system=True))
    assert output(result).split()[-2:] == ["daemon", "daemon"] and "execgate:" not in result.stderr


def test_tmp_is_writable_only_where_it_is_the_sandboxs_own(box):
    script = 'f=$(mktemp -p /tmp) && rm $f && echo written'
    assert output(box.finish(stock_container(box, box.run_argv(script), user=box.user))) == "written\n"
    assert box.run(script).stdout == ("" if box.setting == "shared" else "written\n")
