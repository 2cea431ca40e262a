import pytest
import tomllib

from support import ROOT, TARGET, clean_env, run, snapshot_repo
from support.installed import assert_prints_an_id

# Shared with the other packages' install tests, and unoptimised like theirs, so that little is compiled.
BUILDS = TARGET / "install"


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_cargo_installs_it_from_git(tmp_path, env):
    repository = snapshot_repo(tmp_path / "repository")
    tuned = tomllib.loads((ROOT / "Cargo.toml").read_text())["profile"]["release"].get("package", {})
    keys = ["opt-level", *(f"package.'{name}'.opt-level" for name in tuned)]
    options = [f"--config=profile.release.{key}=0" for key in keys]
    options += ["--locked", "--target-dir", BUILDS, "--root", tmp_path]
    run("cargo", "install", "--git", repository.as_uri(), "uniflake-cli", *options, cwd=ROOT, env=clean_env())
    assert [path.name for path in (tmp_path / "bin").iterdir()] == ["uniflake"]
    assert_prints_an_id(tmp_path / "bin/uniflake", "next", cwd=tmp_path, env=env)
