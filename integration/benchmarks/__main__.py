"""Runs the named benchmarks, or all of them, each in private namespaces and scratch folders."""
import importlib
import sys
from pathlib import Path

import pytest

from harness import enter_private_namespaces, installed_tools, new_sandbox

available = sorted({path.stem for path in Path(__file__).parent.glob("[a-z]*.py")} - {"measure"})
if unknown := set(sys.argv[1:]) - set(available):
    sys.exit(f"no such benchmark: {' '.join(unknown)}; there are: {' '.join(available)}")

with installed_tools() as tools:
    for name in sys.argv[1:] or available:
        with enter_private_namespaces(), new_sandbox(tools) as box:
            try:
                importlib.import_module(f"benchmarks.{name}").run(box)
            except pytest.skip.Exception as skipped:
                print(f"\n{name}: skipped: {skipped}")
