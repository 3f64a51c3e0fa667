"""Keeps packaging/policy.schema.json in step with the parser."""
import copy
import json
import re
from pathlib import Path

import pytest

jsonschema = pytest.importorskip("jsonschema")
SCHEMA = json.loads((Path(__file__).parents[2] / "packaging/policy.schema.json").read_text())
RULE = {"match": "tool *", "except": ["tool a"], "reason": "Why.", "scope": "direct"}
EVERY_KEY = {
    "$schema": "policy.schema.json", "version": 1, "default": "ask",
    "commands": {"allow": [{**RULE, "children": "judge", "network": ["a.test"]}],
                 "ask": [{**RULE, "unless": "harmless"}], "deny": [RULE, "b"]},
    "capabilities": {"fileWrite": "allow", "network": "deny"}, "scripts": {"test": "make check"},
    "allowNetwork": ["*.a.test"], "denyNetwork": ["10.0.0.0/8"], "allowUdp": ["b.test:123"], "allowSockets": ["$S"],
    "allowListen": [3000, "8080"], "view": "private", "boxes": "deny", "docker": "deny", "mode": "enforce",
    "audit": {"socket": "/run/audit", "syslog": False}, "approvers": {"group": "oncall"},
    "limits": {"processes": 500, "memory": "4G", "time": "2h"},
    "retention": {"logAge": "90d", "logSize": "1G", "homeAge": "unlimited"},
    "http": {"allow": ["GET a.test/**"], "ask": ["* *.a.test:8443/a/*/b"], "deny": ["DELETE a.test/"]},
    "filesystem": {"read": ["~/a"], "write": ["/"], "hide": ["**/.env"]},
    "credentials": [{"env": "TOKEN", "hosts": ["a.test"], "header": "X-Key", "format": "Key %s"}],
}
VALUES = [None, True, 2, "", " ", "allow", "ask", "deny", "direct", "judge", [], {}, [1], {"zzzzzz": 1}, RULE]


def places(value, path=()):
    yield path, value
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in items:
        yield from places(item, (*path, key))


def changed(path, change):
    holder = parent = [json.loads(json.dumps(EVERY_KEY))]
    *steps, last = (0, *path)
    for step in steps:
        parent = parent[step]
    change(parent, last)
    return holder[0]


def replaced(path, value):
    return changed(path, lambda parent, key: parent.__setitem__(key, copy.deepcopy(value)))


def parser_error(box, policy):
    result = box.execgate("policy", "lint", box.policy_file(policy))
    assert result.returncode in (0, 1, 125)
    return result.stderr if result.returncode == 125 else None


def test_the_sample_has_every_key_of_the_parser_and_of_the_schema(box):
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    parser_keys = set()
    for path, value in places(EVERY_KEY):
        if isinstance(value, dict) and path != ("scripts",):
            expected = parser_error(box, replaced(path, {"zzzzzz": 1})).split("; expected ")[1]
            parser_keys.update(re.findall(r'"(.+?)"', expected))
    schema_keys = {path[-1] for path, _ in places(SCHEMA) if path[-2:-1] == ("properties",)}
    sample_keys = {path[-1] for path, _ in places(EVERY_KEY) if path and isinstance(path[-1], str)} - {"test"}
    assert parser_keys == schema_keys == sample_keys


def test_the_schema_and_the_parser_accept_the_same_changes(box):
    paths = [path for path, _ in places(EVERY_KEY)]
    policies = [EVERY_KEY, replaced(("commands", "deny"), EVERY_KEY["commands"]["allow"])]
    policies += [replaced(path, value) for path in paths for value in VALUES]
    policies += [changed(path, lambda parent, key: parent.pop(key)) for path in paths if path]
    validator = jsonschema.Draft7Validator(SCHEMA)
    for policy in policies:
        error = parser_error(box, json.dumps(policy))
        assert validator.is_valid(policy) == (error is None), (policy, error)
