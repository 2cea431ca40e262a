"""Programs that were written against the release run on this build."""

import re
import shutil
import sys

import pytest

from support import RELEASED, ROOT, TARGET, clean_env, run

# The release's tests know nothing of the settings file, and would let this build read the machine's.
WITHOUT_SETTINGS_FILE = """
_clean_env = clean_env
clean_env = lambda **extra: _clean_env(UNIFLAKE_CONFIG="", **extra)
"""

# The release's own tests, as arguments for pytest. They run its drivers, examples, C programs and command lines.
PROGRAMS = {
    "drivers": ["tests/test_cases.py"],
    "examples": ["tests/test_demo.py", "tests/test_docs.py", "-k", "demo or examples"],
    "c": ["tests/test_c.py", "-k", "shared or every_function"],
    "command": ["tests/cli/test_command.py"],
    "operators": ["tests/cli/test_operators.py", "-k", "redis and not doctor"],
}
# These expect wrong results: a time for a number too small to hold one, and damage in an ID that ends in zeros beside
# a sound one. Their other checks are in tests/cli/test_decode.py, under the same names.
CORRECTED = [
    "test_the_column_is_never_guessed_between_two",
    "test_one_id_is_shown_under_every_plausible_preset",
    "test_an_id_that_a_spreadsheet_damaged_is_flagged[1541815603606030000]",
]
SLOW_PROGRAMS = {
    "decode": ["tests/cli/test_decode.py", *(f"--deselect=tests/cli/test_decode.py::{name}" for name in CORRECTED)],
    "service": ["tests/cli/test_serve.py"],
    "counters": ["tests/stores/test_blocks.py", "tests/stores/test_direct.py"],
}


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """A checkout with the release's tests, examples and C header, and this build's packages."""
    mixed = tmp_path_factory.mktemp("mixed")
    for name in ("tests", "examples", "include"):
        shutil.copytree(RELEASED / name, mixed / name)
    for name in ("README.md", "pyproject.toml"):
        shutil.copy(RELEASED / name, mixed)
    for name in ("python", "node", "php", "package.json"):
        (mixed / name).symlink_to(ROOT / name)
    with open(mixed / "tests/support/__init__.py", "a") as support:
        support.write(WITHOUT_SETTINGS_FILE)
    return mixed


@pytest.mark.parametrize("name", [*PROGRAMS, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW_PROGRAMS)])
def test_the_releases_own_tests(mixed, tmp_path, name):
    env = clean_env(CARGO_TARGET_DIR=TARGET, PYTHONPATH=ROOT / "python")
    options = ["-q", "--tb=short", f"--basetemp={tmp_path}", *(PROGRAMS | SLOW_PROGRAMS)[name]]
    assert " passed" in run(sys.executable, "-m", "pytest", *options, cwd=mixed, env=env)


def test_the_releases_rust_examples(env, tmp_path):
    examples = []
    for path in sorted(RELEASED.glob("core/src/**/*.rs")):
        comments = "\n".join(re.findall(r"^ *//[/!] ?(.*)", path.read_text(), re.M))
        examples += re.findall(r"^```\n(.*?)^```", comments, re.M | re.S)
    assert examples
    # An example's hidden lines give it a state directory and a result. Here, this frame does that.
    examples = [example.replace("dir.path()", '"state"') for example in examples]
    blocks = ["{\n" + re.sub(r"(?m)^#.*\n", "", example) + "}\n" for example in examples]
    (tmp_path / "examples.rs").write_text(f"fn main() -> uniflake::Result<()> {{\n{''.join(blocks)}Ok(()) }}")
    library = [f"--extern=uniflake={TARGET}/release/libuniflake.rlib", f"-L{TARGET}/release/deps"]
    run("rustc", "--edition=2024", *library, "examples.rs", cwd=tmp_path)
    assert "came from node" in run(tmp_path / "examples", env=env, cwd=tmp_path)
