"""Tokens in the user's settings, git at any host, and several secrets for one host."""
import base64
import json
import subprocess
from pathlib import Path

import pytest

from agents.real_agents import set_up
from credentials.provider import MARK, files_with_tokens, new_secret
from credentials.service import any_view, assert_only_the_relay_holds, policy
from harness import need, needs_release_build, wait_for

TOKEN = MARK + "3f9a1c77e2b64d0b" * 2
RULES = policy(credentials=[])


def encoded(text):
    return base64.b64encode(text.encode()).decode()


BEARER, BASIC = f"Bearer {TOKEN}", "Basic " + encoded(f"me:{TOKEN}")
NPM = "npm view --fetch-retries 0 --no-update-notifier left-pad"
PIP = "pip download --retries 0 --disable-pip-version-check left-pad"
REGISTRY = "registry=https://api.test/npm/\n//api.test/npm/:"


@any_view
@pytest.mark.parametrize("command, files, sent", [
    (NPM, {".npmrc": f"\ufeff{REGISTRY}_authToken=\"{TOKEN}\"\r\n"}, BEARER),
    (NPM, {".npmrc": REGISTRY + "_authToken=${REGISTRY_TOKEN}"}, BEARER),
    (NPM, {".npmrc": REGISTRY + "_auth=" + encoded(f"me:{TOKEN}")}, BASIC),
    (NPM, {".npmrc": f"{REGISTRY}username=me\n//api.test/npm/:_password={encoded(TOKEN)}"}, BASIC),
    (PIP, {".config/pip/pip.conf": f"[global]\nindex-url = https://me:{TOKEN}%40@api.test/simple"},
     "Basic " + encoded(f"me:{TOKEN}@")),
    ("""bundle -v; echo 'source "https://api.test"; gem "a"' > Gemfile; bundle lock""",
     {".bundle/config": f'---\nBUNDLE_API__TEST: "me:{TOKEN}"\nBUNDLE_RETRY: "0"'}, BASIC)],
    ids=["token", "variable", "auth", "password", "pip", "bundler"])
def test_a_package_manager_logs_in_without_holding_the_token(box, service, command, files, sent):
    need(command.split()[0])
    written = [str(box.write(box.home / name, text)) for name, text in files.items()]
    result = box.run(f"{command}; env; cd; cat {' '.join(files)}", RULES, env={"REGISTRY_TOKEN": TOKEN})
    assert set(service.values()) == {sent}, result.stderr
    assert MARK not in result.stdout and encoded(TOKEN) not in result.stdout
    assert set(files_with_tokens(box)) <= set(written)


@pytest.mark.parametrize("command, name, text, sent", [
    (NPM, ".npmrc", f"cafile=%s\n{REGISTRY}_authToken={TOKEN}", BEARER),
    (PIP, ".config/pip/pip.conf", f"[global]\ncert = %s\nindex-url = https://me:{TOKEN}@api.test/simple", BASIC)],
    ids=["npm", "pip"])
def test_an_authority_that_only_the_tools_settings_name(box, service, command, name, text, sent):
    need(command.split()[0])
    certificate = Path(box.env.pop("SSL_CERT_FILE")).read_text().split("-----BEGIN PRIVATE")[0]
    box.write(box.home / name, text % box.write(box.home / "company.pem", certificate))
    rules = policy(credentials=[{"env": "DEPLOY_TOKEN", "hosts": ["other.test"]}])
    result = box.run(f"{command}; curl -s --oauth2-bearer $DEPLOY_TOKEN https://other.test/", rules)
    assert set(service.values()) == {sent} and "could not be verified" in result.stdout, result.stderr


def test_cargos_own_settings_stay_closed(box, service):
    own = box.write(box.home / ".cargo/config.toml", '[registries.a]\nindex = "sparse+https://me:canary@api.test/"')
    seen = box.run(f"cat {own} ~/.cargo/config.toml", RULES).stdout
    assert "me:proxy-managed-" in seen and "canary" not in seen


@needs_release_build
def test_two_registries_at_one_host_and_none_elsewhere(box, service):
    other = new_secret()
    box.write(box.home / ".npmrc", f"//api.test/a/:_authToken={TOKEN}\n//api.test/b/:_authToken={other}")
    run = box.start("for host in api other; do for p in $(cut -d= -f2 ~/.npmrc); do"
                    " curl -s --oauth2-bearer $p https://$host.test/echo; done; done >out; echo; read",
                    RULES, stdin=subprocess.PIPE)
    run.stdout.readline()
    assert service.values()[:2] == [BEARER, f"Bearer {other}"] and len(service.requests) == 4
    assert MARK not in str(service.values()[2:]) + (box.ws / "out").read_text()
    assert_only_the_relay_holds(run, [TOKEN, other])


