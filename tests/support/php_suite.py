"""The PHP and the frameworks that scripts/setup-php has unpacked. The variable PHP_SUITE names the Debian suite."""

import atexit
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

from support import ROOT, run
from support.servers import UNPRIVILEGED, PhpFpm


@cache
def programs():
    """The folder that has php, php-fpm and phpunit."""
    folder = ROOT / f"build/php-{os.environ.get('PHP_SUITE', 'trixie')}"
    assert (folder / "version").exists(), f"{folder} is missing; run make setup"
    # php-fpm runs as nobody, who may be unable to reach the checkout.
    if UNPRIVILEGED and not all(parent.stat().st_mode & 0o001 for parent in folder.resolve().parents):
        copy = Path(tempfile.mkdtemp(prefix="uniflake-test-"))
        atexit.register(shutil.rmtree, copy)
        run("cp", "--archive", "--no-target-directory", folder, copy)
        folder = copy
    return folder / "bin"


def on_path(env):
    """This environment, in which `php` and `phpunit` are the suite's."""
    return env | {"PATH": f"{programs()}{os.pathsep}{env['PATH']}"}


class SuiteFpm(PhpFpm):
    def command(self):
        return [programs() / "php-fpm", *super().command()[1:]]
