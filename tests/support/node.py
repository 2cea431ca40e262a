"""Directories in which Node finds this package, as a user's application would."""

import shutil

from support import ROOT, changed, run
from support.process import PROGRAMS

MODULES = ROOT / "tests/node_modules"
WEBPACK = """require('webpack')(require('./webpack.config.js'), (error, stats) => {
  if (error || stats.hasErrors()) throw error ?? new Error(stats.toString());
});"""


def install_package(app, *linked):
    """Copies this package into the application, and links those of the tests' packages that are named."""
    package = app / "node_modules/uniflake"
    shutil.rmtree(package, ignore_errors=True)
    shutil.copytree(ROOT / "node", package / "node")
    shutil.copy(ROOT / "package.json", package)
    for name in linked:
        (app / "node_modules" / name).symlink_to((MODULES / name).resolve())
    return app


def bundle(app, bundler, esbuild):
    """Makes dist/main.js, with the command `esbuild` or from the application's webpack.config.js."""
    if bundler == "esbuild":
        run(MODULES / ".bin/esbuild", *esbuild[1:], cwd=app)
    else:
        run(PROGRAMS["node"], "-e", WEBPACK, cwd=app)


def in_a_pod(env):
    """This environment as a CI pod would have it, in which no real ID can be drawn."""
    return changed(
        env, {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "UNIFLAKE_NODE": None, "UNIFLAKE_STATE_DIR": "/dev/null/state"}
    )
