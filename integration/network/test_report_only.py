"""A report-only file's rules on hosts and sockets."""
import pytest

from network.hosts import FIRST, echo, policy
from policy.policy_helpers import organisation


def reports(box):
    return {record["target"]: (record["decision"], record.get("wouldBe")) for record in box.audit(kind="network")}


@pytest.mark.parametrize("rules, would_be", [
    ({"denyNetwork": ["b.test"]}, "deny"),
    ({"capabilities": {"network": "ask"}, "allowNetwork": ["a.test"]}, "ask"),
])
@pytest.mark.parametrize("users", [policy("a.test", "b.test"), policy(network="allow")], ids=["listed", "open"])
def test_a_host_is_reached_and_reported(box, web, rules, would_be, users):
    organisation({"mode": "report", **rules})
    assert box.run("curl -sS https://a.test https://b.test", users).stdout.count(FIRST) == 2
    expected = "deny" if users["capabilities"]["network"] == "deny" else would_be
    assert reports(box) == {"a.test:443": ("allow", None), "b.test:443": ("allow", expected)}


def test_an_address_that_a_name_leads_to_is_reported(box, web):
    organisation({"mode": "report", "denyNetwork": [f"{FIRST}/32"]})
    assert FIRST in box.run("curl -sS a.test", policy("a.test")).stdout
    assert reports(box) == {"a.test:80": ("allow", "deny")}


def test_its_allows_open_nothing(box, web):
    organisation({"mode": "report", "allowNetwork": ["a.test"]})
    assert box.run("curl -sS a.test", policy()).returncode == 7 and web.packets() == []


def test_a_socket_is_reached_and_reported(box, net):
    net.unix(box.outside / "service", echo)
    organisation({"mode": "report", "allowSockets": []})
    path = box.outside / "service"
    result = box.run(f"echo hello | socat - UNIX:{path}", flags=["--allow-socket", path])
    assert result.stdout == "hello\n" and reports(box) == {f"unix:{path}": ("allow", "deny")}
