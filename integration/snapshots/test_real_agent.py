"""With no flag, a real agent's work can be taken back."""
from agents.mock_model import MockModel
from agents.real_agents import make_project, set_up
from snapshots.trees import listed, ok, state_of, undo


def test_claude_code_drops_uncommitted_work(box):
    make_project(box)
    start = state_of(box.ws)
    with MockModel(box.ws) as model:
        model.commands = ["git checkout .", "rm package.json"]
        result = ok(box.run(set_up("claude", box, model)))
    assert "3 files changed (a.txt, note.txt, package.json)" in result.stderr.splitlines()[-1]
    assert [each["before"] for each in listed(box)] == [None, *model.commands, None]
    undo(box)
    assert state_of(box.ws) == start
