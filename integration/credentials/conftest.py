import pytest

from credentials import provider as providers
from credentials.service import KEY, NAMES, Handler, Record, make_certificate, serve_tls
from network.hosts import FIRST, Internet, Server


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    authority, stranger = make_certificate(folder / "authority"), make_certificate(folder / "stranger")
    make_certificate(folder / "good", [*NAMES, f"IP:{FIRST}"], authority)
    make_certificate(folder / "other-name", ["other.test"], authority)
    make_certificate(folder / "expired", NAMES, authority, days=0)
    make_certificate(folder / "other-authority", NAMES, stranger)
    return folder


@pytest.fixture
def internet(box, certificates):
    """Every name of the mock service leads to one address, and execgate trusts its authority."""
    net = Internet(box.root)
    net.records.update(dict.fromkeys(NAMES, [FIRST]))
    box.env["SSL_CERT_FILE"] = str(box.write(box.outside / "trusted.pem", (certificates / "authority").read_text()))
    with net.cleanup:
        yield net


@pytest.fixture
def service(box, internet, certificates):
    """What the mock service was sent, over HTTPS or HTTP. execgate is given DEPLOY_TOKEN."""
    record = Record()
    record.server = internet.serve(Server, FIRST, 443, Handler)
    record.plain_server = internet.serve(Server, FIRST, 80, Handler)
    record.server.record = record.plain_server.record = record
    serve_tls(record.server, certificates / "good")
    box.env["DEPLOY_TOKEN"] = KEY
    return record


@pytest.fixture
def provider(internet, certificates):
    """The agents' providers, at the same names."""
    record = providers.Provider()
    server = internet.serve(Server, FIRST, 443, providers.Handler)
    server.record = internet.serve(Server, FIRST, 80, providers.Handler).record = record
    serve_tls(server, certificates / "good")
    return record
