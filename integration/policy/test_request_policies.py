"""`http` rules in the commands that run nothing."""
import json
from pathlib import Path

import pytest

pytestmark = pytest.mark.only(setting="laptop", reason="nothing is run")


def decisions(box, policy, *requests):
    flags = ["--policy", box.policy_file({"default": "allow", **policy})]
    return [json.loads(box.execgate("check", "--json", *flags, "--http", request).stdout)["decision"]
            for request in requests]


def organise(policy):
    Path("/etc/execgate").mkdir()
    Path("/etc/execgate/policy.json").write_text(json.dumps(policy))


def test_check(box):
    policy = {"http": {"allow": ["GET a.test/**"], "ask": ["POST a.test/q"], "deny": ["* a.test:80/**"]}}
    assert decisions(box, policy, "GET a.test", "GET https://A.test/x?y", "GET http://a.test/x", "POST a.test/q/",
                     "PUT a.test/q", "GET a.test/..%2f", "PUT b.test/") == [
        "allow", "allow", "deny", "ask", "deny", "deny", "allow"]
    assert box.execgate("check", "--http", "a.test/x").returncode == 125


@pytest.mark.parametrize("rule, cause", [
    ("a.test/**", "METHOD HOST/PATH"), ("GET a.test", "needs a path"), ("GET https://a.test/", "without a scheme"),
    ("GET a.test/x?y=1", "query"), ("GET a.test/x**", "whole segments"), ("GET,PUT a.test/", "one word"),
    ("GET\u00a0a.test/", "METHOD HOST/PATH"), ("GET a.test/x\u200b", "invisible"), ("GET a*.test/", "wildcard")])
def test_a_mistake_stops_the_start(box, rule, cause):
    result = box.run("true", {"http": {"deny": [rule]}})
    assert result.returncode == 125 and "http.deny" in result.stderr and cause in result.stderr


def test_editing_listing_and_lint(box):
    box.execgate("policy", "allow", "http", "GET", "a.test/a,b/**")
    box.execgate("policy", "deny", "http", "* *.test/*/**", "DELETE b.test/")
    listed = json.loads(box.execgate("policy", "ls", "--json").stdout)
    assert [(row["key"], row["rule"]) for row in listed if row["layer"] == "machine"] == [
        ("http.allow", "GET a.test/a,b/**"), ("http.deny", "* *.test/*/**"), ("http.deny", "DELETE b.test/")]
    assert 'it lies under http.deny "* *.test/*/**"' in box.execgate("policy", "lint").stdout
    assert box.execgate("policy", "rm", "http", "* *.test/*/**").returncode == 0
    assert box.execgate("policy", "lint").stdout == "ok\n"


def test_under_an_organisations_hosts_a_user_can_only_narrow(box):
    organise({"capabilities": {"network": "deny"}, "allowNetwork": ["a.test"]})
    policy = {"http": {"allow": ["GET a.test/**", "GET b.test/**", "GET **.example.test/**"], "ask": ["PUT c.test/**"]}}
    assert decisions(box, policy, "GET a.test/", "PUT a.test/", "GET b.test/", "GET x.example.test/",
                     "PUT c.test/") == ["allow", "deny", "deny", "deny", "deny"]
    listed = json.loads(box.execgate("policy", "ls", "--json", "--policy", json.dumps(policy)).stdout)
    assert [row["rule"] for row in listed if row["key"] == "http.allow" and not row["active"]] == ["GET b.test/**"]


def test_a_user_cannot_add_to_an_organisations_requests(box):
    organise({"capabilities": {"network": "deny"}, "http": {"allow": ["GET a.test/**"], "deny": ["DELETE b.test/**"]}})
    policy = {"allowNetwork": ["**"], "http": {"allow": ["PUT a.test/**"], "ask": ["POST a.test/**", "GET a.test/x"]}}
    assert decisions(box, policy, "GET a.test/", "GET a.test/x", "PUT a.test/", "POST a.test/", "DELETE b.test/",
                     "PUT b.test/") == ["allow", "ask", "deny", "deny", "deny", "allow"]
