"""The key reaches its host, whatever the client, and no other place."""
import base64
import subprocess

import pytest

from credentials.service import KEY, policy, serve_tls
from harness import need
from network.hosts import FIRST

CURL = 'curl -sS --oauth2-bearer "$DEPLOY_TOKEN" '
CLIENTS = {
    "curl": CURL + "--fail --http2 https://api.test/",
    "curl --http1.0": CURL + "--fail --http1.0 https://api.test/",
    "wget": 'wget -qO- --ca-certificate "$SSL_CERT_FILE" --header "Authorization: $DEPLOY_TOKEN" https://api.test/',
    "node": "node -e \"fetch('https://API.test/', {headers: {authorization: process.env.DEPLOY_TOKEN}})\"",
    "python3": """/usr/bin/python3 -c "
import os, ssl, urllib.request as u
strict = ssl.create_default_context()
strict.verify_flags |= ssl.VERIFY_X509_STRICT
u.urlopen(u.Request('https://api.test/', headers={'Authorization': os.environ['DEPLOY_TOKEN']}), context=strict)"
""",
    "openssl": r"printf 'GET / HTTP/1.0\r\nHost: api.test\r\nAuthorization: proxy-managed\r\n\r\n' |"
               "openssl s_client -tls1_2 -quiet -verify_return_error api.test:443 | grep 200",
}


@pytest.mark.parametrize("client", CLIENTS)
def test_client_needs_no_change(box, service, client):
    need(client.split()[0])
    result = box.run(CLIENTS[client], policy())
    assert result.returncode == 0, result.stderr
    assert service.values() == [f"Bearer {KEY}"]


def test_known_services(box, service):
    services = [("ANTHROPIC_API_KEY", "api.anthropic.com", "x-api-key", ""),
                ("OPENAI_API_KEY", "api.openai.com", "Authorization", "Bearer "),
                ("XAI_API_KEY", "api.x.ai", "Authorization", "Bearer "),
                ("GEMINI_API_KEY", "generativelanguage.googleapis.com", "x-goog-api-key", ""),
                ("GITHUB_TOKEN", "api.github.com", "Authorization", "Bearer "),
                ("OPENROUTER_API_KEY", "openrouter.ai", "Authorization", "Bearer "),
                ("MISTRAL_API_KEY", "api.mistral.ai", "Authorization", "Bearer ")]
    box.run(";".join(f'curl https://{host}/ -H "{header}: {scheme}${name}"' for name, host, header, scheme in services),
            policy(), env={name: KEY + name for name, *_ in services})
    assert [request.headers[header] for request, (_, _, header, _) in zip(service.requests, services)] == [
        scheme + KEY + name for name, _, _, scheme in services]


@pytest.mark.parametrize("url", ["https://other.test", f"https://{FIRST}"])
def test_base_url_gets_the_key(box, service, url):
    result = box.run('curl -sS "$ANTHROPIC_BASE_URL/v1" -H "x-api-key: $ANTHROPIC_API_KEY"', policy(url[8:]),
                     env={"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": url})
    assert service.values("x-api-key") == [KEY], result.stderr


@pytest.mark.parametrize("url, user", [("https://github.com", "x-access-token"),
                                       ("https://oauth2:$DEPLOY_TOKEN@api.test", "oauth2")])
def test_git_clones_and_pushes(box, service, url, user):
    service.git_root = box.root
    subprocess.run(["git", "init", "-q", "--bare", "-b", "main", box.root / "r.git"], check=True)
    result = box.run(f"""git clone -q {url}/git/r.git && cd r && head -c 2M /dev/urandom >big && git add . &&
        git -c user.name=t -c user.email=t@example.com commit -qm pushed && git push -q origin HEAD:main""",
                     policy(), env={"GH_TOKEN": KEY})
    assert result.returncode == 0, result.stderr
    assert subprocess.check_output(["git", "-C", box.root / "r.git", "log", "--format=%s"]) == b"pushed\n"
    assert service.values()[-1] == "Basic " + base64.b64encode(f"{user}:{KEY}".encode()).decode()


def test_own_login_passes_untouched(box, service):
    box.run("curl https://api.test/ --oauth2-bearer from-a-login; curl https://api.test/", policy())
    assert service.values() == ["Bearer from-a-login", None]


def test_no_key_over_http_to_another_host_or_after_a_redirect(box, service):
    box.run(f"""{CURL} http://api.test/; {CURL} https://other.test/
        {CURL} --location-trusted 'https://api.test/redirect?https://other.test/'
        {CURL} --location-trusted 'https://api.test/redirect?http://api.test/'""", policy())
    assert [(request.path.startswith("/redirect"), request.headers["Authorization"]) for request in service.requests] \
        == [(real, f"Bearer {KEY if real else 'proxy-managed'}") for real in (False, False, True, False, True, False)]


def test_other_hosts_are_not_intercepted(box, service):
    result = box.run("for h in api other; do curl -sv https://$h.test/ 2>&1 | grep issuer:; done", policy())
    assert [line.split("CN=")[1] for line in result.stdout.splitlines()] == ["execgate, for one run", "authority"]


def test_users_own_authority_is_trusted_without_any_credential(box, service):
    result = box.run("curl -sS https://api.test/", policy(), env={"DEPLOY_TOKEN": ""})
    assert result.returncode == 0, result.stderr


def test_credential_does_not_allow_its_host(box, service):
    assert box.run(CURL + "https://api.test/", policy("other.test")).returncode != 0
    assert service.connections == 0


@pytest.mark.parametrize("certificate, cause", [
    ("other-name", "hostname mismatch"), ("expired", "expired"), ("other-authority", "issuer")])
def test_wrong_certificate_gets_no_key(box, service, certificates, certificate, cause):
    """Not even where the sandbox trusts it, and adds it to every file that it can."""
    serve_tls(service.server, certificates / certificate)
    box.write("stranger.pem", (certificates / "stranger").read_text())
    rules = policy(filesystem={"write": [box.env["SSL_CERT_FILE"]]})
    result = box.run(f"cat stranger.pem >>{box.env['SSL_CERT_FILE']}; {CURL} -ki https://api.test/", rules)
    assert "HTTP/1.1 502" in result.stdout and "no credential was sent" in result.stdout and cause in result.stdout
    assert service.requests == []


def test_echo_is_masked(box, service):
    result = box.run(f'{CURL} -i --compressed https://api.test/echo; curl -u "me:$DEPLOY_TOKEN" https://api.test/echo',
                     policy())
    assert result.stdout.count("Bearer " + "*" * len(KEY)) == 2
    assert KEY not in result.stdout and service.values()[1] not in result.stdout
    assert service.values("Accept-Encoding") == ["identity"] * 2


def test_client_with_its_own_trust_is_explained(box, service, certificates):
    box.write("pinned.pem", (certificates / "authority").read_text())
    result = box.run(CURL + "--cacert pinned.pem https://api.test/", policy())
    assert result.returncode == 60 and "refused this run's certificate for api.test:443" in result.stderr
