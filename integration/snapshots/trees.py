"""What the snapshot tests share."""
import hashlib
import json
import os
import stat

import pytest

ON = ["--snapshots", "on"]
GIT = "git -c user.name=t -c user.email=t@example.com"
any_view = pytest.mark.only(setting="laptop", reason="the store and the subcommands do not depend on the view")


def state_of(folder):
    """Each path below a folder, with its type, mode, owner and content."""
    found = {}
    for parent, folders, files in os.walk(os.fsencode(folder)):
        for path in (parent, *(os.path.join(parent, name) for name in folders + files)):
            status = os.lstat(path)
            content = os.readlink(path) if stat.S_ISLNK(status.st_mode) else None
            if stat.S_ISREG(status.st_mode):
                with open(path, "rb") as file:
                    content = hashlib.file_digest(file, "sha256").hexdigest()
            found[os.path.relpath(os.fsdecode(path), folder)] = (oct(status.st_mode), status.st_uid, content)
    return found


def ok(result):
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def shell(box, line, **options):
    return ok(box.bare(f"set -e; {line}", **options))


def agent(box, line, policy=None, flags=(), **options):
    return ok(box.run(f"set -e; {line}", policy, [*ON, *flags], **options))


def repository(box):
    """Has a commit, and work that is in none."""
    shell(box, f"""git init -q -b main; mkdir src; seq 30 > src/a.txt; echo '*.secret' > .gitignore; git add .
               {GIT} commit -qm one; echo uncommitted >> src/a.txt; echo untracked > notes; echo ignored > a.secret""")


def listed(box, **options):
    return json.loads(ok(box.execgate("snapshots", "--json", **options)).stdout)


def changed(box, *paths, **options):
    return {each["path"]: each for each in json.loads(ok(box.execgate("diff", "--json", *paths, **options)).stdout)}


def undo(box, *arguments, **options):
    return ok(box.execgate("undo", "--yes", *arguments, **options))


def store_of(box):
    [store] = (box.home / ".local/state/execgate/snapshots").iterdir()
    return store


def stored_bytes(box):
    return sum(path.stat().st_size for path in store_of(box).iterdir())
