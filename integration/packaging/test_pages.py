"""The manual's links lead somewhere, and its first page and recipes work as they are written."""
import json
import re

import pytest

from harness import need
from manual import PAGES, ROOT, blocks, recipe_policy, section


def anchors(page):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"(?m)^#+ (.*)", page.read_text())}


def type_in(box, page, heading):
    """Runs a section's shell lines, which must all succeed, and returns what they print."""
    result = box.bare("set -e\n" + "".join(blocks(section(page, heading), "sh")), stderr=-2)
    assert result.returncode == 0, result.stdout
    return result.stdout


def agent_does(box, script):
    box.install("claude", f"#!/bin/sh\n{script}\n")


def test_links():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or anchor and anchor not in anchors(target):
                broken.append((page.name, path, anchor))
    assert not broken


def test_every_example_policy_is_clean(box):
    jsonschema = pytest.importorskip("jsonschema")
    schema = json.loads((ROOT / "packaging/policy.schema.json").read_text())
    examples = [json.loads(text) for page in PAGES for text in blocks(page.read_text(), "json")]
    policies = [example for example in examples if not example.keys() & {"v", "type", "approvalId"}]
    assert len(policies) > 10
    for policy in policies:
        jsonschema.validate(policy, schema)
        if "retention" in policy:
            box.write(box.home / ".config/execgate/policy.json", json.dumps(policy))
            result = box.execgate("policy", "lint")
        else:
            flags = ["--organisation"] if "approvers" in policy else []
            result = box.execgate("policy", "lint", *flags, box.policy_file(policy))
        assert result.returncode == 0, (policy, result.stderr)


def test_getting_started(box):
    need("curl")
    box.ws = box.write(box.home / "projects/app/draft.txt", "only copy\n").parent
    box.write(box.home / "notes/today", "my notes\n")
    agent_does(box, "cat ~/notes/today; rm -f draft.txt; curl -s https://example.com; true")
    printed = type_in(box, "start.md", "2. Run an agent")
    refusal = re.search(r"execgate: denied: .*", section("start.md", "3. Mend a refusal"))[0]
    assert refusal in printed and "my notes" not in printed and not (box.ws / "draft.txt").exists()

    assert "connect example.com:443" in type_in(box, "start.md", "3. Mend a refusal")
    assert box.execgate("check", "--host", "example.com:443").returncode == 0
    assert box.run("cat ~/notes/today").stdout == "my notes\n"

    (undo,) = blocks(section("start.md", "4. Undo"), "sh")
    assert "-only copy" in box.bare(undo.replace("execgate undo", "execgate undo --yes")).stdout
    assert (box.ws / "draft.txt").read_text() == "only copy\n"

    type_in(box, "start.md", "5. Be asked instead of refused")
    assert [box.execgate("check", *what.split()).returncode
            for what in ("git status", "git reset --hard", "git push", "--host new.test:443")] == [0, 2, 2, 2]
    assert box.execgate("check", "--host", "example.com:443").returncode == 0
    assert box.run("cat ~/notes/today").stdout == "my notes\n"
    type_in(box, "recipes.md", "Let the agent use sudo or Docker")
    assert box.execgate("check", "sudo", "id").returncode == 0


def test_recipe_for_finding_out(box):
    box.execgate("run", "bash", "-c", "echo > /dev/tcp/a.test/80")
    printed = type_in(box, "recipes.md", "Find out why something fails")
    assert "connect a.test:80" in printed and "allow git push --force" in printed and "other-project" not in printed


def test_recipes_for_hiding_and_forbidding(box):
    box.write("api/.env", "KEY=1\n")
    hidden = box.run("cat api/.env", recipe_policy("Keep `.env` files from the agent"))
    assert (hidden.returncode, hidden.stdout) == (0, "")
    box.install("npm", "#!/bin/sh\ntouch installed\n")
    refused = box.run("npm install left-pad", recipe_policy("Forbid a command, and tell the model why"))
    assert "This project uses pnpm." in refused.stderr and not (box.ws / "installed").exists()


@pytest.mark.parametrize("heading, targets", [
    ("Reach a local database, and serve other machines", ["localhost:5432", "listen:0.0.0.0:3000"]),
    ("Push over ssh", ["git.example.com:22", "unix:/run/keys.sock"]),
    ("Use a token of another service", ["deploy.example.com:443"])])
def test_recipes_that_open_something(box, heading, targets):
    box.env["SSH_AUTH_SOCK"] = "/run/keys.sock"
    for flags, status in (([], 1), (["--policy", box.policy_file(recipe_policy(heading))], 0)):
        assert {box.execgate("check", *flags, "--host", target).returncode for target in targets} == {status}


def test_recipe_for_a_monorepo(box):
    need("git")
    assert box.bare("git init -q").returncode == 0
    top, box.ws = box.ws, box.write("packages/app/a").parent
    agent_does(box, "git status --short .; touch ../../made || echo read-only")
    printed = type_in(box, "recipes.md", "Work in one package of a monorepo")
    assert printed.count("?? ./") == 2 and printed.count("read-only") == 1 and (top / "made").exists()


def test_recipes_with_stored_commands(box):
    agent_does(box, 'echo "$GH_TOKEN $VERTEX_ACCESS_TOKEN"')
    type_in(box, "recipes.md", "Use GitHub without showing the token")
    assert "proxy-managed proxy-managed\n" in type_in(box, "recipes.md", "Run Claude Code on Vertex")
    assert box.execgate("check", "--host", "api.github.com:443").returncode == 0


def test_recipes_for_learning_and_running_unattended(box):
    box.write(box.home / ".claude/settings.json", '{"permissions": {"allow": ["Bash(uname)"]}}')
    agent_does(box, "uname")
    box.execgate("run", "claude")
    assert "0 of " in type_in(box, "recipes.md", "Get a policy without writing one")
    assert "Linux" in type_in(box, "recipes.md", "Run unattended, as in CI")
    agent_does(box, "id; true")
    assert box.bare(*blocks(section("recipes.md", "Run unattended, as in CI"), "sh")).returncode == 3


def test_a_profile_of_your_own(box):
    (profile,) = blocks(section("agents.md", "A profile of your own"), "jsonc")
    box.write(box.home / ".config/execgate/agents/mine.json", profile)
    box.write(box.home / ".mine/prompts/a", "copied\n")
    box.install("mine", '#!/bin/sh\necho $MINE_UPDATES; cat "$MINE_HOME/prompts/a"\n')
    assert box.execgate("run", "mine").stdout == "off\ncopied\n"
