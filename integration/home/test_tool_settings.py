"""The user's settings for package managers, git and ssh hold inside, without their secrets."""
import pytest

from files.support import SECRET, output, policy
from harness import need, wait_for

FILES = {
    ".npmrc": f"registry=https://kept.test/\r\n//kept.test/:_authToken={SECRET}\r\n; {SECRET}",
    ".yarnrc": f'registry "https://kept.test/"\n"//kept.test/:_authToken" "{SECRET}"',
    ".yarnrc.yml": f"npmRegistryServer: https://kept.test\nnpmAuthIdent: me:{SECRET}",
    ".config/pip/pip.conf": f"[global]\nindex-url = http://me:{SECRET}@kept.test/simple",
    ".config/uv/uv.toml": f'[[index]]\nurl = "https://{SECRET}@kept.test/simple"',
    ".cargo/config.toml": f'[registries.a]\nindex = "sparse+https://kept.test/"\ntoken = "{SECRET}"',
    ".config/go/env": f"GOPRIVATE=kept.test\nGOPROXY=https://me:{SECRET}@a.test,direct",
    ".m2/settings.xml": f"<settings><id>kept.test</id><password>{SECRET}</password></settings>",
    ".gradle/gradle.properties": f"repoUrl=https://kept.test\nrepoPassword={SECRET}",
    ".nuget/NuGet/NuGet.Config": f'<c><add key="a" value="kept.test"/><add key="Password" value="{SECRET}"/></c>',
    ".config/gh/config.yml": f"browser: kept.test\noauth_token: {SECRET}",
}


def test_each_file_comes_without_its_secrets_which_are_named_once(box):
    for name, text in FILES.items():
        box.write(box.home / name, text, 0o600)
    first, second = (box.run(f"cd; cat {' '.join(FILES)}; env") for _ in "12")
    assert SECRET not in first.stdout + first.stderr
    assert sum("kept.test" in line and "Token" not in line for line in output(second).splitlines()) == len(FILES)
    # The others have an https address beside them.
    assert first.stderr.count("lacks these secrets") == 5 and second.stderr == ""


@pytest.mark.parametrize("program, command, shown", [
    ("npm", "npm config get registry", "https://kept.test/"), ("go", "go env GOPRIVATE", "kept.test"),
    ("pip", "pip config get global.index-url", "http://kept.test/simple")])
def test_the_tools_read_them(box, program, command, shown):
    need(program)
    for name, text in FILES.items():
        box.write(box.home / name, text)
    assert output(box.run(command)) == shown + "\n"


def test_the_users_changes_apply_and_the_sandboxs_do_not_last(box):
    settings = box.write(box.home / ".npmrc", "ignore-scripts=true\n")
    output(box.run("echo > ~/.npmrc"))
    assert output(box.run("cat ~/.npmrc")) == "ignore-scripts=true\n"
    settings.unlink()
    output(box.run("test ! -e ~/.npmrc"))


def test_a_token_from_a_withheld_variable_is_left_out_where_it_has_no_host(box):
    box.write(box.home / ".npmrc", "_authToken=${NPM_TOKEN}\nfund=false")
    assert output(box.run("cat ~/.npmrc", env={"NPM_TOKEN": SECRET})) == "fund=false\n"
    assert "${NPM_TOKEN}" in output(box.run("cat ~/.npmrc", flags=["--env", "NPM_TOKEN"], env={"NPM_TOKEN": SECRET}))


def test_a_broken_file_stays_outside(box):
    box.write(box.home / ".yarnrc.yml", f'a: 1\nnpmAuthToken: "{SECRET}')
    result = box.run("cat ~/.yarnrc.yml")
    assert result.stdout == "" and ".yarnrc.yml: line 2: it is not valid YAML" in result.stderr


def test_a_granted_file_is_the_users_own(box):
    box.write(box.home / ".npmrc", FILES[".npmrc"])
    output(box.run("true"))
    assert SECRET in output(box.run("cat ~/.npmrc", policy(read=["~/.npmrc"])))
    assert SECRET not in output(box.run("cat ~/.npmrc"))


def test_git_keeps_aliases_and_includes_and_loses_logins(box):
    box.write(box.home / ".gitconfig", f"""# {SECRET}
        [user]\nname = Home\n[alias]\nwho = config user.name\nup = !curl -u me:{SECRET}
        [credential]\nhelper = !echo password={SECRET}\n[github]\ntoken = {SECRET}
        [url "https://{SECRET}@example.com"]\ninsteadOf = a\n[http]\nextraHeader = X: {SECRET}
        [includeIf "gitdir:~/ws/"]\npath = work.git""")
    box.write(box.home / "work.git", f"[user]\nname = Work\n# {SECRET}")
    box.write(box.home / ".config/git/ignore", "*.log")
    result = box.run(f"git init -q; touch a.log; git status -s; git who; grep -Rs {SECRET} ~/.gitconfig ~/.config")
    assert result.stdout == "Work\n"


def test_commits_are_signed_only_with_the_ssh_agent(box):
    need("ssh-agent")
    box.write(box.home / ".gitconfig", "[user]\nname = U\nemail = u@example.com\nsigningkey = ~/.ssh/key\n"
              "[gpg]\nformat = ssh\n[commit]\ngpgsign")
    box.write(box.home / ".ssh/config", f"# {SECRET}\nInclude more/*\nHost other\nPort 2")
    box.write(box.home / ".ssh/more/a", "Host work\nHostName git.example.com\nIdentityFile ~/.ssh/key")
    box.write(box.home / ".ssh/known_hosts", "# known\n")
    box.env["SSH_AUTH_SOCK"] = str(box.outside / "agent")
    box.spawn(["ssh-agent", "-D", "-a", box.env["SSH_AUTH_SOCK"]])
    wait_for((box.outside / "agent").exists)
    output(box.bare("git init -q; ssh-keygen -q -N '' -t ed25519 -f ~/.ssh/key; ssh-add -q ~/.ssh/key"))
    commit = "git commit -q --allow-empty -m a; git cat-file commit HEAD; cat ~/.ssh/{key,config,known_hosts}"
    unsigned = box.run(commit)
    assert "author U" in unsigned.stdout and "SIGNATURE" not in unsigned.stdout and "unsigned" in unsigned.stderr
    signed = box.run(commit + "; $(git config core.sshCommand || echo ssh) -G work",
                     {"default": "allow", "allowSockets": ["$SSH_AUTH_SOCK"]})
    assert all(text in signed.stdout for text in ("SSH SIGNATURE", "# known", "hostname git.example.com"))
    assert "PRIVATE KEY" not in signed.stdout and SECRET not in signed.stdout
