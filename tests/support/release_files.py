"""The files that scripts/dist has built, and the manual's commands that install them."""

import json
import shutil

from support import ROOT, run
from support.installed import start_lines

DIST = ROOT / "dist"
VERSION = json.loads((ROOT / "package.json").read_text())["version"]


def artifact(pattern):
    [path] = DIST.glob(pattern.replace("VERSION", VERSION))
    return path


def shell(lines, options):
    return run(shutil.which("sh"), "-ec", lines, **options)


def install_by_the_manual(manager, options):
    [line] = start_lines("Without a compiler", manager)
    shell(line, options)


def install_composer_package(package, options):
    project = options["cwd"]
    (project / "packages").mkdir()
    shutil.copy(package, project / "packages")
    (project / "composer.json").write_text("{}")
    install_by_the_manual("composer", options)
