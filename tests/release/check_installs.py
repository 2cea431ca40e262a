"""Each file in dist/ installs and runs with no Rust on the PATH. scripts/dist runs this."""

import gzip
import json
import os
import shlex
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest

from support import ROOT, run
from support.installed import IMPORT, PHP, PYTHON, REQUIRE, assert_prints_an_id, start_lines
from support.release_files import DIST, VERSION, artifact, install_by_the_manual, install_composer_package, shell

# The commit that the files were built from.
SOURCE = ROOT / "build/dist/source"
C_PROGRAM = r"""
#include <inttypes.h>
#include <stdio.h>
#include <uniflake.h>

int main(void) {
    uint64_t id;
    if (uniflake_next_id(&id) != 0) return 1;
    printf("%" PRIu64 "\n", id);
    return 0;
}
"""


def unpack(pattern, directory):
    path = artifact(pattern)
    shutil.unpack_archive(path, directory)
    return directory / path.name.removesuffix(".tar.gz")


@pytest.fixture
def installer(tmp_path):
    """Where Composer puts it, in a package that has no library yet."""
    package = tmp_path / "vendor/uniflake/uniflake"
    for folder in ("php", "include"):
        shutil.copytree(SOURCE / folder, package / folder)
    (tmp_path / "vendor/autoload.php").write_text("<?php require __DIR__ . '/uniflake/uniflake/php/autoload.php';")
    return ["php", package / "php/bin/uniflake-install"]


def check_the_manuals_doctor(language, here):
    [doctor] = start_lines(language, "doctor")
    assert "IDs are unique on one machine only" in shell(doctor, here)


def test_pip_picks_a_wheel(tmp_path, here):
    run(sys.executable, "-m", "venv", "venv", **here)
    programs = tmp_path / ("venv/Scripts" if os.name == "nt" else "venv/bin")
    here["env"]["PATH"] = f"{programs}{os.pathsep}{here['env']['PATH']}"
    for wheel in DIST.glob("*.whl"):
        shutil.copy(wheel, tmp_path)
    install_by_the_manual("pip", here)
    assert_prints_an_id(programs / "python", *PYTHON, **here)
    assert run(programs / "python", "-c", "import uniflake; print(uniflake.__version__)", **here).strip() == VERSION
    check_the_manuals_doctor("Python", here)


def check_npm_installs(package, here):
    shutil.copy(package, here["cwd"])
    (here["cwd"] / "package.json").write_text("{}")
    install_by_the_manual("npm", here)
    assert "scripts" not in json.loads((here["cwd"] / "node_modules/uniflake/package.json").read_text())
    for program in (REQUIRE, IMPORT):
        assert_prints_an_id("node", *program, **here)
    check_the_manuals_doctor("Node", here)


def check_composer_installs(package, here):
    install_composer_package(package, here)
    assert_prints_an_id("php", *PHP, **here)
    check_the_manuals_doctor("PHP", here)


def test_the_npm_package(here):
    check_npm_installs(artifact("uniflake-VERSION-*.tgz"), here)


def test_the_composer_package(here):
    check_composer_installs(artifact("uniflake-php-VERSION-*.zip"), here)


@pytest.fixture(scope="module")
def gathered(tmp_path_factory):
    """A release that was gathered from this platform's packages and those of one that cannot run here."""
    files = tmp_path_factory.mktemp("gathered")
    for pattern in ("uniflake-VERSION-*.tgz", "uniflake-php-VERSION-*.zip"):
        shutil.copy(artifact(pattern), files)
    with tarfile.open(files / f"uniflake-{VERSION}-aix-ppc64.tgz", "w:gz") as other:
        other.addfile(tarfile.TarInfo("package/node/uniflake.aix-ppc64.node"))
    with zipfile.ZipFile(files / f"uniflake-php-{VERSION}-powerpc64-ibm-aix.zip", "w") as other:
        other.writestr("package/php/lib/powerpc64-ibm-aix/libuniflake.so", "not for this platform")
    run(sys.executable, ROOT / "scripts/artifacts.py", "gather", files)
    assert len((files / "SHA256SUMS").read_text().splitlines()) == 6
    return files


def test_the_npm_package_for_all_platforms_loads_this_one(tmp_path, here, gathered):
    check_npm_installs(gathered / f"uniflake-{VERSION}.tgz", here)
    assert len(list(tmp_path.glob("node_modules/uniflake/node/*.node"))) == 2


def test_the_composer_package_for_all_platforms_loads_this_one(tmp_path, here, gathered):
    check_composer_installs(gathered / f"uniflake-php-{VERSION}.zip", here)
    assert len(list(tmp_path.glob("vendor/uniflake/uniflake/php/lib/*/*"))) == 2


@pytest.mark.parametrize("linking", ["shared", "static"])
def test_the_c_archive_through_pkg_config(tmp_path, here, linking):
    libraries = unpack("libuniflake-VERSION-*.tar.gz", tmp_path) / "lib"
    here["env"]["PKG_CONFIG_PATH"] = str(libraries / "pkgconfig")
    assert run("pkg-config", "--modversion", "uniflake", **here).strip() == VERSION
    [unwanted] = [path for path in libraries.glob("libuniflake.*") if (path.suffix == ".a") == (linking == "shared")]
    unwanted.unlink()
    flags = run("pkg-config", "--cflags", "--libs", *["--static"] * (linking == "static"), "uniflake", **here)
    (tmp_path / "main.c").write_text(C_PROGRAM)
    run("cc", "-Wall", "-Werror", "main.c", "-o", "main", *shlex.split(flags), f"-Wl,-rpath,{libraries}", **here)
    assert_prints_an_id(tmp_path / "main", **here)


# As browsers save a second download, too.
@pytest.mark.parametrize("name", ["{}.tar.gz", "{} (1).tar.gz", "{}.tar (1).gz", "{}.tar"])
def test_uniflake_install_takes_the_c_archive(tmp_path, here, installer, name):
    archive = artifact("libuniflake-VERSION-*.tar.gz")
    saved = tmp_path / name.format(archive.name.removesuffix(".tar.gz"))
    saved.write_bytes(gzip.decompress(archive.read_bytes()) if saved.suffix == ".tar" else archive.read_bytes())
    assert "ffi.enable=true" in run(*installer, saved.name, **here)
    assert_prints_an_id("php", *PHP, **here)


def test_uniflake_install_refuses_what_it_cannot_use_and_keeps_the_library(tmp_path, here, installer):
    archive = artifact("libuniflake-VERSION-*.tar.gz")
    run(*installer, archive, **here)
    (tmp_path / "cut.tar.gz").write_bytes(archive.read_bytes()[:100_000])
    (tmp_path / "page.tar.gz").write_text("<html>Not Found</html>")
    refusals = {
        (): "needs Rust",
        ("missing.tar.gz",): "no file",
        ("cut.tar.gz",): "download it again",
        ("page.tar.gz",): "download it again",
        (artifact("uniflake-cli-VERSION-*.tar.gz"),): "holds no",
        (ROOT / "LICENSE",): "cannot use",
    }
    for arguments, words in refusals.items():
        done = subprocess.run([*installer, *arguments], capture_output=True, text=True, **here)
        assert (done.returncode, done.stdout) == (1, "") and words in done.stderr, done
    assert_prints_an_id("php", *PHP, **here)


def test_the_command(tmp_path, here):
    command = shutil.which("uniflake", path=unpack("uniflake-cli-VERSION-*.tar.gz", tmp_path))
    assert run(command, "--version", **here).split() == ["uniflake", VERSION]
    assert_prints_an_id(command, "next", **here)