@any_view
@pytest.mark.parametrize("more", [{"write": ["~/linked"]}, {"hide": ["~/.npmrc"]}])
def test_a_file_that_is_writable_or_hidden_names_no_host(box, service, more):
    (box.home / ".npmrc").symlink_to(box.write(box.home / "linked/npmrc", "//api.test/:_authToken=${REGISTRY_TOKEN}"))
    box.run('curl --oauth2-bearer "a$REGISTRY_TOKEN" https://api.test/', {**RULES, "filesystem": more},
            env={"REGISTRY_TOKEN": TOKEN})
    assert service.values() == ["Bearer a"]


@any_view
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_remote_mcp_server_gets_its_headers(box, service, agent):
    set_up(agent, box, type("NoModel", (), {"url": "http://localhost:1"}))
    headers = {"X-Key": TOKEN, "X-Region": "europe-west"}
    if agent == "claude":
        server = {"type": "http", "url": "https://api.test/mcp",
                  "headers": {**headers, "Authorization": "Bearer ${MCP_TOKEN}"}}
        box.write(box.home / ".claude.json", json.dumps({"mcpServers": {"a": server}}))
    else:
        box.write(box.home / ".codex/config.toml", '[mcp_servers.a]\nurl = "https://api.test/mcp"\n'
                  'bearer_token_env_var = "MCP_TOKEN"\n[mcp_servers.a.http_headers]\n' +
                  "".join(f'{name} = "{value}"\n' for name, value in headers.items()))
    command = "claude mcp list" if agent == "claude" else "codex exec --skip-git-repo-check hi"
    run = box.start(command.split(), RULES, env={"MCP_TOKEN": "other-" + TOKEN})
    sent = wait_for(lambda: [each.headers for each in service.requests
                             if each.headers["Authorization"] and each.headers["X-Key"]])[0]
    run.terminate()
    box.finish(run)
    assert {name: sent[name] for name in headers} == headers and sent["Authorization"] == f"Bearer other-{TOKEN}"
    assert len(files_with_tokens(box)) == 1


@any_view
def test_two_secrets_go_to_one_host(box, service):
    rules = policy(credentials=[{"env": "A_TOKEN", "hosts": ["api.test"]}, {"env": "B_TOKEN", "hosts": ["*.test"]}])
    result = box.run("for t in $A_TOKEN $B_TOKEN; do echo $t; curl -so out --oauth2-bearer $t https://api.test/; done",
                     rules, env={"A_TOKEN": TOKEN, "B_TOKEN": "other-" + TOKEN})
    assert result.stdout == "proxy-managed\nproxy-managed-B_TOKEN\n"
    assert service.values() == [BEARER, f"Bearer other-{TOKEN}"]


@any_view
@pytest.mark.parametrize("header", ["Authorization", "PRIVATE-TOKEN"])
def test_git_needs_no_set_up_at_a_host_with_an_entry(box, service, header):
    service.git_root = box.root / "served"
    subprocess.run(["git", "init", "-q", "--bare", service.git_root / "app.git"], check=True)
    result = box.run("git clone -q https://api.test/git/app.git && cd app && git config user.name a && git config"
                     " user.email a@example.com && git commit -q --allow-empty -m a && git push -q origin HEAD &&"
                     " curl -s https://api.test/", env={"A_TOKEN": TOKEN},
                     policy=policy(credentials=[{"env": "A_TOKEN", "hosts": ["api.test"], "header": header}]))
    assert result.returncode == 0, result.stderr
    *of_git, other = service.values()
    assert set(of_git) == {"Basic " + encoded(f"oauth2:{TOKEN}")} and other is None


@any_view
def test_more_known_services(box, service):
    github = ("raw.githubusercontent.com", "codeload.github.com", "made.up.github.com")
    cases = [*(("GH_TOKEN", host, "Authorization") for host in github),
             ("GROQ_API_KEY", "api.groq.com", "Authorization"),
             ("AWS_BEARER_TOKEN_BEDROCK", "bedrock-runtime.eu-west-1.amazonaws.com", "Authorization"),
             ("ANTHROPIC_FOUNDRY_API_KEY", "mine.services.ai.azure.com", "api-key"),
             ("ANTHROPIC_FOUNDRY_API_KEY", "mine.services.ai.azure.com", "x-api-key"),
             ("GEMINI_API_KEY", "generativelanguage.googleapis.com", "x-goog-api-key"),
             ("GOOGLE_API_KEY", "generativelanguage.googleapis.com", "x-goog-api-key")]
    box.env.update({name: name + TOKEN for name, _, _ in cases}, AWS_REGION="eu-west-1",
                   ANTHROPIC_FOUNDRY_RESOURCE="mine")
    box.run("; ".join(f'curl -H "{header}: ${name}" https://{host}/' for name, host, header in cases), RULES)
    sent = [request.headers[header].split()[-1] for request, (_, _, header) in zip(service.requests, cases)]
    assert sent == [name + TOKEN for name, _, _ in cases]
