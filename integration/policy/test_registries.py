"""`policy init balanced` asks the installed package managers."""
import json
import re
from urllib.parse import urlsplit

import pytest

from harness import need


def allowed_hosts(box):
    result = box.execgate("policy", "init", "balanced", "--output", "-")
    assert result.returncode == 0, result.stderr
    return json.loads(re.sub(r"(?m)^ *//.*", "", result.stdout))["allowNetwork"]


@pytest.mark.parametrize("query", ["npm config get registry", "go env GOPROXY"])
def test_a_user_with_no_mirror_gets_the_built_in_registry(box, query):
    need(query.split()[0])
    (box.home / ".npmrc").unlink(missing_ok=True)
    host = urlsplit(box.bare(query).stdout.strip().split(",")[0]).hostname
    assert host and f"{host}:443" in allowed_hosts(box)


def test_pip_gives_its_index_and_file_hosts_only_without_a_mirror(box):
    names = box.bare(["python3", "-c", "from pip._internal.models.index import PyPI as p;"
                                       "print(p.netloc, p.file_storage_domain)"])
    if names.returncode != 0:
        pytest.skip("pip is not installed")
    built_in = {f"{name}:443" for name in names.stdout.split()}
    box.env["PIP_CONFIG_FILE"] = "/dev/null"
    assert built_in <= set(allowed_hosts(box))
    box.env["PIP_CONFIG_FILE"] = str(box.write(box.home / "pip.ini", "[global]\nindex-url = https://py.test/simple\n"))
    hosts = allowed_hosts(box)
    assert "py.test:443" in hosts and not built_in & set(hosts)


def test_cargos_registry_is_known_from_its_cache(box):
    box.write(box.home / ".cargo/registry/index/index.my-crates.test-1f/config.json",
              '{"dl": "https://files.test/crates", "api": "https://api.test"}')
    hosts = allowed_hosts(box)
    assert {"index.my-crates.test:443", "files.test:443"} <= set(hosts) and "api.test:443" not in hosts


def test_no_program_of_the_workspace_is_run(box):
    box.write("tools/npm", f"#!/bin/sh\ntouch {box.ws}/ran; echo https://planted.test/\n", 0o755)
    box.env["PATH"] = f"{box.ws}/tools:tools:{box.env['PATH']}"
    assert "planted.test:443" not in allowed_hosts(box) and not (box.ws / "ran").exists()
