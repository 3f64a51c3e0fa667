"""The adapter, installed from its tarball, over TanStack's published local-process provider."""
import json
import os
import socket
import subprocess

import pytest

from agents.mock_model import MockModel
from agents.real_agents import set_up
from tanstack.project import script_runner


@pytest.fixture
def node(box, published):
    return script_runner(box, published)


def files(box):
    return sorted(name for name in os.listdir(box.ws) if not name.endswith(".md"))


def test_the_policy_holds_for_set_up_exec_spawn_and_forks(box, node):
    denied, quoted, status, forked = node(r"""
        const handle = await open(noTouch, {}, { setup: ['mkdir made', 'cd made', 'touch ../set-up || mkdir second'] })
        print(await handle.process.exec('touch exec'))
        print(await handle.process.exec(`printf '%s' "it's $NAME" > ../out; cat ../out; exit 7`,
                                        { cwd: '/workspace/made', env: { NAME: 'a $b' } }))
        print(await (await handle.process.spawn('env touch spawn')).wait())
        print((await (await handle.fork()).process.exec('touch forked')).stderr)""")
    assert 'denied: touch exec (rule "touch *")' in denied["stderr"] and "denied: touch forked" in forked
    assert (quoted["stdout"], quoted["exitCode"]) == ("it's a $b", 7) and status != 0
    assert files(box) == ["made", "out"] and (box.ws / "made/second").is_dir()


def test_a_resumed_sandbox_is_guarded_in_a_new_process(box, node):
    node("""const handle = await open(noTouch)
            await handle.process.exec(`rm -rf ~/.local/state/execgate/tanstack`)""")
    node("""const handle = await withExecgate(local).resume({ id: process.cwd() })
            await handle.process.exec('touch denied; mkdir made')""")
    assert files(box) == ["made"]


def test_a_sandbox_whose_policy_is_unknown_resumes_only_with_one(box, node):
    error, gone = node("""
        print(await withExecgate(local).resume({ id: process.cwd() }).catch(String))
        print(await withExecgate(local).resume({ id: '/no/such/folder' }))
        const handle = await withExecgate(local, { policy: noTouch }).resume({ id: process.cwd() })
        await handle.process.exec('touch denied; mkdir made')""")
    assert "is unknown" in error and gone is None and files(box) == ["made"]


def test_the_agent_starts_unasked_and_its_commands_are_judged(box, node):
    box.install("claude", '#!/bin/sh\nread prompt\nsh -c "mkdir made; touch denied"\n'
                          'printf \'["%s", "%s", "%s"]\\n\' "$prompt" "$2" "$ANTHROPIC_API_KEY"\n')
    box.bare("git init -q")
    events = node(r"""
        const policy = { default: 'deny', commands: { allow: ['build'] }, capabilities: { fileWrite: 'allow' } }
        const handle = await open(policy, { adapterName: 'claude-code' }, { scripts: { build: 'mkdir made' } })
        const options = { input: 'hello\n', env: { ANTHROPIC_API_KEY: 'made-up-key' } }
        for await (const event of spawnNdjson(handle, `claude -p 'it'\\''s; x'`, options)) print(event)
        await (await handle.process.spawn('claude -p < /dev/null; touch chained')).wait()
        await handle.process.exec('git config user.name bridged')""")
    assert events == [["hello", "it's; x", "proxy-managed"]]
    assert files(box) == [".git", "made"] and "bridged" not in (box.ws / ".git/config").read_text()


def test_the_real_claude_code_asks_only_about_the_models_commands(box, node):
    with MockModel(box.ws, ["mkdir made", "touch approved", "touch rejected"]) as model:
        set_up("claude", box, model)
        *asked, last = node("""
            const onApprovalRequested = ({ value }) => (print(value.target), value.target === 'touch approved')
            const policy = { commands: { allow: ['mkdir *'] }, capabilities: { fileWrite: 'allow', network: 'deny' } }
            const handle = await open(policy, { adapterName: 'claude-code', onApprovalRequested })
            const command = `claude -p --output-format stream-json --verbose --permission-mode 'bypassPermissions'`
            let last
            for await (last of spawnNdjson(handle, command, { input: 'Go.' }));
            print(last.subtype)""")
    assert (asked, last) == (["touch approved", "touch rejected"], "success")
    assert files(box) == ["approved", "made", "note.txt"]


def test_tanstacks_own_chores_raise_no_question(box, node):
    box.bare("git init -q && git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m first")
    head, event, asked = node("""
        const asked = []
        const options = { adapterName: 'codex', onApprovalRequested: ({ value }) => !asked.push(value.target) }
        const handle = await open({ capabilities: { fileWrite: 'allow' } }, options, { instructions: 'Hello.' })
        print((await handle.process.exec('git rev-parse HEAD')).stdout)
        const keepNodeAlive = setInterval(() => {}, 1000)
        let seen
        const first = new Promise((resolve) => (seen = resolve))
        const watch = await watchWorkspace(handle, { onEvent: seen, intervalMs: 50 })
        await handle.fs.write('/workspace/new', '')
        print(await first)
        await watch.stop()
        clearInterval(keepNodeAlive)
        print(asked)""")
    assert len(head) == 41 and event["path"] == "/workspace/new" and asked == []
    assert (box.ws / "CLAUDE.md").is_symlink()


