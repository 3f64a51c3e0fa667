"""The user's libraries and version managers serve the sandbox, which can install beside them."""
import os
import zipfile

import pytest

from files.support import SECRET, output
from harness import need

laptop = pytest.mark.only(setting="laptop", reason="the same variables and grants serve both views")


def test_pip_installs_for_the_user_beside_the_users_own_packages(box):
    site = output(box.bare(["/usr/bin/python3", "-c", "import site; print(site.USER_SITE, end='')"]))
    box.write(f"{site}/mine.py", "print('mine')")
    with zipfile.ZipFile(box.ws / "new-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("new.py", "print('new')")
        wheel.writestr("new-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: new\nVersion: 1")
        wheel.writestr("new-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("new-1.dist-info/RECORD", "")
    result = box.run("/usr/bin/python3 -m pip install -q --user --no-index *.whl;"
                     " /usr/bin/python3 -c 'import mine, new'",
                     env={"PIP_BREAK_SYSTEM_PACKAGES": "1"})
    assert output(result) == "mine\nnew\n" and os.listdir(site) == ["mine.py"]


@laptop
@pytest.mark.parametrize("folder", [pytest.param(None, marks=pytest.mark.slow), ".gem"])
def test_gem_installs_beside_the_users_own_gems(box, folder):
    need("gem")
    box.write(box.home / ".gem/credentials", SECRET)
    box.env.update({"GEM_HOME": str(box.home / folder)} if folder else {})
    for name in ("mine", "new"):
        box.write(f"bin/{name}", f"puts '{name}'", 0o755)
        box.write(f"{name}.gemspec", f"Gem::Specification.new('{name}', '1') {{ |s| s.summary = 'a'; s.authors = ['a'];"
                                     f" s.executables = ['{name}'] }}")
    output(box.bare(f"gem build mine; gem build new; gem install -lN {'' if folder else '--user-install'} mine-1.gem"))
    result = box.run("""gem install -lN --silent new-1.gem; new; ruby -e 'load Gem.bin_path("mine", "mine")'
                        cat ~/.gem/credentials""")
    assert result.stdout == "new\nmine\n", result.stderr


@laptop
def test_rubys_sources_and_mirrors_hold_without_their_logins(box):
    need("bundle")
    box.write(box.home / ".gemrc", "---\n:sources:\n- https://kept.test/\n")
    box.write(box.home / ".bundle/config", f"""---
BUNDLE_MIRROR__HTTPS://GEMS__TEST/: "https://mirror.test"
BUNDLE_MY___GEMS__TEST: "me:{SECRET}"
BUNDLE_HTTP://PLAIN__TEST/: "{SECRET}"
BUNDLE_SHORT__TEST: "canary"
""")
    result = box.run("gem sources; bundle config get mirror.https://gems.test/; cat ~/.bundle/config")
    for text in ("\nhttps://kept.test/\n", '): "https://mirror.test"', "me:proxy-managed"):
        assert text in output(result)
    assert "canary" not in result.stdout and "BUNDLE_SHORT__TEST" in result.stderr


def test_what_a_variable_names_is_there(box):
    box.write(box.home / "jdk/lib/modules")
    box.write(box.home / "jdk/bin/java", "#!/bin/sh\necho java", 0o755)
    box.write(box.home / "my editor/attach.js", "attach\n")
    box.write(box.home / "dots/rg", "--smart-case\n")
    result = box.run(f"$JAVA_HOME/bin/java; cat '{box.home}/my editor/attach.js' $RIPGREP_CONFIG_PATH", env={
        "JAVA_HOME": f"{box.home}/jdk", "NODE_OPTIONS": f'--require "{box.home}/my editor/attach.js"',
        "RIPGREP_CONFIG_PATH": f"{box.home}/dots/rg"})
    assert output(result) == "java\nattach\n--smart-case\n"


def test_nvm_can_switch_to_the_projects_version(box):
    nvm = box.write(box.home / ".config/nvm/nvm.sh", "echo nvm").parent
    box.write(nvm / "versions/node/v18/bin/node", "#!/bin/sh\necho 18", 0o755)
    box.write(nvm / "versions/node/v18/etc/npmrc", SECRET)
    box.write(".nvmrc", "18")
    result = box.run("cd $NVM_DIR/versions/node/v18; . $NVM_DIR/nvm.sh; bin/node; cat etc/npmrc",
                     env={"NVM_DIR": str(nvm)})
    assert result.stdout == "nvm\n18\n"


def test_mise_keeps_its_versions_and_its_trust_in_this_project(box):
    box.write(box.home / ".config/mise/config.toml", f'[tools]\nnode = "20"\n[env]\nAPI_TOKEN = "{SECRET}"')
    links = box.write(box.home / ".local/state/mise/trusted-configs/a").parent
    (links / "this").symlink_to(box.ws)
    (links / "other").symlink_to(box.home / "other-project")
    seen = output(box.run("ls ~/.local/state/mise/trusted-configs; cat ~/.config/mise/config.toml"))
    assert seen.startswith("this\n") and '"20"' in seen and SECRET not in seen


def test_a_command_that_only_wraps_another_finds_it(box):
    box.write(box.home / "apps/node_modules/.bin/real", "#!/bin/sh\necho real; cat ~/keys.sh", 0o755)
    box.write(box.home / "keys.sh", f"# {SECRET}", 0o755)
    wrapper = box.write(box.home / "bin/agent",
                        '#!/bin/bash\n. ~/keys.sh\nexec "$HOME/apps/node_modules/.bin/real"', 0o755)
    assert box.run([wrapper]).stdout == "real\n"


def test_conda_has_its_base_and_its_certificates_and_a_closed_interpreter_is_named(box):
    for top in ("conda", "conda/envs/a"):
        for name in ("bin/python", "conda-meta/history", "ssl/cacert.pem"):
            box.write(box.home / top / name, "#!/bin/echo\n", 0o755)
    box.write(".venv/bin/activate").with_name("python").symlink_to(box.home / "conda/envs/a/bin/python")
    result = box.run("cd ~/conda; cat bin/python ssl/cacert.pem", env={"CONDA_EXE": f"{box.home}/conda/bin/conda"})
    assert result.stdout == "#!/bin/echo\n" * 2
    output(box.bare(result.stderr.split("To allow it: ")[1]))
    assert output(box.run(".venv/bin/python")) == ".venv/bin/python\n"
