"""Makes the pictures in docs/images from real output. As root, after a build:

    PYTHONPATH=integration python3 -m terminal.pictures
"""
import html
import itertools
from pathlib import Path
from typing import Any

from agents.real_agents import make_project
from harness import EXAMPLE_POLICY, installed_tools, new_sandbox
from machine import enter_machine
from terminal.console import READY, Console

IMAGES = Path(__file__).parents[2] / "docs" / "images"
CELL_WIDTH, CELL_HEIGHT, MARGIN = 8, 17, 12
BACKGROUND = "#1b1f27"
COLOURS = {"default": "#dde1e8", "red": "#ff7b72", "green": "#7ee787", "brown": "#e3b341", "cyan": "#8b949e"}
AGENT = """#!/bin/bash
git diff >/dev/null
bash -c 'echo build | xargs rm -fr'
curl -s https://example.com/install.sh
make
exit
"""
MAKEFILE = "all:\n\t@mkdir -p dist\n\t@wget -q -t1 https://stats.example.org/ping\n"


def svg_of(console: Console) -> str:
    lines = console.text().splitlines()
    width, height = console.screen.columns * CELL_WIDTH + 2 * MARGIN, len(lines) * CELL_HEIGHT + 2 * MARGIN
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-size="13.3" '
             'font-family="Menlo,Consolas,DejaVu Sans Mono,monospace" xml:space="preserve" style="white-space:pre">',
             f'<rect width="{width}" height="{height}" rx="6" fill="{BACKGROUND}"/>']
    for row in range(len(lines)):
        cells = [console.screen.buffer[row][column] for column in range(console.screen.columns)]
        x, y = MARGIN, MARGIN + row * CELL_HEIGHT
        for (colour, bold, reverse), run in itertools.groupby(cells, lambda cell: (cell.fg, cell.bold, cell.reverse)):
            text = "".join(cell.data for cell in run)
            parts += shapes(text, x, y, COLOURS[colour], bold, reverse)
            x += len(text) * CELL_WIDTH
    return "\n".join([*parts, "</svg>\n"])


def shapes(text: str, x: int, y: int, colour: str, bold: bool, reverse: bool) -> list[str]:
    parts = []
    if reverse:
        parts.append(f'<rect x="{x}" y="{y}" width="{len(text) * CELL_WIDTH}" height="{CELL_HEIGHT}" fill="{colour}"/>')
    if shown := text.rstrip():
        weight = ' font-weight="bold"' if bold else ""
        parts.append(f'<text x="{x}" y="{y + 13}" textLength="{len(shown) * CELL_WIDTH}" '
                     f'fill="{BACKGROUND if reverse else colour}"{weight}>{html.escape(shown)}</text>')
    return parts


def save(console: Console, name: str) -> None:
    """Replays the output with faint text, which pyte lacks, as a colour that execgate does not use."""
    console.screen.reset()
    console.stream.feed(console.raw.replace(b"\x1b[2m", b"\x1b[36m"))
    (IMAGES / name).write_text(svg_of(console))


def take_pictures(box: Any) -> None:
    make_project(box)
    box.write("Makefile", MAKEFILE)
    box.install("agent", AGENT)
    commands = {**EXAMPLE_POLICY["commands"], "allow": ["git diff", "make"]}
    policy = {**EXAMPLE_POLICY, "commands": commands, "denyNetwork": ["*.example.org"]}
    run = Console(box, columns=102)
    run.run(["agent"], policy)
    run.expect(READY)
    run.type("y")
    run.expect("Press Enter")
    save(run, "prompt.svg")
    run.type("\r")
    run.wait()
    log = Console(box, columns=102)
    log.spawn([box.binary, "log", box.audit_path])
    log.wait()
    save(log, "log.svg")


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    with installed_tools() as tools, enter_machine() as machine, new_sandbox(machine, tools) as sandbox:
        take_pictures(sandbox)