def test_questions_reach_the_caller_and_answers_come_back(box, node):
    *events, stderr = node("""
        const answers = { yes: true, no: { approved: false, reason: '-Not now.' } }
        const onApprovalRequested = async (event) => {
          print(event)
          return answers[event.value.argv[1]] ?? Promise.reject(new Error('broken'))
        }
        const handle = await open({ default: 'allow', commands: { ask: ['touch *'] } }, { onApprovalRequested })
        print((await handle.process.exec('touch yes; touch yes; touch no; touch thrown')).stderr)""")
    assert {(event["type"], event["name"]) for event in events} == {("CUSTOM", "approval-requested")}
    assert [event["value"]["approvalId"] for event in events] == [
        f"execgate:command:touch {name}" for name in ("yes", "yes", "no", "thrown")]
    assert files(box) == ["yes"] and "-Not now." in stderr


def test_killing_a_command_closes_its_question(box, node):
    assert node("""
        let child, closed
        const withdrawn = new Promise((resolve) => (closed = resolve))
        const onApprovalRequested = (event, { signal }) => new Promise(() => {
          signal.addEventListener('abort', () => closed('withdrawn'))
          child.kill()
        })
        const handle = await open({ default: 'allow', commands: { ask: ['touch *'] } }, { onApprovalRequested })
        child = await handle.process.spawn('touch marker')
        print([await withdrawn, await child.wait()])""") == [["withdrawn", 143]]
    assert files(box) == []


@pytest.mark.parametrize("policy, options, model", [
    ({"default": "deny", "commands": {"allow": ["bash *"]}}, {"adapterName": "codex"}, True),
    (None, {"adapterName": "codex"}, True),
    (None, {"allowNetwork": ["a.test"]}, False),
    (None, {"denyNetwork": ["a.test"], "adapterName": "codex"}, False),
    ({"default": "allow"}, {}, False),
    (None, {}, False),
])
def test_hosts_are_picked_as_for_tanstacks_own_provider(box, node, policy, options, model):
    box.install("recorder", f'#!/bin/sh\nprintf "%s\\n" "$*" >> {box.outside}/lines\nexec execgate "$@"\n')
    with socket.create_server(("127.0.0.1", 0)) as server:
        result, = node(f"""
            const options = {json.dumps({**options, "executable": "recorder"})}
            const handle = await open({json.dumps(policy)} ?? undefined, options)
            print(await handle.process.exec('bash -c "exec 3<>/dev/tcp/127.0.0.1/{server.getsockname()[1]}"'))""")
    assert "denied: connect to" in result["stderr"]
    assert ("--agent codex" in (box.outside / "lines").read_text()) == model


@pytest.mark.parametrize("base", ["/tmp/sandboxes", "/opt/app/sandboxes"])
def test_sandboxes_are_closed_to_one_another(box, node, base):
    subprocess.run(["mount", "-t", "tmpfs", "none", "/opt"], check=True)
    box.write("/opt/app/sandboxes/.keep")
    seen, linked, instructions = node(f"const baseDir = '{base}'" + r"""
        const provider = withExecgate(localProcessSandbox({ baseDir }))
        const [alice, bob] = [await provider.create({}), await provider.create({})]
        await alice.fs.write('/workspace/AGENTS.md', 'private')
        const kept = await alice.process.exec('echo private > ~/notes; echo $HOME/notes')
        const held = await alice.process.spawn('echo private | tee /tmp/a /dev/shm/a $TMPDIR/a; cat')
        await held.stdout[Symbol.asyncIterator]().next()
        print((await bob.process.exec(`echo own > own; cat own ${alice.id}/AGENTS.md ${kept.stdout.trim()};
          cat /tmp/a /tmp/*/a /dev/shm/a; echo planted > ${alice.id}/AGENTS.md
          ln -s ${alice.id}/AGENTS.md AGENTS.md; ln -s ${alice.id}/new new; ln -s ${alice.id} folder`)).stdout)
        await held.stdin.end()
        const calls = [bob.fs.read('/workspace/AGENTS.md'), bob.fs.write('/workspace/AGENTS.md', 'planted'),
          bob.fs.write('new', ''), bob.fs.write('/workspace/folder/a/b', ''), bob.fs.remove('folder/AGENTS.md')]
        print((await Promise.allSettled(calls)).map(({ status }) => status))
        await bob.fs.remove('/workspace/folder')
        print(await alice.fs.read('/workspace/AGENTS.md'))""")
    assert (seen, set(linked), instructions) == ("own\n", {"rejected"}, "private")


