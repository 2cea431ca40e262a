"""How the PHP package finds its library, and how it fares through deploys under php-fpm and Apache."""

import json
import os
import platform
import re
import shutil
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import ROOT, clean_env, ids, run, wait_until
from support.php import Apache, php_site

LIBRARY = ROOT / "php/lib/libuniflake.so"
PREBUILT = f"php/lib/{platform.machine()}-unknown-linux-gnu/libuniflake.so"
# nextIds() needs the declarations that a first ID does without.
PAGE = """<?php try {
    require __DIR__ . '/php/autoload.php';
    echo Uniflake\\Uniflake::nextId(), ' ', Uniflake\\Uniflake::nextIds(1)[0];
} catch (Exception $e) { echo $e->getMessage(); }"""


@pytest.fixture
def site():
    with php_site() as site:
        yield site


@pytest.fixture
def env(state_dir):
    return clean_env(UNIFLAKE_STATE_DIR=state_dir, UNIFLAKE_NODE="random")


def application(root):
    """A copy of the package, as the Composer archive has it, and a page that draws two IDs."""
    for folder in ("php", "include"):
        shutil.copytree(ROOT / folder, root / folder, ignore=shutil.ignore_patterns("lib"))
    (root / PREBUILT).parent.mkdir(parents=True)
    shutil.copy(LIBRARY, root / PREBUILT)
    (root / "id.php").write_text(PAGE)
    return root


def is_ids(body):
    return re.fullmatch(r"\d+ \d+", body)


def test_a_prebuilt_library_is_the_whole_install(tmp_path, env):
    app = application(tmp_path / "app")
    assert is_ids(run("php", app / "id.php", env=env))
    # Without a PATH, there is no Cargo.
    advice = run(shutil.which("php"), app / "php/bin/uniflake-install", env=env | {"PATH": "/nowhere"})
    assert "\nffi.enable=true\n" in advice and str(app) not in advice


def test_the_command_takes_arguments_and_input_and_gives_its_exit_code(env):
    def command(*arguments, stdin="", **variables):
        words = [ROOT / "php/bin/uniflake", *arguments]
        return subprocess.run(words, env=env | variables, input=stdin, capture_output=True, text=True)

    id = command("next").stdout.strip()
    assert id.isdigit() and id in command("decode", stdin=id).stdout
    assert env["UNIFLAKE_STATE_DIR"] in json.dumps(json.loads(command("doctor", "--json").stdout))
    refused = command("nö such", "")
    assert refused.returncode == 2 and "nö such" in refused.stderr
    missing = command("next", UNIFLAKE_LIBRARY="/nowhere")
    assert missing.returncode == 1 and "uniflake-install" in missing.stderr


@pytest.mark.parametrize("exit_code", [0, 1])
def test_a_build_leaves_nothing_behind(tmp_path, env, exit_code):
    """A script stands in for Cargo's minutes of work. The real build is in test_from_source.py."""
    app = application(tmp_path / "app")
    (app / PREBUILT).unlink()
    (tmp_path / "temporary").mkdir()
    (tmp_path / "cargo").write_text(
        f'#!/bin/sh\nout=$CARGO_TARGET_DIR/release; mkdir -p "$out"; cp {LIBRARY} "$out"\n'
        f"""printf '{{"filenames": ["%s"]}}\\n' "$out/libuniflake.so"; exit {exit_code}"""
    )
    (tmp_path / "cargo").chmod(0o755)
    env |= {"PATH": f"{tmp_path}:{env['PATH']}", "TMPDIR": str(tmp_path / "temporary"), "CARGO_TARGET_DIR": ""}
    installed = subprocess.run(["php", app / "php/bin/uniflake-install"], env=env, capture_output=True)
    assert installed.returncode == exit_code and not os.listdir(tmp_path / "temporary")
    assert bool(is_ids(run("php", app / "id.php", env=env))) == (exit_code == 0)


def of_another_build(app):
    declarations = app / "php/src/Internal/Declarations.php"
    declarations.write_text(re.sub(r"FINGERPRINT = \d+", "FINGERPRINT = 1", declarations.read_text()))
    return app


def test_a_library_of_another_build_is_refused(tmp_path, env):
    app = of_another_build(application(tmp_path / "app"))
    assert "out of date; run vendor/bin/uniflake-install" in run("php", app / "id.php", env=env)


