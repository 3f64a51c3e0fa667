"""The image and the examples under packaging/, in podman."""
import json
import os
import re

import pytest
import yaml

from harness import need, wait_for
from images import AGENT, EXECGATE_IMAGE, PACKAGING, RUN, Podman, busybox, debian
from machine import enter_machine, scratch_folder

POLICY = json.dumps({"default": "allow", "commands": {"deny": ["rm -rf *", "touch *"]}})
GUARDED = f"""COPY --from={EXECGATE_IMAGE} /execgate /usr/local/bin/
ENTRYPOINT {json.dumps(["execgate", "run", "--policy", POLICY, "--"])}"""


@pytest.fixture(scope="module")
def images(tools):
    need("podman", "runc", "busybox")
    with scratch_folder() as folder, enter_machine():
        podman = Podman(folder)
        podman.build(EXECGATE_IMAGE, tools, "-f", PACKAGING / "Containerfile")
        for base in (debian, busybox):
            podman.build_base(base.__name__, base)
            podman.build(f"guarded-{base.__name__}", tools, text=f"FROM {base.__name__}\n{GUARDED}")
        yield podman


@pytest.fixture
def podman(images, machine):
    yield images
    images("pod", "rm", "--all", "--force", "--time=0")
    images("rm", "--all", "--force", "--time=0")


def assert_guarded(output, key="proxy-managed"):
    assert 'execgate: denied: rm -rf kept (rule "rm -rf *")' in output
    assert "kept" in output.splitlines() and f"key: {key}" in output.splitlines()


def test_image_holds_only_the_binary(podman):
    assert podman(*RUN, EXECGATE_IMAGE, "--version").stdout.startswith("execgate ")
    assert os.listdir(podman("image", "mount", EXECGATE_IMAGE).stdout.strip()) == ["execgate"]


@pytest.mark.parametrize("base, options", [
    ("debian", ""), ("busybox", ""), ("debian", "--privileged"),
    ("debian", "--read-only --tmpfs /workspace"),
    ("busybox", "--user 1234:1234 --cap-drop all --security-opt no-new-privileges"),
    ("debian", "--user 1234:1234 --cap-drop all --read-only --tmpfs /workspace:mode=777")])
def test_two_lines_guard_any_image(podman, base, options):
    result = podman(*RUN, *options.split(), "--env", "ANTHROPIC_API_KEY=made-up-key", f"guarded-{base}", "claude")
    assert_guarded(result.stdout + result.stderr)


def start_sleeper(podman):
    podman(*RUN, "--detach", "--name", "sleeper", "guarded-debian", "sh", "-c", "echo up; exec sleep 1000")
    wait_for(lambda: "up" in podman("logs", "sleeper").stdout, "the container")


def test_stop_ends_it_without_a_kill(podman):
    start_sleeper(podman)
    podman("stop", "--time", "100", "sleeper")
    assert podman("wait", "sleeper").stdout == "143\n"


def test_exec_passes_the_entrypoint_by_and_doctor_says_so(podman):
    start_sleeper(podman)
    podman("exec", "sleeper", "touch", "uncovered")
    assert "NOT guarded" in podman("exec", "sleeper", "execgate", "doctor", check=False).stdout
    covered = podman("exec", "sleeper", "execgate", "run", "--policy", POLICY, "--", "touch", "covered", check=False)
    assert covered.returncode == 126
    assert podman("exec", "sleeper", "ls").stdout == "uncovered\n"


def test_question_is_answered_through_exec(podman):
    podman(*RUN, "--detach", "--name", "asker", "--entrypoint", "execgate", "guarded-debian", "run", "--ask-timeout",
           "200", "--policy", '{"default": "ask"}', "--", "sh", "-c", "id -u")
    wait_for(lambda: "id -u" in podman("exec", "asker", "execgate", "pending", check=False).stdout, "the question")
    # The container may end before the answering process does.
    answer = podman("exec", "asker", "execgate", "approve", "execgate:command:id -u", check=False)
    assert "execgate:" not in answer.stderr
    assert podman("wait", "asker").stdout == podman("logs", "asker").stdout == "0\n"


def test_kubernetes_example(podman):
    need("catatonit")
    example = PACKAGING / "kubernetes"
    podman.build("registry.example.com/execgate-init:0.2.0", example, "--build-arg", "BASE=busybox")
    podman("tag", "debian", "registry.example.com/agent:1.0")
    podman("secret", "create", "anthropic", "-", input='{"api-key": "bWFkZS11cC1rZXk="}')
    podman("kube", "play", "--network=none", example / "agent.yaml")
    podman("wait", "agent-agent")
    log = podman("logs", "agent-agent")
    assert_guarded(log.stdout + log.stderr)
    records = [json.loads(line) for line in log.stderr.splitlines() if line.startswith("{")]
    assert [record["target"] for record in records if record["decision"] == "deny"] == ["rm -rf kept"]


def test_kubernetes_example_meets_the_restricted_profile():
    _, pod = yaml.safe_load_all((PACKAGING / "kubernetes/agent.yaml").read_text())
    spec = pod["spec"]
    assert spec["securityContext"]["runAsNonRoot"] and not any(key.startswith("host") for key in spec)
    assert spec["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}
    assert all(set(volume) <= {"name", "emptyDir", "configMap"} for volume in spec["volumes"])
    for container in spec["initContainers"] + spec["containers"]:
        assert container["securityContext"] == {"allowPrivilegeEscalation": False, "readOnlyRootFilesystem": True,
                                                "capabilities": {"drop": ["ALL"]}}


def test_dev_container_example(podman):
    example = PACKAGING / "devcontainer"
    settings = json.loads(re.sub(r"(?m)^//.*", "", (example / "devcontainer.json").read_text()))
    podman.build("dev", example, "-f", example / settings["build"]["dockerfile"], "--build-arg", "BASE=debian")
    podman(*RUN, "--detach", "--name", "dev", "dev", "sleep", "1000")
    [profile] = settings["customizations"]["vscode"]["settings"]["terminal.integrated.profiles.linux"].values()
    result = podman("exec", "--env", "ANTHROPIC_API_KEY=made-up-key", "dev", profile["path"], *profile["args"])
    assert_guarded(result.stdout + result.stderr)


def test_github_actions_example(box):
    steps = yaml.safe_load((PACKAGING / "github-actions/agent.yml").read_text())["jobs"]["agent"]["steps"]
    box.install("claude", AGENT)
    box.write(".github/agent-policy.json", (PACKAGING / "github-actions/agent-policy.json").read_text())
    env = {"RUNNER_TEMP": str(box.outside), "TASK": "a task", "ANTHROPIC_API_KEY": "made-up-key"}
    run, report = (box.bare(step["run"], env=env) for step in steps[-2:])
    assert_guarded(run.stdout + run.stderr)
    assert run.returncode == 3 and "rm -rf kept" in report.stdout
