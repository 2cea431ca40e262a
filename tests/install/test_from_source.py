"""Each package manager builds and installs uniflake in an empty folder outside the checkout."""

import shlex
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
import tomllib

from support import ROOT, TARGET, clean_env, run, snapshot_repo
from support.composer import composer_require
from support.installed import IMPORT, PHP, PYTHON, REQUIRE, assert_prints_an_id, start_lines
from support.node import MODULES

# A package built alone has other features than in the workspace's build, so it can use little of
# that, and would overwrite its libraries. These builds share a directory of their own.
BUILDS = TARGET / "install"
PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]


@pytest.fixture(scope="module")
def outside(tmp_path_factory):
    """Cargo does not optimise what it builds anywhere below this directory."""
    outside = tmp_path_factory.mktemp("outside")
    tuned = tomllib.loads((ROOT / "Cargo.toml").read_text())["profile"]["release"].get("package", {})
    (outside / ".cargo").mkdir()
    (outside / ".cargo/config.toml").write_text(
        "[profile.release]\nopt-level = 0\n" + "".join(f"package.'{name}'.opt-level = 0\n" for name in tuned)
    )
    return outside


@pytest.fixture(scope="module")
def repository(outside):
    return snapshot_repo(outside / "repository")


@pytest.fixture
def project(outside, request):
    # Cargo judges by file times, which would let one test run what another had compiled.
    for record in BUILDS.glob("release/.fingerprint/uniflake-*"):
        shutil.rmtree(record)
    project = outside / request.node.originalname
    project.mkdir()
    yield project
    shutil.rmtree(project)


@pytest.fixture
def env(outside, state_dir):
    env = clean_env(UNIFLAKE_STATE_DIR=state_dir, UNIFLAKE_NODE="random", CARGO_TARGET_DIR=BUILDS, TMPDIR=outside)
    env.pop("PYTHONPATH", None)
    npm = {"cache": outside / "npm", "store_dir": outside / "pnpm", "audit": "false", "update_notifier": "false"}
    return env | {f"npm_config_{name}": str(value) for name, value in npm.items()} | {"PIP_NO_CACHE_DIR": "1"}


def check_pip_installs(source, project, env):
    # One interpreter for all, because PyO3 is compiled again for each new one.
    run(*PIP, "install", "--target", project / "packages", source, cwd=project, env=env)
    assert (project / "packages/uniflake/py.typed").is_file() and (project / "packages/uniflake/_native.pyi").is_file()
    # -S leaves out site-packages, which leads to the checkout.
    assert_prints_an_id(sys.executable, "-S", *PYTHON, cwd=project, env=env | {"PYTHONPATH": "packages"})
    assert_prints_an_id(
        sys.executable, "-S", "packages/bin/uniflake", "next", cwd=project, env=env | {"PYTHONPATH": "packages"}
    )


def check_node_package_installs(command, project, env):
    (project / "package.json").write_text("{}")
    run(*command, cwd=project, env=env)
    assert (project / "node_modules/uniflake/node/index.d.ts").is_file()
    for program in (REQUIRE, IMPORT):
        assert_prints_an_id("node", *program, cwd=project, env=env)
    assert_prints_an_id("node_modules/.bin/uniflake", "next", cwd=project, env=env)


def test_pip_from_a_wheel(repository, project, env):
    run(*PIP, "wheel", repository, cwd=project, env=env)
    [wheel] = project.glob("uniflake-*-cp310-abi3-*.whl")
    assert all(name.startswith("uniflake") for name in zipfile.ZipFile(wheel).namelist())
    check_pip_installs(wheel, project, env)


def test_pip_from_an_sdist(repository, project, env):
    run(Path(sys.executable).with_name("maturin"), "sdist", "--out", project, cwd=repository, env=env)
    [sdist] = project.glob("uniflake-*.tar.gz")
    check_pip_installs(sdist, project, env)


def test_pip_from_git(repository, project, env):
    check_pip_installs(f"git+{repository.as_uri()}", project, env)


def test_npm_from_a_packed_tarball(repository, project, env):
    run("npm", "pack", "--pack-destination", project, cwd=repository, env=env)
    [tarball] = project.glob("uniflake-*.tgz")
    with tarfile.open(tarball) as archive:
        assert not [name for name in archive.getnames() if name.endswith(".rs")]
    check_node_package_installs(("npm", "install", tarball), project, env)


@pytest.mark.parametrize("manager", ["npm", "pnpm"])
def test_node_from_git_by_the_manuals_line(manager, repository, project, env):
    """With npm 12 and pnpm 10, which refuse a git package unless they are told to allow it."""
    [line] = start_lines("Node", manager)
    commit = run("git", "rev-parse", "HEAD", cwd=repository).strip()
    _, *arguments = shlex.split(line.replace("REPOSITORY", repository.as_uri()).replace("COMMIT", commit))
    check_node_package_installs((MODULES / ".bin" / manager, *arguments), project, env)


def test_composer_from_git(repository, project, env):
    composer_require(project, repository, env)
    before = subprocess.run(["php", *PHP], cwd=project, env=env, capture_output=True, text=True)
    assert before.returncode != 0 and "run vendor/bin/uniflake-install" in before.stdout + before.stderr
    advice = run("vendor/bin/uniflake-install", cwd=project, env=env)
    assert "ffi.enable=true" in advice and not (project / "vendor/uniflake/uniflake/target").exists()
    assert_prints_an_id("php", *PHP, cwd=project, env=env)
    assert_prints_an_id("vendor/bin/uniflake", "next", cwd=project, env=env)