def test_the_installer_replaces_a_library_that_hides_the_prebuilt_one(tmp_path, env):
    app = application(tmp_path / "app")
    (app / "php/lib/libuniflake.so").write_text("not a library")
    assert "out of date; run vendor/bin/uniflake-install" in run("php", app / "id.php", env=env)
    run("php", app / "php/bin/uniflake-install", env=env)
    assert is_ids(run("php", app / "id.php", env=env))


def test_two_copies_of_the_library_share_a_worker(site):
    names = [application(site.root / name).name for name in ("shop", "blog")]
    with site.served("true", {"UNIFLAKE_NODE": 631}):
        bodies = [site.get(f"/{name}/id.php")[0] for name in names * 20]
    assert all(map(is_ids, bodies)), bodies
    assert ids.duplicates([int(id) for body in bodies for id in body.split()]) == 0


def test_preloaded_classes_of_another_version_are_refused(site):
    application(site.root / "preloaded")
    of_another_build(application(site.root / "other"))
    with site.served(f"opcache.preload={site.root}/preloaded/php/preload.php"):
        assert is_ids(site.get("/preloaded/id.php")[0])
        assert "opcache.preload has loaded another version" in site.get("/other/id.php")[0]


def preload_script(site):
    """The script of docs/php.md, for this site."""
    [script] = re.findall(r"```php\n(<\?php\n// /etc/php/.*?)```", (ROOT / "docs/php.md").read_text(), re.S)
    path = site.root / "uniflake-preload.php"
    path.write_text(script.replace("/srv/app/current/vendor/uniflake/uniflake", f"{site.root}/current"))
    return path


@pytest.mark.parametrize("mode", ["true", "pool", "preload"])
def test_a_symlink_deploy_with_pruning_and_reloads_under_load(site, mode):
    def switch(number):
        (site.root / "next").symlink_to(application(site.root / f"release-{number}"))
        (site.root / "next").replace(site.root / "current")

    def reload():
        ready = lambda: (site.fpm.dir / "log").read_text().count("ready to handle connections")  # noqa: E731
        before = ready()
        site.fpm.process.send_signal(signal.SIGUSR2)
        wait_until(lambda: ready() > before, 60)

    def load():
        while not done.is_set():
            bodies.extend(site.get("/current/id.php", 5))

    def serve_some():
        enough = len(bodies) + 50
        wait_until(lambda: len(bodies) > enough, 60)

    switch(0)
    ini = {"true": "ffi.enable=true", "pool": "", "preload": f"opcache.preload={preload_script(site)}"}[mode]
    pool = "php_admin_value[ffi.enable] = true\n" * (mode == "pool") + "[global]\nprocess_control_timeout = 10s"
    bodies, done = [], threading.Event()
    with site.served(ini, {"UNIFLAKE_NODE": 632}, workers=3, pool=pool), ThreadPoolExecutor(3) as threads:
        clients = [threads.submit(load) for _ in range(3)]
        try:
            for number in range(1, 4):
                serve_some()
                switch(number)
                serve_some()
                reload()
                shutil.rmtree(site.root / f"release-{number - 1}")
            serve_some()
        finally:
            done.set()
        for client in clients:
            client.result()
        # Even with no release at all, the master comes back.
        shutil.rmtree(site.root / "release-3")
        reload()
        assert site.fpm.process.poll() is None
    assert [body for body in bodies if not is_ids(body)] == []
    assert ids.duplicates([int(id) for body in bodies for id in body.split()]) == 0


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_apache_with_mod_php_through_graceful_restarts(site):
    run(ROOT / "scripts/setup", "apache2-bin", "libapache2-mod-php")
    apache = Apache(application(site.root / "app"), site.state_dir, node=633)
    site.state_dir.mkdir(0o700)
    apache.own(site.state_dir)
    bodies = []
    with apache, ThreadPoolExecutor(4) as threads:
        for _ in range(3):
            replies = threads.map(apache.get, ["/id.php"] * 200)
            bodies.append(next(replies))
            apache.process.send_signal(signal.SIGUSR1)
            bodies += replies
        assert apache.process.poll() is None
    assert [body for body in bodies if not is_ids(body)] == []
    drawn = [int(id) for body in bodies for id in body.split()]
    assert ids.duplicates(drawn) == 0 and {id >> 12 & 1023 for id in drawn} == {633}
