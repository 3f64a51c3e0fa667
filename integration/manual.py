"""The manual's examples, so that tests run what users read."""
import json
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "SECURITY.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(text, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


def section(page, heading):
    return (ROOT / "docs" / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]


def recipe_policy(heading):
    """With the keys that the page says a run's file needs."""
    (text,) = blocks(section("recipes.md", heading), "json")
    return {"default": "allow", "capabilities": {"network": "deny"}, **json.loads(text)}
