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
import { guardAdapter, withExecgate } from 'execgate-tanstack'

const local = localProcessSandbox({ dir: process.cwd() })
const print = (value) => console.log(JSON.stringify(value))
const noTouch = { default: 'allow', commands: { deny: ['touch *'] } }
const open = (policy, options = {}, workspace = {}) => defineSandbox({
  id: 'test', policy, provider: withExecgate(local, options),
  workspace: defineWorkspace({ source: { type: 'none' }, ...workspace }),
}).ensure({ threadId: String(Math.random()), runId: 'run' })
"""
# Turns TanStack's TypeScript into what its packages would hold.
TRANSPILE = r"""
const fs = require('fs'), path = require('path'), ts = require('typescript')
const [source, target, ...names] = process.argv.slice(1)
for (const name of names) {
  const from = path.join(source, 'packages', name), to = path.join(target, '@tanstack', name)
  for (const file of fs.readdirSync(`${from}/src`, { recursive: true }).filter((file) => file.endsWith('.ts'))) {
    const whole = (link) => fs.existsSync(path.join(from, 'src', file, '..', `${link}.ts`)) ? `${link}.js`
      : link.endsWith('.js') ? link : `${link}/index.js`
    const code = ts.transpile(fs.readFileSync(`${from}/src/${file}`, 'utf8'), { target: 'ES2022', module: 'ESNext' })
    const output = `${to}/dist/esm/${file.replace(/ts$/, 'js')}`
    fs.mkdirSync(path.dirname(output), { recursive: true })
    fs.writeFileSync(output, code.replace(/(from |import\()(['"])(\.[^'"]*)\2/g, (_, lead, mark, link) =>
      lead + mark + whole(link) + mark))
  }
  fs.copyFileSync(`${from}/package.json`, `${to}/package.json`)
}
"""
SOURCE_PACKAGES = ["ai", "ai-event-client", "ai-utils", "ai-sandbox", "ai-sandbox-local-process", "ai-sandbox-docker",
                   "ai-claude-code", "ai-codex"]


def install(project):
    need("npm")
    if not (PACKAGE / "node_modules").is_dir():
        pytest.skip("run `npm install` in packaging/tanstack")
    (project / "package.json").write_text('{"type": "module"}')
    npm = ["npm", "--offline", "--no-update-notifier", "--silent", "--cache", project / "cache"]
    subprocess.run([*npm, "pack", "--pack-destination", project], cwd=PACKAGE, check=True, stdout=subprocess.DEVNULL)
    subprocess.run([*npm, "install", "--legacy-peer-deps", *project.glob("*.tgz")], cwd=project, check=True)
    return project


def add_tanstacks_source(project, source):
    """The project's own node_modules come before the published packages."""
    subprocess.run(["node", "-e", TRANSPILE, Path(source).resolve(), project / "node_modules", *SOURCE_PACKAGES],
                   cwd=PACKAGE, check=True)


def script_runner(box, installed):
    """A function that runs a script in a new Node process, and gives the values that it printed."""
    project, published = box.root / "tanstack/app", box.root / "tanstack/node_modules"
    shutil.copytree(installed, project)
    project.chmod(0o755)
    published.mkdir()
    subprocess.run(["mount", "--bind", "-o", "ro", PACKAGE / "node_modules", published], check=True)

    def run(script):
        (project / "main.js").write_text(PRELUDE + script)
        result = box.bare([shutil.which("node"), project / "main.js"], timeout=80)
        assert result.returncode == 0, result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()]
    return run
