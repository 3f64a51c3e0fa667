"""The integration tests' options. pytest reads only this conftest.py before its command line."""
from machine import DEFAULT_SETTING, VIEWS


def pytest_addoption(parser):
    parser.addoption("--setting", default=DEFAULT_SETTING, choices=[*VIEWS, "all"],
                     help="the machine that the tests run on (default: %(default)s)")
