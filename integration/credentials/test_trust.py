"""A run with a credential takes away no trust that a client had."""
import subprocess
from pathlib import Path

import pytest

from credentials.service import KEY, NAMES, any_view, make_certificate, policy, serve_tls

CURL = 'curl -sS --oauth2-bearer "$DEPLOY_TOKEN" '


@pytest.fixture
def company(box, service, certificates):
    """The service's authority, in a folder of hashed names. SSL_CERT_FILE is unset."""
    del box.env["SSL_CERT_FILE"]
    file = box.write(box.outside / "company/root.pem", (certificates / "authority").read_text())
    subprocess.run(["openssl", "rehash", file.parent], check=True)
    return file


@pytest.mark.parametrize("given, used, is_folder", [
    ("REQUESTS_CA_BUNDLE", "REQUESTS_CA_BUNDLE", True), ("SSL_CERT_DIR", "CURL_CA_BUNDLE", True),
    ("CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", False)])
def test_company_authority_still_counts(box, service, company, given, used, is_folder):
    result = box.run(f'curl -sS --cacert "${used}" https://other.test/', policy(),
                     env={given: str(company.parent if is_folder else company)})
    assert len(service.requests) == 1, result.stderr


def test_client_that_ignores_ssl_cert_file_keeps_the_public_authorities(box, service):
    assert open("/etc/ssl/certs/ca-certificates.crt").read() in box.run('cat "$REQUESTS_CA_BUNDLE"', policy()).stdout


def test_relative_path_is_carried_without_a_credential(box, service, company):
    result = box.run("curl -sS https://other.test/", policy(credentials=[]),
                     env={"CURL_CA_BUNDLE": "../../outside/company/root.pem"})
    assert len(service.requests) == 1, result.stderr


def test_system_without_a_bundle_is_named_and_clients_keep_their_own(box, company):
    subprocess.run(["rm", "-rf", "/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/cert.pem"], check=True)
    result = box.run('echo "$SSL_CERT_FILE$CURL_CA_BUNDLE$REQUESTS_CA_BUNDLE"', policy())
    assert result.stdout == "\n" and "install ca-certificates" in result.stderr


def test_file_in_another_format_is_named(box, service):
    box.write(box.env["SSL_CERT_FILE"], b"\x30\x82")
    result = box.run(CURL + "https://api.test/", policy())
    assert "holds no PEM certificate" in result.stderr and service.requests == []


def test_intermediate_authority_is_enough(box, service, certificates, tmp_path):
    middle = make_certificate(tmp_path / "middle", issuer=certificates / "stranger")
    serve_tls(service.server, make_certificate(tmp_path / "host", NAMES, middle))
    box.write(box.env["SSL_CERT_FILE"], middle.read_text())
    result = box.run(CURL + "https://api.test/", policy())
    assert service.values() == [f"Bearer {KEY}"], result.stdout


@any_view
@pytest.mark.parametrize("trusted, is_sent",
                         [(["namesake", "authority"], True), (["good"], True), (["namesake"], False)])
def test_the_right_certificate_is_found_in_a_bundle(box, service, certificates, tmp_path, trusted, is_sent):
    files = {"namesake": make_certificate(tmp_path / "authority")}
    box.write(box.env["SSL_CERT_FILE"], Path("/etc/ssl/certs/ca-certificates.crt").read_text() +
              "".join(files.get(name, certificates / name).read_text() for name in trusted))
    result = box.run(CURL + "https://api.test/", policy())
    assert service.values() == [f"Bearer {KEY}"] * is_sent, result.stdout


def test_trust_files_outlast_a_clean_up_but_not_the_run(box, service):
    result = box.run(f'rm -rf "$TMPDIR"/*; {CURL} -o /dev/null https://api.test/; echo -n "$CURL_CA_BUNDLE"', policy())
    assert service.values() == [f"Bearer {KEY}"], result.stderr
    assert not Path(result.stdout).exists()
