"""Where execgate holds a model service's credential, nothing reaches that service under another login."""
import pytest

from credentials.service import KEY, policy
from network.hosts import FIRST

HOST = "api.anthropic.com"
OURS = "-H 'x-api-key: proxy-managed'"
HELD = {"ANTHROPIC_API_KEY": KEY}


def test_every_form_of_a_login_is_refused(box, service):
    forms = ["-H 'x-api-key: theirs'", "-H 'X_Api_Key: theirs'", "--oauth2-bearer theirs", "-u theirs:",
             f"{OURS} -H 'x-api-key: theirs'", f"{OURS} --oauth2-bearer theirs", "-H 'api-key: theirs, proxy-managed'",
             "-H 'x-goog-api-key: theirs'", "-b sessionKey=theirs", "--url-query key=theirs",
             "--url-query +access%5Ftoken=theirs", "-H 'Sec-WebSocket-Protocol: chat, insecure-api-key.theirs'"]
    result = box.run("\n".join(f"curl -s {form} https://{HOST}/" for form in forms), policy(), env=HELD)
    assert result.stdout.count("is another login") == len(forms) and service.requests == []
    assert len(box.audit(kind="network", decision="deny")) == len(forms)
    assert "theirs" not in "".join(record["reason"] for record in box.audit(kind="network", decision="deny"))


@pytest.mark.parametrize("route", [
    f"http://{HOST}/", f"https://{HOST}./", f"--resolve {HOST}:443:{FIRST} https://{HOST}/",
    f"--connect-to {HOST}:443:other.test:443 https://{HOST}/", f"-H 'Host: {HOST}' http://other.test/",
    f"-k --connect-to other.test:443:{HOST}:443 -H 'Host: {HOST}' https://other.test/",
    f"--proxy http://other.test:80 http://{HOST}/", f"--http2-prior-knowledge http://{HOST}/"])
def test_every_route_is_closed(box, service, route):
    result = box.run(f"curl -fs -H 'x-api-key: theirs' {route}", policy(capabilities={"network": "allow"}), env=HELD)
    assert result.returncode != 0 and service.requests == []


def test_what_is_no_other_login_passes(box, service):
    box.run(f"""curl https://{HOST}/ -b other=1
        curl {OURS} --oauth2-bearer proxy-managed -H 'Idempotency-Key: 1' 'https://{HOST}/?pageToken=2'
        curl {OURS} http://{HOST}/; curl -H 'x-api-key: own' https://api.openai.com/""", policy(), env=HELD)
    assert service.values("x-api-key") == [None, KEY, "proxy-managed", "own"]
    assert service.values("Cookie")[0] is None


def test_a_key_that_the_user_passes_in_is_usable(box, service):
    box.run(f'curl --oauth2-bearer "$ANTHROPIC_AUTH_TOKEN" https://{HOST}/', policy(),
            flags=["--env", "ANTHROPIC_AUTH_TOKEN=passed"], env=HELD)
    assert service.values() == ["Bearer passed"]
