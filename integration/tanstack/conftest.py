import os
import shutil

import pytest

from tanstack.project import add_tanstacks_source, install


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    return install(tmp_path_factory.mktemp("published"))


@pytest.fixture(scope="session")
def newest(published, tmp_path_factory):
    if not (source := os.environ.get("TANSTACK_SOURCE")):
        pytest.skip("set TANSTACK_SOURCE to a checkout of TanStack AI")
    project = shutil.copytree(published, tmp_path_factory.mktemp("newest"), dirs_exist_ok=True)
    add_tanstacks_source(project, source)
    return project
