"""Whole runs of TanStack's chat() with the real agents: on its published packages, and on its newest source."""
import json
import socket
from pathlib import Path

import pytest

from agents.mock_model import MockModel
from agents.real_agents import set_up
from harness import need_node
from tanstack.project import script_runner

CHAT = """
import { chat } from '@tanstack/ai'
import { claudeCodeText } from '@tanstack/ai-claude-code'
import { codexText } from '@tanstack/ai-codex'
import { withSandbox } from '@tanstack/ai-sandbox'

const adapters = { 'claude-code': claudeCodeText('claude-sonnet-4-5'), codex: codexText('gpt-5.5') }
const asking = { default: 'allow', commands: { ask: ['touch *'] }, capabilities: { network: 'deny' } }
const tools = [{ name: 'ping', description: 'Pings.', inputSchema: { type: 'object' }, execute: () => 'pong' }]
// Gives the questions in the stream.
async function turn(adapterName, { wrap = guardAdapter, policy = asking, options, approved = [], ...more } = {}) {
  const sandbox = defineSandbox({ id: 'test', policy, fileEvents: false,
                                  workspace: defineWorkspace({ source: { type: 'none' } }),
                                  provider: withExecgate(local, { adapterName, ...options }) })
  const parts = approved.map((id) => ({ type: 'tool-call', id, name: 'Bash', arguments: '{}', output: '',
    state: 'approval-responded', approval: { id, needsApproval: true, approved: true } }))
  const messages = [...(parts.length ? [{ id: 'a', role: 'assistant', parts }] : []), { role: 'user', content: 'Go.' }]
  const questions = []
  for await (const chunk of chat({ adapter: wrap(adapters[adapterName]), messages, threadId: 'thread', runId: 'run',
                                   middleware: [withSandbox(sandbox)], ...more })) {
    if (chunk.type === 'RUN_ERROR') throw new Error(chunk.message)
    if (chunk.name !== 'approval-requested') continue
    const { threadId, runId } = { ...chunk.metadata?.tanstack, ...chunk }
    questions.push([chunk.value.approvalId, threadId, runId])
  }
  return questions
}
"""
pytestmark = pytest.mark.only(setting="laptop", reason="the adapter's own work is the same in each view")


@pytest.fixture(scope="module", params=["published", "newest"])
def installed(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def node(box, installed):
    need_node(20)  # for TanStack's tool bridge
    run = script_runner(box, installed)
    return lambda script: run(CHAT + script)


@pytest.mark.parametrize("agent, wrap, prefix", [
    ("claude", "guardAdapter", "execgate"), ("claude", "(adapter) => adapter", "claude-code"),
    ("codex", "guardAdapter", "execgate")])
def test_one_question_is_in_the_stream_and_one_answer_settles_it(box, node, agent, wrap, prefix):
    name = {"claude": "claude-code"}.get(agent, agent)
    with MockModel(box.ws, ['mkdir -p made && touch "made/asked"']) as model:
        set_up(agent, box, model)
        first, early, second = node(f"""
            const policy = {{ ...asking, default: 'ask', commands: {{ allow: ['mkdir *'] }},
                             capabilities: {{ network: 'deny', fileWrite: 'allow' }} }}
            const first = await turn('{name}', {{ wrap: {wrap}, policy }})
            print(first)
            print((await import('node:fs')).readdirSync('made'))
            print(await turn('{name}', {{ wrap: {wrap}, policy, approved: [first[0][0]] }}))""")
    assert (first, early, second) == ([[f"{prefix}:command:touch made/asked", "thread", "run"]], [], [])
    assert (box.ws / "made/asked").exists() and (box.ws / "note.txt").exists()


def test_a_handler_answers_while_the_command_waits(box, node):
    with MockModel(box.ws, ["touch asked"]) as model:
        set_up("codex", box, model)
        context, questions = node("""
            const onApprovalRequested = (event, { threadId, runId }) => (print([threadId, runId]), true)
            print(await turn('codex', { options: { onApprovalRequested } }))""")
    assert context == ["thread", "run"] and questions == [["execgate:command:touch asked", *context]]
    assert (box.ws / "asked").exists()


@pytest.mark.parametrize("wrap", ["guardAdapter", "(adapter) => adapter"])
def test_only_the_bridges_port_is_open_also_under_an_organisations_list(box, node, wrap):
    with socket.create_server(("127.0.0.1", 0)) as database, MockModel(box.ws) as model:
        model.commands = [command := f"bash -c 'exec 3<>/dev/tcp/127.0.0.1/{database.getsockname()[1]}'"]
        Path("/etc/execgate").mkdir()
        Path("/etc/execgate/policy.json").write_text(json.dumps(
            {"capabilities": {"network": "deny"}, "allowNetwork": [model.url.removeprefix("http://")]}))
        set_up("claude", box, model)
        node(f"await turn('claude-code', {{ wrap: {wrap}, tools }})")
    assert "denied: connect to" in model.shown[command] and "mcp__tanstack__ping" in str(model.requests)


def test_a_durable_runs_journal_is_the_sandboxs_own(box, newest):
    box.install("claude", '#!/bin/sh\nread prompt\nsh -c "touch denied"\necho "[\\"$prompt\\"]"\n')
    events, own, others, listing, exit_code = script_runner(box, newest)(r"""
        const { journalPaths, journalMtimeListCommand, journalReadCommand, probeRunExit,
                startJournaledAgent } = await import('@tanstack/ai-sandbox')
        const provider = withExecgate(localProcessSandbox(), { adapterName: 'claude-code' })
        const policy = { default: 'deny', capabilities: { fileWrite: 'allow' } }
        const [alice, bob] = [await provider.create({ policy }), await provider.create({ policy })]
        const events = []
        for await (const event of spawnNdjson(alice, 'claude -p', { input: 'one\n', journal: { runId: 'first' } }))
          events.push(event)
        print(events)
        await startJournaledAgent(alice, 'claude -p', { input: 'private\n', journal: { runId: 'second' } })
        const resumed = await provider.resume({ id: alice.id })
        while ((await probeRunExit({ handle: resumed, runId: 'second' })).state !== 'finished');
        for (const handle of [resumed, bob])
          print(atob((await handle.process.exec(journalReadCommand(journalPaths('second'), 0))).stdout))
        print((await resumed.process.exec(journalMtimeListCommand())).stdout)
        print((await alice.process.exec('test -e denied')).exitCode)""")
    assert events == [["one"]] and own.startswith('["private"]') and others == "" and exit_code == 1
    assert " /tmp/tanstack-runs/second.ndjson" in listing and "first" not in listing
