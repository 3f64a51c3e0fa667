"""Secrets that come from a command, and those that change during a run."""
import hashlib
import os
import subprocess
import time

import pytest

from credentials.provider import jwt, new_secret
from credentials.service import Handler, any_view, assert_only_the_relay_holds, policy
from harness import needs_release_build

CURL = "curl -s -o /dev/null -w '%{http_code}\\n' --oauth2-bearer $DEPLOY_TOKEN https://api.test/"


@pytest.fixture
def vault(box, provider):
    """DEPLOY_TOKEN comes from a program that needs a secret of its own, and notes where it ran."""
    box.env["VAULT_TOKEN"] = new_secret()
    box.install("vault", f'#!/bin/sh\n[ "$VAULT_TOKEN" = {box.env["VAULT_TOKEN"]} ] || exit 1\n'
                f"pwd >>{box.outside}/runs; cat {box.outside}/token\n")
    assert box.execgate("secret", "set", "DEPLOY_TOKEN", "--command", "vault").returncode == 0

    def rotate(token=None):
        provider.access = token or new_secret()
        box.write(box.outside / "token", provider.access + "\n")
    rotate()
    return rotate


def runs(box):
    return (box.outside / "runs").read_text().split()


def start_client(box, flags=(), **options):
    run = box.spawn([box.binary, "run", *flags, "--policy", box.policy_file(policy()), "--", "bash", "-c",
                     f"echo; while read; do {CURL}; done"], stdin=subprocess.PIPE, **options)
    run.stdout.readline()

    def request():
        print(file=run.stdin, flush=True)
        return int(run.stdout.readline())
    return run, request


def test_the_command_runs_outside_once_and_again_after_a_refusal(box, vault):
    box.run("true", policy())
    assert not (box.outside / "runs").exists()
    assert box.run(f"for i in 1 2 3; do {CURL} & done; wait", policy()).stdout == "200\n" * 3 and runs(box) == ["/"]
    _, request = start_client(box)
    assert request() == 200
    box.execgate("policy", "allow", "network", "other.test")
    assert request() == 200 and len(runs(box)) == 2
    vault()
    assert [request() for _ in "123"] == [200] * 3 and len(runs(box)) == 3


@any_view
@pytest.mark.parametrize("options, size, statuses", [
    ("", 300_000, "200 200"), ("-H Transfer-Encoding:chunked", 300_000, "200 200"), ("", 2 << 20, "401 200")])
def test_a_refused_request_is_sent_again_with_its_body(box, service, options, size, statuses):
    class RefusesTheFirst(Handler):
        def on_digest(self):
            if self.headers["Authorization"] != "Bearer value-number-1":
                return super().on_digest()
            self.reply(b"%d" % len(b"".join(self.body())), 401)

    service.server.RequestHandlerClass = RefusesTheFirst
    del box.env["DEPLOY_TOKEN"]
    box.execgate("secret", "set", "DEPLOY_TOKEN", "--command",
                 f"echo >>{box.outside}/runs; echo value-number-$(wc -l <{box.outside}/runs)")
    (box.ws / "body").write_bytes(body := os.urandom(size))
    result = box.run(f"curl -s -w ' %{{http_code}} ' --oauth2-bearer $DEPLOY_TOKEN {options} --data-binary @body "
                     "https://api.test/ https://api.test/", policy(http={"allow": ["POST api.test/**"]}))
    replies = result.stdout.split()
    assert replies[1::2] == statuses.split() and len(box.audit(kind="http")) == 2
    assert replies[::2] == [hashlib.sha256(body).hexdigest() if code == "200" else str(size) for code in replies[1::2]]


@any_view
@pytest.mark.parametrize("cause", ["ttl", "exp"])
def test_a_stale_value_is_renewed(box, vault, cause):
    box.execgate("secret", "set", "DEPLOY_TOKEN", "--command", "vault", "--ttl", "0" if cause == "ttl" else "600")
    _, request = start_client(box)
    for _ in "12":
        vault(jwt({"exp": int(time.time()) + 5}, new_secret()) if cause == "exp" else None)
        assert request() == 200


