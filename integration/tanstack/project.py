"""A Node project that uses the adapter, installed from its tarball, over TanStack's local-process provider."""
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import need

PACKAGE = Path(__file__).parents[2] / "packaging/tanstack"
PRELUDE = """
import { defineSandbox, defineWorkspace, spawnNdjson, watchWorkspace } from '@tanstack/ai-sandbox'
import { localProcessSandbox } from '@tanstack/ai-sandbox-local-process'
import { withExecgate } from 'execgate-tanstack'

const local = localProcessSandbox({ dir: process.cwd() })
const print = (value) => console.log(JSON.stringify(value))
const noTouch = { default: 'allow', commands: { deny: ['touch *'] } }
const open = (policy, options = {}, workspace = {}) => defineSandbox({
  id: 'test', policy, provider: withExecgate(local, options),
  workspace: defineWorkspace({ source: { type: 'none' }, ...workspace }),
}).ensure({ threadId: String(Math.random()), runId: 'run' })
"""


def install(project):
    need("npm")
    if not (PACKAGE / "node_modules").is_dir():
        pytest.skip("run `npm install` in packaging/tanstack")
    (project / "package.json").write_text('{"type": "module"}')
    npm = ["npm", "--offline", "--no-update-notifier", "--silent", "--cache", project / "cache"]
    subprocess.run([*npm, "pack", "--pack-destination", project], cwd=PACKAGE, check=True, stdout=subprocess.DEVNULL)
    subprocess.run([*npm, "install", "--legacy-peer-deps", *project.glob("*.tgz")], cwd=project, check=True)
    return project


def script_runner(box, installed):
    """A function that runs a script in a new Node process, and gives the values that it printed."""
    project, published = box.root / "tanstack/app", box.root / "tanstack/node_modules"
    shutil.copytree(installed, project)
    project.chmod(0o755)
    published.mkdir()
    subprocess.run(["mount", "--bind", "-o", "ro", PACKAGE / "node_modules", published], check=True)

    def run(script):
        (project / "main.js").write_text(PRELUDE + script)
        result = box.bare([shutil.which("node"), project / "main.js"], timeout=60)
        assert result.returncode == 0, result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()]
    return run
