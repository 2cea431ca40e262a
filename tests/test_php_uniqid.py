"""uniqid() as a drop-in: its arguments, and replacing PHP's own through auto_prepend_file."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import PACKAGES, ROOT, run
from support.php import php_site
from support.process import PROGRAMS

PREPEND = ["-ddisable_functions=uniqid", f"-dauto_prepend_file={PACKAGES}/php/prepend.php"]
SHOW_OWNER = "echo (new ReflectionFunction('uniqid'))->isInternal() ? 'php' : 'ours', ' ', strlen(uniqid());"
ARGUMENTS = [
    *("", "'a_'", "'a_', true", "5", "1.5", "true", "false", "'', 1", "'', 'yes'", "'', '0'", "'', 0.0"),
    *("new Text", "[]", "new stdClass", "'', []", r'"a\0b"', r'"\0", true', r'"\xff\n"'),
    *("prefix: 'a_'", "more_entropy: true", "more_entropy: true, prefix: 'a_'", "moreEntropy: true"),
    *("'', false, false", "'', false, null", "null, null, 1", "...['a_', true, 1, 2]", "'', false, extra: 1"),
]
NULLS = ["null", "null, true", "'a_', null", "null, null"]


@pytest.fixture
def php(env, tmp_path):
    def php(source, *options):
        (tmp_path / "main.php").write_text(f"<?php {source}")
        return run(PROGRAMS["php"], "-ddisplay_errors=1", *options, tmp_path / "main.php", env=env)

    return php


def outcomes(arguments):
    """Code that prints each call's notices, and its error's class or its result's shape."""
    calls = ", ".join(f"fn () => uniqid({given})" for given in arguments)
    return rf"""class Text {{ function __toString() {{ return 'text_'; }} }}
error_reporting(E_ALL);
set_error_handler(function ($level, $message) {{ echo "($message) "; }});
foreach ([{calls}] as $call) {{
    try {{
        $shape = preg_replace(['/[0-9a-f]{{13}}\d\.\d{{8}}$/D', '/[0-9a-f]{{13}}$/D'], ['LONG', 'SHORT'], $call());
        echo urlencode($shape), "\n";
    }} catch (Error $error) {{
        echo $error::class, "\n";
    }}
}}"""


@pytest.mark.parametrize("way", ["use function", "prepend"])
@pytest.mark.parametrize("strict_types", [0, 1])
def test_arguments_are_taken_as_php_takes_them(php, way, strict_types):
    # A function written in PHP cannot tell that its caller is strict, so it takes null there too.
    arguments = ARGUMENTS + ([] if strict_types else NULLS)
    head, body = f"declare(strict_types={strict_types});", outcomes(arguments)
    theirs = php(head + body).splitlines()
    if way == "prepend":
        ours = php(head + body, *PREPEND)
    else:
        ours = php(f"{head} use function Uniflake\\uniqid; require '{PACKAGES}/php/autoload.php'; {body}")
    assert theirs[:3] == ["SHORT", "a_SHORT", "a_LONG"]
    assert dict(zip(arguments, ours.splitlines(), strict=True)) == dict(zip(arguments, theirs, strict=True))


def test_null_is_silent_where_deprecations_are(php):
    assert php("error_reporting(E_ALL & ~E_DEPRECATED); echo strlen(uniqid(null, true));", *PREPEND) == "23"


def test_the_prepended_file_loads_nothing_until_the_first_call(php):
    source = "echo count(get_included_files()), count(spl_autoload_functions()), count(preg_grep('/^Uniflake/', "
    assert php(source + "get_declared_classes())), ' ';" + SHOW_OWNER, *PREPEND) == "200 ours 13"


def test_the_prepended_file_does_no_harm_while_uniqid_is_enabled(php):
    assert php(SHOW_OWNER, PREPEND[1]) == "php 13"


@pytest.mark.parametrize("is_called_first", [True, False])
@pytest.mark.parametrize("copy", ["same", "another"])
def test_composer_loads_the_package_too(php, tmp_path, copy, is_called_first):
    package = ROOT if copy == "same" else tmp_path / "copy"
    for folder in ("php", "include") if copy == "another" else ():
        shutil.copytree(ROOT / folder, package / folder)
    autoload = {"psr-4": {"Uniflake\\": f"{package}/php/src/"}, "files": [f"{package}/php/functions.php"]}
    (tmp_path / "composer.json").write_text(json.dumps({"autoload": autoload}))
    run("composer", "--quiet", "--no-interaction", "dump-autoload", cwd=tmp_path)
    source = rf"""{"uniqid();" if is_called_first else ""} require '{tmp_path}/vendor/autoload.php';
echo uniqid() < Uniflake\uniqid() ? 'ordered' : 'not ordered', "\n";
foreach ([Uniflake\Uniflake::class, Uniflake\Layout::class, Uniflake\Internal\Convert::class] as $class) {{
    echo strstr((new ReflectionClass($class))->getFileName(), '/php/src/', true), "\n";
}}"""
    assert php(source, *PREPEND).splitlines() == ["ordered", *[str(ROOT if is_called_first else package)] * 3]


@pytest.mark.parametrize("mode", ["preload", "true"])
def test_unedited_code_under_php_fpm(mode):
    with php_site() as site:
        (site.root / "owner.php").write_text(f"<?php {SHOW_OWNER}")
        vendor = "<?php namespace Vendor; for ($left = 500; $left > 0; --$left) echo \\uniqid(), ' ', uniqid(), ' ';"
        (site.root / "vendor.php").write_text(vendor)
        site.page("both.php", "echo uniqid() < \\Uniflake\\uniqid() ? 'ordered' : 'not ordered';")
        ini = f"{site.modes[mode]}\ndisable_functions=uniqid\nauto_prepend_file={site.root}/php/prepend.php"
        with site.served(ini, workers=4), ThreadPoolExecutor(4) as pool:
            assert site.get("/owner.php") + site.get("/both.php") == ["ours 13", "ordered"]
            replies = list(pool.map(site.get, ["/vendor.php"] * 4, [10] * 4))
    drawn = {text for reply in replies for body in reply for text in body.split()}
    assert len(drawn) == 40_000 and all(re.fullmatch("[0-9a-f]{13}", text) for text in drawn)


def test_a_pool_with_open_basedir_needs_the_packages_folder_in_it():
    with php_site() as site:
        (site.root / "public").mkdir()
        (site.root / "public/owner.php").write_text(f"<?php {SHOW_OWNER}")
        package = site.root / "package"
        package.mkdir()
        for folder in ("php", "include"):
            (site.root / folder).rename(package / folder)
        ini = f"ffi.enable=true\ndisable_functions=uniqid\nauto_prepend_file={package}/php/prepend.php"

        def page(*folders):
            allowed = ":".join(map(str, [site.root / "public", *folders]))
            with site.served(ini, pool=f"php_admin_value[open_basedir] = {allowed}"):
                return site.get("/public/owner.php")[0]

        assert page(package) == "ours 13"
        assert f"add {package} to open_basedir" in page(package / "php")
        # PHP refuses the file before any code of ours can run.
        assert "open_basedir restriction in effect" in page()
