"""Directories in which Node finds this package, as a user's application would."""

import shutil

from support import ROOT, changed

MODULES = ROOT / "tests/node_modules"


def install_package(app, *linked):
    """Copies this package into the application, and links those of the tests' packages that are named."""
    package = app / "node_modules/uniflake"
    shutil.rmtree(package, ignore_errors=True)
    shutil.copytree(ROOT / "node", package / "node")
    shutil.copy(ROOT / "package.json", package)
    for name in linked:
        (app / "node_modules" / name).symlink_to((MODULES / name).resolve())
    return app


def in_a_pod(env):
    """This environment as a CI pod would have it, in which no real ID can be drawn."""
    return changed(
        env, {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "UNIFLAKE_NODE": None, "UNIFLAKE_STATE_DIR": "/dev/null/state"}
    )
