"""TanStack's Docker provider, which only its source has, on a podman service that the test starts."""
import shutil
import subprocess

import pytest

from harness import need, wait_for
from images import Podman, busybox
from machine import scratch_folder
from tanstack.project import script_runner

AGENT = r"""#!/bin/sh
read prompt
port=$(/bin/busybox sed 's/.*internal:\([0-9]*\).*/\1/' .tanstack-mcp-bridge-*)
printf 'GET /mcp HTTP/1.0\r\n\r\n' | /bin/busybox nc host.docker.internal $port >bridge 2>&1
/bin/touch approved; /bin/touch rejected
echo '{"type": "result", "subtype": "success", "result": "Done.", "usage": {}}'
"""
SCRIPT = """
const { chat } = await import('@tanstack/ai'), { withSandbox } = await import('@tanstack/ai-sandbox')
const { claudeCodeText } = await import('@tanstack/ai-claude-code')
const { dockerSandbox } = await import('@tanstack/ai-sandbox-docker')
const docker = dockerSandbox({ image: 'localhost/agent', hostGateway: false, dockerodeOptions: { socketPath },
                               keepAliveCommand: ['sleep', '100'] })
let handle
const sandbox = defineSandbox({
  id: 'test', fileEvents: false, hooks: { onReady: (ready) => void (handle = ready) }, lifecycle: { snapshot: 'none' },
  workspace: defineWorkspace({ source: { type: 'none' } }),
  policy: { default: 'allow', commands: { ask: ['touch *'] }, capabilities: { network: 'deny' } },
  provider: withExecgate(docker, { onApprovalRequested: ({ value }) => value.target === 'touch approved' }) })
for await (const chunk of chat({ adapter: guardAdapter(claudeCodeText('model', { emitDiff: false })),
                                 messages: [{ role: 'user', content: 'Go.' }], middleware: [withSandbox(sandbox)] })) {
  if (chunk.type === 'RUN_ERROR') throw new Error(chunk.message)
  if (chunk.name === 'approval-requested') print(chunk.value.target)
}
print((await handle.process.exec('ls; read status <bridge; echo $status')).stdout)
"""


@pytest.mark.only(setting="laptop", reason="starts a container")
def test_a_run_in_a_container(box, tools, newest):
    need("podman", "runc", "busybox")
    node = script_runner(box, newest)

    def fill(root):
        busybox(root)
        for name in ("base64", "cat", "mv", "dirname"):
            (root / "bin" / name).symlink_to("busybox")
        (root / "bin/claude").write_text(AGENT)
        shutil.copy(tools / "execgate", root / "usr/local/bin")

    # The mock machine's address on podman's network, which older releases of podman cannot fill in.
    with open("/etc/hosts", "a") as hosts:
        hosts.write("10.88.0.1 host.docker.internal\n")
    with scratch_folder() as folder:
        podman, path = Podman(folder), box.outside / "podman.sock"
        podman.build_base("agent", fill)
        service = subprocess.Popen([*podman.argv, "system", "service", "--time=0", f"unix://{path}"])
        try:
            wait_for(path.exists, "podman's socket")
            shutil.chown(path, box.user)
            *asked, output = node(f"const socketPath = '{path}'" + SCRIPT)
        finally:
            podman("rm", "--all", "--force", "--time=0")
            service.terminate()
            service.wait()
    assert asked == ["touch approved", "touch rejected"]
    assert output.split() == ["approved", "bridge", "HTTP/1.1", "401", "Unauthorized"], output
