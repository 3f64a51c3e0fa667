"""What the binary offers to a program that starts it."""
import json
import socket
import subprocess
import sys
from pathlib import Path

SERVER = """import socket, subprocess, sys
with socket.create_server(('127.0.0.1', 0)) as own:
    for port in (own.getsockname()[1], sys.argv[1]):
        print(subprocess.run(['execgate', 'run', '--bridge', f'localhost:{port}', '--', 'bash', '-c',
                              f'exec 3<>/dev/tcp/127.0.0.1/{port}']).returncode)"""


def test_a_bridge_passes_an_organisations_list_only_if_it_is_the_callers(box):
    with socket.create_server(("127.0.0.1", 0)) as other:
        command = [sys.executable, "-c", SERVER, str(other.getsockname()[1])]
        assert box.bare(command).stdout.split() == ["0", "0"]
        Path("/etc/execgate").mkdir()
        Path("/etc/execgate/policy.json").write_text('{"capabilities": {"network": "deny"}, "allowNetwork": []}')
        assert box.bare(command).stdout.split() == ["0", "1"]


def test_watch_joins_a_run_that_starts_later_to_its_streams(box):
    link = box.spawn([box.binary, "watch", "--json", "--control", box.control], stdin=subprocess.PIPE)
    run = box.start("touch made", {"default": "allow", "commands": {"ask": ["touch *"]}})
    question = json.loads(link.stdout.readline())["value"]
    answer = json.dumps({"approvalId": question["approvalId"], "approved": True})
    assert box.finish(link, input=answer + "\n").returncode == 0
    assert box.finish(run).returncode == 0 and (box.ws / "made").exists()