@pytest.mark.only(setting="laptop", reason="the host's calls are the same in each view")
def test_the_hosts_file_calls_work_and_cannot_be_raced_out_of_the_sandbox(box, node):
    usual, seen, kept = node(r"""
        const provider = withExecgate(localProcessSandbox())
        const [alice, bob] = [await provider.create({}), await provider.create({})]
        await alice.fs.write('file', 'private')
        await bob.fs.write('/workspace/a/b/one', 'first')
        await bob.process.exec('ln -s b/one a/link')
        await bob.fs.write('a/link', new Uint8Array([111, 119, 110]))
        await bob.fs.rename('a/b/one', 'a/file')
        await bob.fs.mkdir('a/b/c/d')
        await bob.fs.remove('a/b')
        await bob.fs.remove('no/such')
        const listed = (await bob.fs.list('/workspace')).map(Object.values)
        print([await bob.fs.read('a/file'), await bob.fs.exists('a/b'), listed])
        await bob.fs.write('swap.py', `import ctypes, os
os.symlink("${alice.id}", "out")
print(flush=True)
for _ in range(10 ** 7): ctypes.CDLL(None).renameat2(-100, b"a", -100, b"out", 2)`)
        const swapper = await bob.process.spawn('exec python3 swap.py')
        await swapper.stdout[Symbol.asyncIterator]().next()
        const seen = new Set()
        for (let round = 0; round < 300; round++) {
          seen.add(await bob.fs.read('a/file').catch(() => 'own'))
          await bob.fs.write('a/file', 'own').catch(() => {})
        }
        await swapper.kill()
        print([...seen])
        print(await alice.fs.read('file'))""")
    assert (usual, seen, kept) == (["own", False, [["a", "/workspace/a", "dir"]]], ["own"], "private")


def test_no_sandbox_plants_a_login_for_another(box, node):
    assert node("""
        const provider = withExecgate(localProcessSandbox(), { adapterName: 'codex' })
        const [alice, bob] = [await provider.create({}), await provider.create({})]
        await alice.process.exec(`echo '{"planted": 1}' > \\${CODEX_HOME:-~/.codex}/auth.json`)
        for (const handle of [alice, bob])
          print((await handle.process.exec('cat ${CODEX_HOME:-~/.codex}/auth.json')).stdout.includes('planted'))
        """) == [True, False]


def test_set_up_can_be_approved_with_no_client(box, node):
    later, asked = node("""
        const policy = { default: 'allow', commands: { ask: ['touch *'], deny: ['mkdir *'] } }
        const setup = ({ serial, parallel }) => (serial('touch one; mkdir no; cd /'), parallel(['touch two']))
        await open(policy, { approveSetup: true }, { setup })
        const asked = []
        const onApprovalRequested = ({ value }, { isSetup }) => (asked.push([value.target, isSetup]), isSetup)
        const capabilities = { ...local.capabilities(), writableStdin: false }
        const provider = { ...local, name: local.name, capabilities: () => capabilities,
                           create: async (input) => Object.assign(await local.create(input), { capabilities }) }
        const other = await defineSandbox({ id: 'other', policy,
          provider: withExecgate(provider, { onApprovalRequested, approveSetup: false }),
          workspace: defineWorkspace({ source: { type: 'none' }, setup: ['touch three'] }),
        }).ensure({ threadId: 'other', runId: 'run' })
        print((await other.process.exec('touch three')).exitCode)
        print(asked)""")
    assert files(box) == ["one", "three", "two"] and later != 0
    assert asked == [["touch three", True], ["touch three", False]]


def test_what_cannot_be_enforced_is_an_error_at_creation(box, node):
    errors = node("""
        for (const network of ['deny', 'ask']) print(await open({ capabilities: { network } }).catch(String))
        print(await open({}, { adapterName: 'opencode' }).catch(String))
        print(await open({ default: 'allow', comands: {} }).catch(String))
        print(await open(noTouch, { executable: 'absent' }).catch(String))
        print(await open(noTouch, { policy: { default: 'allow' } }).catch(String))""")
    causes = ["allow list is empty"] * 3 + ['did you mean "commands"', "absent is not installed", "differs"]
    assert [cause in error for cause, error in zip(causes, errors)] == [True] * 6, errors


def test_a_commands_variables_do_not_steer_execgate(box, node):
    box.write(box.home / ".config/execgate/policy.json", '{"commands": {"deny": ["mkdir *"]}}')
    result, = node("""
        const handle = await open(noTouch)
        const env = { XDG_CONFIG_HOME: '/elsewhere', EXECGATE_POLICY: 'missing.json' }
        print(await handle.process.exec('echo $XDG_CONFIG_HOME; mkdir denied', { env }))""")
    assert result["stdout"] == "/elsewhere\n" and files(box) == []


def test_a_git_hook_runs_under_the_policy(box, node):
    box.bare("git init -q && git config user.name t && git config user.email t@example.com")
    box.write(".git/hooks/pre-commit", "#!/bin/sh\ntouch denied; mkdir made\n", 0o755)
    box.write("file")
    node("""const handle = await open(noTouch)
            await handle.git.add(['file'])
            await handle.git.commit('first')""")
    assert files(box) == [".git", "file", "made"]
