"""Snapshots of a box's workspace."""
import re

import pytest

from snapshots.trees import ON, listed, ok, repository, state_of, undo

pytestmark = pytest.mark.only(setting="laptop", reason="a box is always a private view")


def test_what_root_does_to_the_workspace_is_undone(box, boxes):
    boxes.create()
    box.write("d/f", "one", 0o2755)
    start = state_of(box.ws)
    ok(boxes.run("sudo sh -c 'umask 077; mkdir new; echo made > new/f; rm -r d new; mkdir left'", flags=ON))
    undo(box, "--to", listed(box)[1]["id"])
    assert (box.ws / "new/f").read_text() == "made\n"
    undo(box)
    assert state_of(box.ws) == start


def test_the_summary_says_how_to_reach_a_clone(box, boxes):
    repository(box)
    boxes.create("--clone")
    summary = ok(boxes.run("echo made > f", flags=ON)).stderr
    [diff, take_back] = re.findall("`(.*?)`", summary)
    assert "+made" in ok(box.bare(diff)).stdout
    ok(box.bare(take_back + " --yes"))
    assert ok(boxes.run("ls")).stdout == "src\n"


def test_a_box_with_no_workspace_does_not_pretend_to_have_them(box, boxes):
    boxes.create("--no-workspace")
    result = boxes.run("true", flags=ON)
    assert result.returncode == 125 and "needs a workspace on the host" in result.stderr
