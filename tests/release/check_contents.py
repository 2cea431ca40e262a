"""What the files in dist/ and the lock files hold, and must not. scripts/dist runs this."""

import fnmatch
import json
import os
import re
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from support import ROOT, run

ARTIFACTS = sorted((ROOT / "dist").iterdir())
KINDS = {
    "wheel": r"uniflake-.*-cp310-abi3-.*\.whl",
    "free-threaded wheel": r"uniflake-.*-cp314-cp314t-.*\.whl",
    "sdist": r"uniflake-[\d.]+\.tar\.gz",
    "npm": r"uniflake-.*\.tgz",
    "Composer": r"uniflake-php-.*\.zip",
    "C": r"libuniflake-.*\.tar\.gz",
    "command": r"uniflake-cli-.*\.tar\.gz",
}


def entries(path):
    if path.suffix in (".whl", ".zip"):
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    with tarfile.open(path) as archive:
        assert not any(entry.uname or entry.uid for entry in archive)
        return {entry.name: archive.extractfile(entry).read() for entry in archive if entry.isfile()}


def entries_of(kind):
    [path] = [path for path in ARTIFACTS if re.fullmatch(KINDS[kind], path.name)]
    return entries(path)


@pytest.fixture(scope="module")
def traces():
    """This machine's directories, and the hosts that its package managers download from."""
    cargo_home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
    directories = [ROOT, Path.home(), cargo_home, Path(run("rustc", "--print", "sysroot").strip())]
    hosts = [path.name.rpartition("-")[0] for path in (cargo_home / "registry/src").iterdir()]
    hosts.append(urlsplit(run(shutil.which("npm"), "config", "get", "registry").strip()).hostname)
    pip_help = run(sys.executable, "-m", "pip", "install", "--help")
    hosts.append(re.search(r"--index-url.*?\(default\s+\w+://(?:\S*@)?([^/:)]+)", pip_help, re.S)[1])
    paths = [form for path in directories for form in (f"{path}{os.sep}", f"{path.as_posix()}/")]
    # An old Cargo names its download directory after the index's repository.
    return {trace.encode() for trace in paths + hosts if trace not in ("", "github.com")}


def assert_no_trace(files, traces):
    found = [
        (name, contents[at : at + 100])
        for name, contents in files.items()
        for trace in traces
        if (at := contents.find(trace)) >= 0
    ]
    assert files and not found


def test_there_is_one_file_of_each_kind():
    assert len(ARTIFACTS) == len(KINDS)


@pytest.mark.parametrize("kind", KINDS)
def test_no_artifact_holds_a_machine_path_or_a_registry_host(kind, traces):
    assert_no_trace(entries_of(kind), traces)


def test_no_lock_file_holds_one(traces):
    names = run("git", "ls-files", "*.lock", "*-lock.*", "*requirements*.txt", cwd=ROOT).split()
    files = {name: (ROOT / name).read_bytes() for name in names}
    assert_no_trace(files, traces)
    # Cargo's name for its default registry, which is the same through any mirror.
    addresses = {address for text in files.values() for address in re.findall(rb"[\w+]+://[^\s\"]+", text)}
    assert [address.rpartition(b"/")[2] for address in addresses] == [b"crates.io-index"]


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "sdist"])
def test_a_binary_comes_with_its_licences(kind):
    files = {name.rpartition("/")[2]: contents for name, contents in entries_of(kind).items()}
    assert b"MIT" in files["LICENSE"]
    assert all(
        re.search(rb"^==== .*\b%b \d" % crate, files["THIRD-PARTY-NOTICES"], re.M) for crate in (b"ring", b"fpe")
    )


def test_the_npm_package_holds_every_file_that_its_manifest_names():
    files = entries_of("npm")
    manifest = json.loads(files["package/package.json"])
    named = re.findall(r'node/[^"]+', json.dumps([manifest[key] for key in ("main", "types", "bin", "exports")]))
    assert named and {f"package/{name}" for name in named} <= files.keys()
    assert all(fnmatch.filter(files, f"package/{pattern}") for pattern in manifest["files"])


def test_the_composer_package_holds_one_library_and_no_rust():
    names = {name.partition("/")[2] for name in entries_of("Composer")}
    assert {name.partition("/")[0] for name in names} == {
        *("composer.json", "php", "include", "LICENSE", "THIRD-PARTY-NOTICES")
    }
    [library] = fnmatch.filter(names, "php/lib/*")
    assert library.split("/")[2] == run("rustc", "--print", "host-tuple").strip()


def test_the_sdist_holds_sources_alone():
    """It needs Rust, and tests/install builds one."""
    names = {name.partition("/")[2] for name in entries_of("sdist")}
    assert {"Cargo.lock", "python/uniflake/_native.pyi"} <= names
    assert {f"{crate}/src/lib.rs" for crate in ("core", "cli", "bindings/python")} <= names
    assert not [name for name in names if name.endswith((".so", ".pyd", ".pyc")) or "target/" in name]