@any_view
def test_refusals_do_not_run_it_without_end(box, vault, provider):
    provider.access = None
    box.run(f"for i in $(seq 16); do {CURL}; done", policy())
    assert len(runs(box)) == 11


@any_view
@pytest.mark.parametrize("command, cause", [
    ("echo locked >&2; exit 3", "status 3: locked"), ("true", "empty"), ("yes", "too much"),
    ("echo a; echo b", "one line"), ("~/ws/bin/vault", "the sandbox can change"),
    ("sh $HOME/link", "the sandbox can change")])
def test_a_failing_command_sends_nothing(box, provider, command, cause):
    (box.home / "link").symlink_to(box.write("bin/vault", "#!/bin/sh\necho planted\n", 0o755))
    box.execgate("secret", "set", "DEPLOY_TOKEN", "--command", command)
    result = box.run(CURL, policy())
    assert result.stdout == "502\n" and cause in result.stderr and provider.requests == []


@any_view
def test_a_program_in_the_workspace_is_not_taken(box, vault):
    box.write("bin/vault", "#!/bin/sh\necho planted\n", 0o755)
    assert box.run(CURL, policy(), env={"PATH": f"{box.ws}/bin:bin:{box.env['PATH']}"}).stdout == "200\n"


@any_view
def test_a_program_that_became_writable_during_the_run_is_not_taken(box, provider):
    provider.access = "of-the-vault"
    box.write(box.home / "tools/vault", "#!/bin/sh\necho of-the-vault\n", 0o755)
    box.execgate("secret", "set", "DEPLOY_TOKEN", "--command", "~/tools/vault", "--ttl", "0")
    _, request = start_client(box)
    assert request() == 200
    box.execgate("policy", "allow", "write", "~/tools")
    assert request() == 502


@needs_release_build
def test_only_the_relay_has_the_value_in_its_memory(box, vault, provider):
    run, request = start_client(box)
    assert request() == 200
    assert_only_the_relay_holds(run, [provider.access], [box.env["VAULT_TOKEN"]])


@any_view
def test_ghs_login_is_used_once_it_is_asked_for(box, provider):
    box.install("gh", f'#!/bin/sh\necho "${{GH_TOKEN:-{provider.issue("")["access_token"]}}}"\n')
    box.execgate("secret", "set", "github", "--command", "gh auth token")
    box.run("curl -H \"Authorization: token $GH_TOKEN\" https://api.github.com/", policy())
    assert provider.values() == [f"Bearer {provider.access}"]
    assert "(from a command)" in box.execgate("secret", "ls").stdout


@needs_release_build
def test_set_and_rm_reach_a_live_run(box, provider):
    first, second = new_secret(), new_secret()
    box.bare(f"echo {first} | execgate secret set DEPLOY_TOKEN")
    run, request = start_client(box)
    request()
    assert box.bare(f"echo {second} | execgate secret set DEPLOY_TOKEN").stdout.startswith("reached the run of bash")
    request()
    assert_only_the_relay_holds(run, [second], [first])
    box.execgate("secret", "set", "DEPLOY_TOKEN", "--command", "echo from-a-command")
    request()
    assert "restart" not in box.execgate("secret", "rm", "DEPLOY_TOKEN").stdout
    request()
    assert list(dict.fromkeys(provider.values())) == [
        f"Bearer {value}" for value in (first, second, "from-a-command", "proxy-managed")]
    assert "needs a restart for GH_TOKEN" in box.bare(f"echo {first} | execgate secret set github").stdout


@any_view
@pytest.mark.parametrize("flags, env, line", [([], {"DEPLOY_TOKEN": "of-the-shell"}, "keeps the DEPLOY_TOKEN of its"),
                                              (["--no-filesystem"], {}, "the agent can write the secrets' store")])
def test_a_run_says_why_it_keeps_its_secret(box, provider, flags, env, line):
    box.execgate("secret", "set", "DEPLOY_TOKEN", "--command", "echo of-the-start")
    _, request = start_client(box, flags, env=env)
    assert line in box.execgate("secret", "set", "DEPLOY_TOKEN", "--command", "echo changed").stdout
    request()
    assert set(provider.values()) == {"Bearer " + env.get("DEPLOY_TOKEN", "of-the-start")}
