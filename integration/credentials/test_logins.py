"""A login made inside is kept outside. curl stands in for the agent here."""
import json
import os
import subprocess

import pytest

from credentials.provider import MARK, files_with_tokens, stored_logins
from credentials.service import any_view, assert_only_the_relay_holds, policy
from harness import needs_release_build

CLAUDE, CODEX, GEMINI = (["--agent", name] for name in ("claude-code", "codex", "gemini"))
ENDPOINTS = {"claude-code": ("platform.claude.com/v1/oauth/token", "api.anthropic.com"),
             "codex": ("auth.openai.com/oauth/token", "chatgpt.com"),
             "gemini": ("oauth2.googleapis.com/token", "cloudcode-pa.googleapis.com")}
ANTHROPIC = ENDPOINTS["claude-code"][0]


def log_in(box, agent="claude-code", flags=(), **options):
    return json.loads(box.run(f"curl -sS https://{ENDPOINTS[agent][0]} -d grant_type=authorization_code -d code=good",
                              flags=["--agent", agent, *flags], **options).stdout)


def use(tokens, url="api.anthropic.com"):
    return f"curl -s -o /dev/null -w '%{{http_code}}\\n' --oauth2-bearer {tokens['access_token']} https://{url}"


def refresh(tokens, url=ANTHROPIC):
    fields = json.dumps({"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]})
    return f"curl -sS https://{url} --json '{fields}'"


@pytest.mark.parametrize("agent", ENDPOINTS)
def test_a_login_is_made_refreshed_and_used_with_placeholders(box, provider, agent):
    endpoint, host = ENDPOINTS[agent]
    tokens = log_in(box, agent)
    form = f"curl -sS https://{endpoint} -d grant_type=refresh_token -d refresh_token={tokens['refresh_token']}"
    result = box.run(f"{refresh(tokens, endpoint)}; {form}; curl -s --oauth2-bearer {tokens['access_token']} "
                     f"https://{host}; {use(tokens, host)}", flags=["--agent", agent], cwd=box.home / "other-project")
    assert result.stdout.endswith("200\n") and provider.count("refresh_token") == 2 and not provider.refused
    assert MARK not in str(tokens) + result.stdout + result.stderr and files_with_tokens(box) == []
    [stored] = stored_logins(box)
    assert provider.refresh in stored.read_text() and stored.stat().st_mode & 0o077 == 0
    assert box.run(f"cat {stored}", flags=["--agent", agent]).stdout == ""


@any_view
def test_tokens_go_only_where_they_belong(box, provider):
    tokens, google = log_in(box), log_in(box, "gemini")
    provider.requests.clear()
    misplaced = {"access_token": tokens["refresh_token"]}
    box.run("; ".join([use(tokens, "other.test"), use(tokens, "platform.claude.com"), use(misplaced), use(google),
                       use(tokens).replace("https", "http"), refresh(tokens, "other.test/token"),
                       f"curl https://{ANTHROPIC} -d grant_type=x -d scope={tokens['refresh_token']}"]),
            policy(), flags=CLAUDE)
    box.run(use(tokens), policy())
    assert len(provider.requests) == 8 and MARK not in str(provider.values()) + str(provider.exchanges)
    result = box.run(f"{use(google, 'www.googleapis.com/oauth2/v2/userinfo')}; "
                     f"{use(google, 'www.googleapis.com/storage/v1/b')}", policy(), flags=GEMINI)
    assert result.stdout == "200\n403\n"


@any_view
def test_a_login_cannot_be_traded_for_a_key(box, provider):
    tokens = log_in(box)
    paths = ["/api/oauth/claude_cli/create_api_key", "//api/oauth/x/../claude_cli/Create%5Fapi_key/?a"]
    result = box.run("; ".join(use(tokens, f"api.anthropic.com{path} --path-as-is -d x") for path in paths),
                     flags=CLAUDE)
    assert result.stdout == "403\n403\n" and len(box.audit(decision="deny")) == 2
    tokens = log_in(box, "codex")
    result = box.run(f"curl -s https://auth.openai.com/oauth/token -d subject_token={tokens['id_token']} -d "
                     "grant_type=urn:ietf:params:oauth:grant-type:token-exchange -d requested_token=openai-api-key",
                     flags=CODEX)
    assert "cannot be traded" in result.stdout and len(provider.requests) == 2


@any_view
def test_neither_compression_nor_a_refusal_gives_the_token_away(box, provider):
    tokens = log_in(box)
    packed = box.run(refresh(tokens) + " -H 'X-Compress: all the same'", flags=CLAUDE).stdout
    assert json.loads(packed)["access_token"] == tokens["access_token"]
    good, provider.refresh = provider.refresh, None
    result = box.run(refresh(tokens), flags=CLAUDE)
    assert "invalid_grant" in result.stdout and MARK not in result.stdout
    provider.refresh = good
    assert "access_token" in box.run(refresh(tokens), flags=CLAUDE).stdout


@any_view
def test_parallel_runs_share_one_rotating_login(box, provider):
    tokens = log_in(box)
    runs = [box.spawn([box.binary, "run", *CLAUDE, "--", "bash", "-c",
                       f"{use(tokens)}; read; for i in 1 2 3 4; do {refresh(tokens)} >/dev/null & done; wait; echo; "
                       f"read; {use(tokens)}"], stdin=subprocess.PIPE) for _ in range(3)]
    for expected in ("200\n", "\n"):
        assert [run.stdout.readline() for run in runs] == [expected] * 3
        for run in runs:
            print(file=run.stdin, flush=True)
    assert [run.stdout.readline() for run in runs] == ["200\n"] * 3
    assert provider.count("refresh_token") == 12 and not provider.refused


@any_view
@pytest.mark.parametrize("way", ["revoke", "delete", "secret rm"])
def test_logging_out(box, provider, way):
    tokens = log_in(box)
    saved = json.dumps({"claudeAiOauth": {"accessToken": tokens["access_token"]}})
    box.run(f"echo '{saved}' > ~/.claude/.credentials.json", flags=CLAUDE)
    assert "claude-code-login" in box.execgate("secret", "ls").stdout
    if way == "secret rm":
        box.execgate("secret", "rm", "claude-code-login")
    else:
        box.run("rm ~/.claude/.credentials.json" if way == "delete" else
                f"curl https://{ANTHROPIC}/revoke -d token={tokens['refresh_token']}", flags=CLAUDE)
    assert stored_logins(box) == [] and (provider.refresh is None) == (way == "revoke")
    assert box.run(use(tokens), flags=CLAUDE).stdout == "401\n"


@any_view
def test_another_login_is_refused_once_there_is_one(box, provider):
    assert box.run(use({"access_token": "a-strangers"}), flags=CLAUDE).stdout == "401\n"
    log_in(box)
    assert box.run(use({"access_token": "a-strangers"}), flags=CLAUDE).stdout == "403\n"


def test_what_the_first_release_left_moves_into_the_store(box, provider):
    real, key = provider.issue("openai"), MARK + "0" * 32
    box.write(box.home / ".local/state/execgate-sandbox/agents/codex/auth.json",
              json.dumps({"OPENAI_API_KEY": key, "tokens": {**real, "account_id": "account"}}))
    seen = json.loads(box.run("cat ~/.codex/auth.json", flags=CODEX).stdout)
    tokens = seen["tokens"]
    assert files_with_tokens(box) == [] and tokens["account_id"] == "account"
    assert tokens["id_token"].split(".")[1] == real["id_token"].split(".")[1]
    result = box.run(f"{use({'access_token': seen['OPENAI_API_KEY']}, 'api.openai.com')}; {use(tokens, 'chatgpt.com')};"
                     f"{refresh(tokens, ENDPOINTS['codex'][0])}", flags=CODEX)
    assert provider.values()[:2] == [f"Bearer {key}", f"Bearer {real['access_token']}"] and "id_token" in result.stdout


@any_view
@pytest.mark.parametrize("flags", [[], ["--agent-state", "../.claude"]])
def test_the_users_own_login_is_left_alone(box, provider, flags):
    real = provider.issue("")
    text = json.dumps({"claudeAiOauth": {"accessToken": real["access_token"], "refreshToken": real["refresh_token"]}})
    own = box.write(box.home / ".claude/.credentials.json", text)
    assert box.run("true", flags=[*CLAUDE, *flags]).returncode == 0
    assert own.read_text() == text and files_with_tokens(box) == [str(own)] and stored_logins(box) == []


@any_view
def test_a_link_does_not_lead_to_the_users_own_login(box, provider):
    own = box.write(box.home / ".gemini/oauth_creds.json", json.dumps(provider.issue("")))
    for command in (f"rm -r state/.gemini; ln -s {own.parent} state/.gemini", f"mv state old; ln -s {box.home} state"):
        box.run(command, flags=[*GEMINI, "--agent-state", "state"])
    box.run("true", flags=[*GEMINI, "--agent-state", "state"])
    assert (box.ws / "state").is_symlink() and files_with_tokens(box) == [str(own)] and stored_logins(box) == []


@any_view
def test_neighbours_keep_their_logins_apart(box, provider):
    tokens = log_in(box, flags=["--neighbours"])
    assert [box.run(use(tokens), flags=[*CLAUDE, "--neighbours"], cwd=folder).stdout
            for folder in (box.ws, box.home / "other-project")] == ["200\n", "401\n"]


@any_view
def test_a_named_state_folder_has_its_own_login(box, provider):
    named = ["--agent-state", str(box.outside / "state")]
    tokens = log_in(box, flags=named)
    assert [box.run(use(tokens), flags=[*CLAUDE, *flags]).stdout for flags in (named, [])] == ["200\n", "401\n"]


@any_view
def test_an_authority_that_only_the_agent_trusts_will_do(box, provider):
    box.env["NODE_EXTRA_CA_CERTS"] = box.env.pop("SSL_CERT_FILE")
    assert box.run(use(log_in(box)), flags=CLAUDE).stdout == "200\n"


@any_view
def test_a_key_that_was_typed_inside_moves_out_and_opens_its_host(box, provider):
    typed = json.dumps({"mistral": {"type": "api", "key": provider.issue("")["access_token"]}})
    box.write("typed", typed)
    opencode, file = ["--agent", "opencode"], "~/.local/share/opencode/auth.json"
    assert "opencode auth login" in box.run("true", flags=opencode).stderr
    result = box.run(f"cat typed >{file}; rm typed", policy(), flags=opencode)
    assert "kept a new login" in result.stderr and files_with_tokens(box) == []
    key = {"access_token": f"$(grep -o 'proxy-[a-z_-]*' {file})"}
    assert box.run(use(key, "api.mistral.ai"), flags=opencode).stdout == "200\n"


@any_view
def test_it_can_be_turned_off(box, provider):
    assert log_in(box, env={"EXECGATE_LOGINS": "inside"})["access_token"] == provider.access
    assert stored_logins(box) == []
    assert "takes outside or inside" in box.run("true", flags=CLAUDE, env={"EXECGATE_LOGINS": "no"}).stderr


@needs_release_build
def test_only_the_relay_has_the_tokens_in_its_memory(box, provider):
    real = provider.issue("")
    box.write(box.home / ".local/state/execgate-sandbox/agents/gemini/.gemini/oauth_creds.json", json.dumps(real))
    token = "$(grep -o 'proxy-managed-%s[a-z_-]*' ~/.gemini/oauth_creds.json)"
    run = box.start(f"curl -so /dev/null https://{ENDPOINTS['gemini'][0]} -d grant_type=refresh_token -d refresh_token="
                    f"{token % 'refresh'}; {use({'access_token': token % 'login'}, ENDPOINTS['gemini'][1])}; read",
                    flags=GEMINI, stdin=subprocess.PIPE)
    assert run.stdout.readline() == "200\n"
    assert_only_the_relay_holds(run, [provider.access], [provider.refresh, real["access_token"]])


@any_view
def test_logging_in_again_in_the_run_that_lost_its_login(box, provider):
    gone = {"access_token": "proxy-managed-login-claude_gone"}
    result = box.run(f"{use(gone)} >&2; curl -sS https://{ANTHROPIC} -d grant_type=authorization_code -d code=good",
                     flags=CLAUDE)
    assert box.run(use(json.loads(result.stdout)), flags=CLAUDE).stdout == "200\n", result.stdout


@any_view
def test_a_refresh_token_goes_to_the_token_endpoint_only(box, provider):
    tokens = log_in(box)
    places = ["platform.claude.com/api/notes/token", "api.anthropic.com/v1/oauth/token/../../notes"]
    result = box.run("; ".join(refresh(tokens, place) + " --path-as-is" for place in places), flags=CLAUDE)
    assert result.stdout.count("only to its token endpoint") == 2 and len(provider.requests) == 1


@any_view
def test_opencode_without_a_provider_starts_on_a_terminal_to_log_in(box, provider):
    script = f"curl -sS https://{ENDPOINTS['codex'][0]} -d code=good; curl -s https://other.test"
    assert "could reach no model" in box.run(script, flags=["--agent", "opencode"]).stderr
    outer, terminal = os.openpty()
    with open(outer), open(terminal) as stdin:
        box.run(script, flags=["--agent", "opencode"], stdin=stdin)
    assert len(stored_logins(box)) == len(provider.requests) == 1
