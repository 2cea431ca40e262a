"""php-fpm serves IDs from the installed Composer package, with only the lines that the manual gives."""

import tempfile
from pathlib import Path

import pytest

from support.installed import assert_is_a_new_id, code_blocks
from support.release_files import artifact, install_composer_package
from support.servers import PhpFpm
from support.service import fetch


@pytest.fixture
def app(here):
    """It is outside pytest's directory, which the workers' user may not enter."""
    with tempfile.TemporaryDirectory(prefix="uniflake-test-") as folder:
        app = Path(folder)
        app.chmod(0o755)
        install_composer_package(artifact("uniflake-php-VERSION-*.zip"), here | {"cwd": app})
        (app / "id.php").write_text(
            "<?php require __DIR__ . '/vendor/autoload.php'; echo Uniflake\\Uniflake::nextId();"
        )
        yield app


def manuals_block(words):
    return next(block for block in code_blocks("php.md", "php-fpm and Apache") if words in block)


def check_serves_ids(app, ini):
    assert len(ini.splitlines()) <= 2
    fpm = PhpFpm(ini, f'env[UNIFLAKE_STATE_DIR] = "{app}/state"\nenv[UNIFLAKE_NODE] = random')
    (app / "state").mkdir(0o700)
    fpm.own(app / "state")
    with fpm, fpm.behind_nginx(app) as nginx:
        first, second = (fetch(nginx.port, "/id.php").text for _ in range(2))
    assert_is_a_new_id(first)
    assert int(first) < int(second)


def test_with_ffi_enabled(app):
    check_serves_ids(app, manuals_block("ffi.enable="))


def test_with_preloading(app):
    (app / "uniflake-preload.php").write_text(manuals_block("<?php").replace("/srv/app/current", str(app)))
    check_serves_ids(app, manuals_block("opcache.preload=").replace("/etc/php", str(app)))
