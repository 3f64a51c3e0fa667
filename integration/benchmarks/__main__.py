"""Runs the named benchmarks, or all of them, each in private namespaces and scratch folders."""
import importlib
import sys
from pathlib import Path

import pytest

from harness import installed_tools, new_sandbox
from machine import enter_machine

available = sorted({path.stem for path in Path(__file__).parent.glob("[a-z]*.py")} - {"measure"})
if unknown := set(sys.argv[1:]) - set(available):
    sys.exit(f"no such benchmark: {' '.join(unknown)}; there are: {' '.join(available)}")

with installed_tools() as tools:
    for name in sys.argv[1:] or available:
        with enter_machine() as machine, new_sandbox(machine, tools) as box:
            try:
                importlib.import_module(f"benchmarks.{name}").run(box)
            except pytest.skip.Exception as skipped:
                print(f"\n{name}: skipped: {skipped}")
