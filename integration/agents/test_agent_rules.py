"""Command rules mean the model's commands, however a real agent is started and whatever it wraps them in."""
import pytest

from agents.mock_model import MockModel
from agents.real_agents import AGENTS, make_project, set_up

POLICY = {"default": "allow",
          "commands": {"ask": [{"match": "rm -r *", "scope": "direct"}], "deny": ["* && *", "* > *", "* ; *"]}}


@pytest.mark.parametrize("agent", AGENTS)
def test_an_agent_below_a_script_is_held_to_the_same_rules(box, agent):
    make_project(box)
    box.install("tidy", '#!/bin/sh\nrm -r scratch\n')
    box.write("scratch/file")
    with MockModel(box.ws, ["touch ran", "rm -r build", "touch a && touch b", "tidy"]) as model:
        words = " ".join(f"'{word}'" for word in set_up(agent, box, model))
        # No profile applies to the run, so the agent gets a home folder with its settings by other means.
        own = box.write(box.root / "own/.keep").parent
        box.bare(f"cp -r ~/.claude* ~/.codex ~/.gemini ~/.config {own}")
        box.install("inner", f"#!/bin/sh\n{words}\n")
        box.install("outer", f"#!/bin/sh\nHOME={own} inner\n")
        flags = ["--allow-network", f"localhost:{model.server_port}", "--env", "*_API_KEY", "--agent", "none"]
        result = box.run(["outer"], {**POLICY, "filesystem": {"write": [str(box.root / "own")]}}, flags)
    assert [(record["exe"], record["argv"][1:]) for record in box.audit(asked=True)] == [
        ("/usr/bin/rm", ["-r", "build"])], result.stderr
    assert [record["argv"][-1].count("touch a") for record in box.audit(decision="deny", rule="* && *")] == [1]
    assert [(box.ws / name).exists() for name in ("ran", "build", "a", "scratch")] == [True, True, False, False]
