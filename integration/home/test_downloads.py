"""The user's package stores serve the sandbox, which cannot change them."""
import io
import json
import os
import tarfile

import pytest

from files.support import SECRET, output, policy
from harness import need, wait_for

copy_on_write = pytest.mark.only(view="private", reason="overlays need the private view")


def write_package(box, name):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for file, text in {"package.json": json.dumps({"name": name, "version": "1.0.0"}), "index.js": "//"}.items():
            entry = tarfile.TarInfo(f"package/{file}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    box.write(f"{name}.tgz", packed.getvalue())


@copy_on_write
@pytest.mark.parametrize("store", [".npm/_cacache", ".cargo/registry", "go/pkg/mod", ".m2/repository", ".cache/uv",
                                   ".cache/pip", ".gradle/caches/modules-2", ".nuget/packages", ".cache/ms-playwright"])
def test_changes_last_inside_and_stay_inside(box, store):
    files = [box.write(box.home / store / "a" / name, "user ") for name in "12"]
    assert output(box.run(f"cd ~/{store}/a; cat 1; echo own > 1; rm 2; touch 3")) == "user "
    assert output(box.run(f"cd ~/{store}/a; cat 1; ls")) == "own\n1\n3\n"
    assert [file.read_text() for file in files] == ["user "] * 2 and len(os.listdir(files[0].parent)) == 2


@copy_on_write
def test_logs_logins_and_builds_are_left_out(box):
    for name in (".npm/_logs/a", ".cache/pip/wheels/a", ".cache/uv/sdists-v9/a", ".cache/go-build/a",
                 ".cache/ms-playwright/mcp-chrome/Cookies", ".cargo/credentials.toml", ".gradle/caches/8.0/a"):
        box.write(box.home / name, SECRET)
    assert box.run(f"grep -Rs {SECRET} ~").stdout == ""


@copy_on_write
def test_a_store_that_a_setting_or_a_link_has_moved(box):
    box.write(box.outside / "npm/_cacache/a", "npm ")
    box.write(box.home / ".npmrc", f"cache={box.outside}/npm")
    box.write(box.outside / "cargo/registry/a", "cargo ")
    box.write(box.outside / "cargo/bin/tool", "#!/bin/sh\necho tool", 0o755)
    (box.home / ".cargo").symlink_to(box.outside / "cargo")
    result = box.run("cat ~/.npm/_cacache/a ~/.cargo/registry/a ~/.npmrc; tool",
                     env={"PATH": f"{box.home}/.cargo/bin:{box.env['PATH']}"})
    assert output(result) == "npm cargo tool\n"


@copy_on_write
def test_two_runs_can_write_at_once(box):
    box.write(box.home / ".m2/repository/a", "user ")
    first = box.spawn([box.binary, "run", "--", "sh", "-c", "touch started; until [ -e go ]; do sleep 0.02; done; "
                       "cd ~/.m2/repository; echo first >> a; cat a"])
    wait_for((box.ws / "started").exists)
    output(box.run("touch ~/.m2/repository/b go"))
    assert output(box.finish(first)) == "user first\n"


def test_a_store_that_the_policy_makes_writable_is_the_users(box):
    store = box.write(box.home / ".npm/_cacache/a").parent
    output(box.run("touch ~/.npm/_cacache/b", policy(write=["~/.npm"])))
    assert (store / "b").exists()


@pytest.mark.parametrize("installed", ["node_modules/.pnpm/a/index.js",
                                       "services/api/.venv/lib/python3/site-packages/a.py"])
def test_hard_links_do_not_lead_into_a_store(box, installed):
    box.write("services/api/.venv/pyvenv.cfg")
    for name in "12":
        stored = box.write(box.home / ".cache/uv/archive-v0" / name, "stored ", 0o755)
        linked = box.write(installed.replace("/a", f"/a{name}", 1) if "pnpm" in installed else installed + name)
        linked.unlink()
        os.link(stored, linked)
        assert output(box.run(f"echo changed >> {linked}; test -x {linked} && cat {linked}")) == "stored changed\n"
        assert stored.read_text() == "stored "


@copy_on_write
def test_the_user_and_the_sandbox_take_turns_with_pnpm(box):
    need("node")
    box.install_from_npm("pnpm")
    box.env["npm_config_update_notifier"] = "false"
    box.write("package.json", "{}")
    for name in ("one", "two", "three"):
        write_package(box, name)
    output(box.bare("pnpm add --offline ./one.tgz"))
    output(box.run("echo CHANGED >> node_modules/one/index.js; pnpm add --offline ./two.tgz"))
    assert box.bare("grep -rl CHANGED ~/.local/share/pnpm").stdout == ""
    output(box.bare("pnpm add --offline ./three.tgz && node -e 'require(\"two\"); require(\"three\")'"))
